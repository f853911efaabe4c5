"""The public API, through api/drive_api.c and the examples, which link the shared library."""

import errno
import re
from pathlib import Path

import pytest

from support import Recording, read
from support.profiles import compile_program, started
from support.programs import EMULATOR, PERFMILL, ROOT, Program

TIME_ORDER, TASKS, STACKS, SALVAGE = 1, 2, 4, 8
CTF, PERF_DATA, JSON, JSON_LINES, FOLDED, HTML, SVG, PPROF, SCRIPT = range(1, 10)
FOR_COMPILERS = {"autofdo": 10, "profgen": 11, "bolt": 12}

drive, count_samples = (Program(*EMULATOR, PERFMILL.parent / "packaging" / name)
                        for name in ("drive_api", "count_samples"))

MIXED = """
    event cpu-clock sample=+callchain,weight,branch_stack,regs_user regs_user=3
    tracepoint a:b fields="char name[8]; int delta; __data_loc char[] path; u16 pair[2]"
    feature hostname text=box
    comm   pid=7 name=app exec=1 time=1
    mmap2  pid=7 start=0x1000 len=0x2000 file=/bin/app build_id=00112233 time=2
    fork   pid=7 tid=8 ppid=7 time=3
    sample pid=7 tid=8 cpu=1 time=20 ip=0x1010 period=3 callchain=0x1010,0x1200 weight=9 \
           branch_stack=0x10/0x20/1 regs_user=5,6
    sample pid=9 time=10 ip=1 event=1 .name=x .delta=-4 .path=/a/b .pair=1,65535 period=1
    record 200 u64=1
    exit   pid=7 tid=8 ppid=7 time=30
"""


def samples(*arguments):
    return [dict(word.split("=") for word in line.split()[1:])
            for line in drive("list", *arguments).lines if line.startswith("sample")]


@pytest.mark.parametrize("container, compress, big_endian", [
    ("v2", 0, False), ("v2", 1, True), ("v3", 0, True), ("pipe", 2, False)])
def test_lists_typed_records(build, container, compress, big_endian):
    path = build(MIXED, container=container, compress=compress, big_endian=big_endian)
    lines = [re.sub(r" \.common_\S+", "", line) for line in drive("list", "fd0", input=path).lines]
    assert lines == [
        "host name=box",
        "task change=2 pid=7 tid=7 parent=-1 comm=app",
        "map start=1000 length=2000 path=/bin/app build_id=4",
        "task change=0 pid=7 tid=8 parent=7 comm=",
        "sample event=cpu-clock time=20 pid=7 tid=8 cpu=1 ip=1010 period=3 callchain=1010,1200"
        " weight=9 branch=10/20/1 regs_user=5,6",
        "sample event=a:b time=10 pid=9 tid=9 cpu=0 ip=1 period=1"
        " .name=x .delta=-4 .path=/a/b .pair=1,65535",
        "record type=200 size=16",
        "task change=3 pid=7 tid=8 parent=7 comm=",
    ]


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("flags", [0, TIME_ORDER, TASKS])
def test_the_short_cut_gives_the_same_samples(build, big_endian, flags):
    fields = ["ip,tid,time", "ip,tid,time,addr,id,stream_id,cpu,period", "tid,time,cpu",
              "ip,tid,time,period,callchain", "ip,tid,time,callchain,raw", "ip,tid,time,raw"]
    recording = Recording(MIXED.split("feature")[0], big_endian=big_endian)
    for number, names in enumerate(fields):
        recording.event(f"e{number}", sample=f"identifier,{names}".split(","), period=11)
    for number in range(40):
        recording.sample(event=number % 8, pid=number, tid=number + 1, cpu=number + 2,
                         ip=number + 3, addr=number + 4, period=number + 5,
                         callchain=[number] * (number % 3))
        if number == 20:
            recording.raw("c800000000000c0000000000" if not big_endian else
                          "000000c80000000c00000000")  # what follows is not aligned
    path = build(recording)
    expected = [line for line in drive("list", path, f"flags={flags}").lines if "sample" in line]
    assert drive("samples", path, f"flags={flags}").lines == expected and len(expected) == 40


@pytest.mark.parametrize("field", ["callchain", "raw"])
def test_a_sample_that_overruns_is_an_error(build, field):
    path = build(f"event cpu-clock sample=ip,tid,time,{field}\nsample\n"
                 f"raw 0900000000002800{'00' * 24}0500000000000000")
    assert re.search(r"built.data: offset \d+.*overrun", count_samples.fails(path))


def test_time_order_tasks_and_filters(build):
    path = build(MIXED)
    assert [sample["time"] for sample in samples(path, f"flags={TIME_ORDER}")] == ["10", "20"]
    assert [sample["comm"] for sample in samples(path, f"flags={TASKS}")] == [":9", "app"]
    assert [sample["time"] for sample in samples(path, "comm=app")] == ["20"]
    assert [sample["time"] for sample in samples(path, "time=50%")] == ["10"]


def test_only_time_order_splits_a_group(build):
    path = build("""
        event a sample=+read read_format=id,group
        event b sample=+read read_format=id,group leader=0
        sample read=5,7
        sample read=6,7
    """)
    assert [(sample["a"], sample["b"]) for sample in samples(path)] == [("5", "7"), ("6", "7")]
    assert [(sample["event"], sample["period"]) for sample in samples(path, "flags=1")] == [
        ("a", "5"), ("b", "7"), ("a", "1")]


def test_kernel_stack(build):
    Path("kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000100 T leaf\n"
                                "ffffffff81000200 T caller\nffffffff81000300 T last\n")
    path = build("""
        event cpu-clock sample=+callchain
        mmap pid=-1 mode=kernel start=0xffffffff81000000 len=0x1000 pgoff=0xffffffff81000000 \
             file=[kernel.kallsyms]_text
        sample mode=kernel callchain=kernel,0xffffffff81000110,0xffffffff81000204,user,0x10
    """)
    assert drive("list", path, f"flags={STACKS}", "stacks=1", "kallsyms=kallsyms").lines[-3:] == [
        "frame function=leaf offset=16 line=0 inlined=0 kernel=1",
        "frame function=caller offset=4 line=0 inlined=0 kernel=1",
        "frame function=? offset=0 line=0 inlined=0 kernel=0"]
    assert "PERFMILL_READ_STACKS" in drive.fails("list", path, "stacks=1")


@pytest.mark.native
def test_inlined_frames_and_lines(build, tool):
    Path("app.c").write_text("static inline void inner(void) { *(volatile int *)64 = 1; }\n"
                             "void _start(void) { inner(); }\n")
    tool("gcc")("-O2", "-g", "-fcf-protection=none", "-nostdlib", "-static", "app.c", "-o", "app")
    entry = int.from_bytes(Path("app").read_bytes()[24:32], "little")
    path = build(f"mmap2 start=0x400000 len=0x100000 file={Path.cwd()}/app\n"
                 f"sample mode=user ip={entry}")
    assert drive("list", path, f"flags={STACKS}", "stacks=1", "symbols=4").lines[-2:] == [
        "frame function=inner offset=0 line=1 inlined=1 kernel=0",
        "frame function=_start offset=0 line=2 inlined=0 kernel=0"]


def test_errors_have_a_kind_and_are_safe_to_print(build):
    assert drive.fails("list", "ab\x1bsent").startswith(f"kind=1 errno={errno.ENOENT} ")
    assert "ab\\x1bsent" in drive.fails("list", "ab\x1bsent")
    path = build("sample\nraw 0900000000000400\nsample\nsample")
    assert re.match(r"kind=3 .*built.data: offset \d+", drive.fails("list", path))
    assert "warning: " in drive("list", path, f"flags={SALVAGE}").stderr
    assert len(samples(path, f"flags={SALVAGE}")) == 3


@pytest.mark.parametrize("source", ["v2", "pipe"])
@pytest.mark.parametrize("number, container", [(0, "v2"), (2, "v3"), (3, "pipe")])
def test_copies_the_records_that_the_caller_picks(build, source, number, container):
    path = build(MIXED + "auxtrace hex=0102030405060708", container=source, big_endian=True)
    drive("copy", path, "out", f"container={number}", f"level={number}", "without=7")
    assert (read("out").container, read("out").big_endian) == (container, True)
    assert bytes(range(1, 9)) in Path("out").read_bytes()
    assert drive("list", "out").lines == [
        line for line in drive("list", path).lines if "cpu-clock" not in line]
    assert "file order" in drive.fails("copy", path, "other", f"flags={TIME_ORDER}")


@pytest.mark.parametrize("source", ["v2", "pipe"])
def test_perf_reads_the_tracepoints_of_a_filtered_copy(perf, build, source):
    path = build("""
        tracepoint a:b fields="int delta" print='"moved by %d", REC->delta'
        sample pid=7 .delta=1
        sample pid=8 .delta=2
        sample pid=9 .delta=3
    """, container=source)
    drive("copy", path, "out", "without=7", "pid=7,8")
    assert perf("script", "-F", "trace", "-i", "out").lines == ["moved by 2"]


def contents(path):
    return {file.name: file.read_bytes() for file in Path(path).iterdir()} \
        if Path(path).is_dir() else Path(path).read_bytes()


@pytest.mark.parametrize("number, name, command", [
    (CTF, "out", "convert --to-ctf"), (PERF_DATA, "out", "inject -o"),
    (JSON, "out", "convert --to-json"), (JSON_LINES, "out", "convert --to-jsonl"),
    (FOLDED, "out", "convert --to-folded"), (HTML, "out", "convert --to-flamegraph"),
    (SVG, "out.svg", "convert --to-flamegraph"), (PPROF, "out", "convert --to-pprof")])
def test_converts_as_the_command_does(perfmill, build, number, name, command):
    path = build(MIXED)
    perfmill(*command.split(), name, "-i", path, "--pid", "7")
    drive("convert", path, "api", f"format={number}", "pid=7")
    assert contents("api") == contents(name)
    assert "exists" in drive.fails("convert", path, "api", f"format={number}")
    drive("convert", path, "api", f"format={number}", "flags=1", "pid=9")
    assert contents("api") != contents(name)


def test_writes_script_text(perfmill, build):
    path = build(MIXED)
    drive("convert", path, "out", f"format={SCRIPT}")
    assert contents("out") == perfmill("script", "-i", path).output
    drive("convert", path, "out", f"format={SCRIPT}", "flags=1", "fields=tid")
    assert contents("out").split() == [b"9", b"8"]
    assert "no field" in drive.fails("convert", path, "new", f"format={SCRIPT}", "fields=colour")


@pytest.mark.native
@pytest.mark.parametrize("name", FOR_COMPILERS)
def test_writes_a_compilers_profile(perfmill, build, tool, name):
    binary = compile_program(tool("gcc"), "collatz")
    main = binary.start("main")
    recording = started(binary, "event cycles sample=+branch_stack branch_type=any,user",
                        attr_size=112)
    recording.sample(mode="user", ip=main, branch_stack=[(main + 4, main)] * 3)
    path, options = build(recording), (f"format={FOR_COMPILERS[name]}", f"binary={binary.path}")
    perfmill("convert", "-i", path, f"--to-{name}", "out", "--binary", binary.path)
    drive("convert", path, "api", *options)
    assert contents("api") == contents("out") != b""
    assert "also the input" in drive.fails("convert", path, binary.path, *options, "flags=1")
    assert "`binary`" in drive.fails("convert", path, "new", options[0])


@pytest.mark.parametrize("number", [CTF, PERF_DATA, JSON, FOLDED, SCRIPT])
def test_a_cancelled_conversion_leaves_nothing(build, number):
    recording = Recording()
    recording.bulk("sample", 40000, time=range(1, 10**6))
    path = build(recording)
    result = drive("convert", path, "out", f"format={number}", "cancel_at=1000000", check=False)
    assert result.stderr.startswith("kind=6 ")
    done, total = map(int, result.lines[-1].split())
    assert 10**6 <= done < total
    assert list(Path().iterdir()) == [Path(path.name)]


def test_a_filter_that_keeps_nothing_can_be_cancelled_in_the_second_pass(build):
    recording = Recording()
    recording.bulk("sample", 40000)
    path = build(recording)
    result = drive("convert", path, "out", f"format={SCRIPT}", "pid=5",
                   f"cancel_at={path.stat().st_size * 3 // 2}", check=False)
    done, total = map(int, result.lines[-1].split())
    assert result.stderr.startswith("kind=6 ") and done < total


@pytest.mark.parametrize("compress", [0, 1])
@pytest.mark.parametrize("time", [[], ["time=10%-20%"]])
def test_progress_ends_at_its_total(build, compress, time):
    recording = Recording("record finished_init")
    recording.bulk("sample", 10000)
    lines = drive("samples", build(recording, compress=compress), f"flags={TIME_ORDER}",
                  f"cancel_at={2**60}", *time).lines
    calls = [tuple(map(int, line.split())) for line in lines if re.fullmatch(r"\d+ \d+", line)]
    assert all(done <= total for done, total in calls) and calls[-1][0] == calls[-1][1]


def test_only_a_recording_may_replace_its_input(build):
    path = build(MIXED)
    assert "also the input" in drive.fails("convert", path, path, f"format={JSON}", "flags=1")
    drive("convert", path, path, f"format={PERF_DATA}", "flags=1", "container=2")
    assert read(path).container == "v3" and len(samples(path)) == 2


@pytest.mark.parametrize("part", ["data", "data.0"])
def test_no_part_of_a_directory_input_is_replaced(perfmill, build, part):
    path = build(MIXED, container="directory")
    output = Path(path, part)
    before = output.read_bytes()
    assert "also the input" in drive.fails("convert", path, output, f"format={JSON}", "flags=1")
    assert "also the input" in perfmill.fails("convert", "-f", "-i", path, "--to-json", output)
    assert output.read_bytes() == before


@pytest.mark.parametrize("command", [["copy"], ["convert", f"format={PERF_DATA}"]])
def test_a_filter_cannot_cut_a_trace(build, command):
    path = build(MIXED + "auxtrace hex=0102030405060708")
    assert "hardware trace" in drive.fails(command[0], path, "out", "pid=7", *command[1:])
    assert not Path("out").exists()


def test_refuses_options_that_the_format_lacks(build):
    assert "CTF" in drive.fails("convert", build("sample"), "out", f"format={JSON}", "flags=4")
    assert "perf.data" in drive.fails("convert", build("sample"), "out", f"format={CTF}", "level=1")
    assert "no format" in drive.fails("convert", build("sample"), "out", "format=99")


def test_counts_the_samples_of_a_real_recording(shared_recording):
    if shared_recording.samples is None:
        pytest.skip("perf cannot count them")
    assert int(count_samples(shared_recording.path).stdout) == shared_recording.samples


def test_decodes_a_trace(perfmill, shared):
    path = shared("intel-pt-4.14").path
    decoded = [sample["ip"] for sample in samples(path, "itrace=qi1i")]
    assert len(decoded) > len(samples(path))
    assert decoded == perfmill("script", "--itrace=qi1i", "-GF", "ip", "-i", path).stdout.split()
    drive("convert", path, "api", f"format={PERF_DATA}", "itrace=qi1i")
    perfmill("inject", "--itrace=qi1i", "-i", path, "-o", "out")
    assert contents("api") == contents("out")


@pytest.mark.native
def test_the_shared_library_exports_what_the_headers_declare(tool):
    headers = "".join(path.read_text() for path in ROOT.glob("include/perfmill/*.h"))
    declared = set(re.findall(r"^PERFMILL_API[^;(]*?(\w+)\(", headers, re.MULTILINE))
    library = PERFMILL.parent / "packaging/libperfmill.so"
    symbols = tool("nm")("-D", "--defined-only", library).stdout
    assert set(re.findall(r" [^A] (\w+)", symbols)) == declared
