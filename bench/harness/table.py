"""The results as Markdown: the grid, the rows of the other cases, and the misses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .case import TENTH, UNPACKING, Case, Target, Timings
from .serial import LOCKED
from .targets import LIMIT

_GRID_KEY = """\
A cell has perf's time over perfmill's, then perfmill's time over the limit, which is 1.5× `cp` plus
5 ms, and plus `zstd -d` for compressed input. The goal is 10× perf, or at most 1 of the limit. Bold
marks a miss of that goal or of the command's own target. Where perf fails on the input, gives a
wrong answer or has no such command, the cell says so, and only the limit counts."""


@dataclass
class Result:
    case: Case
    timings: Timings
    failure: str = ""  # why perfmill has no time

    @property
    def excesses(self) -> list[tuple[Target, float | None]]:
        return [(target, None if self.failure else target.excess(self.timings))
                for target in self.case.targets]

    @property
    def misses(self) -> list[tuple[Target, float]]:
        return [(target, excess) for target, excess in self.excesses if excess and excess > 1]


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.{int(seconds < 0.1)}f} ms"


def _ratio(value: float) -> str:
    return f"{value:.{int(value < 20)}f}"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (heading, ["---"] * len(heading), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _megabytes(result: Result) -> str:
    return f"{sum(file.stat().st_size for file in result.case.input.files) / 1e6:.1f}"


def _absence(timings: Timings, name: str) -> str:
    return timings.absent.get(name, "").split("\n")[0]


def _cell(result: Result | None) -> str:
    if not result or result.failure:
        return f"**{result.failure}**" if result else ""
    timings = result.timings
    if perf := timings.seconds("faster perf"):
        speed = f"{_ratio(perf / timings.own.seconds)}×"
    else:
        speed = "perf " + (result.case.without_perf or _absence(timings, "newest perf")
                           or _absence(timings, "perf") or "not run")
    text = f"{speed} / {_ratio(LIMIT.excess(timings) or 0)}"
    return f"**{text}**" if result.misses else text


def _grid(results: list[Result]) -> str:
    cells = {(result.case.name, f"{result.case.input.size} {result.case.input.kind}"): result
             for result in results}
    names, columns = (list(dict.fromkeys(keys)) for keys in zip(*cells))
    return _GRID_KEY + "\n\n" + _table(
        ["Command", *map(str.capitalize, columns)],
        ([name, *(_cell(cells.get((name, column))) for column in columns)] for name in names))


def _peer(timings: Timings, name: str) -> str:
    if (seconds := timings.seconds(name)) is None:
        return _absence(timings, name)
    if name == TENTH:
        return f"{duration(seconds)}, {timings.of[name].peak_mib:.0f} MiB"
    return f"{duration(seconds)} ({_ratio(seconds / timings.own.seconds)}×)"


def _limit(timings: Timings, limit: str | None) -> str:
    if not limit or not (seconds := timings.seconds(limit)):
        return ""
    unpacking = timings.seconds(UNPACKING[limit])
    return (f"{_ratio(timings.own.seconds / seconds)}× {limit} ({duration(seconds)})"
            + (f"; zstd -d {duration(unpacking)}" if unpacking else ""))


def _serial(timings: Timings) -> str:
    share = timings.serial
    return f"{share.percent:.1f}% ({share.percent_of(LOCKED):.1f} locked)" if share else ""


def _verdict(target: Target, excess: float | None) -> str:
    if excess is None:
        return f"{target.label}: not measured"
    return f"**{target.label}**" if excess > 1 else target.label


def _row(result: Result) -> list[str]:
    case, timings = result.case, result.timings
    if result.failure:
        return [case.name, case.input.name, *[""] * 9, f"**{result.failure}**"]
    peers = [name for name in (*case.peers, TENTH) if _peer(timings, name)]
    return [case.name, case.input.name, _megabytes(result), duration(timings.own.seconds),
            duration(timings.own.cpu_seconds), f"{timings.own.peak_mib:.0f}", _serial(timings),
            _peer(timings, "perf"), _peer(timings, "newest perf"),
            "; ".join(f"{name}: {_peer(timings, name)}" for name in peers),
            _limit(timings, case.limit), "; ".join(_verdict(*pair) for pair in result.excesses)]


def _rows(results: list[Result]) -> str:
    return "A target in bold is missed.\n\n" + _table(
        ["Command", "Input", "MB", "perfmill", "CPU", "Peak MiB", "Serial", "perf", "Newest perf",
         "Other peers", "Limit", "Targets"], map(_row, results))


def _misses(results: list[Result]) -> str:
    excesses = [excess for result in results for _, excess in result.excesses]
    missed = sum(len(result.misses) for result in results)
    unknown = excesses.count(None)
    met = len(excesses) - missed - unknown
    text = f"Targets: {met} met, {missed} missed, {unknown} not measured."
    rows = [[result.failure, result.case.name, result.case.input.name, "", ""]
            for result in results if result.failure]
    for result in sorted((result for result in results if result.misses),
                         key=lambda result: -max(excess for _, excess in result.misses)):
        misses = sorted(result.misses, key=lambda miss: -miss[1])
        rows.append([", ".join(f"{excess:.2f}×" for _, excess in misses), result.case.name,
                     result.case.input.name, "; ".join(target.label for target, _ in misses),
                     duration(result.timings.own.seconds)])
    heading = ["Missed by", "Command", "Input", "Target", "perfmill"]
    return f"{text}\n\n{_table(heading, rows)}" if rows else text


def document(results: list[Result], with_grid: bool) -> str:
    in_grid = [result for result in results if with_grid and result.case.in_grid]
    others = [result for result in results if not (with_grid and result.case.in_grid)]
    sections = (("Every command on every kind of input", _grid, in_grid),
                ("Single cases", _rows, others), ("Misses", _misses, results))
    return "\n".join(f"## {title}\n\n{write(part)}\n" for title, write, part in sections if part)
