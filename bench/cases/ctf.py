"""Conversion to CTF."""

from collections.abc import Iterator
from functools import partial

from harness import (CALLCHAINS, CP, SCHEDULER, SYSCALLS, Case, Input, Target, every_kind,
                     faster_than, generated, memory_mib, under_ms, within)
from support import Recording

CONVERT = "data convert --all -i {input} --to-ctf {output}"


def targets(source: Input) -> list[Target]:
    if source.size == "small":
        return [under_ms(10)]
    if source.kind in ("file", "big-endian"):
        return [within(2, CP), faster_than("perf", 100), memory_mib(64)]
    return [within(3, CP), memory_mib(64)]


def many_cpus(cpus: int, with_rounds: bool) -> Recording:
    """About 115 MB, from CPUs that are all busy at once."""
    recording = Recording()
    per_buffer = 2**18 // cpus
    for start in range(10**9, 9 * 10**9, 10**9):
        for cpu in range(cpus):
            recording.bulk("sample", per_buffer, cpu=cpu, pid=100 + cpu,
                           time=range(start + cpu, start + 10**9, 1031))
        if with_rounds:
            recording.round()
    return recording


def cases() -> Iterator[Case]:
    sources = [*every_kind(SYSCALLS), SYSCALLS.input("large")]
    for workload in (SCHEDULER, CALLCHAINS):
        sources += [workload.input(size) for size in ("small", "medium", "large")]
    for source in sources:
        # perf 6.1 cannot convert a pipe, and the newest perf is built without CTF.
        yield Case("ctf", source, CONVERT, perf=None if source.kind == "pipe" else CONVERT,
                   targets=targets(source))
    yield Case("ctf", SYSCALLS.input("huge"), CONVERT, targets=[within(2, CP), memory_mib(64)])
    for cpus, with_rounds, kind in ((256, True, "file"), (256, True, "pipe"),
                                    (1024, False, "file"), (1024, False, "pipe")):
        name = f"{cpus}-cpus-{'rounds' if with_rounds else 'no-rounds'}-{kind}"
        source = generated(name, partial(many_cpus, cpus, with_rounds), kind)
        yield Case("ctf", source, CONVERT,
                   targets=[within(2 if kind == "file" else 3, CP), memory_mib(64)])
