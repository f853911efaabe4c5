"""Recordings of real programs, for every case that needs symbols."""

import shlex
from collections.abc import Callable

from harness.inputs import Input, compiled, recorded
from harness.places import ROOT


def _quoted(path: str) -> str:
    return shlex.quote(str(ROOT / path))


def _sampled(name: str, hertz: int, call_graph: str, command: Callable[[], str]) -> Input:
    return recorded(name, lambda: f"-m 4096 -e cpu-clock -c {10**9 // hertz} "
                    f"--call-graph {call_graph} -- {command()}")


def _templates(rounds: int) -> Callable[[], str]:
    return lambda: (shlex.quote(str(compiled("bench/templates.cc", "-O2", compiler="c++")))
                    + f" {rounds}")


def _clang() -> str:
    return f"clang++ -O2 -g -c -o /dev/null {_quoted('bench/templates.cc')}"


def _build() -> str:
    script = (f"ls {_quoted('src')}/base/*.c {_quoted('src')}/format/*.c | xargs -d '\\n' -P 8 -n 1"
              f" cc -O2 -D_GNU_SOURCE -I {_quoted('src')} -c -o /dev/null")
    return f"sh -c {shlex.quote(script)}"


def _node() -> str:
    return f"node --perf-basic-prof --no-logfile-per-isolate {_quoted('bench/parse.js')} 3.5"


# A large C++ program: some 200 MB of shared libraries.
CLANG_DWARF = _sampled("clang-dwarf", 4000, "dwarf,16384", _clang)
# C++ with debug information, where most frames are inlined.
TEMPLATES_DWARF = _sampled("templates-dwarf", 10000, "dwarf", _templates(6000))
TEMPLATES = _sampled("templates-fp", 50000, "fp", _templates(12000))
# Many short processes at once.
BUILD_DWARF = _sampled("build-dwarf", 4000, "dwarf", _build)
# Node.js, with its JIT code in a perf map.
NODE = _sampled("node-fp", 40000, "fp", _node)

# With enough samples to keep perf script busy for three seconds.
CLANG_DWARF_DENSE = _sampled("clang-dwarf-dense", 16000, "dwarf", _clang)
TEMPLATES_DWARF_DENSE = _sampled("templates-dwarf-dense", 20000, "dwarf", _templates(18000))
BUILD_DWARF_DENSE = _sampled("build-dwarf-dense", 16000, "dwarf", _build)
