"""Text in the markup of scdoc, which makes manual pages of it."""

import re
import subprocess
from collections.abc import Iterable


def escape(text: str) -> str:
    """Makes one line plain text."""
    return re.sub(r"""^[^\w\\"' ]|^\d+(?=\.)|[\\*_+]""", r"\\\g<0>", text)


def literal(lines: Iterable[str]) -> str:
    """A block that keeps its form."""
    block = (line.expandtabs().replace("\\", "\\\\") for line in lines)
    return "\n".join(["", "```", *block, "```", ""])


def render(lines: Iterable[str]) -> str:
    return subprocess.check_output("scdoc", input="\n".join(lines) + "\n", encoding="utf-8")
