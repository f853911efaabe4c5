"""Runs the cases in bench/cases and prints the results as Markdown. `make bench` calls it."""

import argparse
import importlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import PERFMILL, WORK, Case, serial, table
from harness.case import SERIAL, Timings
from harness.measure import measure
from harness.table import Result


def named_cases() -> Iterator[tuple[str, Case]]:
    for path in sorted(Path(__file__).parent.glob("cases/*.py")):
        for case in importlib.import_module(f"cases.{path.stem}").cases():
            yield f"{path.stem}: {case.title}", case


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(case: Case, with_peers: bool, explain: bool) -> Result:
    try:
        case.input.path
    except (subprocess.CalledProcessError, OSError) as error:
        note(f"{case.title}: {error}")
        return Result(case, Timings(), "no input")
    timings = measure(case, with_peers)
    for name, reason in timings.absent.items():
        note(f"{case.title}: {name}: {reason}")
    if "perfmill" not in timings.of:
        return Result(case, timings, "perfmill fails")
    note(f"{case.title}: {table.duration(timings.own.seconds)}")
    if explain and timings.serial:
        note(timings.serial.explain())
    return Result(case, timings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the cases whose names have all these words")
    parser.add_argument("--list", action="store_true", help="print the names and run nothing")
    parser.add_argument("--no-peers", action="store_true", help="time only perfmill and the limit")
    parser.add_argument("--rows", action="store_true", help="give the grid's cases a row each")
    parser.add_argument("--explain", action="store_true", help="show where the serial time goes")
    args = parser.parse_intermixed_args()
    (WORK / "home").mkdir(parents=True, exist_ok=True)
    os.environ.update(HOME=str(WORK / "home"), DEBUGINFOD_URLS="", PERF_CONFIG_NOSYSTEM="1")
    cases = [(name, case) for name, case in named_cases()
             if all(word in name for word in args.words)]
    if not cases:
        parser.error("no case has such a name")
    if args.list:
        print("\n".join(name for name, _ in cases))
        return
    if any(case.needs(SERIAL) for _, case in cases):
        serial.check_markers()
    results = [run(case, not args.no_peers, args.explain) for _, case in cases]
    text = table.document(results, with_grid=not args.rows)
    print(text, end="")
    # A quick look at a few cases does not replace the results of a whole run.
    saved = PERFMILL.parent / ("bench-part.md" if args.words or args.no_peers else "bench.md")
    saved.write_text(text, encoding="utf-8")
    note(f"Saved in {saved}.")
    if any(result.failure for result in results):
        sys.exit(1)


if __name__ == "__main__":
    main()
