"""Recordings of real programs, each long enough to keep the faster perf busy for three seconds."""

import shlex
from collections.abc import Callable

from harness.inputs import Input, program, recorded, source_file


def _sampled(name: str, hertz: int, call_graph: str, command: Callable[[], str]) -> Input:
    return recorded(name, lambda: f"-m 8192 -e cpu-clock -c {10**9 // hertz} "
                    f"--call-graph {call_graph} -- {command()}")


def _shell(script: str) -> str:
    return f"sh -c {shlex.quote(script)}"


def _templates(rounds: int) -> Callable[[], str]:
    return lambda: f"{program('bench/templates.cc', '-O2', compiler='c++')} {rounds}"


def _recursion(steps: int) -> Callable[[], str]:
    return lambda: f"{program('bench/workload.c')} callchains {steps}"


def _clang() -> str:
    return _shell("for level in 2 3; do clang++ -O$level -g -c -o /dev/null "
                  f"{source_file('bench/templates.cc')}; done")


def _build() -> str:
    options = [f"-O{level} -g{debug} -f{feature}" for level in "0123s" for debug in "013"
               for feature in ("PIC", "unroll-loops", "stack-protector-all", "sanitize=address",
                               "sanitize=undefined", "profile-arcs", "analyzer", "lto")]
    return _shell(f"echo {' '.join(options)} | xargs -P 8 -n 3 cc -c -o build.o "
                  + source_file("bench/workload.c") + "; rm -f build.o build.gcno")


def _node() -> str:
    return ("node --perf-basic-prof --logfile=/dev/null --no-logfile-per-isolate "
            f"{source_file('bench/parse.js')} 10")


# A large C++ program: some 200 MB of shared libraries.
CLANG_DWARF = _sampled("clang-dwarf", 16000, "dwarf", _clang)
# C++ with debug information, where most frames are inlined.
TEMPLATES_DWARF = _sampled("templates-dwarf", 20000, "dwarf", _templates(26000))
TEMPLATES = _sampled("templates-fp", 50000, "fp", _templates(60000))
TEMPLATES_TENFOLD = _sampled("templates-fp-tenfold", 50000, "fp", _templates(600000))
# Many short processes at once.
BUILD_DWARF = _sampled("build-dwarf", 16000, "dwarf", _build)
# Node.js, with its JIT code in a perf map.
NODE = _sampled("node-fp", 40000, "fp", _node)
# Deep stacks of small frames.
RECURSION_DWARF = _sampled("recursion-dwarf", 20000, "dwarf,2048", _recursion(75000))
RECURSION_DWARF_TENFOLD = _sampled("recursion-dwarf-tenfold", 20000, "dwarf,2048",
                                   _recursion(750000))
