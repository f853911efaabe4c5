"""Times the commands of one case side by side."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path

from . import serial
from .case import CAT, CP, SERIAL, TENTH, UNPACKING, Case, Timing, Timings
from .inputs import Input, remove
from .places import NEWEST_PERF, PERFMILL, WORK

_MIN_RUNS = 3  # of perfmill and of the limits
_LONG_RUN_SECONDS = 0.8
_MAX_RUNS = 15
_SECONDS_PER_COMMAND = 1.0
_SECONDS_PER_GRID_COMMAND = 0.25
_LIMITS = (CP, CAT, *UNPACKING.values())

# Peers that were too slow to repeat, for later cases that compare with the same command.
_slow_peers: dict[tuple[str, ...], Timing] = {}


class CommandFailed(Exception):
    pass


def _words(template: str, source: Input, output: Path) -> list[str]:
    values = {"{input}": "-" if source.kind == "pipe" else source.path, "{path}": source.path,
              "{output}": output, "{perfmill}": PERFMILL}
    words = shlex.split(template)
    for placeholder, value in values.items():
        words = [word.replace(placeholder, str(value)) for word in words]
    return words


def _own_command(case: Case, source: Input, output: Path) -> list[str]:
    return [str(case.program), *_words(case.perfmill, source, output)]


def _limit_commands(case: Case, output: Path) -> dict[str, list[str]]:
    source, commands = case.input, {}
    if case.needs(CP):
        commands[CP] = ["cp", "-r", "--reflink=never", str(source.path), str(output)]
    if case.needs(CAT):
        commands[CAT] = ["cat", *([] if source.kind == "pipe" else map(str, source.files))]
    for limit in list(commands) if source.kind == "zstd" else ():
        target = ["-o", str(output)] if limit == CP else ["-c"]
        commands[UNPACKING[limit]] = ["zstd", "-qd", "--no-sparse", str(source.zstd_path), *target]
    return commands


def _commands(case: Case, output: Path, with_peers: bool) -> dict[str, list[str]]:
    commands = {"perfmill": _own_command(case, case.input, output), **_limit_commands(case, output)}
    if case.tenth:
        commands[TENTH] = _own_command(case, case.tenth, output)
    if with_peers:
        if case.perf:
            commands["perf"] = ["perf", *_words(case.perf, case.input, output)]
        if case.newest_perf:
            commands["newest perf"] = [str(NEWEST_PERF),
                                       *_words(case.newest_perf, case.input, output)]
        commands |= {name: _words(command, case.input, output)
                     for name, command in case.peers.items()}
    return commands


def _run(case: Case, name: str, command: list[str], scratch: Path) -> tuple[float, float]:
    """Gives the wall time and the CPU time."""
    for leftover in scratch.iterdir():
        remove(leftover)
    stdout = "null" if name in _LIMITS else case.stdout
    with ExitStack() as stack:
        errors = stack.enter_context(open(scratch / "stderr", "w+", errors="replace"))
        sink_path = scratch / "stdout" if stdout == "file" else Path(os.devnull)
        sink = stack.enter_context(open(sink_path, "w"))
        if stdout == "pipe":
            drain = stack.enter_context(subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=sink))
        feeder = ["cat", str(case.input.path)] if case.input.kind == "pipe" and name != CP else None
        start = time.perf_counter()
        feed = feeder and stack.enter_context(
            subprocess.Popen(feeder, stdout=subprocess.PIPE)).stdout
        process = subprocess.Popen(command, stdin=feed or subprocess.DEVNULL, cwd=scratch,
                                   stdout=drain.stdin if stdout == "pipe" else sink, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if process.returncode:
            errors.seek(0)
            raise CommandFailed(f"{shlex.join(command)}: {errors.read()[-300:].strip()}")
    return seconds, usage.ru_utime + usage.ru_stime


def _first_run(case: Case, name: str, command: list[str], scratch: Path) -> Timing:
    """The peak that wait4 gives would include this interpreter's, from before the exec."""
    report = scratch.parent / "peak"
    times = _run(case, name, ["/usr/bin/time", "-f%M", "-o", str(report), *command], scratch)
    return Timing(*times, int(report.read_text()) / 1024)


def _first_run_of_peer(case: Case, name: str, command: list[str], scratch: Path) -> Timing:
    key = (case.input.name, case.stdout, *(word.replace(str(scratch), "") for word in command))
    timing = _slow_peers.get(key) or _first_run(case, name, command, scratch)
    if 2 * timing.seconds >= _SECONDS_PER_COMMAND:
        _slow_peers[key] = timing
    return timing


def _time_commands(case: Case, commands: dict[str, list[str]], scratch: Path) -> Timings:
    """Takes each command's best time. They run in turns, so that noise falls on all alike."""
    timings = Timings(absent={name: "not installed" for name, command in commands.items()
                              if not shutil.which(command[0])})
    budget = _SECONDS_PER_GRID_COMMAND if case.in_grid else _SECONDS_PER_COMMAND
    spent = dict.fromkeys(commands, 0.0)
    for runs, (name, command) in product(range(_MAX_RUNS), commands.items()):
        if name in timings.absent:
            continue
        is_peer = name not in _LIMITS and command[0] not in (str(case.program), str(PERFMILL))
        try:
            if not (best := timings.of.get(name)):
                first_run = _first_run_of_peer if is_peer else _first_run
                timings.of[name] = first_run(case, name, command, scratch)
                spent[name] = timings.of[name].seconds
            elif (runs < _MIN_RUNS and not is_peer) or spent[name] + best.seconds < budget:
                seconds, cpu_seconds = _run(case, name, command, scratch)
                best.seconds = min(best.seconds, seconds)
                best.cpu_seconds = min(best.cpu_seconds, cpu_seconds)
                spent[name] += seconds
        except CommandFailed as failure:
            timings.of.pop(name, None)
            timings.absent[name] = f"fails\n{failure}"
    return timings


def _profile(case: Case, scratch: Path, cpu_seconds: float) -> serial.SerialShare:
    share, profile = serial.SerialShare(), scratch / "profile"
    command = [*serial.record_command(profile, cpu_seconds),
               *_own_command(case, case.input, Path(os.devnull)), "-j1"]
    for _ in range(_MAX_RUNS):
        _run(replace(case, stdout="null"), "perfmill", command, scratch)
        share.add(profile)
        if share.samples.total() >= serial.ENOUGH_SAMPLES:
            break
    if not share.samples[serial.PARALLEL]:
        raise CommandFailed("no sample has a marker: was perfmill built with debug information?")
    return share


def _serial_share(case: Case, scratch: Path, cpu_seconds: float) -> serial.SerialShare:
    """The middle one of three: in a virtual machine, one page fault can take 2% of a run."""
    first = _profile(case, scratch, cpu_seconds)
    if cpu_seconds > _LONG_RUN_SECONDS:
        return first
    shares = [first, *(_profile(case, scratch, cpu_seconds) for _ in range(2))]
    return sorted(shares, key=lambda share: share.percent)[1]


def measure(case: Case, with_peers: bool) -> Timings:
    # This brings the input into the page cache.
    subprocess.run(["cat", *case.input.files], stdout=subprocess.DEVNULL, check=True)
    with tempfile.TemporaryDirectory(dir=WORK) as directory:
        scratch = Path(directory, "run")
        scratch.mkdir()
        timings = _time_commands(case, _commands(case, scratch / "output", with_peers), scratch)
        if "perfmill" in timings.of and case.needs(SERIAL):
            try:
                timings.serial = _serial_share(case, scratch, timings.own.cpu_seconds)
            except CommandFailed as failure:
                timings.absent[SERIAL] = f"fails\n{failure}"
    return timings
