"""Recordings that are cut or damaged, and files that are no recordings."""

import gzip
import lzma
import random
import re
import struct
from pathlib import Path

import pytest
import zstandard

from support import Recording, examples
from support.programs import PERFMILL

SAMPLE_SIZE = 56


def numbered_samples(count, start=0, recording=None):
    recording = recording or Recording()
    recording.bulk("sample", count, ip=range(start, start + count))
    return recording


def ips(events):
    return [event.number("perf_ip") for event in events]


def warnings(stderr):
    return [line for line in stderr.splitlines() if "Converted" not in line]


def first_sample(data):
    return data.index(struct.pack("<IHH", 9, 2, SAMPLE_SIZE))


@pytest.fixture
def refusal(perfmill):
    """The message for a file that must fail, name itself and leave nothing behind."""
    def convert(data):
        Path("bad.data").write_bytes(data)
        message = perfmill.fails("convert", "-i", "bad.data", "--to-ctf", "out.ctf", timeout=20)
        assert "bad.data" in message and "Converted" not in message
        assert [path.name for path in Path().iterdir()] == ["bad.data"]
        return message
    return convert


@pytest.mark.parametrize("container", ["v2", "pipe", "killed"])
@pytest.mark.parametrize("extra", [3, 8, 55])
def test_a_cut_recording_gives_its_whole_records(to_ctf, tmp_path, container, extra):
    data = numbered_samples(20).to_bytes(container)
    path = tmp_path / "cut.data"
    path.write_bytes(data[:first_sample(data) + 7 * SAMPLE_SIZE + extra])
    assert ips(to_ctf(path, piped=container == "pipe")) == list(range(7))
    assert len(warnings(to_ctf.stderr)) == 1


@pytest.mark.parametrize("compress", [0, 1, 2])
def test_a_killed_recorders_file_gives_every_record(to_ctf, build, compress):
    path = build(numbered_samples(20), container="killed", compress=compress)
    assert ips(to_ctf(path)) == list(range(20))
    assert len(warnings(to_ctf.stderr)) == 1


def test_a_killed_recording_of_tracepoints_converts_without_formats(to_ctf, build):
    assert len(to_ctf(build(examples.TRACEPOINTS, container="killed"))) == 2


@pytest.mark.parametrize("missing", [1, 200, 780])
def test_a_file_cut_in_its_features_gives_every_record(to_ctf, tmp_path, missing):
    path = tmp_path / "cut.data"
    path.write_bytes(numbered_samples(20).to_bytes()[:-missing])
    assert ips(to_ctf(path)) == list(range(20))
    assert len(warnings(to_ctf.stderr)) == 1


def test_a_cut_compressed_stream_gives_the_records_before_the_cut(to_ctf, tmp_path):
    path = tmp_path / "cut.data"
    path.write_bytes(numbered_samples(20).to_bytes("pipe", 2, payload_size=5 * SAMPLE_SIZE)[:-20])
    assert ips(to_ctf(path, piped=True)) == list(range(15))
    assert len(warnings(to_ctf.stderr)) == 1


def test_a_cut_file_of_a_directory(to_ctf, build):
    path = build("sample cpu=0 ip=1\nsample cpu=1 ip=2\nsample cpu=0 ip=3\nsample cpu=1 ip=4",
                 container="directory")
    (path / "data.0").write_bytes((path / "data.0").read_bytes()[:-5])
    assert ips(to_ctf(path)) == [1, 2, 4]
    assert len(warnings(to_ctf.stderr)) == 1


@pytest.mark.parametrize("gone, named, left", [
    (["data.0"], "data.0", [2, 3]), (["data.1"], "data.1", [1, 3]),
    (["data.0", "data.1", "data.2"], "data.0", [])])
def test_a_missing_file_of_a_directory_is_named(to_ctf, build, gone, named, left):
    path = build("sample cpu=0 ip=1\nsample cpu=1 ip=2\nsample cpu=2 ip=3", container="directory")
    for name in gone:
        (path / name).unlink()
    assert ips(to_ctf(path)) == left
    [warning] = warnings(to_ctf.stderr)
    assert f"{named} and its samples are missing" in warning


def lookalike(kind, size, misc=0):
    return struct.pack("<IHH", kind, misc, size).ljust(size, b"\xee")


LOOKALIKES = {
    "two in a row": lookalike(2, 56) * 2 + b"\xee" * 64,
    "one that ends at the cut": lookalike(2, 56),
    "a loop of the recorder's types": lookalike(86, 64) * 20,
    "a loop of oversized ones": lookalike(4, 128) * 20,
    "a loop with reserved bits": lookalike(2, 56, misc=0x3532) * 20,
}


@pytest.mark.parametrize("payload", ["stack", "trace"])
@pytest.mark.parametrize("kind", LOOKALIKES)
def test_a_cut_payload_that_looks_like_records_is_no_damage(to_ctf, tmp_path, kind, payload):
    recording = Recording("event cycles sample=+stack_user\nsample ip=1")
    contents = b"\xee" * 8 + LOOKALIKES[kind] + b"cut here" * 4
    if payload == "stack":
        recording.sample(stack_user=contents)
    else:
        recording.auxtrace(hex=contents)
    data = recording.to_bytes()
    (tmp_path / "cut.data").write_bytes(data[:data.index(b"cut here")])
    assert ips(to_ctf("cut.data")) == [1]
    assert len(warnings(to_ctf.stderr)) == 1


def test_a_recorder_that_was_killed_while_it_wrote_features(to_ctf, tmp_path):
    data = numbered_samples(20).to_bytes("killed") + bytes(64) + LOOKALIKES["two in a row"]
    (tmp_path / "killed.data").write_bytes(data)
    assert ips(to_ctf("killed.data")) == list(range(20))
    assert len(warnings(to_ctf.stderr)) == 1


@pytest.mark.parametrize("kind", [8, 86], ids=["the kernel's", "the recorder's"])
def test_salvage_does_not_leap_over_records(to_ctf, build, kind):
    recording = numbered_samples(5)
    recording.raw(bytes(8) + struct.pack("<IHH", kind, 0, 8 + 30 * SAMPLE_SIZE))
    assert ips(to_ctf(build(numbered_samples(50, 5, recording)), "--salvage")) == list(range(55))


@pytest.mark.parametrize("following", [2, 30])
def test_a_size_that_passes_the_end_is_damage_if_records_follow(refusal, to_ctf, following):
    data = bytearray(numbered_samples(1 + following).to_bytes("pipe"))
    offset = first_sample(data)
    struct.pack_into("<H", data, offset + 6, 60000)
    assert f"offset {offset} " in refusal(data)
    assert ips(to_ctf("bad.data", "--salvage")) == list(range(1, 1 + following))


def test_a_loss_in_a_stream_without_events_is_counted(perfmill):
    data = b"PERFILE2" + struct.pack("<QIHHQ", 16, 13, 0, 16, 1)
    assert "LOST_SAMPLES events" in perfmill("report", "--stats", "-i", "-", input=data).stdout


DAMAGE = {
    "zeros": bytes(4096),
    "size below a header's": struct.pack("<IHH", 9, 0, 4) + bytes(32),
    "short sample": struct.pack("<IHHQ", 9, 2, 16, 1001),
    "text": b"not a record at all, but some text that fell into the file\n" * 8,
    "noise": random.Random(1).randbytes(1001),
}


@pytest.mark.parametrize("container", ["v2", "pipe"])
@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_in_the_middle(refusal, to_ctf, tmp_path, kind, container):
    recording = numbered_samples(100)
    recording.raw(DAMAGE[kind])
    data = numbered_samples(2000, 100, recording).to_bytes(container)
    offset = first_sample(data) + 100 * SAMPLE_SIZE
    assert re.search(rf"\b({offset}|{offset:#x})\b", refusal(data))

    events = to_ctf(tmp_path / "bad.data", "--salvage", piped=container == "pipe")
    assert ips(events) == list(range(2100))
    assert re.search(rf"\b{len(DAMAGE[kind])} damaged bytes", to_ctf.stderr)


def test_damaged_compressed_data(refusal, to_ctf):
    recording = numbered_samples(10)
    recording.record("compressed", hex=b"\xff" * 24)
    assert "offset" in refusal(recording.to_bytes("v2", 1))
    assert ips(to_ctf("bad.data", "--salvage")) == list(range(10))


@pytest.mark.parametrize("field", ["callchain", "raw", "branch_stack", "stack_user", "aux"])
def test_a_count_that_overruns_its_sample(refusal, field):
    recording = Recording(f"event cycles sample=time,{field} sample_id_all=0\nsample")
    recording.record("sample", u64=[5000, 0x2000000070000001])
    recording.sample()
    assert "offset" in refusal(recording.to_bytes())


def test_a_time_that_no_ctf_reader_can_hold(refusal):
    assert "offset" in refusal(Recording("sample\nsample time=0x9000000000000000").to_bytes())


@pytest.mark.parametrize("offset, value", [
    (16, 0), (16, 8), (16, 1 << 62), (24, 1 << 62), (32, 1 << 62), (32, 0), (248, 1 << 60)],
    ids=["no attr size", "tiny attr", "huge attr", "attrs' offset", "attrs' size", "no attrs",
         "ids' size"])
def test_a_header_that_contradicts_the_file(refusal, offset, value):
    data = bytearray(numbered_samples(3).to_bytes())
    struct.pack_into("<Q", data, offset, value)
    assert refusal(data)


@pytest.mark.parametrize("data, words", [
    (b"", "empty"),
    (b"make 1234 [000] 1.000000: cycles: ffffffff81000000\r\n" * 9, "text"),
    (b"\xef\xbb\xbfsome notes\n", "text"),
    (gzip.compress(bytes(999)), "gzip"),
    (lzma.compress(bytes(999)), "xz"),
    (zstandard.compress(bytes(999)), "zstd"),
    (b"\x17\x08\x44tracing6\0" + bytes(200), "trace.dat|trace-cmd"),
    (None, "ELF"),
    (b"PERFILE2\x68\0\0\0", "cut|short|ends"),
], ids=["empty", "text", "BOM", "gzip", "xz", "zstd", "trace.dat", "ELF", "header"])
def test_a_file_that_is_no_recording_is_named_for_what_it_is(refusal, perfmill, data, words):
    data = PERFMILL.read_bytes()[:4096] if data is None else data
    assert re.search(words, refusal(data))
    assert re.search(words, perfmill.fails("convert", "-i", "-", "--to-ctf", "x", input=data))


def test_a_dangling_link_is_no_place_for_a_trace(perfmill, build):
    Path("out.ctf").symlink_to("nowhere")
    assert "exists" in perfmill.fails("convert", "-i", build("sample"), "--to-ctf", "out.ctf")


def test_inputs_that_are_not_there(perfmill, tmp_path):
    assert "perf.data: No such file" in perfmill.fails("convert", "--to-ctf", "x").replace("'", "")
    (tmp_path / "folder").mkdir()
    assert "folder" in perfmill.fails("convert", "-i", "folder", "--to-ctf", "x")


@pytest.mark.parametrize("name", examples.ALL)
def test_changed_bytes_give_an_error_or_a_readable_trace(perfmill, babeltrace2, name):
    chance = random.Random(name)
    for attempt in range(12):
        data = bytearray(Recording(examples.ALL[name]).to_bytes(chance.choice(["v2", "pipe"])))
        for _ in range(4):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 0x22, 0x7f, 0x80, 0xff])
        Path("changed.data").write_bytes(data)
        output = Path(f"{attempt}.ctf")
        result = perfmill("convert", "--all", "-i", "changed.data", "--to-ctf", output, check=False)
        assert output.exists() == (result.returncode == 0)
        if output.exists():
            babeltrace2(output)
