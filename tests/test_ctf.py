"""What a CTF trace holds, and each fault of perf's converter that it must not have."""

import re
import struct
from pathlib import Path

import pytest

from support import Recording, examples


def tracepoint(fields, values):
    return f"tracepoint a:b sample=time,tid,raw fields='{fields}'\nsample {values}"


def own_fields(event):
    return event.fields.split("common_pid = 100, ")[1]


def test_task_events_need_all(to_ctf, build):
    path = build("""
        fork   time=10 cpu=1 pid=5 tid=6 ppid=3 ptid=4
        comm   time=20 cpu=2 pid=5 tid=6 name=gzip
        mmap   time=30 cpu=3 pid=5 start=0x1000 len=1 file=/a
        mmap2  time=40 cpu=0 pid=5 start=0x2000 len=1 file=/b
        sample time=50 cpu=1 pid=5 tid=6 ip=0x1010 period=7
        exit   time=60 cpu=2 pid=5 tid=6 ppid=3 ptid=4
    """)
    sample = (50, "cpu-clock", 1,
              "perf_ip = 0x1010, perf_tid = 6, perf_pid = 5, perf_id = 1001, perf_period = 7")
    assert to_ctf(path) == [sample]
    assert to_ctf(path, "--all") == [
        (10, "perf_fork", 1, "pid = 5, ppid = 3, tid = 6, ptid = 4, time = 10"),
        (20, "perf_comm", 2, 'pid = 5, tid = 6, comm = "gzip"'),
        (30, "perf_mmap", 3, 'pid = 5, tid = 5, start = 0x1000, filename = "/a"'),
        (40, "perf_mmap2", 0, 'pid = 5, tid = 5, start = 0x2000, filename = "/b"'),
        sample,
        (60, "perf_exit", 2, "pid = 5, ppid = 3, tid = 6, ptid = 4, time = 60")]
    assert "(1 samples, 5 non-samples)" in to_ctf.stderr


def test_all_includes_context_switches(to_ctf, build):
    path = build("switch cpu=1 out=1\nswitch cpu=2 other_pid=77")
    assert to_ctf(path) == []
    events = to_ctf(path, "--all")
    assert [(event.cpu, "switch" in event.name) for event in events] == [(1, True), (2, True)]
    assert "77" in events[1].fields


def test_a_reused_pid_keeps_both_lives(to_ctf, build):
    events = to_ctf(build("fork pid=5 ppid=1\nexit pid=5 ppid=1\nfork pid=5 ppid=2"), "--all")
    assert [(event.name, event.number("ppid")) for event in events] == [
        ("perf_fork", 1), ("perf_exit", 1), ("perf_fork", 2)]


@pytest.mark.parametrize("container", ["v2", "pipe"])
def test_time_zero_takes_the_first_real_time(to_ctf, build, container):
    path = build("comm time=0 name=a\nsample time=9000 cpu=1\nsample time=5000 cpu=2",
                 container=container)
    events = to_ctf(path, "--all", piped=container == "pipe")
    assert [event.time for event in events] == [5000, 5000, 9000]


def test_time_is_zero_where_none_was_recorded(to_ctf, build):
    events = to_ctf(build("event cycles sample=ip\nsample ip=2\nsample ip=1"))
    assert events == [(0, "cycles", 0, "perf_ip = 0x2"), (0, "cycles", 0, "perf_ip = 0x1")]


@pytest.mark.parametrize("big_endian", [False, True])
def test_fields_that_perf_drops_follow_its_own(to_ctf, build, big_endian):
    full, _ = to_ctf(build(examples.SAMPLE_FIELDS, big_endian=big_endian))
    perfs, added = full.fields.split("perf_callchain = [ [0] = 0xFFFFFFFFFFFFFE00, [1] = 0x10, "
                                     "[2] = 0x11 ]")
    assert perfs == ("perf_ip = 0x10, perf_tid = 100, perf_pid = 100, perf_id = 1001, "
                     "perf_stream_id = 3, perf_period = 5, perf_weight = 6, perf_data_src = 7, "
                     "perf_transaction = 8, perf_callchain_size = 3, ")
    values = {int(value, 0) for value in re.findall(r"= (\d\w*)", added)}
    assert values >= {0x20, 0x30, 0x31, 0x32, 0x33, 0x40, 0x41, 0x50, 0x51, 0x60, 9, 4096, 8192}


def test_a_weight_struct_gives_a_weight(to_ctf, build):
    path = build("event cycles sample=+weight_struct\nsample weight_struct=0x300020000004d")
    event, = to_ctf(path)
    assert event.number("perf_weight") == 77


def test_a_group_read_gives_each_member_that_moved(to_ctf, build):
    events = [event for event in to_ctf(build(examples.GROUP)) if event.name != "bpf-output"]
    assert [(event.name, event.number("perf_period")) for event in events] == [
        ("cpu-clock", 10), ("page-faults", 1), ("cpu-clock", 15), ("cpu-clock", 20),
        ("page-faults", 7)]


def test_inherited_counters_are_kept_for_each_thread(to_ctf, build):
    events = to_ctf(build("""
        event cpu-clock sample=+read read_format=group,id flags=inherit
        sample tid=1 read=10
        sample tid=2 read=3
        sample tid=1 read=15
    """))
    assert [event.number("perf_period") for event in events] == [10, 3, 5]


def test_deferred_chains_join_their_samples_in_time_order(to_ctf, build):
    events = to_ctf(build("""
        event cpu-clock sample=+callchain flags=defer_callchain,defer_output
        sample   time=10 tid=1 callchain=kernel,0xa1,deferred,7
        sample   time=20 tid=1 callchain=kernel,0xa2,deferred,7
        sample   time=30 tid=2 callchain=user,0xb1
        sample   time=35 tid=3 callchain=kernel,0xa3,deferred,8
        round
        round
        deferred time=40 tid=1 cookie=7 callchain=0xc1,0xc2
    """))
    assert [(event.time, re.findall(r"\] = 0x([ABC]\d)\b", event.fields)) for event in events] == [
        (10, ["A1", "C1", "C2"]), (20, ["A2", "C1", "C2"]), (30, ["B1"]), (35, ["A3"])]


def test_lost_records_are_discarded_events(to_ctf, build, babeltrace2):
    assert len(to_ctf(build("sample cpu=1\nlost cpu=1 count=41\nsample cpu=1"))) == 2
    assert re.search(r"\b41\b.*lost|lost.*\b41\b", to_ctf.stderr, re.I)
    assert "discarded 41 events" in babeltrace2("out.ctf").stderr


def test_a_loss_before_a_streams_first_event_is_counted(to_ctf, build, babeltrace2):
    to_ctf(build("sample cpu=0\nlost cpu=1 count=41\nsample cpu=1\nlost cpu=2 count=5"))
    assert sorted(re.findall(r"discarded (\d+) events", babeltrace2("out.ctf").stderr)) == [
        "41", "5"]


@pytest.mark.parametrize("name, default, in_ascii", [
    ("日志输出线", "日志输出线", "".join(f"\\x{byte:02x}" for byte in "日志输出线".encode())),
    (b"cut\xe6\x97", r"cut\xe6\x97", None),
    (b"\xff\xa0\xc0\x80\xed\xa0\x80", r"\xff\xa0\xc0\x80\xed\xa0\x80", None),
    ("\x1b[2J\x7f\n\u009b", r"\x1b[2J\x7f\x0a\xc2\x9b", None),
], ids=["utf8", "cut", "invalid", "controls"])
def test_strings_keep_only_printable_utf8(to_ctf, build, name, default, in_ascii):
    recording = Recording("tracepoint a:b fields='char comm[16]; __data_loc char[] path'")
    recording.comm(name=name)
    recording.mmap(start=0, len=1, file=name)
    recording.sample(**{".comm": name, ".path": name})
    for options, expected in (((), default), (("--ascii",), in_ascii or default)):
        text = " ".join(event.fields for event in to_ctf(build(recording), "--all", *options))
        assert re.findall('"(.*?)"', text.replace("\\\\", "\\")) == [expected] * 4


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("fields, values, expected", [
    ("u8 a[4]", ".a=127,0,0,1", [127, 0, 0, 1]),
    ("__data_loc u8[] a", ".a=0,255,0", [0, 255, 0]),
    ("u64 a[2]", ".a=0x123456789a,2", [0x123456789a, 2]),
    ("s16 a[3]", ".a=-1,2,-3", [-1, 2, -3]),
    ("__data_loc u32[] a", ".a=1,4000000000,3", [1, 4000000000, 3]),
    ("__rel_loc u64[] a", ".a=0x123456789a", [0x123456789a]),
    ("__data_loc u32[] a", "", []),
])
def test_arrays_keep_every_element(to_ctf, build, fields, values, expected, big_endian):
    event, = to_ctf(build(tracepoint(fields, values), big_endian=big_endian))
    assert "a = [" in own_fields(event)
    assert [int(item, 0) for item in re.findall(r"\] = (-?\w+)", event.fields)] == expected


def test_a_full_char_array_ends_with_its_field(to_ctf, build):
    event, = to_ctf(build(tracepoint("char a[4]; char b[4]", ".a=abcd .b=efgh")))
    assert own_fields(event) == 'a = "abcd", b = "efgh"'


def test_four_byte_longs_keep_their_sign(to_ctf, build):
    event, = to_ctf(build(tracepoint("long a; unsigned long b", ".a=-2 .b=-2"), long_size=4))
    assert own_fields(event) == "a = -2, b = 0xFFFFFFFE"


def test_events_with_one_name_keep_their_own_fields(to_ctf, build):
    events = to_ctf(build("""
        event cycles sample=identifier,time,ip
        event cycles sample=identifier,time,period
        sample event=0 ip=1
        sample event=1 period=2
    """))
    assert [(event.name, event.fields) for event in events] == [
        ("cycles", "perf_ip = 0x1, perf_id = 1001"), ("cycles", "perf_id = 1002, perf_period = 2")]


def test_text_from_the_recording_stays_text_in_the_metadata(to_ctf, build, babeltrace):
    recording = Recording()
    recording.event('a"; }; /* \\')
    recording.feature("hostname", text=b'x";\n};\\ \xff')
    recording.tracepoint("a:b", fields="int struct; int string; int _x; int x; int x; int 9lives")
    recording.add("sample\nsample event=1")
    first, second = to_ctf(build(recording))
    assert first.name.startswith('a"; }; /* \\')
    assert own_fields(second).count(" = 0") == 6
    assert len(babeltrace("out.ctf").lines) == 2


def test_a_cpu_past_the_headers_count_keeps_its_number(to_ctf, build):
    events = to_ctf(build("feature nrcpus u32=2,2\nsample cpu=2\nsample cpu=700"))
    assert [event.cpu for event in events] == [2, 700]


def test_tod_gives_the_time_of_day(to_ctf, build):
    path = build("feature clock_data u32=1,1 u64=1700000000000000000,500\nsample time=2500")
    assert to_ctf(path)[0].time == 2500
    assert to_ctf(path, "--tod")[0].time == 1700000000000002000


def test_tod_needs_clock_data(perfmill, build):
    assert "-k" in perfmill.fails("convert", "--tod", "-i", build("sample"), "--to-ctf", "out.ctf")
    assert not Path("out.ctf").exists()


def test_time_selects_samples_only(to_ctf, build):
    path = build("""
        comm   time=1000000000 name=a
        sample time=1000000000
        sample time=2000000000
        sample time=3000000000
    """)
    events = to_ctf(path, "--all", "--time", "1.5,2.5")
    assert [(event.name, event.time) for event in events] == [
        ("perf_comm", 10**9), ("cpu-clock", 2 * 10**9)]
    assert "Skipped 2 samples" in to_ctf.stderr


def test_packets_have_a_bounded_size(perfmill, build):
    recording = Recording()
    recording.bulk("sample", 300000)
    perfmill("convert", "-i", build(recording), "--to-ctf", "out.ctf")
    stream, = Path("out.ctf").glob("perf_stream_*")
    data, sizes = stream.read_bytes(), []
    order = "<" if data[:4] == b"\xc1\x1f\xfc\xc1" else ">"
    while sum(sizes) < len(data):
        sizes.append(struct.unpack_from(order + "Q", data, sum(sizes) + 48)[0] // 8)
    assert sum(sizes) == len(data) > 10**7
    assert max(sizes) <= 4 << 20


@pytest.mark.parametrize("name", examples.ALL)
def test_babeltrace_1_reads_the_same_events(to_ctf, build, babeltrace, name):
    events = to_ctf(build(examples.ALL[name]), "--all")
    lines = babeltrace("--clock-seconds", "--no-delta", "out.ctf").lines
    assert len(lines) == len(events) > 0
    for line, event in zip(lines, events):
        assert f"{event.name}: {{ cpu_id = {event.cpu} }}" in line
