"""A benchmark case, and what is measured of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .inputs import Input
from .places import PERFMILL
from .serial import SerialShare

CP = "cp"
CAT = "cat"
UNPACKING = {CP: "zstd -d", CAT: "zstd -dc"}  # what each is allowed besides, if input is compressed
TENTH = "a tenth"
SERIAL = "serial"


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mib: float


@dataclass
class Timings:
    """By name: "perfmill", the peers and the limits. `absent` says why one is not."""
    of: dict[str, Timing] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)
    serial: SerialShare | None = None

    @property
    def own(self) -> Timing:
        return self.of["perfmill"]

    def seconds(self, name: str) -> float | None:
        names = ("perf", "newest perf") if name == "faster perf" else (name,)
        return min((self.of[key].seconds for key in names if key in self.of), default=None)


@dataclass(frozen=True)
class Target:
    label: str
    # What perfmill takes over what it may take, so above 1 is a miss. None if that is not known.
    excess: Callable[[Timings], float | None]
    needs: str = ""  # a limit or SERIAL, which is then measured


@dataclass
class Case:
    """
    A command is split like a shell's, and is not run by one. `perfmill`, `perf` and `newest_perf`
    are arguments, and a peer is a whole command. They can name {input}, {output}, {perfmill} and
    {path}, which is where the input is stored even if it is piped.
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
    tenth: Input | None = None  # the same command on this input is the peer TENTH
    in_grid: bool = False
    without_perf: str = ""  # why no perf is timed, for the grid

    @property
    def title(self) -> str:
        return f"{self.name} {self.input.name}"

    def needs(self, measure: str) -> bool:
        return (measure == self.limit or (measure == SERIAL and self.shows_serial)
                or any(target.needs == measure for target in self.targets))
