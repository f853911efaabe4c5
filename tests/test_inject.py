"""inject without transforms: the containers, compression and the output file."""

import itertools
import os
import pty
import random
import select
import stat
import struct
import subprocess
from pathlib import Path

import pytest

from support import Recording, examples, read
from support.constants import FEATURE

CONTAINERS = ("v2", "v3", "pipe")
FROM_HEADER = 0x4000
# What the writer makes itself. The tests of each say what it must hold.
CONTAINER_FEATURES = {FEATURE[name] for name in ("auxtrace", "compressed", "dir_format")}
ONE_SAMPLE = "sample ip=0x10"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def records(file):
    """Without those that only carry the header through a pipe."""
    return [record for record in file.records
            if not (record.name in ("build_id", "event_update") and record.misc & FROM_HEADER)]


def contents(source):
    file = read(source)
    features = {key: body for key, body in file.features.items() if key not in CONTAINER_FEATURES}
    return file.big_endian, file.attrs, features, records(file)


def random_recording(seed):
    chance = random.Random(seed)
    recording = Recording(big_endian=seed % 2 == 1, attr_size=chance.choice([96, 128, 144, 200]))
    for index in range(chance.randint(1, 3)):
        recording.event(f"event-{index}", sample="+callchain,raw",
                        ids=[100 * index + n for n in range(1, chance.randint(2, 5))])
    recording.tracepoint("sched:ping", fields="int n")
    for key in chance.sample(range(40, 128), 3):
        recording.feature(key, hex=chance.randbytes(chance.choice([0, 1, 12, 5000])))

    def sample():
        recording.sample(event=chance.randrange(len(recording.events) - 1),
                         time=chance.randrange(1, 10**6), cpu=chance.randrange(4),
                         callchain=range(chance.randrange(30)),
                         raw=chance.randbytes(chance.choice([4, 100, 60000])))
    makers = [sample] * 5 + [
        recording.round,
        lambda: recording.sample(event="sched:ping"),
        lambda: recording.sample(id=9999),
        lambda: recording.comm(name="x" * chance.randint(1, 15)),
        lambda: recording.record(chance.choice([50, 63, 99, 40000]), hex=chance.randbytes(16)),
        lambda: recording.auxtrace(hex=chance.randbytes(chance.choice([8, 300000]))),
    ]
    for _ in range(40):
        chance.choice(makers)()
    return recording


@pytest.mark.parametrize("seed", range(4))
def test_every_pair_of_containers_keeps_everything(perfmill, build, seed):
    original = build(random_recording(seed))
    expected = contents(original)
    for index, (first, second) in enumerate(itertools.product(CONTAINERS, repeat=2)):
        packing = [["-z"] * (index + seed >> bit & 1) for bit in range(2)]
        perfmill("inject", "-i", original, "-o", "first", f"--format={first}", *packing[0])
        perfmill("inject", "-i", "first", "-o", "second", f"--format={second}", *packing[1])
        result = read("second")
        assert (result.container, bool(result.compressed_records)) == (second, bool(packing[1]))
        assert records(result) == expected[3]
        perfmill("inject", "-i", "second", "-o", "back", "--format=v2")
        assert contents("back") == expected, (first, second)
        assert read("back").records == expected[3]


@pytest.mark.parametrize("name", examples.ALL)
def test_a_trip_through_a_real_pipe_changes_no_byte(perfmill, build, name):
    perfmill("inject", "-i", build(examples.ALL[name].replace("build_id file", "# ")), "-o", "a")
    perfmill("inject", "-o", "b", input=perfmill("inject", "-i", "a").output)
    assert Path("a").read_bytes() == Path("b").read_bytes()


def test_build_ids_survive_a_pipe(perfmill, build):
    path = build(examples.TASKS)
    perfmill("inject", "-o", "back", input=perfmill("inject", "-i", path).output)
    assert not read("back").of_type("build_id")
    assert (perfmill("buildid-list", "-i", "back").stdout
            == perfmill("buildid-list", "-i", path).stdout)


def test_version_3_layout(perfmill, build):
    perfmill("inject", "-i", build(examples.GROUP), "-o", "out", "--format=V3")
    data = Path("out").read_bytes()
    magic, size, attr_size, start, length, features, tail = struct.unpack_from("<8s6Q", data)
    assert (magic, size, attr_size, start) == (b"PERFILE3", 104, 128 + 16, 104)
    assert (features, features + tail) == (104 + length, len(data))
    assert data[88:104] == bytes(16)
    assert [attr.name for attr in read("out").attrs] == ["cpu-clock", "page-faults", "bpf-output"]


def test_the_aux_index_follows_the_records(perfmill, build):
    path = build("sample\nauxtrace hex=01\nsample\nauxtrace hex=02", container="pipe")
    for options in (["--format=v2"], ["--format=v3", "-z"], ["-b"]):
        perfmill("inject", "-i", path, "-o", "out", *options)
        file = read("out")
        count, *entries = struct.unpack("<5Q", file.feature("auxtrace"))
        traces = [file.data[offset + size] for offset, size in zip(entries[::2], entries[1::2])]
        assert (count, traces) == (2, [1, 2])


def test_a_feature_too_large_for_a_pipe_is_a_warning(perfmill, build):
    recording = Recording(ONE_SAMPLE)
    recording.feature(77, hex=bytes(70000))
    result = perfmill("inject", "-i", build(recording))
    assert "feature 77 is left out" in result.stderr
    assert 77 not in read(result.output).features


def test_very_many_events_keep_their_names_in_a_pipe(perfmill, build):
    recording = Recording()
    for index in range(400):
        recording.event(f"event-{index}")
    result = perfmill("inject", "-i", build(recording))
    assert not result.stderr
    perfmill("inject", "-o", "back", input=result.output)
    assert [attr.name for attr in read("back").attrs] == [f"event-{n}" for n in range(400)]


def test_build_id_records_are_padded(perfmill, build):
    record = struct.pack("<IHHi24s64s", 67, 2, 100, -1, b"\x11" * 20, b"/bin/x")
    perfmill("inject", "-i", build(f"raw {record.hex()}\nsample"), "-o", "out")
    assert len(read("out").of_type("build_id")[0].body) == 96
    assert b"/bin/x" in read("out").feature("build_id")


@pytest.mark.parametrize("source, options, config, expected", [
    ("v2", [], "", "v2"), ("v3", [], "", "v3"), ("pipe", [], "", "v2"), ("v1", [], "", "v2"),
    ("v2", [], "v3", "v3"), ("v3", [], "v2", "v2"), ("v2", ["--format=pipe"], "v3", "pipe"),
    ("v3", ["--compat=6.1"], "v3", "v2"), ("v3", ["--unwind"], "v3", "v2"),
    ("v3", ["--scrub"], "pipe", "v2"), ("v2", ["--scrub", "--format=v3"], "", "v3"),
    ("v3", ["-o", "-"], "v3", "pipe"), ("v3", ["--scrub", "-o", "-"], "", "pipe"),
    ("v2", ["-o", "-", "--format=v3"], "", "v3"), ("pipe", ["-o", "-", "--format=v2"], "", "v2"),
])
def test_choice_of_container(perfmill, build, home, source, options, config, expected):
    if config:
        (home / ".perfconfig").write_text(f"[data]\nformat = {config}\n")
    result = perfmill("inject", "-i", build(ONE_SAMPLE, container=source), "-o", "out", *options)
    file = read(result.output or "out")
    assert (file.container, len(file.samples())) == (expected, 1)


@pytest.mark.parametrize("options, message", [
    (["--format=v4"], "v2, v3 or pipe"), (["-z23"], "-z"), (["--compat=5.4"], "only 6.1"),
    (["--strip"], "--strip option requires --itrace option"), (["--jit"], "--jit"),
])
def test_bad_options(perfmill, build, options, message):
    assert message in perfmill.fails("inject", "-i", build(ONE_SAMPLE), "-o", "out", *options)
    assert not Path("out").exists()


def test_the_output_is_private_and_the_old_file_is_kept(perfmill, build):
    Path("out").write_text("before")
    perfmill("inject", "-i", build(ONE_SAMPLE), "-o", "out")
    assert Path("out.old").read_text() == "before"
    assert stat.S_IMODE(os.stat("out").st_mode) == 0o600


def test_the_input_can_be_the_output(perfmill, build):
    path = build(examples.TASKS)
    before = path.read_bytes()
    perfmill("inject", "-i", path, "-o", path, "--format=v3")
    assert Path(f"{path}.old").read_bytes() == before
    assert (read(path).container, contents(path)) == ("v3", contents(before))


def test_a_failure_leaves_the_old_output(perfmill, build):
    Path("out").write_text("before")
    damaged = build("sample\nraw 0900000000000400\nsample", name="damaged")
    assert "offset" in perfmill.fails("inject", "-i", damaged, "-o", "out")
    recording = Recording()
    recording.bulk("sample", 10000)
    large = build(recording, name="large")
    assert "File too large" in perfmill.fails("inject", "-i", large, "-o", "out",
                                              prefix=["prlimit", "--fsize=100000"])
    assert sorted(os.listdir()) == ["damaged", "large", "out"]
    assert Path("out").read_text() == "before"


def test_a_fifo_is_written_in_place(perfmill, build):
    path = build(examples.TASKS)
    os.mkfifo("fifo")
    with perfmill.start("inject", "-i", path, "-o", "fifo") as process:
        data = Path("fifo").read_bytes()
    assert (process.returncode, contents(data)) == (0, contents(path))
    assert stat.S_ISFIFO(os.stat("fifo").st_mode) and not Path("fifo.old").exists()


def test_a_terminal_is_refused_at_either_end(perfmill, build):
    path = build(ONE_SAMPLE)
    ours, theirs = pty.openpty()
    assert "terminal" in perfmill.fails("inject", "-i", path, stdout=theirs)
    assert "terminal" in perfmill.fails("inject", "-o", "out", stdin=theirs)
    os.close(ours)
    os.close(theirs)


def test_a_live_stream_is_passed_on_when_it_pauses(perfmill):
    stream = Recording("sample ip=0x1122334455").to_bytes("pipe")
    with perfmill.start("inject", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(stream)
        process.stdin.flush()
        seen = b""
        while bytes.fromhex("5544332211") not in seen:
            assert select.select([process.stdout], [], [], 10)[0]
            seen += process.stdout.read1() or pytest.fail("the stream ended")


@pytest.mark.parametrize("container", ["killed", "directory", "cut"])
def test_perf_reads_a_repaired_recording(perfmill, perf, build, container):
    text = "\n".join(f"sample cpu={n % 3} period={n + 1}" for n in range(9))
    path = build(text, container="v2" if container == "cut" else container)
    count = 8 if container == "cut" else 9
    if container == "cut":
        os.truncate(path, sum(struct.unpack_from("<2Q", path.read_bytes(), 40)) - 5)
    perfmill("inject", "-i", path, "-o", "out")
    periods = perf("script", "-F", "period", "-i", "out").stdout.split()
    assert periods == [str(n + 1) for n in range(count)]


@pytest.fixture
def kcore(build):
    """The directory "in", as `perf record --kcore` leaves it. Gives its kcore_dir's contents."""
    files = {"kallsyms": b"ffffffff81000000 T _text\nffffffff81000100 T kept\n"
                         b"ffffffff81000200 T _etext\n",
             "kcore": random.Random(0).randbytes(600000), "modules": b""}
    Path("in/kcore_dir").mkdir(parents=True)
    for name, data in files.items():
        Path("in/kcore_dir", name).write_bytes(data)
    build("""
        mmap pid=-1 mode=kernel start=0xffffffff81000000 len=0x1000 pgoff=0xffffffff81000000 \
             file=[kernel.kallsyms]_text
        sample ip=0xffffffff81000110
    """, name="in/data")
    return files


@pytest.mark.parametrize("output, options", [
    ("out", []), ("out/", ["--format=v3", "-z"]), ("out", ["--unwind"]), ("in", ["-b"])])
def test_kcore_dir_is_copied(perfmill, kcore, output, options):
    for _ in range(3):
        assert "not copied" not in perfmill("inject", "-i", "in", "-o", output, *options).stderr
    assert {path.name: path.read_bytes() for path in Path(output, "kcore_dir").iterdir()} == kcore
    assert "kept" in perfmill("script", "-i", output).stdout
    assert stat.S_IMODE(os.stat(output).st_mode) == 0o700
    assert set(os.listdir()) == {"in", output.strip("/"), output.strip("/") + ".old"}


def test_perf_reads_a_copied_kcore_directory(perfmill, perf, kcore):
    Path("out").write_text("before")
    perfmill("inject", "-i", "in", "-o", "out")
    assert perf("script", "-i", "out").stdout == perf("script", "-i", "in").stdout != ""
    assert Path("out.old").read_text() == "before"


@pytest.mark.parametrize("other", ["out/notes", "out/kcore_dir/notes", "out.old/data.txt"])
def test_a_directory_with_other_files_is_not_replaced(perfmill, kcore, other):
    Path("out/kcore_dir").mkdir(parents=True)
    Path("out.old").mkdir()
    Path(other).write_text("mine")
    assert "more than a recording" in perfmill.fails("inject", "-i", "in", "-o", "out")
    assert Path(other).read_text() == "mine" and len(os.listdir()) == 3


def test_a_failed_rewrite_leaves_no_directory(perfmill, kcore):
    assert "File too large" in perfmill.fails("inject", "-i", "in", "-o", "out",
                                              prefix=["prlimit", "--fsize=100000"])
    assert os.listdir() == ["in"]


def test_where_kcore_dir_stays_behind(perfmill, kcore):
    assert "in/kcore_dir is not copied" in perfmill("inject", "-i", "in").stderr
    perfmill("inject", "--scrub", "-i", "in", "-o", "out")
    assert Path("out").is_file()
    assert not perfmill("inject", "-i", "in", "-o", "in/data").stderr
    assert "kept" in perfmill("script", "-i", "in").stdout


def test_a_raw_archive_has_kcore_dir(perfmill, tool, kcore):
    for options, is_packed in (([], False), (["--raw"], True)):
        perfmill("archive", "-f", "-i", "in", *options)
        names = tool("tar")("-tf", "recording.tar.zst").lines
        assert ("recording/kcore_dir/kcore" in names) == is_packed


def test_a_merge_does_not_go_beside_its_parts(perfmill, build):
    path = build("sample cpu=0\nsample cpu=1", container="directory")
    assert "outside" in perfmill.fails("inject", "-i", path, "-o", path / "data")
    assert len(perfmill("script", "-i", path).lines) == 2


@pytest.mark.parametrize("events", [
    ["-g", "-e", "cpu-clock/name=ticks/", "-F", "5000"],
    ["-e", "raw_syscalls:sys_enter", "-e", "sched:sched_process_exec"],
])
def test_perf_prints_the_same_after_each_trip(perfmill, perf, record, events):
    path = record(*events, "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=4000")
    expected = perf("script", "-i", path).stdout
    assert expected
    perfmill("inject", "-i", path, "-o", "v3", "--format=v3")
    perfmill("inject", "-i", "v3", "-o", "from-v3", "--format=v2")
    stream = perfmill("inject", "-i", path).output
    perfmill("inject", "-o", "from-pipe", input=stream)
    perfmill("inject", "-i", path, "-o", "packed", "-z5")
    assert os.path.getsize("packed") < path.stat().st_size
    for name in ("from-v3", "from-pipe", "packed"):
        assert perf("script", "-i", name).stdout == expected, name
    assert perf("script", input=stream).stdout == expected
    assert perf("script", input=perfmill("inject", "-z", "-i", path).output).stdout == expected


def test_the_newest_perf_reads_every_form(perfmill, newest_perf, record):
    path = record("-e", "cpu-clock", "-F", "5000", "--", "dd", "if=/dev/zero", "of=/dev/null",
                  "count=50000", perf=newest_perf)
    expected = newest_perf("script", "-i", path).stdout
    assert expected
    for options in ([], ["-z"], ["--format=pipe"], ["-b"], ["-B"], ["--mmap2-buildid-all"]):
        perfmill("inject", "-i", path, "-o", "out", *options)
        assert newest_perf("script", "-i", "out").stdout == expected, options


def noisy_recording(bits: int) -> Recording:
    """5 MB of payloads with so many random bits in a byte, in rounds of all sizes."""
    noise = random.Random(bits)
    recording = Recording("event cycles sample=+raw")
    narrow = bytes(byte % (1 << bits) for byte in range(256))
    for index in range(1250):
        recording.sample(ip=index, raw=noise.randbytes(3996).translate(narrow))
        if noise.random() < 0.02:
            recording.round()
    return recording


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("level, frames", [(1, 3), (3, 1)])
def test_threads_compress_to_the_same_bytes(perfmill, build, container, level, frames):
    path = build(noisy_recording(1))
    outputs = [perfmill("inject", "-i", path, f"-z{level}", f"--format={container}", "-j", jobs)
               .output for jobs in (1, 2, 7)]
    assert outputs[0] == outputs[1] == outputs[2]
    assert outputs[0].count(ZSTD_MAGIC) == frames
    assert read(outputs[0]).records == read(path).records
    assert read(perfmill("inject", input=outputs[0]).output).records == read(path).records


@pytest.mark.parametrize("bits", [1, 6, 8])
@pytest.mark.parametrize("reader", ["perf", "newest_perf"])
def test_perf_reads_every_frame(perfmill, build, request, reader, bits):
    path, perf = build(noisy_recording(bits)), request.getfixturevalue(reader)
    for container in ("v2", "pipe"):
        perfmill("inject", "-i", path, "-z", f"--format={container}", "-o", "out")
        addresses = perf("script", "-F", "ip", "-i", "out").stdout.split()
        assert addresses == [f"{index:x}" for index in range(1250)]


def test_real_recordings_keep_their_samples(perfmill, shared_recording):
    def samples(path):
        return [line for line in perfmill("report", "--stats", "-f", "-i", path).lines
                if "SAMPLE events" in line and "%" not in line]
    source = shared_recording.path
    expected = samples(source)
    for container in ("v3", "pipe", "v2"):
        perfmill("inject", "-f", "-i", source, "-o", container, f"--format={container}")
        source = container
        assert samples(source) == expected


def test_memory_does_not_grow_with_the_recording(peak_mib, build):
    recording = Recording()
    recording.bulk("sample", 1500000)
    path = build(recording)
    assert peak_mib("inject", "-i", path, "-o", "/dev/null") < 16
    assert peak_mib("inject", "-b", "-z", "-i", path, "-o", "/dev/null") < 48
