"""report --stats, report --header-only, evlist and buildid-list."""

import json
import re

import pytest

from support import Recording, examples

COUNTED = """
    event cycles sample=+read read_format=id,group
    event instructions sample=+read read_format=id,group leader=cycles
    comm name=app
    sample read=5,7
    sample read=6,7
    sample read=6,7
    lost_samples count=9 event=instructions
    lost_samples count=4 event=instructions misc=0x8000
    record 60 u64=1
"""
A, B = "aa" * 20, "bb" * 8
MAPS = f"""
    event cpu-clock sample=+callchain
    mmap2 start=0x1000 len=0x1000 file=/hit build_id={A}
    mmap2 start=0x2000 len=0x1000 file=/caller build_id={B}
    mmap2 start=0x3000 len=0x1000 file=/idle build_id={"cc" * 20}
    mmap2 start=0x4000 len=0x1000 file="/no id"
    sample ip=0x1010 callchain=user,0x1010,0x2010,0x4010
"""


@pytest.mark.parametrize("big_endian", [False, True])
def test_stats(perfmill, build, big_endian):
    assert perfmill("report", "--stats", "-i", build(COUNTED, big_endian=big_endian)).lines == [
        "", "Aggregated stats:",
        "               TOTAL events:          7",
        "                COMM events:          1  (14.3%)",
        "              SAMPLE events:          3  (42.9%)",
        "        LOST_SAMPLES events:          2  (28.6%)",
        "             UNKNOWN events:          1  (14.3%)",
        "cycles stats:",
        "              SAMPLE events:          2",
        "instructions stats:",
        "              SAMPLE events:          1",
        "        LOST_SAMPLES events:          9",
        "  LOST_SAMPLES (BPF) events:          4"]


def test_stats_as_json(perfmill, build):
    assert json.loads(perfmill("report", "--stat", "--json", "-i", build(COUNTED)).stdout) == {
        "total": 7, "records": {"COMM": 1, "SAMPLE": 3, "LOST_SAMPLES": 2, "UNKNOWN": 1},
        "events": [{"name": "cycles", "samples": 2, "lost_samples": 0, "filtered_samples": 0},
                   {"name": "instructions", "samples": 1, "lost_samples": 9,
                    "filtered_samples": 4}]}


def with_features(**options):
    recording = Recording(r'feature hostname text="a\x1b\nb"', **options)
    pack = recording.pack
    recording.feature("numa_topology",
                      hex=pack.u32(1, 3) + pack.u64(2048, 1024) + pack.string("0-7"))
    recording.feature("mem_topology", u64=[1, 1 << 27, 1, 0, 70, 70, 0b1101, 1])
    recording.feature("pmu_mappings", u32=[1000, 1])
    recording.feature(200, u32=1)
    return recording


@pytest.mark.parametrize("container", ["v2", "v3", "pipe"])
@pytest.mark.parametrize("big_endian", [False, True])
def test_header(perfmill, build, container, big_endian):
    path = build(with_features(big_endian=big_endian), container=container)
    short = perfmill("report", "--header-only", "-i", path).lines
    assert r"# hostname : a\x1b\x0ab" in short
    assert "# NUMA_TOPOLOGY info available, use -I to display" in short
    assert any(re.fullmatch(r"# PMU_MAPPINGS at offset \d+ is damaged.*", line) for line in short)
    assert {"# node3 meminfo  : total = 2048 kB, free = 1024 kB", "# node3 cpu list : 0-7",
            "#    0 [512M]: 0,2-3,64"} <= set(
                perfmill("report", "--header-only", "-I", "-i", path).lines)

    header = json.loads(perfmill("report", "--header-only", "--json", "-i", path).stdout)
    assert (header["container"], header["byte_order"]) == (
        container, "big" if big_endian else "little")
    assert header["features"]["numa_topology"] == [
        {"node": 3, "total_kb": 2048, "free_kb": 1024, "cpus": "0-7"}]
    assert header["features"]["pmu_mappings"] is None and header["unknown_features"] == [200]


def test_a_feature_past_the_limit_is_refused(perfmill, build):
    recording = Recording()
    recording.feature("cmdline", u32=2**21, hex=bytes(4 << 21))
    assert "CMDLINE feature at offset" in perfmill.fails(
        "report", "--header-only", "-i", build(recording))


def test_evlist(perfmill, build):
    path = build(COUNTED)
    assert perfmill("evlist", "-f", "-i", path).lines == [
        "cycles", "instructions", "# Tip: use 'perf evlist -g' to show group information"]
    assert perfmill("evlist", "-g", "-i", path).lines == ["{cycles,instructions}"]
    assert re.match(r"cycles: sample_period=\d+\n", perfmill("evlist", "-F", "-i", path).stdout)
    assert "read_format: ID|GROUP" in perfmill("evlist", "-v", "-i", path).stdout
    assert "cannot be combined" in perfmill.fails("evlist", "-gv", "-i", path)
    member = json.loads(perfmill("evlist", "--json", "-i", path).stdout)["events"][1]
    assert (member["name"], member["leader"], member["attr"]["read_format"]) == (
        "instructions", 0, ["ID", "GROUP"])


def test_evlist_trace_fields(perfmill, build):
    path = build('event cpu-clock\ntracepoint a:b fields="int x; char y[4]"', container="pipe")
    assert perfmill("evlist", "--trace-fields", "-i", "-", input=path.read_bytes()).lines == [
        "cpu-clock: (not a tracepoint)", "a:b: trace_fields: x,y"]


@pytest.mark.parametrize("container", ["v2", "pipe"])
def test_build_ids_that_only_maps_carry(perfmill, build, container):
    path = build(MAPS, container=container)
    assert perfmill("buildid-list", "-f", "-i", path).lines == [
        f"{B:40} /caller", f"{A} /hit", f"{'':40} /no id"]
    assert json.loads(perfmill("buildid-list", "--json", "-i", path).stdout)["files"][1:] == [
        {"build_id": A, "path": "/hit"}, {"build_id": None, "path": "/no id"}]


def test_build_ids_of_the_header(perfmill, build):
    path = build(f"""
        build_id file=/z id={A}
        build_id file=/a id={B}
        mmap2 start=0x1000 len=0x1000 file=/z
        sample ip=0x1010
    """)
    assert perfmill("buildid-list", "-i", path).lines == [f"{B:40} /a", f"{A} /z"]
    assert perfmill("buildid-list", "-H", "-i", path).lines == [f"{A} /z"]


@pytest.mark.parametrize("name", examples.ALL)
@pytest.mark.parametrize("command", ["report --stats", "report --mmaps --times",
                                     "report --header-only", "evlist", "buildid-list -H"])
def test_json_is_valid(perfmill, build, name, command):
    assert json.loads(perfmill(*command.split(), "--json", "-i", build(examples.ALL[name])).stdout)


def words(text):
    """Without the terms in an event's name, which perf does not read from a pipe."""
    return [line.split() for line in re.sub(r"/\S*/ ", " ", text).splitlines()]


def test_stats_of_real_recordings(perfmill, shared_recording):
    text = perfmill("report", "--stats", "-f", "-i", shared_recording.path).stdout
    counts = re.findall(r" SAMPLE events: +(\d+)  \(", text)
    by_event = re.findall(r"(?m) SAMPLE events: +(\d+)$", text)
    # For a corpus file, the listed number is of samples after group reads are split.
    assert shared_recording.samples in (sum(map(int, counts)), sum(map(int, by_event)))
    # perf reads no record of the killed recorder's, and has no counts for `perf stat`.
    if (truth := shared_recording.truth("stats")) and "killed" not in shared_recording.name:
        assert words(text) == words(truth)


def as_any_version(text):
    """Without what perf 6.1 does not print, and what depends on the machine that prints."""
    text = re.sub(r"(type|config)(:| =) (\w+) \([^)]*\)", r"\1\2 \3", text)
    text = re.sub(r"(type|config)(:| =) 0, ", "", text)
    varying = ("# captured on", "# missing features", "# Tip", "# bpf_prog_info empty",
               "# btf info empty", "# cpu pmu capabilities: not")
    return [line for line in text.splitlines() if not line.startswith(varying)]


def test_headers_of_real_recordings(perfmill, shared_recording):
    truth = shared_recording.truth("header")
    header = ["report", "--header-only", *([] if "use -I" in (truth or "") else ["-I"])]
    text = "".join(perfmill(*command, "-f", "-i", shared_recording.path).stdout
                   for command in (header, ["evlist", "-v"]))
    assert "is damaged" not in text
    if truth and "killed" not in shared_recording.name:
        assert as_any_version(text) == as_any_version(truth)


@pytest.mark.parametrize("command", ["report --stats", "report --header-only -I", "evlist -v",
                                     "evlist -g", "evlist -F", "buildid-list", "buildid-list -H"])
@pytest.mark.parametrize("name", ["group-desc-4.14", "lbr-6.8", "x86_64-v7.2-group-read"])
def test_equal_to_the_newest_perf(perfmill, newest_perf, shared, name, command):
    arguments = [*command.split(), "-f", "-i", shared(name).path]
    assert perfmill(*arguments).stdout == newest_perf(*arguments).stdout
