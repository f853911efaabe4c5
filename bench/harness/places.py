"""Where the programs and the inputs are."""

import os
from pathlib import Path

from support.programs import NEWEST_PERF, PERFMILL, ROOT

__all__ = ["NEWEST_PERF", "PERFMILL", "ROOT", "WORK"]

WORK = Path(os.environ.get("PERFMILL_BENCH_DIR", ROOT / "build/bench")).absolute()
