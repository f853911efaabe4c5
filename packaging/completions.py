"""Completions for bash, zsh and fish. `data convert` completes as `convert`."""

import re
import shlex
from collections.abc import Iterable

from help_text import Help, Option


def names(options: Iterable[Option]) -> str:
    return shlex.quote(" ".join(name for option in options for name in option.names))


def bash(program: Help, commands: list[Help]) -> str:
    cases = "".join(f"    {page.name}) words={names(page.options)} ;;\n" for page in commands)
    first = " ".join([command.name for command in commands] + ["data", "help"])
    return f"""_perfmill() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} at=1 words
    [[ ${{COMP_WORDS[1]}} == data ]] && ((COMP_CWORD > 1)) && at=2
    case ${{COMP_WORDS[at]}} in
{cases}    esac
    if ((COMP_CWORD == 1)); then
        words='{first} '{names(program.options)}
    elif ((COMP_CWORD == at)); then
        words=convert
    elif [[ $word != -* ]]; then
        words= # bash then offers files
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _perfmill perfmill
"""


def zsh_specifications(option: Option) -> Iterable[str]:
    text = re.sub(r"[\[\]:\\]", r"\\\g<0>", option.text)
    value = f":{option.value.replace(':', ' ')}:{'_files' if option.takes_path else ' '}"
    for name in option.names:
        joint = "=" if name.startswith("--") else "+"
        yield shlex.quote(f"*{name}{joint}[{text}]{value}" if option.value else f"*{name}[{text}]")


def zsh(commands: list[Help]) -> str:
    listed = " ".join(shlex.quote(f"{command.name}:{command.summary}") for command in commands)
    cases = "".join(
        f"{command.name}) _arguments -s "
        + " ".join(word for option in command.options for word in zsh_specifications(option))
        + " '*:file:_files' ;;\n" for command in commands)
    return f"""#compdef perfmill
local -a commands=({listed} 'data:The same as convert')
if ((CURRENT == 2)); then
    _describe command commands
    return
fi
shift words && ((CURRENT--))
if [[ $words[1] == data ]]; then
    ((CURRENT == 2)) && {{ compadd convert; return }}
    shift words && ((CURRENT--))
fi
case $words[1] in
{cases}esac
"""


def fish(commands: list[Help]) -> str:
    def quote(text: str) -> str:
        return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"

    start = "complete -c perfmill -n"
    lines = [f"{start} __fish_use_subcommand -f -a data -d 'The same as convert'",
             f"{start} 'contains -- data (commandline -opc)[-1]' -f -a convert"]
    for command in commands:
        lines.append(f"{start} __fish_use_subcommand -f -a {command.name} "
                     f"-d {quote(command.summary)}")
        for option in command.options:
            flags = [f"-l {name[2:]}" if name.startswith("--") else f"-s {quote(name[1:])}"
                     for name in option.names]
            if option.value:
                flags.append("-r" if option.takes_path else "-x")
            lines.append(f"{start} '__fish_seen_subcommand_from {command.name}' "
                         f"{' '.join(flags)} -d {quote(option.text)}")
    return "\n".join(lines) + "\n"
