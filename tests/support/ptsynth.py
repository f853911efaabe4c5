"""Builds and runs the tools in tests/tools that make and check Intel PT traces."""

import struct
import subprocess
from pathlib import Path

from .intel_pt import start_recording
from .reader import read
from .recording import Recording

TOOLS = Path(__file__).resolve().parent.parent / "tools"
WORKLOAD = TOOLS / "ptsynth" / "workload.c"


def _compile(target: Path, *arguments: str | Path) -> None:
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", target, *arguments], check=True)


def build_ptsynth(target: Path) -> None:
    sources = [TOOLS / "ptsynth" / name for name in ("ptsynth.c", "capture.c", "perfdata.c")]
    _compile(target, *sources, "-lZydis")


def build_workload(target: Path) -> None:
    """With fixed addresses and DWARF 4, for the sake of create_gcov 0.19."""
    _compile(target, "-gdwarf-4", "-fno-pie", "-no-pie", WORKLOAD)


def build_libipt_oracle(target: Path) -> None:
    _compile(target, TOOLS / "libipt_oracle.c", "-lipt")


def raw_traces(path: Path) -> dict[int, bytes]:
    """Each queue's trace."""
    traces: dict[int, bytearray] = {}
    for record in read(path).of_type("auxtrace"):
        queue, = struct.unpack_from("<I", record.body, 24)
        traces.setdefault(queue, bytearray()).extend(record.extra)
    return {queue: bytes(trace) for queue, trace in traces.items()}


def oracle_maps(path: Path) -> list[str]:
    """The mapped files, as libipt_oracle takes them."""
    maps = {}
    for record in read(path).of_type("mmap2"):
        start, size, offset = struct.unpack_from("<3Q", record.body, 8)
        name = record.body[64:].split(b"\0")[0].decode()
        if Path(name).is_file():
            maps[start] = f"{start:x}:{size:x}:{offset:x}:{name}"
    return list(maps.values())


def on_many_cpus(path: Path, count: int) -> Recording:
    """The one thread of a recording, run by a process on each of `count` CPUs at once."""
    recording = start_recording("tsc mtc", per_cpu=True, switches=2, mtc_period=3)
    trace, maps = raw_traces(path)[0], [line.split(":") for line in oracle_maps(path)]
    for cpu in range(count):
        task = {"pid": 4200000 + cpu, "cpu": cpu, "time": 1 + cpu}
        recording.comm(name="traced", **task)
        for start, size, offset, name in maps:
            recording.mmap2(start=int(start, 16), len=int(size, 16), pgoff=int(offset, 16),
                            file=name, **task)
        recording.switch(**task)
        recording.auxtrace(hex=trace, reference=1, idx=cpu, cpu=cpu)
    return recording
