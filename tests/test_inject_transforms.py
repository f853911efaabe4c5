"""inject's build ids, sched-stat, --compat and slices."""

import shutil
import struct
from pathlib import Path

import pytest

from support import Recording, examples, read
from support.constants import CONTEXT, FLAG_BIT

KERNEL = 0xffffffff81000000


@pytest.fixture(scope="module")
def binaries(tool, tmp_path_factory):
    """Three files, each with its name's first letter all through its build id."""
    folder = tmp_path_factory.mktemp("binaries")
    for name in "abc":
        tool("gcc")("-shared", "-nostdlib", "-xc", "/dev/null", "-o", folder / name,
                    f"-Wl,--build-id=0x{name * 40}")
    return folder


def mapped(folder):
    return f"""
        event cpu-clock sample=+callchain
        feature osrelease text=another-kernel
        mmap  time=0 pid=-1 tid=0 mode=kernel start={KERNEL} len=0x100000 pgoff={KERNEL} \
              file=[kernel.kallsyms]_text
        mmap  start=0x1000 len=0x1000 file={folder}/a
        mmap  start=0x2000 len=0x1000 file={folder}/b
        mmap  start=0x3000 len=0x1000 file={folder}/c
        sample ip={KERNEL + 16}
        sample ip=0x1010
        sample ip=0x1020 callchain=user,0x1020,0x2020
    """


def story(path):
    """The samples' addresses, and the build ids and files that are announced between them."""
    file = read(path)
    addresses = iter(sample["ip"] for sample in file.samples())
    steps = []
    for record in file.records:
        if record.name == "sample":
            steps.append(next(addresses))
        elif record.name == "build_id":
            assert record.misc & 7 == 2
            steps.append(f"id {record.body[4:24].hex()[0]}")
        elif record.name == "mmap2":
            name = Path(record.body[64:].split(b"\0")[0].decode()).name
            steps.append(f"{name} {record.body[36:56].hex()[0] if record.misc & 0x4000 else '-'}")
    return steps


@pytest.mark.parametrize("form", [{}, {"compress": 2}, {"container": "pipe", "big_endian": True}])
def test_build_ids_come_before_the_first_hit(perfmill, build, binaries, form):
    perfmill("inject", "-b", "-i", build(mapped(binaries), **form), "-o", "out")
    assert story("out") == [KERNEL + 16, "id a", 0x1010, "id b", 0x1020]
    assert perfmill("buildid-list", "-i", "out").lines[:2] == [
        f"{name * 40} {binaries}/{name}" for name in "ab"]


def test_buildid_all_needs_no_hit(perfmill, build, binaries):
    perfmill("inject", "--buildid-all", "-i", build(mapped(binaries)), "-o", "out")
    assert story("out") == ["id a", "id b", "id c", KERNEL + 16, 0x1010, 0x1020]


def test_the_recordings_own_id_wins_over_the_disk(perfmill, build, binaries):
    path = build(mapped(binaries) + f"build_id file={binaries}/a id={'d' * 40}")
    perfmill("inject", "-b", "-i", path, "-o", "out")
    assert "id d" in story("out") and "id a" not in story("out")


def test_build_ids_under_a_symfs(perfmill, build, binaries):
    perfmill("inject", "-b", "--symfs", binaries, "-i", build(mapped("")), "-o", "out")
    assert "id a" in story("out")


def test_maps_wait_for_their_first_hit(perfmill, build, binaries):
    perfmill("inject", "--mmap2-buildids", "-i", build(mapped(binaries)), "-o", "out")
    assert story("out") == ["[kernel.kallsyms]_text -", KERNEL + 16, "a a", 0x1010, "b b", 0x1020]
    kernel = read("out").of_type("mmap2")[0]
    assert (kernel.misc & 7, struct.unpack_from("<Q", kernel.body, 24)) == (1, (KERNEL,))


def test_all_maps_get_ids_in_place(perfmill, build, binaries):
    perfmill("inject", "--mmap2-buildid-all", "-i", build(mapped(binaries)), "-o", "out")
    assert story("out")[1:] == ["a a", "b b", "c c", KERNEL + 16, 0x1010, 0x1020]


def test_a_map_is_shown_again_after_it_was_covered(perfmill, build, binaries):
    path = build(f"""
        mmap start=0x1000 len=0x3000 file={binaries}/a
        fork pid=7 ppid=100
        sample ip=0x1001
        sample ip=0x1002 pid=7
        fork pid=8 ppid=100
        sample ip=0x1003 pid=8
        mmap start=0x2000 len=0x1000 file={binaries}/b
        sample ip=0x2004
        mmap start=0x1000 len=0x3000 file={binaries}/a
        sample ip=0x2005
    """)
    perfmill("inject", "-B", "-i", path, "-o", "out")
    assert story("out") == ["a a", 0x1001, "a a", 0x1002, 0x1003, "b b", 0x2004, "a a", 0x2005]


def test_a_kernel_map_of_all_addresses_hides_no_user_map(perfmill, build, binaries):
    path = build(f"""
        event cpu-clock sample=+callchain
        mmap time=0 pid=-1 tid=0 mode=kernel start=0 len={(1 << 64) - 1} file=[kernel.kallsyms]
        mmap start=0x1000 len=0x1000 file={binaries}/a
        mmap start=0x3000 len=0x1000 file={binaries}/b
        sample ip={KERNEL} callchain=kernel,{KERNEL},user,0x1010,0x2010,0x2020,0x3010
    """)
    perfmill("inject", "-B", "-i", path, "-o", "out")
    assert story("out")[1:] == ["a a", "b b", KERNEL]


def test_stack_memory_needs_every_map(perfmill, build, binaries):
    text = mapped(binaries).replace("+callchain", "+callchain,stack_user")
    perfmill("inject", "-b", "-i", build(text + "sample stack_user=00"), "-o", "out")
    assert "id c" in story("out")


def test_rounds_follow_their_records_and_threads_change_nothing(perfmill, perf, build):
    recording = Recording()
    for cpu in range(2):
        recording.bulk("sample", 20000, cpu=cpu, time=range(1 + cpu, 10**6, 2))
    path = build(recording)
    perfmill("inject", "-b", "-j1", "-i", path, "-o", "one")
    perfmill("inject", "-b", "-j4", "-i", path, "-o", "four")
    assert Path("one").read_bytes() == Path("four").read_bytes()
    file = read("one")
    assert [sample["time"] for sample in file.samples()] == list(range(1, 40001))
    assert file.records[0].name == "sample" and len(file.of_type("finished_round")) > 3
    assert "out of order" not in perf("script", "-F", "time", "-i", "one").stderr


def test_build_ids_agree_with_perf(perfmill, perf, record):
    shutil.copy(shutil.which("dd"), "dd")
    path = record("-B", "-e", "cpu-clock", "-F", "10000", "--", "./dd", "if=/dev/zero",
                  "of=/dev/null", "count=100000")
    for option in ("-b", "--buildid-all"):
        perf("inject", option, "-i", path, "-o", "theirs")
        perfmill("inject", option, "-i", path, "-o", "ours")
        theirs, ours = ({line for line in perf("buildid-list", "-i", name).lines if line[0] != " "}
                        for name in ("theirs", "ours"))
        assert theirs <= ours and any(line.endswith("/dd") for line in theirs)


SCHEDULER = """
    tracepoint sched:sched_switch sample=+raw,callchain fields='long prev_state'
    tracepoint sched:sched_stat_sleep sample=+raw,callchain fields='pid_t pid'
    tracepoint sched:sched_process_exit sample=+raw,callchain
    event cpu-clock
    sample time=10 pid=1 event=0 callchain=1
    sample time=20 pid=1 event=0 callchain=2
    sample time=30 pid=2 event=0 callchain=3
    sample time=40 pid=9 event=1 .pid=1 period=20
    sample time=45 pid=9 event=1 .pid=3 period=5
    sample time=50 pid=9 event=3 period=7
    sample time=60 pid=2 event=2
    sample time=65 pid=2 event=0 .prev_state=32
    sample time=70 pid=9 event=1 .pid=2 period=40
"""


def test_sched_stat_gives_the_last_switch_the_wait(perfmill, build):
    perfmill("inject", "-s", "-i", build(SCHEDULER), "-o", "out")
    assert [(sample["event"], sample["pid"], sample["time"], sample["period"],
             sample.get("callchain")) for sample in read("out").samples()] == [
        (0, 1, 40, 20, [2]), (3, 9, 50, 7, None)]


def test_options_combine(perfmill, build, binaries):
    text = SCHEDULER + f"mmap time=5 pid=1 start=1 len=9 file={binaries}/a"
    perfmill("inject", "-s", "-b", "-B", "--pid=1", "-z", "-i", build(text), "-o", "out")
    assert story("out") == ["id a", "a a", 0]


def test_sched_stat_says_what_to_record(perfmill, build):
    assert "sched:sched_stat_sleep" in perfmill("inject", "-s", "-i", build("sample")).stderr


def test_sched_stat_agrees_with_perf(perfmill, perf, shared):
    path = shared("x86_64-v6.1-sched-stat").path
    perf("inject", "-f", "-s", "-i", path, "-o", "theirs")
    perfmill("inject", "-f", "-s", "-i", path, "-o", "ours")
    theirs, ours = (perf("script", "-F", "tid,time,period,event,ip", "-i", name).stdout
                    for name in ("theirs", "ours"))
    assert ours == theirs and "sched_switch" in ours


def test_compat_cuts_attrs_and_merges_chains(perfmill, build):
    text = examples.TASKS.replace("defer_output", "defer_output config3=5")
    path = build(text + "record bpf_metadata u64=0\nfeature e_machine u32=62,0", attr_size=144,
                 compress=2)
    result = perfmill("inject", "--compat=6.1", "-i", path)
    file = read(result.output)
    assert "config3" in result.stderr
    assert len(file.attrs[0].raw) == 128
    assert struct.unpack_from("<Q", file.attrs[0].raw, 40)[0] >> FLAG_BIT["defer_callchain"] == 0
    assert file.samples()[1]["callchain"] == [CONTEXT["kernel"] % 2**64, KERNEL + 16,
                                              CONTEXT["user"] % 2**64, 0x2010, 0x1200]
    assert not (file.of_type("callchain_deferred") or file.of_type("bpf_metadata")
                or file.compressed_records or file.feature("e_machine"))


def test_compat_removes_branch_counters(perfmill, perf, build):
    path = build("""
        event cycles sample=+branch_stack,weight branch_type=any,counters
        sample branch_stack=0x10/0x20,0x30/0x40 counters=5,6 weight=77
    """, attr_size=144)
    perfmill("inject", "--compat=6.1", "-i", path, "-o", "out")
    words = perf("script", "-F", "brstack,weight", "-i", "out").stdout.split()
    assert [word[:9] for word in words] == ["77", "0x10/0x20", "0x30/0x40"]


def test_compat_sums_inherited_counters(perfmill, perf, build):
    path = build("""
        event cpu-clock sample=+read read_format=group,id flags=inherit
        sample tid=1 read=10
        sample tid=2 read=3
        sample tid=1 read=15
        sample tid=2 read=10
    """, attr_size=144)
    perfmill("inject", "--compat=6.1", "-i", path, "-o", "out")
    for reader in (perf, perfmill):
        assert reader("script", "-F", "period", "-i", "out").stdout.split() == ["10", "3", "5", "7"]


@pytest.mark.parametrize("name", ["defer", "group-read", "zstd", "pipe-zstd", "sched-comm",
                                  "threads", "sys-sideband"])
def test_perf_6_1_reads_the_newest_recordings(perfmill, perf, newest_perf, shared, name):
    def words(lines):
        return sorted(line.split()[:4] for line in lines)
    path = shared(f"x86_64-v7.2-{name}").path
    perfmill("inject", "-f", "--compat=6.1", "-i", path, "-o", "out")
    fields = ["script", "-f", "--ns", "-G", "-F", "tid,time,event,period"]
    expected = newest_perf(*fields, "-i", path).lines
    stream = perfmill("inject", "-f", "--compat=6.1", "-i", path).output
    for result in (perf(*fields, "-i", "out"), perf(*fields, input=stream)):
        assert words(result.lines) == words(expected)


def test_a_slice_has_its_own_times_and_rebased_counters(perfmill, perf, build):
    path = build(examples.GROUP + "feature sample_time u64=1000,4000")
    perfmill("inject", "--time", "0.000002,0.000002", "-i", path, "-o", "out")
    assert read("out").feature("sample_time") == struct.pack("<2Q", 2000, 2000)
    assert perf("script", "-F", "period", "-i", "out").stdout.split() == ["15"]


@pytest.mark.parametrize("container", ["v2", "pipe"])
def test_a_trace_cannot_be_sliced(perfmill, build, container):
    path = build(examples.OTHER_RECORDS, container=container)
    assert "--itrace" in perfmill.fails("inject", "--pid=1", "-i", path, "-o", "out")
    assert not Path("out").exists()
