"""The inputs that need real symbols."""

import random
import shlex
from collections.abc import Callable

from harness import derive
from harness.inputs import Input, compiled, generated, program, recorded, source_file
from support import Recording
from support.binaries import Binary


def _sampled(name: str, hertz: int, call_graph: str, command: Callable[[], str]) -> Input:
    return recorded(name, lambda: f"-m 8192 -e cpu-clock -c {10**9 // hertz} "
                    f"--call-graph {call_graph} -- {command()}")


def _shell(script: str) -> str:
    return f"sh -c {shlex.quote(script)}"


_TOOLS = {"small": _shell("ls -l /usr/include | sort -k5 | xz -1 | wc -c"),
          "large": f"{source_file('bench/tools.sh')} 250"}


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


def tools(size: str, kind: str) -> Input:
    """Many everyday programs, with timer samples and tracepoints that all have call chains."""
    name = f"tools-{size}-{kind}"
    if kind == "big-endian":
        return generated(name, lambda: derive.in_other_byte_order(tools(size, "file").path), kind,
                         size)
    return recorded(name, f"-m 1024 -g {derive.RECORD_OPTIONS} -e cpu-clock/period=50000/ "
                    f"-e sched:sched_switch -e raw_syscalls:sys_enter -- {_TOOLS[size]}",
                    kind, size)


def tools_dwarf(size: str, kind: str) -> Input | None:
    """The same programs, with timer samples of their stack memory."""
    if kind == "big-endian":
        return None  # Such stacks would need binaries of that byte order.
    return recorded(f"tools-dwarf-{size}-{kind}", "-m 4096 -e cpu-clock -c 400000 --call-graph "
                    f"dwarf -- {_TOOLS[size]}", kind, size)


def _branch_stacks(samples: int, big_endian: bool) -> Recording:
    """Samples of 32 branches, drawn from 5,000."""
    binary = Binary(compiled("bench/workload.c"))
    [(_, address, size)] = binary.segments
    code = range(binary.base + address, binary.base + address + size - 16)
    recording = binary.map_into(Recording(
        "event cycles sample=identifier,ip,tid,period,branch_stack branch_type=any,user",
        big_endian=big_endian))
    chance = random.Random(1)
    places = chance.choices(code, k=5000)
    path = [f"{start + 16}/{target}" for start, target in zip(places, places[1:])][::-1]
    first = len(recording.chunks)
    for start in chance.choices(range(len(path) - 32), k=min(samples, 5000)):
        recording.sample(ip=places[start], branch_stack=path[start:start + 32])
    recording.chunks += recording.chunks[first:] * (samples // 5000 - 1)
    return recording


def branch_stacks(size: str, kind: str) -> Input:
    """Generated, since few virtual machines can record them."""
    samples = {"small": 400, "large": 60_000}[size]
    return generated(f"branches-{size}-{kind}",
                     lambda: _branch_stacks(samples, kind == "big-endian"), kind, size)


def many_cpus(kind: str) -> Input:
    """About 120 MB of call chains from 64 busy CPUs."""
    source = recorded("recursion-with-cpu", lambda: f"-m 1024 -g {derive.RECORD_OPTIONS} "
                      f"-e cpu-clock -c 20000 -- {_recursion(20000)()}")
    return generated(f"64-cpus-{kind}", lambda: derive.on_many_cpus(source.path, 64, 5), kind)


# Each of these keeps the faster perf busy for three seconds, or is ten times as long.
# The sparse ones are for perf report, which takes longer over a sample than perf script does.

# A large C++ program: some 200 MB of shared libraries.
CLANG_DWARF = _sampled("clang-dwarf", 16000, "dwarf", _clang)
CLANG_DWARF_SPARSE = _sampled("clang-dwarf-sparse", 5500, "dwarf", _clang)
# C++ with debug information, where most frames are inlined.
TEMPLATES_DWARF = _sampled("templates-dwarf", 20000, "dwarf", _templates(29000))
TEMPLATES = _sampled("templates-fp", 50000, "fp", _templates(70000))
TEMPLATES_TENFOLD = _sampled("templates-fp-tenfold", 50000, "fp", _templates(700000))
# Many short processes at once.
BUILD_DWARF = _sampled("build-dwarf", 20000, "dwarf", _build)
BUILD_DWARF_SPARSE = _sampled("build-dwarf-sparse", 4500, "dwarf", _build)
# Node.js, with its JIT code in a perf map.
NODE = _sampled("node-fp", 40000, "fp", _node)
# Deep stacks of small frames.
RECURSION_DWARF = _sampled("recursion-dwarf", 20000, "dwarf,2048", _recursion(75000))
RECURSION_DWARF_TENFOLD = _sampled("recursion-dwarf-tenfold", 20000, "dwarf,2048",
                                   _recursion(750000))
