"""Every command on every kind of input, small and large."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness import (CAT, CP, GOAL, KINDS, PERFMILL, Case, Input, Target, faster_than, memory_mib,
                     program, under_ms, within)
from programs import branch_stacks, tools, tools_dwarf

SAME = "perfmill's arguments"
SCRIPT = "script -i {input}"
BRANCHES = f"{SCRIPT} -F pid,brstack"
INJECT = "inject -i {input} -o {output}"

# From a pipe, perf reports no call graphs, counts, tasks, build ids or names of tracepoints.
PIPE_IS_WRONG = {"pipe": "wrong"}
# perf copies compressed records unopened, and cannot read what it writes for the last two.
INJECT_FAULTS = {"pipe": "fails", "zstd": "wrong", "directory": "wrong", "big-endian": "wrong"}


@dataclass
class Command:
    name: str
    perfmill: str
    perf: str | None = None
    newest_perf: str | None = None
    perf_faults: Mapping[str, str] = field(default_factory=dict)  # by the kind of input
    targets: Callable[[Input], list[Target]] = lambda _: []  # besides the goal
    source: Callable[[str, str], Input | None] = tools
    program: Path = PERFMILL
    perf_in_shell: str | None = None  # a whole command line, in place of `perf`

    def on(self, source: Input) -> Case:
        has_perf = self.perf or self.newest_perf or self.perf_in_shell
        fault = self.perf_faults.get(source.kind, "" if has_perf else "lacks it")
        peers = {"perf": f"sh -c '{self.perf_in_shell}'"} if self.perf_in_shell else {}
        perf, newest_perf = (None if fault else self.perfmill if arguments == SAME else arguments
                             for arguments in (self.perf, self.newest_perf))
        return Case(self.name, source, self.perfmill, perf, newest_perf, {} if fault else peers,
                    targets=[GOAL, *self.targets(source)], program=self.program, in_grid=True,
                    without_perf=fault)


def ctf_targets(source: Input) -> list[Target]:
    if source.size == "small":
        return [under_ms(10)]
    if source.kind in ("file", "big-endian"):
        return [within(2, CP), faster_than("perf", 100), memory_mib(64)]
    return [within(3, CP), memory_mib(64)]


def rewrite_targets(source: Input) -> list[Target]:
    if source.size == "small":
        return [under_ms(10)]
    return [memory_mib(64)] + ([] if source.kind in ("pipe", "zstd") else [within(1.5, CP)])


def memory_target(_: Input) -> list[Target]:
    return [memory_mib(64)]


def counting_targets(_: Input) -> list[Target]:
    return [within(1.5, CAT, plus_ms=5), memory_mib(64)]


def library_targets(source: Input) -> list[Target]:
    return [] if source.size == "small" else [within(2, CAT), memory_mib(64)]


def convert(output: str) -> str:
    return f"data convert -i {{input}} --to-{output} {{output}}"


def commands() -> Iterator[Command]:
    """The newest perf is built without CTF. perf 6.1 takes far longer over inlined frames."""
    yield Command("CTF", convert("ctf") + " --all", SAME, None, {"pipe": "fails"}, ctf_targets)
    yield Command("JSON", convert("json"), newest_perf=SAME)
    yield Command("JSONL", convert("jsonl") + " --no-inline", newest_perf=convert("json"))
    # With other tools, perf script is the first step towards each of these.
    for output in ("folded", "pprof"):
        yield Command(output, convert(output), newest_perf=SCRIPT)
    yield Command("flamegraph", "flamegraph -i {input} -o {output}", newest_perf=SCRIPT)
    for output in ("autofdo", "profgen", "bolt"):
        yield Command(output, f"{convert(output)} --binary {program('bench/workload.c')}",
                      newest_perf=BRANCHES, source=branch_stacks)

    yield Command("inject", INJECT, SAME, SAME, INJECT_FAULTS, rewrite_targets)
    yield Command("inject -b", f"{INJECT} -b", SAME, SAME, INJECT_FAULTS, memory_target)
    yield Command("inject -z", f"{INJECT} -z", targets=memory_target)
    yield Command("inject --unwind", f"{INJECT} --unwind", None, f"{INJECT} --convert-callchain",
                  INJECT_FAULTS, source=tools_dwarf)
    yield Command("inject --scrub", f"{INJECT} --scrub")
    # perf archive packs only the binaries, and writes next to its input.
    yield Command("archive", "archive -i {input} -o {output}",
                  perf_faults={"pipe": "fails", "zstd": "fails"},
                  perf_in_shell='ln -s "{path}" perf.data && perf archive')

    yield Command("script", SCRIPT, newest_perf=SAME)
    yield Command("script --no-inline", f"{SCRIPT} --no-inline", SAME, SAME)
    yield Command("script, DWARF", SCRIPT, newest_perf=SAME, source=tools_dwarf)
    yield Command("report", "report -i {input} --stdio --no-inline", SAME, SAME, PIPE_IS_WRONG)
    for option in ("--stats", "--tasks"):
        yield Command(f"report {option}", f"report -i {{input}} {option}", SAME, SAME,
                      PIPE_IS_WRONG, counting_targets)
    yield Command("report --header-only", "report -i {input} --header-only", SAME, SAME)
    for name in ("evlist", "buildid-list"):
        yield Command(name, f"{name} -i {{input}}", SAME, SAME, PIPE_IS_WRONG)
    diff = "diff {path} {input}"
    yield Command("diff", f"{diff} --no-inline --max-stack=1", diff, diff, {"pipe": "fails"})
    yield Command("count_samples", "{input}", targets=library_targets,
                  program=PERFMILL.parent / "packaging/count_samples")


def cases() -> Iterator[Case]:
    for command in commands():
        for size in ("small", "large"):
            for kind in KINDS:
                if source := command.source(size, kind):
                    yield command.on(source)
