"""libperfmill(3) as scdoc text: the library's page of the docs, and then its headers."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from scdoc import escape, literal

ROOT = Path(__file__).resolve().parents[1]
HEADERS = sorted((ROOT / "include/perfmill").glob("*.h"))


def inline(text: str) -> str:
    """Code and emphasis are bold, and a link is its text."""
    parts = re.split(r"`|\*\*", re.sub(r"\[(.*?)\]\(.*?\)", r"\1", text))
    return "".join(f"*{escape(part)}*" if index % 2 else escape(part)
                   for index, part in enumerate(parts))


def paragraph(text: str) -> Iterator[str]:
    if text.startswith("## "):
        yield f"# {text[3:].upper()}"
    elif text.startswith("|"):
        for row in text.splitlines()[2:]:
            term, meaning = (inline(cell.strip()) for cell in row.strip("|").split("|"))
            yield f"{term}\n\t{meaning}\n"
    else:
        yield inline(text.replace("\n", " "))


def functions() -> list[str]:
    return [name for header in HEADERS
            for name in re.findall(r"^PERFMILL_API[^;(]*?(\w+)\(", header.read_text(), re.M)]


def manual() -> Iterator[str]:
    yield "libperfmill(3)\n\n# NAME\n"
    yield "libperfmill - read, write and convert Linux perf.data recordings\n\n# DESCRIPTION\n"
    body = (ROOT / "docs/api.md").read_text(encoding="utf-8").split("\n", 1)[1]
    for is_code, text in zip(itertools.cycle([False, True]), re.split(r"\n```\w*\n", body)):
        if is_code:
            yield literal(text.splitlines())
            continue
        for block in text.strip().split("\n\n"):
            yield from [*paragraph(block), ""]
    yield "# HEADERS\n"
    for header in HEADERS:
        yield f"## perfmill/{header.name}\n{literal(header.read_text().splitlines())}"
    yield "# SEE ALSO\n\n*perfmill*(1), *perf\\_event\\_open*(2)"
