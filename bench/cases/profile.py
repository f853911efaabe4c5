"""Profiles, against the first step alone of the ways to make them with other tools."""

import random
from collections.abc import Iterator

from harness import CALLCHAINS, CAT, Case, Target, faster_than, generated, serial_under, within
from harness.inputs import compiled, program, recorded
from programs import BUILD_DWARF, CLANG_DWARF, NODE, RECURSION_DWARF, TEMPLATES_DWARF
from support import Recording
from support.binaries import Binary

SAMPLY = {"samply": "samply import --save-only -o {output} {input}"}
SCRIPT = "script -i {input}"
WAITS = recorded("profile-waits", lambda: "-m 1024 -e sched:sched_switch --switch-events -g -- "
                 f"{program('bench/workload.c')} scheduler 200000")


def branch_stacks() -> Recording:
    """100,000 samples of 32 branches, drawn from 5,000."""
    binary = Binary(compiled("bench/workload.c"))
    [(_, address, size)] = binary.segments
    code = range(binary.base + address, binary.base + address + size - 16)
    recording = binary.map_into(Recording(
        "event cycles sample=identifier,ip,tid,period,branch_stack branch_type=any,user"))
    chance = random.Random(1)
    places = chance.choices(code, k=5000)
    path = [f"{start + 16}/{target}" for start, target in zip(places, places[1:])][::-1]
    first = len(recording.chunks)
    for start in chance.choices(range(len(path) - 32), k=1000):
        recording.sample(ip=places[start], branch_stack=path[start:start + 32])
    recording.chunks += recording.chunks[first:] * 99
    return recording


def convert(output: str, more: str = "") -> str:
    return f"convert -i {{input}} --to-{output} {{output}} {more}"


def cases() -> Iterator[Case]:
    def targets(factor: int) -> list[Target]:
        return [faster_than("newest perf", factor), faster_than("samply", 2)]

    # The targets are for inputs on which perf takes 3 s or more.
    large = CALLCHAINS.input("large")
    yield Case("flame graph", large, convert("flamegraph"), newest_perf=SCRIPT, peers=SAMPLY,
               limit=CAT, targets=targets(20))
    yield Case("flame graph", RECURSION_DWARF, convert("flamegraph"), newest_perf=SCRIPT,
               peers=SAMPLY, limit=CAT, targets=targets(10))
    # perf's time on these is in the cases for script.
    for source in (NODE, TEMPLATES_DWARF, CLANG_DWARF, BUILD_DWARF):
        yield Case("flame graph", source, convert("flamegraph"), peers=SAMPLY, limit=CAT,
                   targets=[faster_than("samply", 2)] if source in (NODE, TEMPLATES_DWARF) else [])

    page = {"flame graph": "{perfmill} " + convert("flamegraph")}
    for output in ("folded", "pprof"):
        yield Case(output, large, convert(output), peers=page, limit=CAT)
    for source in (NODE, TEMPLATES_DWARF, CLANG_DWARF, BUILD_DWARF):
        yield Case("folded", source, convert("folded"), limit=CAT, targets=[serial_under(10)])
    yield Case("folded", CALLCHAINS.input("medium", "pipe"), convert("folded"), limit=CAT)

    yield Case("off-cpu", WAITS, convert("folded", "--weight=off-cpu"), limit=CAT,
               peers={"folded": "{perfmill} " + convert("folded")}, targets=[within(1.5, "folded")])
    yield Case("diff", large, "diff {input} {input}", limit=CAT, targets=[within(1.5, "folded")],
               peers={"folded": "{perfmill} " + convert("folded", "-i {input}")})
    yield Case("bolt", generated("profile-branch-stacks", branch_stacks),
               convert("bolt", f"--binary {program('bench/workload.c')}"),
               newest_perf=SCRIPT + " -F pid,brstack",
               limit=CAT, targets=[faster_than("newest perf", 10)])
