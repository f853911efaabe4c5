"""The symbols of JIT code, and the files of processes in other namespaces."""

import socket
import subprocess
from pathlib import Path

import pytest

from support.binaries import Binary, names, sample_each, stacks, with_chains
from support.jitdump import JitDump

CODE = 0x10000
PERF_MAP = "10000 20 JS:*first a b.js:1\n10020 10 g\n10100 100 old\n10110 10 new\n"
UNKNOWN = "[unknown]"
MONOTONIC = {"flags": "use_clockid", "clockid": 1}


@pytest.fixture
def script(perfmill, build):
    def run(recording, *options):
        Path("root/tmp").mkdir(parents=True, exist_ok=True)
        return perfmill("script", "-i", build(recording), "--symfs=root", *options)
    Path("root/tmp").mkdir(parents=True)
    return run


def with_jit_code(dump=None, file="//anon", **event):
    recording = with_chains(**event)
    recording.mmap2(time=1, start=CODE, len=0x1000, file=file)
    if dump:
        Path("root/jit-7.dump").write_bytes(dump.data)
        recording.mmap2(time=2, start=0x1000, len=0x1000, file="/jit-7.dump")
    return recording


def leaves(result):
    return [stack[0] for stack in names(result.stdout)]


@pytest.mark.parametrize("text", [
    PERF_MAP, PERF_MAP.replace("\n", "\r\n"), "\ufeff" + PERF_MAP, PERF_MAP.rstrip(),
    PERF_MAP.replace("\n", "\r"), PERF_MAP.replace("\n", "\r", 2),
    PERF_MAP.replace("\n", "\n\nno symbol\n"), PERF_MAP.replace("10000 20", "0x10000\t0x20 ")])
def test_perf_map(script, text):
    Path("root/tmp/perf-100.map").write_bytes(text.encode())
    recording = sample_each(with_jit_code(), *(CODE + at for at in (0, 0x2F, 0x30, 0x110, 0x120)))
    assert leaves(script(recording)) == ["JS:*first a b.js:1", "g", UNKNOWN, "new", "old"]


def test_missing_perf_map_is_noted(script):
    assert "perf map" in script(sample_each(with_jit_code(), CODE)).stderr


def test_share_without_symbols_holds_for_many_addresses(script):
    Path("root/tmp/perf-100.map").write_text(f"{CODE:x} {75000:x} known\n")
    recording = with_chains()
    recording.mmap2(start=CODE, len=2**20, file="//anon")
    recording.bulk("sample", 100000, ip=range(CODE, 2**32), mode="user")
    assert "25.0% /tmp/perf-100.map" in script(recording, "-G", "-j1").stderr


@pytest.mark.parametrize("big_endian", [False, True])
def test_jitdump_with_reused_addresses(script, big_endian):
    dump = JitDump(big_endian=big_endian)
    first = dump.load(100, CODE, 64, "first")
    dump.move(200, first, CODE + 0x100)
    dump.load(300, CODE + 16, 16, "second")
    recording = with_jit_code(dump, **MONOTONIC)
    for time, offset in [(50, 20), (150, 20), (250, 0x104), (350, 20)]:
        sample_each(recording, CODE + offset, time=time)
    frames = [stack[0] for stack in stacks(script(recording).stdout)]
    assert [(frame.symbol, frame.offset) for frame in frames] == [
        (UNKNOWN, None), ("first", 20), ("first", 4), ("second", 4)]
    assert {frame.file for frame in frames} == {"/tmp/perf-100.map"}


def test_jitdump_on_another_clock_gives_the_last_code(script):
    dump = JitDump()
    dump.load(10**15, CODE, 64, "only")
    assert leaves(script(sample_each(with_jit_code(dump), CODE))) == ["only"]


def test_jitdump_that_is_still_being_written(script):
    dump = JitDump()
    dump.load(1, CODE, 64, "whole")
    dump.load(2, CODE + 64, 64, "half")
    del dump.data[-10:]
    Path("root/tmp/perf-100.map").write_text("10040 10 from the map\n")
    assert leaves(script(sample_each(with_jit_code(dump), CODE, CODE + 64))) == [
        "whole", "from the map"]


def test_jitdump_lines(script):
    dump = JitDump()
    dump.load(1, CODE, 64, "code", lines=[(0, "a.js", 3), (16, "\xff", 4), (32, "b.js", 9)])
    text = script(sample_each(with_jit_code(dump), CODE, CODE + 31, CODE + 32), "-F+srcline").stdout
    assert [word for word in text.split() if ".js:" in word] == ["a.js:3", "a.js:4", "b.js:9"]


@pytest.mark.parametrize("source", ["perf map", "jitdump"])
def test_code_that_is_mapped_twice(script, source):
    """Once to be written and once to be run, as .NET does. The dump is mapped twice as well."""
    dump, memory = JitDump(), "/memfd:doublemapper (deleted)"
    if source == "jitdump":
        dump.load(1, CODE, 64, "method")
    else:
        Path("root/tmp/perf-100.map").write_text("10000 40 method\n")
    recording = with_jit_code(dump, file=memory, **MONOTONIC)
    recording.mmap2(start=0x20000, len=0x1000, file=memory, prot=3)
    recording.mmap2(start=0x2000, len=0x1000, file="/jit-7.dump")
    assert leaves(script(sample_each(recording, CODE + 1))) == ["method"]


def test_name_stays_text(script):
    Path("root/tmp/perf-100.map").write_bytes(b"10000 10 a\x1b[2J\xff\n")
    assert leaves(script(sample_each(with_jit_code(), CODE))) == [r"a\x1b[2J\xff"]


@pytest.fixture
def container(tool):
    """Starts a process with its own pids and its own /tmp, which has a program and a perf map."""
    unshare = ["--map-root-user", "--mount", "--pid", "--fork"]
    if tool("unshare")(*unshare, "true", check=False).returncode:
        pytest.skip("namespaces cannot be created")
    tool("gcc")("-xc", "-", "-Wl,--build-id", "-o", "program", input=b"int main(void) {}")
    commands = """mount -t tmpfs none /tmp && cp program /tmp/contained &&
        echo '10000 10 contained code' > /tmp/perf-$$.map &&
        read -r pid rest < /proc/self/stat && echo $pid $(stat -c %i /tmp/contained) &&
        read -r end"""
    with tool("unshare").start(*unshare, "sh", "-c", commands, stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE) as process:
        yield map(int, process.stdout.readline().split())


@pytest.mark.parametrize("has_build_id", [True, False])
def test_mount_and_pid_namespaces(perfmill, build, container, has_build_id):
    pid, inode = container
    binary = Binary("program")
    recording = with_chains()
    recording.feature("hostname", text=socket.gethostname())
    binary.map_into(recording, pid=pid, file="/tmp/contained",
                    **{} if has_build_id else {"build_id": None, "inode": inode})
    recording.mmap2(pid=pid, start=CODE, len=0x1000, file="//anon")
    path = build(sample_each(recording, binary.start("main"), CODE, pid=pid))
    assert leaves(perfmill("script", "-i", path)) == ["main", "contained code"]
