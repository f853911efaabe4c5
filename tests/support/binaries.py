"""Compiled programs for built recordings to point at, and the stacks that `script` prints."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .recording import Recording

BASE = 0x7F0000000000
_FRAME = re.compile(r"\s*([0-9a-f]+) (.*?)(?:\+0x([0-9a-f]+))? \((\w+|[/\[].*)\)")


def output_of(*command: Any) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True,
                          text=True).stdout


class Binary:
    """What binutils say of an ELF file, read before a test strips or moves it."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        facts = output_of("readelf", "-hlnW", path)
        found = re.search(r"Build ID: (\w+)", facts)
        self.build_id = found[1] if found else None
        self.base = 0 if re.search(r"Type: +(EXEC|REL)", facts) else BASE
        self.segments = [[int(field, 16) for field in fields] for fields in re.findall(
            r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", facts)]
        self.symbols = {name: (int(address, 16), int(size or "0", 16)) for address, size, name in
                        re.findall(r"^(\w+) (?:(\w{8,}) )?\w (.+)$",
                                   output_of("nm", "-S", "--synthetic", path), re.M)}

    def start(self, name: str) -> int:
        return self.base + self.symbols[name][0]

    def end(self, name: str) -> int:
        return self.base + sum(self.symbols[name])

    def map_into(self, recording: Recording, **changes: Any) -> Recording:
        """Maps the code by whole pages, as a loader does."""
        for offset, address, size in self.segments:
            slack = address % 4096
            recording.mmap2(**{"start": self.base + address - slack, "pgoff": offset - slack,
                               "len": (size + slack + 4095) // 4096 * 4096, "file": str(self.path),
                               "build_id": self.build_id} | changes)
        return recording


@dataclass(frozen=True)
class Frame:
    address: int
    symbol: str
    offset: int | None
    file: str  # or "inlined"


def stacks(text: str) -> list[list[Frame]]:
    """The frames of each sample, leaf first."""
    return [[Frame(int(found[1], 16), found[2], int(found[3], 16) if found[3] else None, found[4])
             for found in map(_FRAME.fullmatch, sample.split("\n")[1:]) if found]
            for sample in text.removesuffix("\n\n").split("\n\n")]


def names(text: str) -> list[list[str]]:
    return [[frame.symbol for frame in stack] for stack in stacks(text)]


def with_chains(**options: Any) -> Recording:
    recording = Recording()
    recording.event(sample="+callchain", **options)
    return recording


def sample_each(recording: Recording, *addresses: int, mode: str = "user",
                **values: Any) -> Recording:
    """Adds a sample of one frame for each address."""
    for address in addresses:
        recording.sample(ip=address, mode=mode, callchain=[mode, address], **values)
    return recording
