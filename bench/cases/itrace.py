"""Decoding Intel PT. The traces are ptsynth's, so they need an x86-64 machine but no hardware."""

import shlex
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import (PERFMILL, Case, Input, Target, cached, faster_than, generated, memory_mib,
                     serial_under, under_ms)
from support import ptsynth

MEGABYTE = 10**6
LETTERS = ("i100usle", "i10000il", "b")


def small_program() -> list[str]:
    return ["--per-cpu", "--", str(cached("pt-workload", ptsynth.build_workload)), "2"]


def compiler() -> list[str]:
    """Stretches from every phase of a compilation, so that little code is run twice."""
    def ask(option: str) -> str:
        return subprocess.run(["gcc", option], capture_output=True, text=True,
                              check=True).stdout.strip()

    return ["--timestamp", "--window", "25000", "--", ask("-print-prog-name=cc1"), "-quiet", "-O2",
            "-imultiarch", ask("-print-multiarch"), str(ptsynth.WORKLOAD), "-o", "/dev/null"]


def interpreter() -> list[str]:
    """Many indirect branches, and cycle counts, which give nearly every branch its own time."""
    return ["--per-cpu", "--cyc", "--window", "25000", "--", "/usr/bin/python3", "-I", "-c",
            "import json, decimal; json.dumps([str(decimal.Decimal(n)) for n in range(9999)])"]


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


def rewritten(source: Input, kind: str, *options: str) -> Input:
    def make(path: Path) -> None:
        subprocess.run([PERFMILL, "inject", "-i", source.path, "-o", path, *options], check=True)

    return Input(f"{source.name}-{kind}", make, kind)


def inject(letters: str, output: str = "-") -> str:
    return f"inject -i {{input}} --itrace={letters} --strip -o {output}"


def against_perf(source: Input, letters: str, targets: list[Target]) -> Case:
    """Branches are too many for a file."""
    is_dense = letters == "b"
    command = inject(letters, "-" if is_dense else "{output}")
    return Case(f"itrace={letters}", source, command, perf=command, limit=None,
                stdout="pipe" if is_dense else "null", targets=targets)


def cases() -> Iterator[Case]:
    fast, small, parallel = faster_than("perf", 10), memory_mib(100), serial_under(10)
    loops = with_libipt(trace("loops", small_program, 21))
    compilation = with_libipt(trace("compiler", compiler, 21))
    busy = generated("pt-32-cpus",
                     lambda: ptsynth.on_many_cpus(trace("compiler", compiler, 1).path, 32))
    for source in (loops, compilation):
        for letters in LETTERS:
            case = against_perf(source, letters, [fast, small, parallel])
            if letters == "i100usle":  # libipt only walks the code, and makes no samples
                case.peers = {"libipt": "sh {input}.libipt/run.sh"}
            yield case
    for letters in LETTERS:
        yield Case(f"itrace={letters}", busy, inject(letters), limit=None,
                   targets=[small, parallel])
    for letters in ("i100usle", "b"):
        yield Case(f"itrace={letters}", trace("loops", small_program, 210), inject(letters),
                   limit=None, targets=[small])
    for source, letters in ((compilation, "i10000il"), (compilation, "b"), (busy, "i10000il")):
        yield Case(f"itrace={letters} -j64", source, inject(letters) + " -j64", limit=None,
                   targets=[small])
    python = trace("python", interpreter, 21)
    for letters in ("i100usle", "b"):
        yield against_perf(python, letters, [fast, small, parallel])
    yield against_perf(Input("pt-loops-small", partial(synthesize, small_program, 0)), "i100usle",
                       [under_ms(10)])
    for source in (rewritten(loops, "pipe", "--format=pipe"), rewritten(loops, "zstd", "-z")):
        yield Case("itrace=i100usle", source, inject("i100usle", "{output}"), limit=None,
                   targets=[small])
    for command in ("script --itrace=b", "report --stdio --itrace=i1000ig"):
        arguments = command + " -i {input}"
        yield Case(command, trace("compiler", compiler, 1), arguments, perf=arguments, limit=None)
