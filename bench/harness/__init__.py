"""What a file in bench/cases needs. See bench/README.md."""

from .case import CAT, CP, Case, Target
from .inputs import (CALLCHAINS, KINDS, SCHEDULER, SYSCALLS, Input, cached, compiled, generated,
                     program, recorded)
from .places import NEWEST_PERF, PERFMILL, ROOT, WORK
from .targets import (GOAL, faster_than, grows_at_most, memory_mib, serial_under, under_ms,
                      within)

__all__ = ["CALLCHAINS", "CAT", "CP", "GOAL", "KINDS", "NEWEST_PERF", "PERFMILL", "ROOT",
           "SCHEDULER", "SYSCALLS", "WORK", "Case", "Input", "Target", "cached", "compiled",
           "faster_than", "generated", "grows_at_most", "memory_mib", "program", "recorded",
           "serial_under", "under_ms", "within"]
