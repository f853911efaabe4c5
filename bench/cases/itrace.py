"""Decoding Intel PT. The traces are ptsynth's, so they need an x86-64 machine but no hardware."""

import shlex
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Case, Input, cached, faster_than, generated, memory_mib
from support import ptsynth

MEGABYTE = 10**6


def small_program() -> list[str]:
    return ["--per-cpu", "--", str(cached("pt-workload", ptsynth.build_workload)), "2"]


def compiler() -> list[str]:
    """Stretches from every phase of a compilation, so that little code is run twice."""
    def ask(option: str) -> str:
        return subprocess.run(["gcc", option], capture_output=True, text=True,
                              check=True).stdout.strip()

    return ["--timestamp", "--window", "25000", "--", ask("-print-prog-name=cc1"), "-quiet", "-O2",
            "-imultiarch", ask("-print-multiarch"), str(ptsynth.WORKLOAD), "-o", "/dev/null"]


def synthesize(program: Callable[[], list[str]], size: int, path: Path) -> None:
    """Repeats the program's run until the trace has about `size` bytes."""
    def run(repeat: int) -> int:
        result = subprocess.run(
            [cached("pt-ptsynth", ptsynth.build_ptsynth), "--psb-period", "3", "--run",
             path.parent / f"pt-{program.__name__}.run", "--repeat", str(repeat), "-o", path,
             *program()], capture_output=True, text=True, check=True)
        return int(result.stderr.split()[-3])

    run(size // run(1) + 1)


def trace(name: str, program: Callable[[], list[str]], megabytes: int) -> Input:
    return Input(f"pt-{name}-{megabytes}MB", partial(synthesize, program, megabytes * MEGABYTE))


def prepare_libipt(recording: Path, folder: Path) -> None:
    """libipt reads neither perf.data nor several queues, so it gets raw traces and a script."""
    folder.mkdir(exist_ok=True)
    oracle = cached("pt-libipt", ptsynth.build_libipt_oracle)
    maps = ptsynth.oracle_maps(recording)
    lines = []
    for queue, data in ptsynth.raw_traces(recording).items():
        (folder / str(queue)).write_bytes(data)
        lines.append(shlex.join([str(oracle), "blocks", str(folder / str(queue)), *maps]))
    (folder / "run.sh").write_text("\n".join(lines) + "\n")


def with_libipt(source: Input) -> Input:
    def make(path: Path) -> None:
        source.make(path)
        prepare_libipt(path, path.with_suffix(".libipt"))

    return Input(source.name, make)


def cases() -> Iterator[Case]:
    for name, program in (("loops", small_program), ("compiler", compiler)):
        source = with_libipt(trace(name, program, 21))
        for letters in ("i100usle", "i10000il", "b"):
            is_dense = letters == "b"
            command = f"inject -i {{input}} --itrace={letters} --strip -o "
            command += "-" if is_dense else "{output}"
            # libipt only walks the code, and makes no samples.
            peers = {"libipt": "sh {input}.libipt/run.sh"} if letters == "i100usle" else {}
            yield Case(f"itrace={letters}", source, command, perf=command, peers=peers, limit=None,
                       stdout="pipe" if is_dense else "null",
                       targets=[faster_than("perf", 10), memory_mib(100)])
    for letters in ("i100usle", "b"):
        yield Case(f"itrace={letters}", trace("loops", small_program, 210),
                   f"inject -i {{input}} --itrace={letters} --strip -o -", limit=None,
                   targets=[memory_mib(100)])
    busy = generated("pt-32-cpus",
                     lambda: ptsynth.on_many_cpus(trace("compiler", compiler, 1).path, 32))
    command = "inject -i {input} --itrace=i100usle --strip -o {output}"
    yield Case("itrace=i100usle", busy, command, limit=None, targets=[memory_mib(100)])
