"""Recordings whose stacks are given by name, and readers of what is made from them."""

import re
from pathlib import Path
from typing import Any

from .binaries import Binary, output_of
from .programs import ROOT, Program
from .recording import Recording

START = 0x10000
FUNCTION_SIZE = 0x40


class NamedStacks:
    """One process of JIT code. Its perf map, under `symfs`, names the functions on any host."""

    def __init__(self, symfs: Path, events: str = "event cpu-clock sample=+callchain",
                 pid: int = 100, comm: Any = "app", **options: Any) -> None:
        self.recording = Recording(events, **options)
        self.pid = pid
        self.addresses: dict[str, int] = {}
        self.map_path = symfs / "tmp" / f"perf-{pid}.map"
        self.recording.comm(pid=pid, name=comm, exec=1)
        self.recording.mmap2(pid=pid, start=START, len=0x10000000, file="//anon")

    def address(self, name: str) -> int:
        return self.addresses.setdefault(name, START + len(self.addresses) * FUNCTION_SIZE) + 8

    def sample(self, stack: str | list[str], period: int = 1, **values: Any) -> None:
        """The stack is a list of names, or one string of them with blanks between, root first."""
        names = stack.split() if isinstance(stack, str) else stack
        chain = [self.address(name) for name in reversed(names)]
        self.recording.sample(**{"pid": self.pid, "ip": chain[0], "period": period,
                                 "callchain": ["user", *chain]} | values)

    def write(self, path: str | Path, *container: Any) -> Path:
        self.map_path.parent.mkdir(parents=True, exist_ok=True)
        self.map_path.write_text("".join(f"{start:x} {FUNCTION_SIZE:x} {name}\n"
                                         for name, start in self.addresses.items()),
                                 "utf-8", "surrogateescape")
        return self.recording.write(path, *container)


def parse_folded(text: str) -> dict[str, int]:
    pairs = [line.rsplit(" ", 1) for line in text.split("\n")[:-1]]
    stacks = {stack: int(weight) for stack, weight in pairs}
    assert len(stacks) == len(pairs), "a stack is listed twice"
    return stacks


def compile_program(cc: Program, name: str, *flags: str, output: str = "") -> Binary:
    """Builds tests/programs/NAME.c in the working directory."""
    path = Path(output or name).absolute()
    cc("-gdwarf-4", "-Wl,--build-id", *flags, ROOT / "tests/programs" / f"{name}.c", "-o", path)
    return Binary(path)


def address_of_line(binary: Binary, line: int) -> int:
    table = output_of("readelf", "--debug-dump=decodedline", binary.path)
    return binary.base + int(re.findall(rf"\.c +{line} +(0x\w+)", table)[0], 16)


def started(binary: Binary, event: str = "event cycles", file: Any = None,
            **options: Any) -> Recording:
    """A recording in which the program has started, with its build id where older tools look."""
    recording = Recording(event, **options)
    recording.comm(name=binary.path.name, exec=1)
    recording.build_id(file=str(file or binary.path), id=binary.build_id)
    return binary.map_into(recording, file=str(file or binary.path), build_id=None)
