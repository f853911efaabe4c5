"""Decoding every sample through the shared library, in file order."""

from collections.abc import Iterator

from harness import CALLCHAINS, CAT, PERFMILL, SCHEDULER, SYSCALLS, Case, memory_mib, within


def cases() -> Iterator[Case]:
    for workload in (SYSCALLS, SCHEDULER, CALLCHAINS):
        yield Case("count_samples", workload.input("large"), "{input}",
                   program=PERFMILL.parent / "packaging/count_samples", limit=CAT,
                   targets=[within(2, CAT), memory_mib(64)])
