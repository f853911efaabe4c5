"""Runs perfmill and the oracles."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PERFMILL = Path(os.environ.get("PERFMILL", ROOT / "build/perfmill")).absolute()
EMULATOR = shlex.split(os.environ.get("PERFMILL_EMULATOR", ""))
NEWEST_PERF = Path(os.environ.get("PERFMILL_NEWEST_PERF", ROOT / "build/newest-perf/perf"))
SANITIZER_STATUS = 86


@dataclass
class Result:
    returncode: int
    output: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.output.decode(errors="surrogateescape")

    @property
    def lines(self) -> list[str]:
        return self.stdout.removesuffix("\n").split("\n") if self.output else []


class Program:
    """Call it with arguments. It fails the test on a crash, or on a status other than 0."""

    def __init__(self, *command: str | Path) -> None:
        self.command = [str(word) for word in command]

    def argv(self, *args: Any) -> list[str]:
        return self.command + [str(arg) for arg in args]

    def __call__(self, *args: Any, check: bool = True, input: bytes | Path | None = None,
                 env: Mapping[str, Any] = {}, prefix: Sequence[Any] = (),
                 **options: Any) -> Result:
        """`input` goes through a real pipe. `prefix` is a wrapper such as prlimit."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options
        if input is not None:
            options["input"] = input.read_bytes() if isinstance(input, Path) else input
        else:
            options.setdefault("stdin", subprocess.DEVNULL)
        argv = [str(word) for word in prefix] + self.argv(*args)
        environment = os.environ | {key: str(value) for key, value in env.items()}
        done = subprocess.run(argv, env=environment, check=False, **options)
        result = Result(done.returncode, done.stdout or b"",
                        (done.stderr or b"").decode(errors="backslashreplace"))
        crashed = result.returncode in (SANITIZER_STATUS, -4, -6, -7, -8, -11)
        if crashed or (check and result.returncode):
            raise AssertionError(f"{shlex.join(argv)}: status {result.returncode}\n{result.stderr}")
        return result

    def fails(self, *args: Any, **options: Any) -> str:
        """Expects an ordinary failure, and gives the message."""
        result = self(*args, check=False, **options)
        assert result.returncode > 0, f"expected a failure, got status {result.returncode}"
        return result.stderr

    def start(self, *args: Any, **options: Any) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(self.argv(*args), **options)

    def peak_mib(self, *args: Any, **options: Any) -> float:
        # A child of Python would inherit Python's own peak, so GNU time stands between them.
        with tempfile.NamedTemporaryFile("r") as report:
            prefix = ["/usr/bin/time", "-f%M", "-o", report.name, *options.pop("prefix", ())]
            self(*args, prefix=prefix, **options)
            return int(report.read().split()[-1]) / 1024
