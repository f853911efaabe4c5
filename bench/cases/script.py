"""script, and the conversions to JSON."""

from collections.abc import Iterator

from harness import (CALLCHAINS, SCHEDULER, SYSCALLS, Case, faster_than, memory_mib, under_ms)
from programs import BUILD_DWARF, CLANG_DWARF, NODE, TEMPLATES, TEMPLATES_DWARF

SCRIPT = "script -i {input}"
NO_INLINE = SCRIPT + " --no-inline"
JSON = "data convert -i {input} --to-json {output}"
SAMPLY = {"samply": "samply import --save-only -o {output} {input}"}


def cases() -> Iterator[Case]:
    for source in (TEMPLATES_DWARF, CLANG_DWARF, BUILD_DWARF, NODE):
        yield Case("script", source, SCRIPT, newest_perf=SCRIPT,
                   targets=[faster_than("newest perf", 10)])
    for source in (TEMPLATES, NODE, SCHEDULER.input("large"), SYSCALLS.input("medium", "pipe")):
        yield Case("script --no-inline", source, NO_INLINE, perf=NO_INLINE, newest_perf=NO_INLINE,
                   targets=[faster_than("faster perf", 10)])
    for source in (TEMPLATES_DWARF, CLANG_DWARF, BUILD_DWARF):
        yield Case("script --no-inline", source, NO_INLINE, perf=NO_INLINE, peers=SAMPLY,
                   targets=[faster_than("faster perf", 10), faster_than("samply", 2)])
    for source in (NODE, SCHEDULER.input("large")):
        yield Case("json", source, JSON, newest_perf=JSON, targets=[faster_than("newest perf", 10)])
    yield Case("jsonl", NODE, "data convert -i {input} --to-jsonl {output}")
    yield Case("script", CALLCHAINS.input("small"), SCRIPT, newest_perf=SCRIPT,
               targets=[under_ms(100)])
    yield Case("script", SYSCALLS.input("huge"), SCRIPT, targets=[memory_mib(100)])
