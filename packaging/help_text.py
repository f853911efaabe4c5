"""Reads perfmill's --help texts, the one source of its manual pages and shell completions."""

import re
import subprocess
from dataclasses import dataclass, field

# With this, argp keeps each paragraph and each option on one line.
UNWRAPPED = {"ARGP_HELP_FMT": "rmargin=10000,no-dup-args-note", "PERF_CONFIG": "/dev/null"}


@dataclass
class Option:
    synopsis: str  # "-i, --input=FILE"
    group: str
    text: str

    @property
    def names(self) -> list[str]:
        return [re.split(r"[=\[ ]", spelling)[0] for spelling in self.synopsis.split(", ")]

    @property
    def value(self) -> str:
        """What the value that it needs is called, or "" if it needs none."""
        match = re.fullmatch(r"[\w-]+[= ](.+)", self.synopsis.split(", ")[-1])
        return match[1] if match else ""

    @property
    def takes_path(self) -> bool:
        return self.value in ("FILE", "DIR", "PATH")


@dataclass
class Help:
    name: str  # of the command; "" for the program itself
    summary: str
    usages: list[str] = field(default_factory=list)
    introduction: list[str] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    closing: list[str] = field(default_factory=list)


def parse(name: str, summary: str, text: str) -> Help:
    page = Help(name, summary)
    group = ""
    for line in text.splitlines():
        if usage := re.fullmatch(r"(?:Usage:|  or: ) (.*)", line):
            page.usages.append(usage[1])
        elif page.closing or (page.options and re.match(r"\S", line)):
            page.closing.append(line)
        elif option := re.fullmatch(r" {2,6}(-\S+(?: \S+)*)(?:\s+(.*))?", line.rstrip()):
            page.options.append(Option(option[1], group, option[2] or ""))
        elif re.fullmatch(r" \S.*:", line):
            group = line.strip(" :")
        elif not page.options:
            page.introduction.append(line)
        elif line.strip():
            page.options[-1].text = f"{page.options[-1].text} {line.strip()}".strip()
        else:
            group = ""
    if not page.usages or not page.options:
        raise ValueError(f"cannot find the usage and the options in the help of '{name}'")
    return page


def read_all(program: str) -> list[Help]:
    """The program's own help, and then each command's."""
    def run(*words: str) -> str:
        return subprocess.check_output([program, *words, "--help"], env=UNWRAPPED, text=True)

    before, table, after = re.split(r"\nCommands:\n(.*?)\n\nOptions:\n", run(), flags=re.DOTALL)
    commands = [line.split(maxsplit=1) for line in table.splitlines()]
    return [parse("", "read, rewrite and convert Linux perf.data recordings", before + after),
            *(parse(name, summary, run(name)) for name, summary in commands)]
