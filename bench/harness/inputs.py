"""Inputs that are recorded or generated on first use, and kept."""

import fcntl
import shlex
import shutil
import struct
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import zstandard

from support import Recording
from support.constants import RECORD

from .places import ROOT, WORK

KINDS = ("file", "pipe", "zstd", "directory", "big-endian")
_RECORD_OPTIONS: dict[str, list[str]] = {
    "file": [], "pipe": [], "zstd": ["-z"], "directory": ["--threads"]}


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """A file or directory that `make` writes once."""
    path = WORK / name
    WORK.mkdir(parents=True, exist_ok=True)
    with open(WORK / f".{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = WORK / f"{name}.partial"
            remove(partial)
            make(partial)
            partial.rename(path)
            subprocess.run(["sync", "--file-system", path], check=True)
    return path


def compiled(source: str, *flags: str, compiler: str = "cc") -> Path:
    """A program from a source file, named from the project's root."""
    return cached(Path(source).stem, lambda path: subprocess.run(
        [compiler, "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", ROOT / source, *flags,
         "-o", path], check=True))


def program(source: str, *flags: str, compiler: str = "cc") -> str:
    """The same, as a word of a command."""
    return shlex.quote(str(compiled(source, *flags, compiler=compiler)))


def source_file(path: str) -> str:
    return shlex.quote(str(ROOT / path))


@dataclass(frozen=True)
class Input:
    """An input of the kind "pipe" reaches each command through a pipe."""
    name: str
    make: Callable[[Path], object]
    kind: str = "file"
    size: str = ""

    @property
    def path(self) -> Path:
        return cached(f"{self.name}.data", self.make)

    @property
    def files(self) -> list[Path]:
        return sorted(self.path.iterdir()) if self.path.is_dir() else [self.path]

    @property
    def zstd_path(self) -> Path:
        """The compressed records of a "zstd" input, as a file for the zstd program."""
        return cached(f"{self.name}.zst", lambda path: _repack(self.path, path))


def _repack(source: Path, target: Path) -> None:
    data = source.read_bytes()
    offset, size = struct.unpack_from("=QQ", data, 40)
    end = offset + size
    stream = zstandard.ZstdDecompressor().decompressobj()
    with zstandard.ZstdCompressor(level=1).stream_writer(open(target, "wb")) as output:
        while offset < end:
            kind, _, size = struct.unpack_from("=IHH", data, offset)
            if kind == RECORD["compressed"]:
                output.write(stream.decompress(data[offset + 8:offset + size]))
            offset += size


def recorded(name: str, arguments: str | Callable[[], str], kind: str = "file",
             size: str = "") -> Input:
    """`arguments` follow `perf record`. Give a function if they need something built first."""
    def make(path: Path) -> None:
        words = shlex.split(arguments if isinstance(arguments, str) else arguments())
        command = ["perf", "record", "-q", "--no-bpf-event", *_RECORD_OPTIONS[kind], "-o"]
        if kind == "pipe":
            with open(path, "wb") as output:
                subprocess.run([*command, "-", *words], stdout=output, cwd=WORK, check=True)
        else:
            subprocess.run([*command, str(path), *words], stdout=subprocess.DEVNULL, cwd=WORK,
                           check=True)

    return Input(name, make, kind, size)


def generated(name: str, build: Callable[[], Recording], kind: str = "file",
              size: str = "") -> Input:
    """An input from the tests' builder, for what one machine cannot record."""
    container = kind if kind in ("pipe", "directory") else "v2"
    return Input(name, lambda path: build().write(path, container, int(kind == "zstd")), kind, size)


@dataclass(frozen=True)
class Workload:
    """A mode of workload.c."""
    name: str
    options: str
    steps_per_mb: int

    def input(self, size: str) -> Input:
        megabytes = {"small": 0.3, "medium": 30, "large": 150, "long": 320, "huge": 2200}[size]
        steps = int(megabytes * self.steps_per_mb)
        return recorded(f"{self.name}-{size}-file", lambda: f"-m 1024 {self.options} -- "
                        f"{program('bench/workload.c')} {self.name} {steps}", size=size)


SYSCALLS = Workload("syscalls", "-e raw_syscalls:sys_enter -e raw_syscalls:sys_exit", 4800)
SCHEDULER = Workload(
    "scheduler", "-e sched:sched_switch -e sched:sched_waking -e sched:sched_stat_runtime", 1900)
CALLCHAINS = Workload("callchains", "-e cpu-clock -c 50000 -g", 2500)
