"""Profiles, against the first step alone of the ways to make them with other tools."""

from collections.abc import Iterator

from harness import (CALLCHAINS, CAT, Case, faster_than, memory_mib, program, recorded,
                     serial_under, within)
from programs import (BUILD_DWARF, CLANG_DWARF, NODE, RECURSION_DWARF, TEMPLATES, TEMPLATES_DWARF,
                      TEMPLATES_TENFOLD)

SAMPLY = {"samply": "samply import --save-only -o {output} {input}"}
SCRIPT = "script -i {input}"
WAITS = recorded("profile-waits", lambda: "-m 1024 -e sched:sched_switch --switch-events -g -- "
                 f"{program('bench/workload.c')} scheduler 200000")


def convert(output: str, more: str = "") -> str:
    return f"convert -i {{input}} --to-{output} {{output}} {more}"


def cases() -> Iterator[Case]:
    large = CALLCHAINS.input("large")
    for source, factor in ((large, 20), (RECURSION_DWARF, 10), (TEMPLATES_DWARF, 10),
                           (CLANG_DWARF, 10), (BUILD_DWARF, 10)):
        yield Case("flame graph", source, convert("flamegraph"), newest_perf=SCRIPT, peers=SAMPLY,
                   limit=CAT,
                   targets=[faster_than("newest perf", factor), faster_than("samply", 2)])
    # perf script takes minutes over the inlined frames of Node.js.
    yield Case("flame graph", NODE, convert("flamegraph"), peers=SAMPLY, limit=CAT,
               targets=[faster_than("samply", 2)])

    for source in (large, NODE, TEMPLATES_DWARF, CLANG_DWARF, BUILD_DWARF):
        yield Case("folded", source, convert("folded"), limit=CAT, targets=[serial_under(10)])
    yield Case("folded", TEMPLATES_TENFOLD, convert("folded"), limit=None, tenth=TEMPLATES,
               targets=[memory_mib(100), serial_under(10)])

    yield Case("off-cpu", WAITS, convert("folded", "--weight=off-cpu"), limit=CAT,
               peers={"folded": "{perfmill} " + convert("folded")}, targets=[within(1.5, "folded")])
    yield Case("diff", large, "diff {input} {input}", limit=CAT, targets=[within(1.5, "folded")],
               peers={"folded": "{perfmill} " + convert("folded", "-i {input}")})
