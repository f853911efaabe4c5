"""Conversion to CTF."""

from collections.abc import Iterator
from functools import partial

from harness import (CALLCHAINS, CP, SCHEDULER, SYSCALLS, Case, faster_than, generated, memory_mib,
                     within)
from programs import many_cpus
from support import Recording

CONVERT = "data convert --all -i {input} --to-ctf {output}"


def tiny_records(cpus: int, with_rounds: bool) -> Recording:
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
    for workload in (SYSCALLS, SCHEDULER, CALLCHAINS):
        for size in ("medium", "large"):
            yield Case("ctf", workload.input(size), CONVERT, perf=CONVERT,
                       targets=[within(2, CP), faster_than("perf", 100), memory_mib(64)])
    yield Case("ctf", many_cpus("file"), CONVERT, perf=CONVERT,
               targets=[within(2, CP), faster_than("perf", 100), memory_mib(64)])
    yield Case("ctf", many_cpus("pipe"), CONVERT, targets=[within(3, CP), memory_mib(64)])
    yield Case("ctf", SYSCALLS.input("huge"), CONVERT, targets=[within(2, CP), memory_mib(64)])
    for cpus, with_rounds, kind in ((256, True, "file"), (256, True, "pipe"),
                                    (1024, False, "file"), (1024, False, "pipe")):
        name = f"{cpus}-cpus-{'rounds' if with_rounds else 'no-rounds'}-{kind}"
        source = generated(name, partial(tiny_records, cpus, with_rounds), kind)
        yield Case("ctf", source, CONVERT,
                   targets=[within(2 if kind == "file" else 3, CP), memory_mib(64)])
