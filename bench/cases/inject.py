"""Rewriting: plain, with build ids, compressed and unwound."""

import shlex
from collections.abc import Iterator

from harness import (CALLCHAINS, CP, SCHEDULER, SYSCALLS, Case, Input, Target, compiled,
                     every_kind, faster_than, memory_mib, recorded, under_ms, within)

PLAIN = "inject -i {input} -o {output}"
BUILD_IDS = "inject -b -i {input} -o {output}"


def plain_targets(source: Input) -> list[Target]:
    if source.size == "small":
        return [under_ms(10)]
    return [memory_mib(64)] + ([] if source.kind in ("pipe", "zstd") else [within(1.5, CP)])


def dwarf_input() -> Input:
    def arguments() -> str:
        program = shlex.quote(str(compiled("bench/workload.c")))
        return f"-m 1024 -e cpu-clock -c 200000 --call-graph dwarf -- {program} callchains 60000"
    return recorded("inject-dwarf", arguments)


def cases() -> Iterator[Case]:
    for source in [*every_kind(SYSCALLS), SYSCALLS.input("large")]:
        # perf writes nothing of use for the other kinds.
        is_comparable = source.kind == "file"
        yield Case("inject", source, PLAIN, perf=PLAIN if is_comparable else None,
                   targets=plain_targets(source))
    yield Case("inject --format=v3", SYSCALLS.input("large"), f"{PLAIN} --format=v3",
               targets=[within(1.5, CP), memory_mib(64)])
    yield Case("inject -z", SYSCALLS.input("medium"), f"{PLAIN} -z", targets=[memory_mib(64)])

    for workload in (SYSCALLS, SCHEDULER, CALLCHAINS):
        limit = [] if workload is CALLCHAINS else [within(2, CP)]
        yield Case("inject -b", workload.input("large"), BUILD_IDS, perf=BUILD_IDS,
                   newest_perf=BUILD_IDS, targets=[faster_than("perf", 10), *limit])
    yield Case("inject -b", SYSCALLS.input("small"), BUILD_IDS, perf=BUILD_IDS,
               targets=[under_ms(10)])
    yield Case("inject -b", SYSCALLS.input("medium", "pipe"), BUILD_IDS, targets=[memory_mib(64)])

    yield Case("inject", SYSCALLS.input("huge"), PLAIN, targets=[within(1.5, CP), memory_mib(64)])
    yield Case("inject -b", SYSCALLS.input("huge"), BUILD_IDS,
               targets=[within(2, CP), memory_mib(64)])

    for option in ("--unwind", "--scrub"):
        yield Case(f"inject {option}", dwarf_input(), f"{PLAIN} {option}",
                   peers={"script": "{perfmill} script -i {input}"},
                   targets=[within(1.5, "script")])
