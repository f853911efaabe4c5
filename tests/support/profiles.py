"""Recordings whose stacks are given by name, and readers of what is made from them."""

import re
from pathlib import Path
from typing import Any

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


def compile_program(cc: Program, name: str, *flags: str, output: str = "") -> Path:
    """Builds tests/programs/NAME.c in the working directory."""
    path = Path(output or name).absolute()
    cc("-gdwarf-4", "-Wl,--build-id", *flags, ROOT / "tests/programs" / f"{name}.c", "-o", path)
    return path


class Binary:
    """A program as binutils describe it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        headers = self.run("readelf", "-hlnW")
        self.is_position_independent = "DYN (" in headers
        self.build_id = re.findall(r"Build ID: (\w+)", headers)[0]
        code = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers)[0]
        self.code_offset, self.code_address, self.code_size = (int(word, 16) for word in code)
        self.symbols = {name: int(address, 16) for address, name
                        in re.findall(r"(\w+) [tT] (\S+)", self.run("nm"))}

    def run(self, *command: str) -> str:
        return Program(*command)(self.path).stdout

    def address_of_line(self, line: int) -> int:
        table = self.run("readelf", "--debug-dump=decodedline")
        return int(re.findall(rf"\.c +{line} +(0x\w+)", table)[0], 16)

    def map_into(self, recording: Recording, base: int, pid: int = 100, file: Any = None) -> int:
        """Starts the program as the loader would. Gives what that adds to its addresses."""
        bias = base if self.is_position_independent else 0
        skew = self.code_address % 0x1000
        recording.comm(pid=pid, name=self.path.name, exec=1)
        recording.mmap2(pid=pid, start=bias + self.code_address - skew, file=str(file or self.path),
                        len=(self.code_size + skew + 0xfff) & ~0xfff, pgoff=self.code_offset - skew)
        recording.build_id(file=str(file or self.path), id=self.build_id)
        return bias
