"""The results as a Markdown table."""

from .case import Case, Timings
from .serial import LOCKED

HEADING = ("| Command | Input | MB | perfmill | CPU | Peak MiB | Serial | perf | Newest perf "
           "| Other peers | Limit | Target |\n" + "| --- " * 2 + "| --: " * 5 + "| --- " * 5 + "|")


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.{int(seconds < 0.1)}f} ms"


def verdicts(case: Case, timings: Timings) -> list[bool | None]:
    own = timings.of.get("perfmill")
    return [target.is_met(own, timings) for target in case.targets] if own else [False]


def failure_row(case: Case, reason: str) -> str:
    return f"| {case.name} | {case.input.name} |{' |' * 9} **{reason}** |"


def row(case: Case, timings: Timings) -> str:
    if "perfmill" not in timings.of:
        return failure_row(case, "perfmill fails")
    own = timings.of["perfmill"]

    def peer(name: str) -> str:
        if (seconds := timings.seconds(name)) is None:
            return timings.absent.get(name, "").split("\n")[0]
        ratio = seconds / own.seconds
        return f"{_duration(seconds)} ({ratio:.{int(ratio < 100)}f}×)"

    limit = ""
    if case.limit and (seconds := timings.seconds(case.limit)):
        limit = f"{own.seconds / seconds:.1f}× {case.limit} ({_duration(seconds)})"
        if unpacking := timings.seconds("zstd -d"):
            limit += f"; zstd -d {_duration(unpacking)}"
    share = timings.serial
    words = {True: "met", False: "**missed**", None: "not measured"}
    cells = [
        case.name, case.input.name,
        f"{sum(file.stat().st_size for file in case.input.files) / 1e6:.1f}",
        _duration(own.seconds), _duration(own.cpu_seconds), f"{own.peak_mib:.0f}",
        f"{share.percent:.1f}% ({share.percent_of(LOCKED):.1f})" if share else "",
        peer("perf"), peer("newest perf"),
        "; ".join(f"{name}: {peer(name)}" for name in case.peers if peer(name)), limit,
        "; ".join(f"{target.label}: {words[verdict]}"
                  for target, verdict in zip(case.targets, verdicts(case, timings)))]
    return f"| {' | '.join(cells)} |"
