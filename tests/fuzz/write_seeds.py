"""Writes the seeds of a target: those of seeds_TARGET.py, or else whole recordings."""

import importlib
import sys
from pathlib import Path

target, corpus = sys.argv[1:]
has_own = Path(__file__).with_name(f"seeds_{target}.py").exists()
module = importlib.import_module(f"seeds_{target if has_own else 'recording'}")
for index, seed in enumerate(module.seeds()):
    Path(corpus, f"seed-{index}").write_bytes(seed)
