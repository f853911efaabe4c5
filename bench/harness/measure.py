"""Times the commands of one case side by side."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from . import serial
from .case import CAT, CP, Case, Timing, Timings
from .inputs import remove
from .places import NEWEST_PERF, PERFMILL, WORK

_MAX_RUNS = 15
_SECONDS_PER_COMMAND = 1.5


class CommandFailed(Exception):
    pass


def _commands(case: Case, output: Path, with_peers: bool) -> dict[str, list[str]]:
    source = case.input
    is_piped = source.kind == "pipe"

    def words(template: str) -> list[str]:
        return [word.replace("{input}", "-" if is_piped else str(source.path))
                .replace("{output}", str(output)).replace("{perfmill}", str(PERFMILL))
                for word in shlex.split(template)]

    commands = {"perfmill": [str(case.program), *words(case.perfmill)]}
    if case.limit == CP:
        commands[CP] = ["cp", "-r", "--reflink=never", str(source.path), str(output)]
    elif case.limit == CAT:
        commands[CAT] = ["cat", *([] if is_piped else map(str, source.files))]
    if case.limit and source.kind == "zstd":
        target = ["-o", str(output)] if case.limit == CP else ["-c"]
        commands["zstd -d"] = ["zstd", "-qd", "--no-sparse", str(source.zstd_path), *target]
    if with_peers:
        if case.perf:
            commands["perf"] = ["perf", *words(case.perf)]
        if case.newest_perf:
            commands["newest perf"] = [str(NEWEST_PERF), *words(case.newest_perf)]
        commands |= {name: words(command) for name, command in case.peers.items()}
    return commands


def _run(case: Case, name: str, command: list[str], scratch: Path) -> tuple[float, float]:
    """Gives the wall time and the CPU time."""
    for leftover in scratch.iterdir():
        remove(leftover)
    stdout = "null" if name in (CP, CAT, "zstd -d") else case.stdout
    with ExitStack() as stack:
        errors = stack.enter_context(open(scratch / "stderr", "w+", errors="replace"))
        sink_path = scratch / "stdout" if stdout == "file" else Path(os.devnull)
        sink = stack.enter_context(open(sink_path, "w"))
        if stdout == "pipe":
            drain = stack.enter_context(subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=sink))
        start = time.perf_counter()
        feed = None
        if case.input.kind == "pipe" and name != CP:
            feed = stack.enter_context(
                subprocess.Popen(["cat", case.input.path], stdout=subprocess.PIPE)).stdout
        process = subprocess.Popen(command, stdin=feed or subprocess.DEVNULL, cwd=scratch,
                                   stdout=drain.stdin if stdout == "pipe" else sink, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if process.returncode:
            errors.seek(0)
            raise CommandFailed(f"{shlex.join(command)}: {errors.read()[-300:].strip()}")
    return seconds, usage.ru_utime + usage.ru_stime


def _serial_share(case: Case, scratch: Path, cpu_seconds: float) -> serial.SerialShare:
    serial.check_markers()
    share, profile = serial.SerialShare(), scratch / "profile"
    command = [*serial.record_command(profile, cpu_seconds),
               *_commands(case, Path(os.devnull), False)["perfmill"], "-j1"]
    for _ in range(_MAX_RUNS):
        _run(replace(case, stdout="null"), "perfmill", command, scratch)
        share.add(profile)
        if share.samples.total() >= serial.ENOUGH_SAMPLES:
            break
    if not share.samples[serial.PARALLEL]:
        raise CommandFailed("no sample has a marker: was perfmill built with debug information?")
    return share


def measure(case: Case, with_peers: bool) -> Timings:
    """Takes each command's best time. They run in turns, so that noise falls on all alike."""
    timings = Timings()
    spent: dict[str, float] = {}
    with tempfile.TemporaryDirectory(dir=WORK) as directory:
        scratch, report = Path(directory, "run"), Path(directory, "peak")
        scratch.mkdir()
        commands = _commands(case, scratch / "output", with_peers)
        for name, command in commands.items():
            if not shutil.which(command[0]):
                timings.absent[name] = "not installed"
                continue
            try:
                wrapped = ["/usr/bin/time", "-f%M", "-o", str(report), *command]
                seconds, cpu_seconds = _run(case, name, wrapped, scratch)
            except CommandFailed as failure:
                timings.absent[name] = f"fails\n{failure}"
                continue
            timings.of[name] = Timing(seconds, cpu_seconds, int(report.read_text()) / 1024)
            spent[name] = seconds
        for turn in range(1, _MAX_RUNS):
            for name, best in timings.of.items():
                needs_more = turn < 3 and name in ("perfmill", case.limit) and best.seconds < 15
                if needs_more or spent[name] + best.seconds < _SECONDS_PER_COMMAND:
                    seconds, cpu_seconds = _run(case, name, commands[name], scratch)
                    best.seconds = min(best.seconds, seconds)
                    best.cpu_seconds = min(best.cpu_seconds, cpu_seconds)
                    spent[name] += seconds
        if "perfmill" in timings.of and (case.shows_serial or any(
                target.needs_serial for target in case.targets)):
            try:
                timings.serial = _serial_share(case, scratch, timings.of["perfmill"].cpu_seconds)
            except CommandFailed as failure:
                timings.absent["serial"] = f"fails\n{failure}"
    return timings
