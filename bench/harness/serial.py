"""
The share of perfmill's CPU time that more cores cannot shorten, from a profile of it at -j1.

The innermost marker on a sample's stack says whether it is parallel. A sample without one is
serial, and so is one whose stack is cut short of its marker.
"""

import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from .places import PERFMILL, ROOT

ENOUGH_SAMPLES = 2500  # for a standard error of 0.6 points at a share of 10%

PARALLEL = "parallel"
LOCKED = "under a lock"
OUTSIDE = "outside the pipeline"
CUT = "stack cut short"

_POOL, _PIPELINE = "src/base/pool.c", "src/pipeline/pipeline.c"
_MARKERS = {
    (_POOL, "run_one"): PARALLEL,
    (_PIPELINE, "prepare"): PARALLEL,
    (_PIPELINE, "process"): PARALLEL,
    (_PIPELINE, "deliver"): PARALLEL,
    (_PIPELINE, "pull"): "pull",
    (_PIPELINE, "commit"): "commit",
    (_PIPELINE, "take_turn"): "taking turns",
    ("src/stream/slices.c", "plan_slice"): "planning slices",
}
_LOCK = "PM_LOCKED("  # holds a lock to the end of the scope
_STRIPED_LOCK = "PM_LOCKED(&stripe->"  # one of 64, chosen by a hash, so it holds up few workers
_FRAME = re.compile(r"^\t *[0-9a-f]+ (.*)\n(?:  (\S.*):(\d+).*\n)?", re.MULTILINE)


class Frame(NamedTuple):
    function: str
    file: str  # from the project's root, or empty for code that is not the project's
    line: int


@cache
def _locked_lines() -> set[tuple[str, int]]:
    places = set()
    for path in ROOT.glob("src/**/*.c"):
        scope = None
        for number, line in enumerate(path.read_text().splitlines(), 1):
            depth = len(line) - len(line.lstrip("\t"))
            if scope is None and line[depth:].startswith(_LOCK) and _STRIPED_LOCK not in line:
                scope = depth
            if scope is not None:
                places.add((path.relative_to(ROOT).as_posix(), number))
                if depth < scope and line[depth:].startswith("}"):
                    scope = None
    return places


def check_markers() -> None:
    """Ends the run if the sources have lost a marker, since the figures would then be wrong."""
    for file, function in _MARKERS:
        if not re.search(rf"^\w.*\b{function}\(", (ROOT / file).read_text(), re.MULTILINE):
            raise SystemExit(f"{__file__}: the marker {function}() is no longer in {file}")
    if not _locked_lines():
        raise SystemExit(f"{__file__}: no source has {_LOCK}) any more")


def record_command(profile: Path, cpu_seconds: float) -> list[str]:
    """What goes before a command that takes about this long."""
    period = max(100_000, int(cpu_seconds * 0.8e9 / ENOUGH_SAMPLES))
    return ["perf", "record", "-q", "-B", "-N", "--no-bpf-event", "-m", "4096", "-e", "cpu-clock",
            "-c", str(period), "--call-graph", "dwarf,24576", "-o", str(profile), "--"]


def _stacks(profile: Path) -> Iterator[list[Frame]]:
    text = subprocess.run([PERFMILL, "script", "-i", profile, "-F", "tid,ip,sym,srcline",
                           "--full-source-path"], capture_output=True, text=True, check=True).stdout
    for sample in re.split(r"^ *\d+ *\n", text, flags=re.MULTILINE)[1:]:
        # The compiler was given each of the project's files from a build folder inside the project.
        yield [Frame(function, path.rpartition("/../")[2] if "/../" in path else "", int(line or 0))
               for function, path, line in _FRAME.findall(sample)]


def _classify(stack: list[Frame]) -> tuple[str, list[Frame]]:
    """Gives the class, and the frames inside its marker, innermost first."""
    inside = list(takewhile(lambda frame: (frame.file, frame.function) not in _MARKERS, stack))
    if len(inside) == len(stack):
        in_program = any(frame.file.startswith(("src/", "cli/")) for frame in stack)
        is_whole = any(frame.function == "main" for frame in stack)
        return CUT if in_program and not is_whole else OUTSIDE, inside
    marker = stack[len(inside)]
    kind = _MARKERS[marker.file, marker.function]
    holders = [i for i, frame in enumerate(inside) if (frame.file, frame.line) in _locked_lines()]
    return (LOCKED, inside[:holders[-1] + 1]) if kind == PARALLEL and holders else (kind, inside)


@dataclass
class SerialShare:
    samples: Counter[str] = field(default_factory=Counter)  # by class
    places: Counter[tuple[str, str]] = field(default_factory=Counter)  # by class and description

    def add(self, profile: Path) -> None:
        for stack in _stacks(profile):
            kind, inside = _classify(stack)
            self.samples[kind] += 1
            own = [frame.function for frame in inside if frame.file.startswith(("src/", "cli/"))]
            callers = own[:3] + own[3:][-1:] * (kind == LOCKED)
            self.places[kind, " < ".join(callers) or "(kernel or libraries)"] += 1

    def percent_of(self, kind: str) -> float:
        return 100 * self.samples[kind] / self.samples.total()

    @property
    def percent(self) -> float:
        return 100 - self.percent_of(PARALLEL)

    def explain(self) -> str:
        """Each class of serial work, with the project's functions in which most of it falls."""
        total = self.samples.total()
        lines = [f"{self.percent:5.1f}% serial, of {total} samples"]
        for kind, _ in self.samples.most_common():
            if kind != PARALLEL:
                lines.append(f"{self.percent_of(kind):7.1f}% {kind}")
                lines += [f"{100 * count / total:9.1f}% {place}"
                          for (of, place), count in self.places.most_common()
                          if of == kind and count * 500 >= total][:10]
        return "\n".join(lines)
