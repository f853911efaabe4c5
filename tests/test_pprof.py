"""profile.proto, as Go's pprof reads it."""

import gzip
import os
import re
import shutil
from pathlib import Path

import pytest

from support import Recording
from support.binaries import output_of
from support.profiles import NamedStacks, address_of_line, compile_program, started
from support.programs import PERFMILL

pytestmark = pytest.mark.native


@pytest.fixture(scope="module")
def pprof(tool):
    return lambda *args, **options: tool("go")("tool", "pprof", *args, **options).stdout


@pytest.fixture
def two_events(tmp_path):
    stacks = NamedStacks(tmp_path, """event dummy\nevent cpu-clock sample=+callchain
                                      event page-faults sample=+callchain""", comm=b"app\xff")
    stacks.sample("main parse", 300, event=1)
    stacks.sample("main parse", 400, event=1)
    stacks.sample("main", 2**40, event=1)
    stacks.sample(["touch"] * 127, 9, event=2)
    return stacks.write("perf.data")


def flat_and_cumulative(top):
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name
            in re.findall(r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +(.*)$", top, re.MULTILINE)}


def test_each_event_has_its_count_and_then_its_period(perfmill, pprof, two_events):
    perfmill("convert", "--symfs", ".", "--to-pprof", "out.pb.gz")
    assert gzip.decompress(Path("out.pb.gz").read_bytes())
    raw = pprof("-raw", "out.pb.gz")
    assert ("cpu-clock_sample/count cpu-clock_event/nanoseconds[dflt] page-faults_sample/count "
            "page-faults_event/count") in raw
    assert r"comm:[app\xff]" in raw and "tid:[100]" in raw

    def top(index, *options):
        return flat_and_cumulative(pprof("-top", "-nodefraction=0", f"-sample_index={index}",
                                         *options, "out.pb.gz"))
    assert top(0) == {"main": (1, 3), "parse": (2, 2)}
    assert top(1, "-unit=ns") == {"main": (2**40, 2**40 + 700), "parse": (700, 700)}
    assert top(3) == {"touch": (9, 9), "[truncated]": (0, 9)}


def test_lines_inlines_and_one_mapping_for_each_build_id(perfmill, pprof, tool, build):
    binary = compile_program(tool("gcc"), "collatz", "-O1", "-pie", "-fPIE")
    listing = output_of("objdump", "-d", binary.path)
    after_call = int(re.findall(r"call .*<count_steps>\n +(\w+):", listing)[0], 16)
    copy = shutil.copy(binary.path, Path("copy").absolute())
    for name, base, file in (("a", 0x555500000000, binary.path), ("b", 0x566600000000, copy)):
        binary.base = base
        recording = started(binary, "event cycles sample=+callchain", file)
        recording.mmap2(start=0x7000, len=0x1000, file="/lib/libgone.so", pid=7)
        recording.sample(ip=0x7010, callchain=["user", 0x7010], pid=7)
        leaf = address_of_line(binary, 8)
        for _ in range(2):
            recording.sample(ip=leaf, period=5, callchain=["user", leaf, base + after_call])
        build(recording, name)
    perfmill("convert", "-i", "a", "-i", "b", "--to-pprof", "out")

    raw = pprof("-raw", "-symbolize=none", "out")
    assert re.findall(r"^\d+: \S+ (\S+) (\w*)", raw.split("Mappings")[1], re.MULTILINE) == [
        (str(binary.path), binary.build_id), ("/lib/libgone.so", "")]
    assert f"{0x555500000000 + after_call - 1:#x} M=1 main" in raw
    lines = flat_and_cumulative(pprof("-top", "-lines", "-symbolize=none", "out"))
    del lines["[libgone.so]"]
    assert {re.sub("/.*/", "", name): sums for name, sums in lines.items()} == {
        "next_number collatz.c:8 (inline)": (20, 20), "count_steps collatz.c:20": (0, 20),
        "main collatz.c:34": (0, 20)}
    # With the addresses and mappings alone, pprof finds the same lines.
    assert re.findall(r"collatz.c:(\d+)", pprof("-top", "-lines", "-symbolize=force:local", "out")
                      ) in (["8", "34"], ["8", "20", "34"])


def test_a_large_profile(perfmill, pprof, build):
    recording = Recording()
    recording.bulk("sample", 30000, ip=range(1, 2**60, 2**30 + 12345), period=3)
    perfmill("convert", "-i", build(recording), "--to-pprof", "out")
    assert "of 90000ns total" in pprof("-top", "-unit=ns", "-symbolize=none", "out")


def test_pprof_reads_a_recording_through_perf_to_profile(pprof, tool, build, tmp_path):
    binary = compile_program(tool("gcc"), "collatz", "-O1")
    recording = started(binary, "event cycles\nevent page-faults")
    recording.sample(ip=binary.start("main"), period=1000)
    recording.sample(ip=binary.start("keep_longest"), period=7, event=1)
    Path("perf_to_profile").symlink_to(PERFMILL)
    top = pprof("-top", build(recording), env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert "Type: page-faults_event" in top
    assert flat_and_cumulative(top) == {"keep_longest": (7, 7)}
