"""The Intel PT decoder on traces that are written as text."""

import re
import shutil
import struct
from pathlib import Path

import pytest

from support import read
from support.intel_pt import CODE_OFFSET, PID, Code, add_process, encode, start_recording
from support.intel_pt_cases import CASES, PROGRAM, START
from support.programs import EMULATOR
from support.ptsynth import build_libipt_oracle, raw_traces

pytestmark = pytest.mark.skipif(bool(EMULATOR), reason="Debian has no Zydis for s390x")

KERNEL = Code(0xffffffff81000000, """
    entry: nop  entry_call: call=helper  leave_kernel: sysret
    helper: ret  handler: nop  handler_end: iret""")
OTHER = Code(0x400000, "other: nop nop nop  other_end: jmp_rax")
LABELS = PROGRAM.labels | KERNEL.labels | {"other_end": OTHER.labels["other_end"]}
NAMES = {address: name for name, address in LABELS.items()} | {0: ""}
ERROR = re.compile(r"instruction trace error .* ip (\w+) code (\d+)")


def name(address):
    return NAMES.get(int(address, 16), "0x" + address.removeprefix("0x"))


def branches(program, path, *more, letters="be", fields="ip,addr"):
    """In the notation of the cases, with any other fields before a colon."""
    found = []
    for line in program("script", "-i", path, f"--itrace={letters}", "-F", fields, *more).lines:
        if error := ERROR.search(line):
            found.append(f"!{error[2]}@{name(error[1])}")
        elif "=>" in line:
            *others, source, _, target = line.split()
            found.append(" ".join(others) + ":" * bool(others) + f"{name(source)}>{name(target)}")
    return found


def words(program, path, letters, fields, *more):
    lines = program("script", "-i", path, f"--itrace={letters}", "--ns", "-F", fields, *more).lines
    return [line.split() for line in lines if line.strip()]


@pytest.fixture
def binary(tmp_path):
    (tmp_path / "program").write_bytes(PROGRAM.elf(b"right"))
    return tmp_path / "program"


@pytest.fixture
def traced(build, binary):
    """A recording of the program, with a buffer for each text or bytes."""
    def write(*buffers, terms="", container="v2", compress=0, prepare=None, **options):
        recording = start_recording(terms, **options)
        add_process(recording, PROGRAM, binary)
        if prepare:
            prepare(recording)
        offset = 0
        for data in buffers:
            data = encode(data, LABELS) if isinstance(data, str) else data
            recording.auxtrace(hex=data, offset=offset, reference=10**6, tid=PID)
            recording.round()
            offset += len(data)
        return build(recording, container=container, compress=compress)
    return write


@pytest.fixture(scope="session")
def libipt(tool, tmp_path_factory):
    tool("cc")
    if not Path("/usr/include/intel-pt.h").exists():
        pytest.skip("libipt is not installed")
    path = tmp_path_factory.mktemp("libipt") / "oracle"
    build_libipt_oracle(path)
    return tool(path)


def cases_for(peer):
    return [title for title, case in CASES.items() if peer in case.peers]


@pytest.mark.parametrize("title", CASES)
def test_branches(perfmill, traced, title):
    case = CASES[title]
    assert branches(perfmill, traced(case.packets, terms=case.terms)) == case.branches.split()


@pytest.mark.native
@pytest.mark.parametrize("title", cases_for("libipt"))
def test_instructions_equal_libipts(perfmill, libipt, traced, binary, title):
    case = CASES[title]
    Path("raw").write_bytes(encode(case.packets, LABELS))
    code = f"{PROGRAM.address:x}:{len(PROGRAM.bytes):x}:{CODE_OFFSET:x}:{binary}"
    ours = words(perfmill, traced(case.packets, terms=case.terms), "i1i", "ip")
    assert [ip for ip, in ours] == libipt("instructions", "raw", code).lines != []


@pytest.mark.parametrize("title", cases_for("perf"))
def test_branches_equal_perfs(perf, traced, title):
    case = CASES[title]
    assert branches(perf, traced(case.packets, terms=case.terms)) == case.branches.split()


def test_a_packet_may_be_split_between_buffers_anywhere(perfmill, traced):
    case = CASES["every size of address"]
    data = encode(case.packets, LABELS)
    path = traced(*(data[at:at + 1] for at in range(len(data))))
    assert branches(perfmill, path) == case.branches.split()


@pytest.mark.parametrize("container,compress", [("pipe", 0), ("v2", 1), ("pipe", 2), ("v3", 0)])
def test_containers(perfmill, traced, container, compress):
    case = CASES["conditions"]
    path = traced(case.packets, container=container, compress=compress)
    assert branches(perfmill, path) == case.branches.split()
    if container == "pipe":
        piped = perfmill("script", "-i", "-", "--itrace=b", "-F", "ip,addr", input=path)
        assert len(piped.lines) == len(case.branches.split())


def test_a_trace_that_ends_inside_a_packet_is_no_error(perfmill, traced):
    data = encode(f"{START} pad pad pad pge=switch tip=leave psb", LABELS)[:40]
    assert branches(perfmill, traced(data)) == [">switch", "switch>leave"]


def test_snapshots_overlap_or_leave_a_gap(perfmill, traced):
    def period(tsc):
        return encode(f"psb tsc={tsc} mode64 fup=start psbend {'tnt=N ' * 50} fup=start tip=start",
                      LABELS)

    first, second = period(100) + period(200)[:70], (period(100) + period(200) + period(300))[9:]
    path = traced(first, second, b"\4" * 5 + period(900), terms="tsc", snapshot=True)
    assert branches(perfmill, path) == (["back>start"] * 50 + ["start>start"]) * 4
    stacks = words(perfmill, path, "i4il1", "ip,brstack")
    assert [index for index, line in enumerate(stacks) if len(line) == 1] == [0, 150]


def test_code_that_loops_for_ever_is_an_error(perfmill, traced):
    for packet in ("tnt=T", "tip=leave", "fup=leave"):
        path = traced(f"{START} pge=spin {packet} pge=leave pgd")
        assert branches(perfmill, path, letters="ce")[-2:] == ["!10@spin", "leave>"]


def test_a_trace_without_sync_points_is_cut_off(perfmill, traced):
    path = traced(encode(f"{START} pge=switch tip=leave", LABELS) + bytes(3 << 20)
                  + encode(f"{START} pge=system pgd", LABELS))
    assert branches(perfmill, path) == [">switch", "switch>leave", "!8@leave", ">system", "enter>"]


def test_flags(perfmill, traced):
    path = traced(f"{START} pge=call1 tnt=TT tip=lock tx_begin fup=lock tnt=T tx_abort fup=unlock "
                  "tip=start fup=start tip=system pgd pge=start fup=test pgd")
    found = branches(perfmill, path, fields="flags,ip,addr")
    assert [branch.replace("strt jmp", "strt") for branch in found[1:]] == [
        "call:call1>leaf", "jcc:leaf_test>leaf_ret", "return:leaf_ret>call2", "call:call2>lock",
        "jcc (x):locked_test>unlock", "tx abrt:unlock>start", "hw int:start>system",
        "tr end syscall:enter>", "tr strt:>start", "tr end async:test>"]


EVENTS = {
    "x": ("", f"{START} pge=lock tx_begin fup=lock tnt=T tx_commit fup=unlock tip=lock tx_begin "
          "fup=lock tx_abort fup=locked_test tip=fallback pgd",
          ["transactions lock", "transactions unlock", "transactions lock",
           "transactions locked_test"]),
    "w": ("", f"{START} pge=writer ptw8_ip=0x1122334455667788 fup=write tip=writer ptw4=7 pgd",
          ["ptwrite write", "ptwrite writer"]),
    "p": ("power", "psb cbr=12 psbend mode64 pge=writer mwait=0x100000020 pwre=0x2100 exstop_ip "
          "fup=wait pwrx=0x122 cbr=12 cbr=8 exstop pgd",
          ["psb", "cbr", "mwait wait", "pwre wait", "exstop wait", "pwrx wait", "cbr wait",
           "exstop wait"]),
}


@pytest.mark.parametrize("letter", EVENTS)
def test_events(perfmill, traced, letter):
    terms, packets, expected = EVENTS[letter]
    found = words(perfmill, traced(packets, terms=terms), letter, "event,ip")
    assert [f"{event[:-1]} {name(ip)}".strip() for event, ip in found] == expected


@pytest.mark.parametrize("letter", EVENTS)
def test_events_equal_perfs(perfmill, perf, traced, letter):
    terms, packets, _ = EVENTS[letter]
    path = traced(packets, terms=terms)
    perfmill("inject", "-i", path, "-o", "out", f"--itrace={letter}")
    fields = "event,ip" + ",synth" * (letter != "x")
    assert words(perf, "out", letter, fields) == words(perf, path, letter, fields) != []


def test_a_trace_without_branches_still_has_events(perfmill, traced):
    path = traced("psb psbend ptw4_ip=5 fup=write ptw4_ip=6 fup=write", terms="-branch")
    assert words(perfmill, path, "ibwe", "event,ip") == [
        ["ptwrite:", f"{LABELS['write']:x}"]] * 2


TIMED = {
    "tsc": ("tsc", 0, "psb tsc=5000 psbend mode64 pge=switch tsc=7000 tip=switch tsc=6990 pgd",
            [5000, 7000, 7000]),
    "mtc": ("tsc mtc", 2, "psb tsc=5120 tma=0x14000033 psbend mode64 pge=switch mtc=13 tip=switch "
            "mtc=16 tip=switch mtc=15 pgd", [5120, 5200, 6400, 108400]),
    "long mtc": ("tsc mtc", 9, "psb tsc=900000 tma=0xfe01 psbend mode64 pge=switch mtc=0x80 pgd",
                 [900000, 951100]),
    "cyc": ("tsc mtc cyc", 0, "psb cyc=1 tsc=5000 tma=50 cbr=20 psbend mode64 pge=switch cyc=40 "
            "tip=switch cyc=160 mtc=51 cyc=100 tip=switch cyc=300 mtc=52 cyc=6000 pgd",
            [5000, 5020, 5125, 8200]),
}


@pytest.mark.parametrize("title", TIMED)
@pytest.mark.parametrize("program", ["perfmill", pytest.param("perf", marks=pytest.mark.native)])
def test_time(request, traced, program, title):
    terms, mtc_period, packets, expected = TIMED[title]
    found = words(request.getfixturevalue(program),
                  traced(packets, terms=terms, mtc_period=mtc_period), "b", "time,ip")
    assert [int(line[0][2:-1]) for line in found] == expected


def switch_by_task(recording, old, new, **where):
    recording.switch(pid=old, out=1, **where)
    recording.switch(pid=new, **where)


def switch_by_cpu(recording, old, new, **where):
    recording.switch(pid=old, out=1, other_pid=new, **where)
    recording.switch(pid=new, other_pid=old, **where)


def switch_by_tracepoint(recording, old, new, **where):
    recording.sample(event=2, pid=old, **where, **{".prev_pid": old, ".next_pid": new})


@pytest.mark.parametrize("switches,switch", enumerate(
    [switch_by_tracepoint, switch_by_task, switch_by_cpu], 1))
def test_cpus_follow_their_tasks(perfmill, build, binary, switches, switch):
    """Two programs are at the same address, and change CPUs."""
    Path("other").write_bytes(OTHER.elf())
    recording = start_recording("tsc", per_cpu=True, switches=switches)
    add_process(recording, PROGRAM, binary, pid=7)
    add_process(recording, OTHER, Path("other").resolve(), pid=8)
    for cpu in (0, 1):
        recording.record("itrace_start", u32=[7 + cpu] * 2, pid=7 + cpu, cpu=cpu, time=10)
        switch(recording, 7 + cpu, 8 - cpu, cpu=cpu, time=500)
    runs = ["pge=start tnt=N fup=start pgd", "pge=start pgd"]
    for cpu in (0, 1):
        text = f"psb tsc={100 + cpu} psbend mode64 {runs[cpu]} tsc={601 - cpu} {runs[1 - cpu]}"
        recording.auxtrace(hex=encode(text, LABELS), idx=cpu, cpu=cpu, reference=1000)
    program, other = [">start", "back>start", "start>"], [">start", "other_end>"]
    assert branches(perfmill, build(recording), fields="tid,cpu,ip,addr") == [
        f"{task}:{branch}" for task, run in [("7 [000]", program), ("8 [001]", other),
                                             ("7 [001]", program), ("8 [000]", other)]
        for branch in run]


def test_many_records_keep_their_places_among_the_samples(perfmill, traced):
    path = traced("psb tsc=100 psbend mode64 pge=switch tsc=30001 tip=switch tsc=90000 pgd",
                  terms="tsc", prepare=lambda recording: recording.bulk(
                      "sample", 40000, event=1, pid=PID, time=range(2, 10**6, 2)))
    perfmill("inject", "-i", path, "-o", "out", "--itrace=b")
    assert [(sample["time"], sample["event"]) for sample in read("out").samples()] == sorted(
        [(time, 1) for time in range(2, 80002, 2)] + [(100, 2), (30001, 2), (90000, 2)])


def test_exec_changes_the_code_and_ends_the_calls(perfmill, traced):
    Path("other").write_bytes(OTHER.elf())
    path = traced("psb tsc=100 psbend mode64 pge=call2 tip=system pgd tsc=900 pge=start pgd",
                  terms="tsc", prepare=lambda recording: add_process(
                      recording, OTHER, Path("other").resolve(), time=500))
    assert branches(perfmill, path)[-2:] == [">start", "other_end>"]
    perfmill("inject", "-i", path, "-o", "out", "--itrace=i1ig", "--strip")
    assert [len(sample["callchain"]) for sample in read("out").samples()] == [2, 3, 3, 2, 2, 2, 2]


@pytest.mark.parametrize("source", ["vmlinux", "kcore"])
def test_kernel_code(perfmill, traced, source):
    def map_kernel(recording):
        recording.mmap(pid=-1, mode="kernel", start=KERNEL.address, len=0x1000, time=1,
                       pgoff=KERNEL.address, file="[kernel.kallsyms]_text")

    path = traced(f"{START} pge=system tip=entry tnt=T tip=resumed fup=leave tip=handler "
                  "tip=leave pgd", prepare=map_kernel)
    Path("vmlinux").write_bytes(KERNEL.elf())
    more = ["--vmlinux", "vmlinux"]
    if source == "kcore":
        Path("whole/kcore_dir").mkdir(parents=True)
        Path("whole/kcore_dir/kcore").write_bytes(KERNEL.elf(kind=4))
        shutil.move(path, "whole/data")
        path, more = "whole", []
    assert branches(perfmill, path, *more) == (
        ">system enter>entry entry_call>helper helper>leave_kernel leave_kernel>resumed "
        "leave>handler handler_end>leave leave>").split()
    perfmill("inject", "-i", path, "-o", "out", "--itrace=i5ig", "--strip", *more)
    user, kernel = 2**64 - 512, 2**64 - 128
    assert read("out").samples()[0]["callchain"] == [
        kernel, LABELS["helper"], LABELS["leave_kernel"], user, LABELS["resumed"]]
    assert read("out").of_type("sample")[0].misc == 1


@pytest.mark.parametrize("place", ["symfs", "cache", "vdso", "mismatch"])
def test_code_is_found_by_build_id(perfmill, build, home, place):
    build_id = b"12345678901234567890"
    mapped = "[vdso]" if place == "vdso" else str(Path("program").resolve())
    Path("program").write_bytes(OTHER.elf(b"x" * 20))
    cached = home / ".debug/.build-id" / build_id.hex()[:2] / build_id.hex()[2:]
    copy = {"symfs": Path("root" + mapped), "cache": cached / "elf", "vdso": cached / "vdso"}
    if place in copy:
        copy[place].parent.mkdir(parents=True)
        copy[place].write_bytes(PROGRAM.elf(build_id))
    recording = start_recording()
    recording.comm(pid=PID, name="traced")
    recording.mmap2(pid=PID, start=PROGRAM.address - CODE_OFFSET, len=0x2000, file=mapped)
    recording.build_id(file=mapped, id=build_id.hex())
    recording.auxtrace(hex=encode(f"{START} pge=middle fup=start pgd", LABELS), tid=PID)
    path = build(recording)
    if place == "mismatch":
        message = perfmill.fails("inject", "-i", path, "-o", "out", "--itrace=b")
        assert "nothing could be decoded" in message and mapped in message
        assert not Path("out").exists()
    else:
        more = ["--symfs", "root"] * (place == "symfs")
        assert branches(perfmill, path, *more) == [">middle", "back>start", "start>"]


def test_errors_are_counted_and_can_be_hidden(perfmill, traced):
    path = traced(CASES["an overflow"].packets,
                  prepare=lambda recording: recording.record("aux", u64=[0, 8, 1], pid=PID))
    for letters, expected in [("e", "87"), ("e-o", "8"), ("e-l", "7"), ("e-o-l", ""), ("x", "")]:
        assert "".join(error[1] for error in branches(perfmill, path, letters=letters)) == expected
    result = perfmill("inject", "-i", path, "-o", "out", "--itrace=b")
    assert "2 instruction trace errors" in result.stderr


@pytest.mark.parametrize("kind,title", [(2, "Intel BTS"), (3, "CoreSight"), (4, "Arm SPE")])
def test_other_traces_are_copied_but_not_decoded(perfmill, traced, kind, title):
    path = traced(b"any bytes at all", kind=kind)
    message = perfmill.fails("inject", "-i", path, "-o", "out", "--itrace")
    assert f"{title} traces are not decoded" in message
    perfmill("inject", "-i", path, "-o", "out")
    assert raw_traces(Path("out")) == {0: b"any bytes at all"}


@pytest.mark.parametrize("letters,complaint", [
    ("y", "'y' is not supported"), ("bG", "'G' is not supported"), ("k", "'k' is unknown"),
    ("i5m", "unit"), ("l1025", "from 1 to 1024"), ("g0", "from 1 to 1024"), ("s", "needs a number"),
    ("e-x", "flags of 'e'"), ("e-", "flags of 'e'"), ("i" + "9" * 30, "number after 'i'")])
def test_bad_letters(perfmill, letters, complaint):
    assert complaint in perfmill.fails("inject", "-i", "none", "-o", "out", f"--itrace={letters}")


def test_bare_itrace_adds_the_usual_events_and_removes_the_trace(perfmill, traced):
    perfmill("inject", "-i", traced(CASES["conditions"].packets), "-o", "out", "--itrace")
    out = read("out")
    assert [attr.name.split(":")[0] for attr in out.attrs] == [
        "intel_pt//", "dummy", "branches", "instructions", "transactions", "ptwrite", "cbr", "psb"]
    assert not out.of_type("auxtrace") + out.of_type("auxtrace_info")
    assert out.feature("auxtrace") is None


def test_strip_needs_itrace_and_a_trace(perfmill, build):
    path = build("comm name=plain\nsample")
    message = perfmill.fails("inject", "-i", path, "-o", "out", "--strip")
    assert "--strip option requires --itrace option" in message
    assert "no event" in perfmill.fails("inject", "-i", path, "-o", "out", "--strip", "--itrace")
    perfmill("inject", "-i", path, "-o", "out", "--itrace")
    assert len(read("out").samples()) == 1


@pytest.mark.parametrize("container", ["v2", "pipe"])
def test_strip_leaves_only_the_decoded_events(perfmill, traced, container):
    def add_others(recording):
        recording.record("finished_init")
        recording.sample(event=1, pid=PID, time=2)
        recording.switch(pid=PID, time=3)
        recording.exit(pid=PID, time=9000)

    path = traced("psb tsc=100 psbend mode64 pge=start tnt=NN fup=start pgd", terms="tsc",
                  prepare=add_others, container=container)
    # Without time, the new event has a shorter trailer than the old ones.
    result = perfmill("inject", "-i", "-", "-o", "-", "--itrace=i8ilZ", "--strip", input=path)
    out = read(result.output)
    attr, = out.attrs
    assert attr.name.startswith("instructions") and out.feature("branch_stack") == b""
    assert not struct.unpack_from("<Q", attr.raw, 72)[0] & 1 << 17, "hw_idx"
    assert [record.name for record in out.records if record.name != "finished_round"] == [
        "mmap2", "comm", "mmap2", "sample", "exit"]
    assert struct.unpack_from("<2i2Q", out.records[0].body) == (-1, 0, 0, 1), "address 0"
    assert out.of_type("exit")[0].body[24:] == struct.pack("<2IQ", PID, PID, attr.ids[0])
    assert out.samples()[0]["rest"] == struct.pack(
        "<7Q", 2, LABELS["back"], LABELS["start"], 0, 0, LABELS["start"], 0)


@pytest.mark.native
def test_the_packets_of_a_real_trace_equal_libipts(perfmill, libipt, shared):
    """Its binaries are not at hand, but quick mode needs none."""
    path = shared("intel-pt-4.14").path
    result = perfmill("script", "-i", path, "--itrace=qie", "-F", "event,ip")
    ours = [line.split()[-1][-4:] for line in result.lines if "instructions" in line]
    theirs = []
    for trace in raw_traces(path).values():
        Path("raw").write_bytes(trace)
        theirs += libipt("packets", "raw").lines
    assert sorted(ours) == sorted(theirs) and len(ours) > 1000
    assert "error" not in result.stdout + result.stderr


@pytest.mark.parametrize("letters", ["qi", "qx", "qp", "qqi"])
def test_a_real_trace_has_perfs_tasks_and_times(perfmill, perf, shared, letters):
    arguments = (shared("intel-pt-4.14").path, letters, "tid,time,ip", "-f")
    assert words(perfmill, *arguments) == words(perf, *arguments)


def test_a_real_trace_without_its_binaries(perfmill, shared):
    path = shared("intel-pt-4.14").path
    message = perfmill.fails("inject", "-i", path, "-o", "out", "--itrace")
    assert "nothing could be decoded" in message and "[kernel.kallsyms]" in message
    assert "nothing could be decoded" in perfmill("script", "-i", path).stderr
