"""data convert --to-json and --to-jsonl."""

import json
import re
from pathlib import Path

import pytest

from support import Recording, examples
from support.profiles import NamedStacks, compile_program


def strict(text):
    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), "a key is repeated"
        return dict(pairs)
    return json.loads(text, object_pairs_hook=unique)


@pytest.fixture
def convert(perfmill):
    def run(path, *options):
        perfmill("data", "convert", "-f", "-i", path, "--symfs=.", "--to-json=out.json",
                 "--to-jsonl=out.jsonl", *options)
        return (strict(Path("out.json").read_bytes().decode()),
                list(map(strict, Path("out.jsonl").read_bytes().decode().split("\n")[:-1])))
    return run


def test_samples(convert, tmp_path):
    stacks = NamedStacks(tmp_path)
    stacks.recording.mmap2(start=0x1000, len=0x1000, file="/none/lib.so")
    stacks.sample("main", 9, time=5000, cpu=2,
                  callchain=["user", stacks.address("main"), 0x1004, 8])
    document, lines = convert(stacks.write("in"))
    task = {"timestamp": 5000, "pid": 100, "tid": 100, "cpu": 2, "comm": "app"}
    main = {"ip": "0x10008", "symbol": "main", "dso": "[JIT] tid 100"}
    assert document["samples"] == [task | {"callchain": [main, {"ip": "0x1004"}, {"ip": "0x8"}]}]
    assert lines == [task | {"event": "cpu-clock", "period": 9, "callchain": [
        main, {"ip": "0x1004", "dso": "lib.so"}, {"ip": "0x8"}]}]


def test_fields_that_were_not_sampled(convert, build):
    document, lines = convert(build("event cycles sample=ip period=7\nsample ip=0x10"))
    assert document["samples"] == [
        {"timestamp": -1, "pid": -1, "tid": -1, "comm": ":-1", "callchain": [{"ip": "0x10"}]}]
    assert [lines[0][key] for key in ("timestamp", "pid", "cpu", "period")] == [None, None, None, 7]


@pytest.mark.parametrize("big_endian", [False, True])
def test_tracepoint_fields(convert, build, big_endian):
    document, lines = convert(build("""
        tracepoint a:b print='"0x%04x", REC->mode' fields='pid_t pid; int field_pid; char comm[8]; \
u16 mode; void * p; u8 ip[4]; short two[2]; __data_loc char[] data'
        sample .pid=-1 .field_pid=2 .comm=sh .mode=10 .p=0xabc .ip=0,0,0,1 .two=1,-1 .data="\\x00a"
    """, big_endian=big_endian))
    assert dict(list(document["samples"][0].items())[6:]) == {
        "field_pid": "-1", "field_field_pid": "2", "field_comm": "sh", "mode": "0x000a",
        "p": "0xabc", "ip": "ARRAY[00, 00, 00, 01]", "data": "ARRAY[00, 61, 00]",
        "two": "ARRAY[00, 01, ff, ff]" if big_endian else "ARRAY[01, 00, ff, ff]"}
    assert lines[0]["fields"] == {"pid": -1, "field_pid": 2, "comm": "sh", "mode": 10, "p": "0xabc",
                                  "ip": [0, 0, 0, 1], "two": [1, -1], "data": "\0a"}


def test_any_bytes_give_valid_json(convert, tmp_path):
    text = '"\\\t\x1b日\udce6'
    stacks = NamedStacks(tmp_path, "", comm=text)
    stacks.recording.feature("hostname", text=text)
    stacks.recording.events[0].name = text
    stacks.sample([text + "x"])
    document, lines = convert(stacks.write("in"))
    kept = '"\\\t\x1b日\\xe6'
    assert document["headers"]["hostname"] == document["samples"][0]["comm"] == kept
    assert lines[0]["event"] == kept and lines[0]["callchain"][0]["symbol"] == kept + "x"


@pytest.mark.parametrize("container", ["v1", "v3", "pipe", "killed", "directory"])
def test_containers(convert, build, container):
    expected = convert(build(examples.GROUP))[0]["samples"]
    assert len(expected) == 6
    assert convert(build(examples.GROUP, "other", container))[0]["samples"] == expected


def test_batches_join_for_any_count_of_threads(convert, build):
    recording = Recording()
    recording.bulk("sample", 20000, time=range(10**9, 10**18, 10**6))
    path = build(recording)
    document, lines = convert(path, "-j1", "--time", "15,")
    assert len(document["samples"]) == len(lines) == 6000
    assert convert(path, "-j4", "--time", "15,") == (document, lines)
    assert convert(path, "--pid=1") == (document | {"samples": []}, [])


@pytest.mark.parametrize("option", ["--to-json", "--to-jsonl"])
def test_files_are_safe(perfmill, build, option):
    good = build("sample", "good")
    damaged = build("sample\nraw 0900000000000200\nsample", "damaged")
    Path("out").write_text("old")
    assert "--force" in perfmill.fails("convert", "-i", good, option, "out")
    assert "offset" in perfmill.fails("convert", "-f", "-i", damaged, option, "out")
    assert "input" in perfmill.fails("convert", "-f", "-i", good, option, good)
    assert Path("out").read_text() == "old" and good.read_bytes().startswith(b"PERFILE2")
    assert sorted(path.name for path in Path().iterdir()) == ["damaged", "good", "out"]
    assert "(1 samples)" in perfmill("convert", "-f", "-i", good, option, "out").stderr


def test_only_lines_have_unwound_and_inlined_frames(perfmill, record, tool):
    program = compile_program(tool("gcc"), "collatz", "-O1").path
    path = record("-e", "cpu-clock:u", "-c", "10000", "--call-graph=dwarf,1024", "--", "sh", "-c",
                  f"for i in 1 2 3 4 5 6 7 8; do {program}; done")
    stacks = [[(frame.get("symbol"), "inlined" in frame) for frame in strict(line)["callchain"][:3]]
              for line in perfmill("convert", "-i", path, "--to-jsonl=-").lines]
    assert [("next_number", True), ("count_steps", False), ("main", False)] in stacks
    document = strict(perfmill("convert", "-i", path, "--to-json=-").stdout)
    assert {len(sample["callchain"]) for sample in document["samples"]} == {0}


@pytest.mark.parametrize("options", [
    "-e cpu-clock:u -c 20000 -g -k mono", "-e cpu-clock:u -c 20000 --sample-cpu",
    "-e raw_syscalls:sys_exit -e kmem:kmalloc"])
def test_bytes_equal_the_newest_perf(perfmill, newest_perf, record, tool, options):
    path = record(*options.split(), "--", compile_program(tool("gcc"), "collatz", "-O1").path)
    newest_perf("data", "convert", "-i", path, "--to-json", "theirs")
    perfmill("data", "convert", "-i", path, "--to-json", "ours")
    # perf forgets the name of a task that has begun to exit.
    theirs = re.sub(r'"comm": ":\d+"', '"comm": "collatz"', Path("theirs").read_text())
    assert Path("ours").read_text() == theirs and '"symbol"' in theirs


def test_every_real_recording(convert, shared_recording):
    if shared_recording.samples is None:
        pytest.skip("no count to compare with")
    document, lines = convert(shared_recording.path)
    assert len(document["samples"]) == len(lines) >= shared_recording.samples
