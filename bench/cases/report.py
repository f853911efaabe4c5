"""report: counts, the task tree and the tables."""

from collections.abc import Iterator
from functools import partial

from harness import (CALLCHAINS, CAT, SCHEDULER, SYSCALLS, Case, faster_than, generated,
                     grows_at_most, memory_mib, serial_under, within)
from programs import BUILD_DWARF_SPARSE, CLANG_DWARF_SPARSE, NODE, TEMPLATES, TEMPLATES_TENFOLD
from support import Recording

TABLES = "report --stdio --no-inline -i {input}"
PAGE = 0x1000


def many_tasks(count: int) -> Recording:
    recording = Recording("comm pid=1 name=init")
    recording.bulk("fork", count, pid=range(2, 10**7), ppid=1)
    return recording


def many_maps(count: int) -> Recording:
    recording = Recording()
    recording.bulk("mmap2", count, pid=1, start=range(PAGE, 2**40, PAGE), len=PAGE, file="/lib")
    recording.bulk("sample", count, pid=1, ip=range(PAGE, 2**40, PAGE))
    return recording


def many_forks(count: int) -> Recording:
    """Each child of a process with 5,000 maps changes one of them."""
    recording = many_maps(5000)
    children = range(2, 10**7)
    recording.bulk("fork", count, pid=children, ppid=1)
    recording.bulk("mmap2", count, pid=children, start=2500 * PAGE, len=PAGE, file="/own")
    recording.bulk("sample", count, pid=children, ip=2500 * PAGE)
    return recording


def cases() -> Iterator[Case]:
    for workload in (SYSCALLS, SCHEDULER, CALLCHAINS):
        for option in ("--stats", "--tasks"):
            command = f"report {option} -i {{input}}"
            yield Case(f"report {option}", workload.input("large"), command, perf=command,
                       limit=CAT, targets=[within(1.5, CAT, plus_ms=5), memory_mib(64)])
    hits = "buildid-list -H -i {input}"
    for build, count, command in ((many_tasks, 10**6, "report --tasks -i {input}"),
                                  (many_maps, 10**5, hits), (many_forks, 10**5, hits)):
        tenth, whole = (generated(f"{size}-{build.__name__.removeprefix('many_')}",
                                  partial(build, size)) for size in (count // 10, count))
        yield Case("scaling", whole, command, limit=None, tenth=tenth, targets=grows_at_most(15))
    for source in (CALLCHAINS.input("large"), TEMPLATES, NODE, CLANG_DWARF_SPARSE,
                   BUILD_DWARF_SPARSE):
        yield Case("report --no-inline", source, TABLES, perf=TABLES, newest_perf=TABLES,
                   limit=CAT, targets=[faster_than("faster perf", 20), serial_under(10)])
    yield Case("report --no-inline", TEMPLATES_TENFOLD, TABLES, limit=None, tenth=TEMPLATES,
               targets=[memory_mib(100), serial_under(10)])
