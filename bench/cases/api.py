"""Decoding every sample through the shared library, in file order."""

from collections.abc import Iterator

from harness import CALLCHAINS, CAT, SCHEDULER, SYSCALLS, Case, every_kind, memory_mib, within
from harness.places import PERFMILL


def cases() -> Iterator[Case]:
    sources = [*every_kind(SYSCALLS, sizes=("medium",))]
    sources += [workload.input("large") for workload in (SYSCALLS, SCHEDULER, CALLCHAINS)]
    for source in sources:
        yield Case("count_samples", source, "{input}",
                   program=PERFMILL.parent / "packaging/count_samples", limit=CAT,
                   targets=[within(2, CAT), memory_mib(64)])
