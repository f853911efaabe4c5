"""A benchmark case and the targets that it can have."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .inputs import Input
from .places import PERFMILL
from .serial import SerialShare

CP = "cp"
CAT = "cat"


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mib: float


@dataclass
class Timings:
    """By name: "perfmill", the peers, the limit and "zstd -d". `absent` says why one is not."""
    of: dict[str, Timing] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)
    serial: SerialShare | None = None

    def seconds(self, name: str) -> float | None:
        names = ("perf", "newest perf") if name == "faster perf" else (name,)
        return min((self.of[key].seconds for key in names if key in self.of), default=None)


@dataclass(frozen=True)
class Target:
    label: str
    is_met: Callable[[Timing, Timings], bool | None]  # None if its peer did not run
    needs_serial: bool = False


@dataclass
class Case:
    """
    A command is split like a shell's, and is not run by one. `perfmill`, `perf` and `newest_perf`
    are arguments, and a peer is a whole command. They can name {input}, {output} and {perfmill}.
    """
    name: str
    input: Input
    perfmill: str
    perf: str | None = None
    newest_perf: str | None = None
    peers: Mapping[str, str] = field(default_factory=dict)
    limit: str | None = CP
    targets: Sequence[Target] = ()
    stdout: str = "null"  # or "pipe", which is read and discarded, or "file"
    program: Path = PERFMILL  # what takes the `perfmill` arguments
    shows_serial: bool = False  # also without a target for it

    @property
    def title(self) -> str:
        return f"{self.name} {self.input.name}"


def faster_than(peer: str, factor: float) -> Target:
    """`peer` is "perf", "newest perf", "faster perf" or a key of the case's peers."""
    def is_met(own: Timing, timings: Timings) -> bool | None:
        other = timings.seconds(peer)
        return None if other is None else own.seconds * factor <= other

    return Target(f"{factor:g}× {peer}", is_met)


def within(factor: float, peer: str, plus_ms: float = 0) -> Target:
    """For CP and CAT, a compressed input is also allowed the time of `zstd -d`."""
    def is_met(own: Timing, timings: Timings) -> bool | None:
        other = timings.seconds(peer)
        unpacking = (timings.seconds("zstd -d") or 0) if peer in (CP, CAT) else 0
        return None if other is None else own.seconds <= factor * other + unpacking + plus_ms / 1e3

    return Target(f"≤ {factor:g}× {peer}" + (f" + {plus_ms:g} ms" if plus_ms else ""), is_met)


def under_ms(limit: float) -> Target:
    return Target(f"< {limit:g} ms", lambda own, _: own.seconds * 1e3 < limit)


def memory_mib(limit: float) -> Target:
    return Target(f"≤ {limit:g} MiB", lambda own, _: own.peak_mib <= limit)


def serial_under(percent: float) -> Target:
    return Target(f"< {percent:g}% serial", lambda _, timings: timings.serial and
                  timings.serial.percent < percent, needs_serial=True)
