"""Rewriting: plain, with build ids, compressed and unwound."""

from collections.abc import Iterator

from harness import (CALLCHAINS, CP, SCHEDULER, SYSCALLS, Case, faster_than, memory_mib, under_ms,
                     within)
from programs import RECURSION_DWARF

PLAIN = "inject -i {input} -o {output}"
BUILD_IDS = "inject -b -i {input} -o {output}"


def cases() -> Iterator[Case]:
    yield Case("inject", SYSCALLS.input("large"), PLAIN, perf=PLAIN,
               targets=[within(1.5, CP), memory_mib(64)])
    yield Case("inject --format=v3", SYSCALLS.input("large"), f"{PLAIN} --format=v3",
               targets=[within(1.5, CP), memory_mib(64)])
    yield Case("inject -z", SYSCALLS.input("medium"), f"{PLAIN} -z",
               peers={"zstd -1": "zstd -q1 {input} -o {output}"}, targets=[memory_mib(64)])

    for workload in (SYSCALLS, SCHEDULER, CALLCHAINS):
        limit = [] if workload is CALLCHAINS else [within(2, CP)]
        yield Case("inject -b", workload.input("large"), BUILD_IDS, perf=BUILD_IDS,
                   newest_perf=BUILD_IDS, targets=[faster_than("perf", 10), *limit])
    yield Case("inject -b", SYSCALLS.input("small"), BUILD_IDS, perf=BUILD_IDS,
               targets=[under_ms(10)])

    yield Case("inject", SYSCALLS.input("huge"), PLAIN, targets=[within(1.5, CP), memory_mib(64)])
    yield Case("inject -b", SYSCALLS.input("huge"), BUILD_IDS,
               targets=[within(2, CP), memory_mib(64)])

    for option in ("--unwind", "--scrub"):
        yield Case(f"inject {option}", RECURSION_DWARF, f"{PLAIN} {option}",
                   peers={"script": "{perfmill} script -i {input}"},
                   targets=[within(1.5, "script")])
