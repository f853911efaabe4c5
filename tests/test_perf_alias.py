"""perfmill under the name perf, and the command lines of the tools that run perf."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from support import examples
from support.profiles import NamedStacks, compile_program
from support.programs import PERFMILL, Program
from test_compiler_profiles import PERF2BOLT, sampled_walks

pytestmark = pytest.mark.native

BRANCHES = """
    event cycles sample=+branch_stack
    fork   pid=7 ppid=1 time=0
    comm   pid=7 name=app exec=1 time=2000000
    mmap2  pid=7 start=0x400000 len=0x1000 file=/none/app
    fork   pid=8 ppid=7 time=3000000
    sample pid=7 ip=0x400010 branch_stack=0x400020/0x400010/1/5,0x400008/0x400018
    sample pid=8 ip=0x400010
    sample pid=9 ip=0x10 branch_stack=0x1/0x2
    build_id file=/none/app id=00112233445566778899aabbccddeeff00112233
"""
MAPPING = "PERF_RECORD_MMAP2 7/7: [0x400000(0x1000) @ 0 00:00 0 0]: r-xp /none/app"


def install(folder, make):
    path = Path(folder, "perf").absolute()
    path.parent.mkdir()
    make(path)
    return path


def shell_script(text):
    def make(path):
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
    return make


@pytest.fixture
def alias(monkeypatch):
    """The alias, and behind it a stand-in for perf that shows its arguments and fails."""
    path = install("alias", lambda path: path.symlink_to(PERFMILL))
    real = install("real", shell_script('printf "<%s>" "$@"; exit 42'))
    monkeypatch.setenv("PATH", f"{path.parent}:{real.parent}:{os.environ['PATH']}")
    return Program(path)


@pytest.mark.parametrize("words", [
    "", "--version", "stat true", "--no-pager script", "data", "flamegraph", "script --help",
    "script -i a -s tool.py", "script tool -i a", "script -F +insn -i a", "report --tui",
    "report --stdio -v", "script -S ,",
    "data convert --to-other x", "inject --guest-data x", "evlist --other", "buildid-list --other",
    # cargo-flamegraph
    "record -F 997 --call-graph dwarf,64000 -g -z=3 -o perf.data -p 1,2",
    # magic-trace
    "script -i a --ns --itrace=bep -F pid,tid,time,flags,ip,addr --dlfilter perf_dlfilter.so",
    "script -i a --ns -F pid,tid,time,ip,sym,symoff,dso,event,period --stitch-lbr",
])
def test_the_rest_goes_to_the_real_perf(alias, words):
    result = alias(*words.split(), check=False)
    assert result.stdout == "".join(f"<{word}>" for word in words.split() or [""])
    assert (result.returncode, result.stderr) == (42, "")


@pytest.mark.parametrize("words", ["script", "report --stdio", "report --stats", "evlist",
                                   "buildid-list", "data convert --to-json -", "inject -o -"])
def test_commands_that_are_served(alias, perfmill, build, words):
    arguments = [*words.split(), "-i", build(examples.TASKS)]
    assert alias(*arguments).output == perfmill(*arguments).output != b""


def test_an_old_trace_is_replaced(alias, build):
    for _ in range(2):
        alias("data", "convert", "-i", build(BRANCHES), "--to-ctf", "out")
    assert Path("out/metadata").exists()


def test_other_copies_of_perfmill_are_passed_over(alias, tool):
    folders = [
        install("copy", lambda path: shutil.copy(PERFMILL, path)).parent,
        install("wrapper", shell_script(f'exec {alias.command[0]} "$@"')).parent,
        install("unusable", Path.touch).parent, install("folder", Path.mkdir).parent]
    path = ":".join(map(str, folders))
    assert alias("top", check=False, env={"PATH": f"{path}:{os.environ['PATH']}"}).stdout == "<top>"
    assert "none on PATH" in alias.fails("top", env={"PATH": f"{path}:{Path('alias').absolute()}"})


@pytest.fixture
def served(alias, build):
    def run(words, source=BRANCHES):
        return alias(*words.split(), "-f", "-i", build(source)).lines
    return run


def test_perf2bolt_lines(served, alias, build):
    branches = " 0x400020/0x400010/M/-/-/5//-  0x400008/0x400018/P/-/-/0//- "
    assert served("script -F pid,brstack")[:2] == ["      7 " + branches, "      8 "]
    assert served("script -F pid,brstack --itrace=bl")[0] == "      7 " + branches
    assert served("script -F pid,ip,brstack")[0] == "      7            400010" + branches
    assert served("script -F pid,event,ip")[0].split() == ["7", "cycles:", "400010"]
    assert re.search(
        "Samples for '.*' event do not have ADDR attribute set. Cannot print 'addr' field.",
        alias.fails("script", "-F", "pid,event,addr,ip", "-i", build(BRANCHES)))
    assert served("script -F pid,event,addr,ip", "event mem-loads sample=+addr\nsample ip=1 addr=2"
                  )[0].split() == ["100", "mem-loads:", "2", "1"]
    assert served("script --show-mmap-events --no-itrace")[0].endswith(MAPPING)
    tasks = served("script --show-task-events --no-itrace")
    assert tasks[1].endswith("PERF_RECORD_COMM exec: app:7/7")
    assert tasks[2].endswith(" 0.003000: PERF_RECORD_FORK(8:8):(7:7)")
    assert served("buildid-list") == ["00112233445566778899aabbccddeeff00112233 /none/app"]


def test_llvm_profgen_lines(served):
    assert served("script --show-mmap-events -F comm,pid")[0] == " " * 13 + "app       7 " + MAPPING
    assert [line.split()[:2] for line in served("script --show-mmap-events -F ip,brstack --pid 7,8")
            ] == [MAPPING.split()[:2], ["400010", "0x400020/0x400010/M/-/-/5//-"], ["400010"]]
    assert served("script --show-mmap-events -F ip,brstack",
                  "event cycles sample=+callchain,branch_stack\n"
                  "sample callchain=user,0x10,0x20 branch_stack=0x1/0x2") == [
        "", f"\t{0x10:16x}", f"\t{0x20:16x}", " 0x1/0x2/P/-/-/0//- "]


@pytest.mark.parametrize("words, head", [
    ("script --force", r"app +100 \[000\] +\d+\.\d{6}: +1 cpu-clock: "),  # cargo-flamegraph
    ("script --force --no-inline", r"app +100 \[000\] +\d+\.\d{6}: +1 cpu-clock: "),
    ("script -F +pid", r"app +100/100 +\[000\] +\d+\.\d{6}: +1 cpu-clock: "),  # Firefox, speedscope
    ("script --header -F +pid", r"# ========\n(#.*\n)+app +100/100 .*"),
    ("script --ns -F pid,tid,time,ip,sym,symoff,dso,event,period",  # magic-trace
     r" *100/100 +\d+\.\d{9}: +1 cpu-clock: "),
])
def test_stack_viewers(alias, tmp_path, words, head):
    stacks = NamedStacks(tmp_path)
    stacks.sample("main parse")
    stacks.write("perf.data")
    frames = "".join(rf"\t +[0-9a-f]+ {name}\+0x8 \(/tmp/perf-100.map\)\n"
                     for name in ("parse", "main"))
    assert re.fullmatch(rf"{head}\n{frames}\n", alias(*words.split(), "--symfs=.").stdout)


def test_cargo_flamegraph_records_and_reads(can_record, tool, monkeypatch):
    alias = Program(install("alias", lambda path: path.symlink_to(PERFMILL)))
    monkeypatch.setenv("PATH", f"{Path('alias').absolute()}:{os.environ['PATH']}")
    program = compile_program(tool("gcc"), "collatz", "-O1").path
    assert re.match(r"perf version \d+\.\d+", alias("--version").stdout)
    # With cargo-flamegraph's 64,000 bytes, eight samples fill the buffer, and perf may lose more.
    alias(*"record -F 9000 --call-graph dwarf,4096 -g -o perf.data sh -c".split(),
          f"for i in $(seq 40); do {program}; done")
    assert re.search(r" count_steps\+.*\n.* main\+", alias("script", "--force").stdout)


@pytest.fixture
def with_and_without(tool, perf, build, request):
    """Runs a tool on a program's branch stacks with perf, then with only the alias before it."""
    if platform.machine() != "x86_64":
        pytest.skip("the branch stacks are made from x86 code")
    binary = compile_program(tool("gcc"), "collatz", "-O1")
    build(sampled_walks(binary), "perf.data")

    def run(program, *arguments):
        tool(program)(*arguments)
        theirs = Path("out").read_text()
        Path("out").unlink()
        request.getfixturevalue("alias")
        tool(program)(*arguments)
        return Path("out").read_text(), theirs
    return run


@pytest.mark.parametrize("options", [[], ["-nl"]])
def test_perf2bolt(with_and_without, options):
    ours, theirs = with_and_without(PERF2BOLT, "collatz", "-p", "perf.data", "-o", "out", *options)
    assert sorted(ours.splitlines()) == sorted(theirs.splitlines()) and "count_steps" in ours


def test_llvm_profgen(with_and_without):
    ours, theirs = with_and_without("llvm-profgen-19", "--binary=collatz", "--perfdata=perf.data",
                                    "--format=text", "--output=out")
    assert ours == theirs and re.search(r"^count_steps:[1-9]", ours, re.MULTILINE)
