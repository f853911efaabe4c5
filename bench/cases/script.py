"""script, and the conversions to JSON."""

from collections.abc import Iterator

from harness import CAT, SCHEDULER, SYSCALLS, Case, faster_than, memory_mib, serial_under
from programs import (BUILD_DWARF, CLANG_DWARF, NODE, RECURSION_DWARF, RECURSION_DWARF_TENFOLD,
                      TEMPLATES_DWARF, many_cpus, tools)

SCRIPT = "script -i {input}"
NO_INLINE = SCRIPT + " --no-inline"
JSON = "data convert -i {input} --to-json {output}"
SAMPLY = {"samply": "samply import --save-only -o {output} {input}"}
TRACEPOINTS = SCHEDULER.input("long")


def cases() -> Iterator[Case]:
    for source in (TEMPLATES_DWARF, CLANG_DWARF, BUILD_DWARF):
        yield Case("script", source, SCRIPT, newest_perf=SCRIPT, limit=CAT,
                   targets=[faster_than("newest perf", 10), serial_under(10)])
    # With inlined frames, perf asks addr2line about each address in Node.js and takes minutes.
    yield Case("script", NODE, SCRIPT, targets=[serial_under(10)])
    for source in (NODE, TRACEPOINTS):
        yield Case("script --no-inline", source, NO_INLINE, perf=NO_INLINE, newest_perf=NO_INLINE,
                   targets=[faster_than("faster perf", 10), serial_under(10)])
    for source in (CLANG_DWARF, BUILD_DWARF):
        yield Case("script --no-inline", source, NO_INLINE, perf=NO_INLINE, newest_perf=NO_INLINE,
                   peers=SAMPLY, limit=CAT,
                   targets=[faster_than("faster perf", 10), faster_than("samply", 2)])
    for source in (NODE, TRACEPOINTS):
        yield Case("json", source, JSON, newest_perf=JSON,
                   targets=[faster_than("newest perf", 10), serial_under(10)])
    yield Case("script to a file", NODE, NO_INLINE, perf=NO_INLINE, stdout="file")
    for kind in ("pipe", "zstd"):
        yield Case("script", tools("large", kind), SCRIPT, shows_serial=True)

    yield Case("script", many_cpus("file"), SCRIPT, newest_perf=SCRIPT,
               targets=[faster_than("newest perf", 10), serial_under(10), memory_mib(100)])
    for source in (many_cpus("file"), RECURSION_DWARF):
        yield Case("script -j64", source, f"{SCRIPT} -j64", limit=None, targets=[memory_mib(100)])
    yield Case("script", SYSCALLS.input("huge"), SCRIPT, limit=None, targets=[memory_mib(100)])
    yield Case("script", RECURSION_DWARF_TENFOLD, SCRIPT, limit=None, tenth=RECURSION_DWARF,
               targets=[memory_mib(100), serial_under(10)])
