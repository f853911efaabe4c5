"""perfmill script on recordings whose right text is known."""

import re
import select
import struct
import subprocess

import pytest

from support import Recording, examples
from support.profiles import NamedStacks

TWO_EVENTS = """
    event cpu-clock
    tracepoint irq:entry fields='int vec' print='"vec=%d", REC->vec'
    comm   pid=7 name=gzip time=1
    mmap2  pid=7 start=0x1000 len=0x1000 pgoff=0x3000 file=/none/gzip
    sample pid=7 ip=0x1010 period=250 cpu=3 time=12000345678
    sample pid=7 tid=8 event=irq:entry .vec=9 time=12500000001
"""


@pytest.fixture
def script(perfmill, build):
    def run(source, *args, **options):
        return perfmill("script", "-i", build(source, **options), "--symfs", ".", *args).lines
    return run


@pytest.fixture
def stacks(tmp_path):
    return NamedStacks(tmp_path)


@pytest.mark.parametrize("container, compress, big_endian", [
    ("v2", 0, False), ("v2", 2, True), ("v3", 0, False), ("pipe", 1, True),
    ("directory", 0, False)])
def test_default_lines(script, container, compress, big_endian):
    assert script(TWO_EVENTS, container=container, compress=compress, big_endian=big_endian) == [
        "            gzip       7 [003]    12.000345:        250 cpu-clock:              1010"
        " [unknown] (/none/gzip)",
        "              :8       8 [000]    12.500000: irq:entry: vec=9"]


@pytest.mark.parametrize("options, lines", [
    ("-F pid,tid", ["      7/7       ", "      7/8       "]),
    ("-F time --ns", ["   12.000345678: ", "   12.500000001: "]),
    ("-F time --reltime", ["    0.000000: ", "    0.499654: "]),
    ("-F event,trace", ["cpu-clock: ", "irq:entry: vec=9"]),
    ("-F misc -F +cpu", ["[003] U     ", "[000] U     "]),
    ("-F trace: -F sw:ip,dsoff", ["             1010 (/none/gzip+0x3010)"]),
    ("-F sw:period -F trace:-comm,-tid,-cpu,-time", ["       250 ", "irq:entry: vec=9"]),
    ("-F period,time -F -time,-insn --tid 7", ["       250 "]),
])
def test_fields(script, options, lines):
    assert script(TWO_EVENTS, *options.split()) == lines


def test_a_list_as_it_is_typed(script):
    assert script(TWO_EVENTS, "-F", " SW : Pid, TID,\r\n") == script(TWO_EVENTS, "-Fsw:pid,tid")


@pytest.mark.parametrize("options, message", [
    ("-F colour", "no field 'colour'"),
    ("-F comm,+pid", "cannot be mixed"),
    ("-F ,", "empty"),
    ("-F disk:pid", "not a type of event"),
    ("-F hw:trace", "not valid for hw events"),
    ("-F +insn", "does not have perf's field 'insn'"),
    ("-F ip,symoff", "needs the field 'sym'"),
    ("-F srcline", "needs the field 'ip'"),
    ("-F tod", "record with -k"),
    ("-F +uregs", "do not have UREGS attribute set. Cannot print 'uregs' field."),
    ("--reltime --deltatime", "exclude each other"),
    ("--stitch-lbr", "unrecognized option"),
    ("--dlfilter x.so", "unrecognized option"),
    ("report.py", "Too many arguments"),
])
def test_refusals(perfmill, build, options, message):
    assert message in perfmill.fails("script", "-i", build(TWO_EVENTS), *options.split())


def test_stacks(perfmill, stacks):
    stacks.sample("main parse", time=10**9)

    def lines(*options):
        return perfmill("script", "-i", stacks.write("in"), "--symfs=.", *options).lines
    head = "app     100 [000]     1.000000:          1 cpu-clock: "
    leaf = "           10008 parse+0x8 (/tmp/perf-100.map)"
    assert lines() == [head, "\t" + leaf, "\t           10048 main+0x8 (/tmp/perf-100.map)", ""]
    assert lines("--max-stack=1") == [head, "\t" + leaf, ""]
    assert lines("-G") == [" " * 13 + head + " " + leaf]
    assert lines("-F", "ip") == ["", "\t           10008", "\t           10048", ""]


def test_selection_by_place(perfmill, stacks):
    for time, stack in enumerate(["main read", "main parse", "main read", "main parse"], 1):
        stacks.sample(stack, time=time * 10**9)

    def times(*options):
        text = perfmill("script", "-i", stacks.write("in"), "--symfs=.", "-Ftime", *options).stdout
        return [float(word[:-1]) for word in text.split()]
    assert times("-S", "other, parse ") == [2, 4]
    assert times("-S", "parse", "--deltatime") == [0, 2]
    assert times("--dsos", "/tmp/perf-100.map", "-S", "read") == [1, 3]
    assert times("--dsos", "libc.so.6") == []


def test_other_records(script):
    options = [f"--show-{kind}-events" for kind in ("task", "mmap", "switch", "lost")]
    lines = script(examples.TASKS, "-F", "tid", "-G", *options)
    assert [line.strip() for line in lines if "PERF_RECORD" in line] == [
        "0 PERF_RECORD_MMAP -1/0: [0xffffffff81000000(0x1000000) @ 0]: x [kernel]_text",
        "10 PERF_RECORD_COMM: sh:10/10",
        "10 PERF_RECORD_COMM exec: make:10/10",
        "10 PERF_RECORD_MMAP2 10/10: [0x1000(0x4000) @ 0 00:00 0 0]: r-xp /bin/make",
        "10 PERF_RECORD_MMAP2 10/10: [0x2000(0x1000) @ 0 <00112233445566778899aabb>]: r-xp"
        " /lib/c.so",
        "11 PERF_RECORD_FORK(11:11):(10:10)",
        "11 PERF_RECORD_SWITCH OUT preempt",
        "10 PERF_RECORD_SWITCH_CPU_WIDE IN           prev pid/tid:    11/11",
        "100 PERF_RECORD_LOST lost 3",
        "11 PERF_RECORD_COMM: 日\\xe6\\x09:11/11",
        "11 PERF_RECORD_EXIT(11:11):(10:10)"]


def test_only_the_cpu_filter_hides_other_records(script):
    source = "switch cpu=0\nswitch cpu=1 pid=5\nsample cpu=1 pid=5"
    options = ["-Fcpu", "--show-switch-events"]
    assert [line[:5] for line in script(source, *options, "--pid=9")] == ["[000]", "[001]"]
    assert [line[:5] for line in script(source, *options, "--cpu=1")] == ["[001]", "[001]"]


def test_rounds_keep_the_order_of_the_file(script):
    source = "sample time=3000\nround\nsample time=1000"
    assert script(source, "-Ftime", "--show-round-events", "--deltatime") == [
        "    0.000000: ", "PERF_RECORD_FINISHED_ROUND", "   -0.000002: "]


def test_samples_inside_a_guest_are_shown(script):
    assert script("sample mode=guest_kernel ip=0x10", "-F", "misc,ip") == [f"G      {0x10:16x}"]


def test_records_without_any_event(perfmill):
    stream = b"PERFILE2" + struct.pack("<QIHHII8s", 16, 3, 0, 24, 7, 7, b"sh")
    assert perfmill("script", "--show-task-events", "--reltime", input=stream).lines == [
        "PERF_RECORD_COMM: sh:7/7"]


def test_header(perfmill, build):
    path = build(TWO_EVENTS)
    header = perfmill("script", "-i", path, "--header-only").stdout
    assert header.startswith("# ========\n") and "# event : name = irq:entry" in header
    assert perfmill("script", "-i", path, "--header").stdout == (
        header + perfmill("script", "-i", path).stdout)


def test_time_of_day_and_cgroups(script):
    source = """
        event cpu-clock sample=+cgroup
        feature clock_data u32=1,1 u64=1700000000000000000,500
        sample cgroup=9 time=1500
        record cgroup u64=9 text=/one
        sample cgroup=9 time=60000000500
    """
    assert script(source, "-F", "tod,cgroup") == ["2023-11-14 22:13:20.000001  unknown",
                                                  "2023-11-14 22:14:20.000000  /one"]


def test_counts(script):
    recording = Recording("event task-clock\nfeature stat")
    recording.record("thread_map", u64=[1, 42, 0, 0])
    recording.record("cpu_map", hex=struct.pack("<4H", 2, 0, 4, 5))
    for cpu in (1, 0):
        recording.record("stat", hex=struct.pack("<QII3Q", 1001, cpu, 0, 70 + cpu, 8, 9))
    recording.record("stat_round", u64=[0, 1234])
    assert [line.split() for line in script(recording)] == [
        "CPU THREAD VAL ENA RUN TIME EVENT".split(),
        "4 42 70 8 9 1234 task-clock".split(), "5 42 71 8 9 1234 task-clock".split()]


def test_recorded_text_cannot_forge_a_line_or_drive_a_terminal(perfmill, tmp_path):
    text = "a\x1b[2J\nb\r\u202e\x9b"
    stacks = NamedStacks(tmp_path, "", comm=text[:7])
    recording = stacks.recording
    recording.tracepoint("a:b\x1b", fields="__data_loc char[] s; int c",
                         sample="+raw,callchain,cgroup", print=r'"\n%s%c", __get_str(s), REC->c')
    recording.mmap2(start=0x1000, len=0x1000, file="/" + text)
    recording.record("cgroup", u64=1, text=text)
    recording.record("ksymbol", u64=1 << 63, hex="1000000001000000", text=text)
    recording.sample(event=1, cgroup=1, **{".s": text, ".c": 7}, callchain=[
        "kernel", 1 << 63, "user", 0x1000, stacks.address(text.replace("\n", ""))])
    shown = [f"--show-{kind}-events" for kind in ("task", "mmap", "cgroup", "bpf")]
    lines = perfmill("script", "-i", stacks.write("in"), "--symfs=.", *shown,
                     "-F", "trace:comm,event,trace,cgroup,ip,sym,dso").lines
    assert len(lines) == 5 + 1 + 3 + 1
    assert all(re.fullmatch(r"\t?[ -~]*", line) for line in lines)
    assert sum("\\x1b[2J" in line for line in lines) == 9


def many_samples(count):
    recording = Recording("event cpu-clock sample=+data_src,callchain")
    for start in range(0, count, 10000):
        recording.bulk("sample", 10000, time=range(10**9 + start * 1000, 10**18, 1000),
                       data_src=range(start, 10**9), pid=range(2, 10**9),
                       callchain=["user", 0x10, 0x20])
        recording.round()
    return recording


def test_what_lines_take_from_earlier_ones_crosses_batches(script):
    options = ["-F", "time,data_src", "--deltatime"]
    lines = script(many_samples(20000), *options, "-j1")
    assert {line[:13] for line in lines[1:]} == {"    0.000001:"}
    assert [len(line) for line in lines] == sorted(map(len, lines))
    assert script(many_samples(20000), *options, "-j5") == lines
    assert script(many_samples(20000), "-Ftime", "--reltime", "-j3")[-1] == "    0.019999: "


def test_numbers_of_every_length(script):
    values = [value + step for base in (10, 16) for power in range(20)
              for step in (-1, 0) if (value := base**power) < 2**64]
    recording = Recording("""tracepoint a:b fields='u64 v' print='"%llu %03llx", REC->v, REC->v'""")
    for value in values:
        recording.sample(ip=value, **{".v": value})
    assert script(recording, "-F", "trace,ip") == [f"{v} {v:03x} {v:16x}" for v in values]


def test_memory_does_not_follow_the_count_of_places(peak_mib, build):
    recording = Recording("event page-faults sample=+addr")
    recording.mmap2(start=0x1000, len=2**30, file="/none")
    for start in range(0, 1500000, 10000):
        recording.bulk("sample", 10000, time=range(10**9 + start, 10**18),
                       addr=range(0x1000 + start, 10**18))
        recording.round()
    assert peak_mib("script", "-j2", "-Faddr,dso", "-i", build(recording),
                    stdout=subprocess.DEVNULL) < 100


def test_a_live_pipe_is_printed_as_it_comes(perfmill):
    recording = Recording("sample pid=1\nround")
    with perfmill.start("script", "-Fpid", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                        bufsize=0) as child:
        child.stdin.write(recording.to_bytes("pipe"))
        for _ in range(300):
            if select.select([child.stdout], [], [], 0.1)[0]:
                break
            child.stdin.write(recording.chunks[-1].data)
        else:
            pytest.fail("nothing was printed while the pipe was open")
        assert child.stdout.readline() == b"      1 \n"


def test_a_full_disk_is_an_error(perfmill, build):
    with open("/dev/full", "wb") as full:
        assert "No space left" in perfmill.fails("script", "-i", build(TWO_EVENTS), stdout=full)


def test_every_real_recording(perfmill, shared_recording):
    if shared_recording.samples is None:
        pytest.skip("no count to compare with")
    result = perfmill("script", "-f", "--no-itrace", "-i", shared_recording.path, "-G", "--symfs=.")
    assert len(result.lines) >= shared_recording.samples
