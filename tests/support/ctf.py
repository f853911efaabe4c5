"""Reads a CTF trace back through babeltrace2."""

import re
import resource
from pathlib import Path
from typing import NamedTuple

from .programs import Program

_LINE = re.compile(r"\[(\d+)\.(\d{9})\] (.*?): \{ cpu_id = (\d+) \}(?:, \{ ?(.*?) ?\})?", re.S)


class Event(NamedTuple):
    time: int
    name: str
    cpu: int
    fields: str

    def number(self, name: str) -> int:
        match = re.search(rf"(?:^|, ){name} = (-?\w+)", self.fields)
        assert match, f"{name} is not in {self.fields}"
        return int(match[1], 0)


def parse(lines: list[str]) -> list[Event]:
    events = []
    for line in lines:
        match = _LINE.fullmatch(line)
        assert match, line
        events.append(Event(int(match[1] + match[2]), match[3], int(match[4]), match[5] or ""))
    return events


def read_trace(path: str | Path) -> list[Event]:
    """babeltrace2 merges the streams by time, and fails if time goes back in one of them."""
    # It keeps every stream's file open.
    babeltrace2 = Program("prlimit", f"--nofile={resource.getrlimit(resource.RLIMIT_NOFILE)[1]}",
                          "babeltrace2")
    return parse(babeltrace2("--clock-seconds", "--no-delta", path).lines)
