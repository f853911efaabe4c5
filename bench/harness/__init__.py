"""What a file in bench/cases needs. See bench/README.md."""

from .case import CAT, CP, Case, Target, faster_than, memory_mib, serial_under, under_ms, within
from .inputs import (CALLCHAINS, SCHEDULER, SYSCALLS, Input, Workload, cached, compiled, every_kind,
                     generated, recorded)
from .places import NEWEST_PERF, PERFMILL, ROOT, WORK

__all__ = ["CALLCHAINS", "CAT", "CP", "NEWEST_PERF", "PERFMILL", "ROOT", "SCHEDULER", "SYSCALLS",
           "WORK", "Case", "Input", "Target", "Workload", "cached", "compiled", "every_kind",
           "faster_than", "generated", "memory_mib", "recorded", "serial_under", "under_ms",
           "within"]
