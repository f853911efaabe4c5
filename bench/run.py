"""Runs the cases in bench/cases and prints one Markdown table. `make bench` calls it."""

import argparse
import importlib
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import WORK, Case, table
from harness.measure import measure


def selected_cases(words: list[str]) -> Iterator[Case]:
    for path in sorted(Path(__file__).parent.glob("cases/*.py")):
        for case in importlib.import_module(f"cases.{path.stem}").cases():
            if all(word in f"{path.stem}: {case.title}" for word in words):
                yield case


def run(case: Case, with_peers: bool, explain: bool) -> list[bool | None]:
    try:
        case.input.path
    except (subprocess.CalledProcessError, OSError) as error:
        print(f"{case.title}: {error}", file=sys.stderr)
        print(table.failure_row(case, "the input cannot be made here"), flush=True)
        return [None]
    timings = measure(case, with_peers)
    for name, reason in timings.absent.items():
        print(f"{case.title}: {name}: {reason}", file=sys.stderr)
    print(table.row(case, timings), flush=True)
    if explain and timings.serial:
        print(timings.serial.explain(), file=sys.stderr)
    return table.verdicts(case, timings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the cases whose names have all these words")
    parser.add_argument("--list", action="store_true", help="print the names and run nothing")
    parser.add_argument("--no-peers", action="store_true", help="time only perfmill and the limit")
    parser.add_argument("--explain", action="store_true", help="show where the serial time goes")
    args = parser.parse_args()
    (WORK / "home").mkdir(parents=True, exist_ok=True)
    os.environ.update(HOME=str(WORK / "home"), DEBUGINFOD_URLS="", PERF_CONFIG_NOSYSTEM="1")
    if not (cases := list(selected_cases(args.words))):
        parser.error("no case has such a name")
    if args.list:
        print("\n".join(case.title for case in cases))
        return
    print(table.HEADING)
    counts = Counter(verdict for case in cases
                     for verdict in run(case, not args.no_peers, args.explain))
    print(f"\nTargets: {counts[True]} met, {counts[False]} missed, {counts[None]} not measured.")


if __name__ == "__main__":
    main()
