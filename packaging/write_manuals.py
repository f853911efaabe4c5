"""Meson's install step for the manual pages and the shell completions."""

import itertools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import completions
import library_manual
from help_text import Help, read_all
from scdoc import escape, literal, render

FILES_AND_ALIASES = """
# FILES

_/etc/perfconfig_, _~/.perfconfig_
\tperf's configuration. If *PERF\\_CONFIG* is set, that file is read instead.

_PREFIX/libexec/perfmill_
\tThe aliases *perf* and *perf\\_to\\_profile*. Put this folder first in *PATH* to use them.

_PREFIX/share/doc/perfmill_
\tThe whole manual, with every configuration key and the library's examples.
"""


def prose(lines: list[str]) -> Iterator[str]:
    """Indented lines, such as examples, keep their form."""
    for is_indented, block in itertools.groupby(lines, lambda line: line.startswith(" ")):
        if is_indented:
            yield literal(block)
            continue
        for line in block:
            is_heading = re.fullmatch(r"\w+( \w+)?:", line)
            yield f"\n# {line[:-1].upper()}\n" if is_heading else escape(line)


def title(page: Help) -> str:
    return f"perfmill-{page.name}".rstrip("-")


def manual(page: Help, commands: list[Help]) -> Iterator[str]:
    yield from [f"{title(page)}(1)", "", "# NAME", "", f"{title(page)} - {escape(page.summary)}"]
    yield from ["", "# SYNOPSIS", "", "\n\n".join(map(escape, page.usages))]
    yield from ["", "# DESCRIPTION", "", *prose(page.introduction)]
    if not page.name:
        yield "\n# COMMANDS"
        yield from (f"\n*{title(command)}*(1)\n\t{escape(command.summary)}" for command in commands)
    yield "\n# OPTIONS"
    # Options without a heading come first, so that they are not taken for a group's.
    ordered = sorted(page.options, key=lambda option: bool(option.group))
    for group, options in itertools.groupby(ordered, lambda option: option.group):
        yield f"\n## {escape(group)}" if group else ""
        yield from (f"\n*{escape(option.synopsis)}*\n\t{escape(option.text)}" for option in options)
    if page.closing and not page.closing[0].endswith(":"):
        yield "\n# NOTES"
    yield from ["", *prose(page.closing)]
    yield "" if page.name else FILES_AND_ALIASES
    yield from ["", "# SEE ALSO", "", "*perfmill*(1), *perf*(1)" if page.name else
                "*libperfmill*(3), *perf*(1)"]


def install(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def main(program_folder: str, data_folder: str) -> None:
    prefix = Path(os.environ["MESON_INSTALL_DESTDIR_PREFIX"])
    share = prefix / data_folder
    program, *commands = read_all(str(prefix / program_folder / "perfmill"))
    for page in [program, *commands]:
        install(share / f"man/man1/{title(page)}.1", render(manual(page, commands)))
    install(share / "man/man3/libperfmill.3", render(library_manual.manual()))
    for function in library_manual.functions():
        install(share / f"man/man3/{function}.3", ".so man3/libperfmill.3\n")
    install(share / "bash-completion/completions/perfmill", completions.bash(program, commands))
    install(share / "zsh/site-functions/_perfmill", completions.zsh(commands))
    install(share / "fish/vendor_completions.d/perfmill.fish", completions.fish(commands))


if __name__ == "__main__":
    main(*sys.argv[1:])
