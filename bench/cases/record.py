"""record, which runs perf record and so has no target: the ratio is what it adds."""

import shutil
from collections.abc import Iterator

from harness import SYSCALLS, Case, Input, compiled

RECORD = (f"record -q --no-bpf-event -m 1024 {SYSCALLS.options} -o {{output}} -- "
          "{input} syscalls 500000")


def cases() -> Iterator[Case]:
    workload = Input("workload", lambda path: shutil.copy(compiled("bench/workload.c"), path))
    yield Case("record", workload, RECORD, perf=RECORD, limit=None)
