"""Folded stacks, and through them the sums that every profile output shares."""

import random
import re
from array import array
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import Recording
from support.profiles import NamedStacks, address_of_line, compile_program, parse_folded, started

TWO_EVENTS = "event cycles sample=+callchain\nevent page-faults sample=+callchain"


@pytest.fixture
def folded(perfmill, tmp_path):
    def run(source, *options, **run_options):
        path = source.write("named.data") if isinstance(source, NamedStacks) else source
        return parse_folded(perfmill("convert", "-i", path, "--symfs", tmp_path, "--to-folded", "-",
                                     *options, **run_options).stdout)
    return run


@pytest.fixture
def stacks(tmp_path):
    stacks = NamedStacks(tmp_path)
    stacks.sample("main parse read_token", 5)
    stacks.sample("main emit", 7)
    stacks.sample("main parse read_token", 11)
    stacks.sample("main parse", 2)
    return stacks


def test_equal_stacks_are_summed_and_sorted(folded, stacks):
    assert list(folded(stacks).items()) == [
        ("app;main;emit", 7), ("app;main;parse", 2), ("app;main;parse;read_token", 16)]
    assert folded(stacks, "--weight=Samples") == {
        "app;main;emit": 1, "app;main;parse": 1, "app;main;parse;read_token": 2}


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("container", ["v2", "pipe", "directory"])
def test_random_stacks_give_their_sums(folded, tmp_path, container, big_endian):
    chance = random.Random(7)
    stacks = NamedStacks(tmp_path, big_endian=big_endian)
    expected = Counter()
    for _ in range(300):
        names = chance.choices(["one", "two", "three"], k=chance.randint(1, 5))
        period = chance.randrange(1, 2**40)
        stacks.sample(names, period, cpu=chance.randrange(2))
        expected[";".join(["app", *names])] += period
    assert folded(stacks.write("random.data", container)) == expected


def test_every_output_is_the_same_for_any_number_of_workers(perfmill, tmp_path):
    stacks = NamedStacks(tmp_path)
    chance = random.Random(1)
    names = [stacks.address(f"function_{i}") for i in range(3000)]
    for tid in range(100, 104):
        stacks.recording.bulk("sample", 10000, tid=tid, callchain=["user", 1, names[tid]],
                              ip=array("Q", chance.choices(names, k=10000)))
    stacks.write("perf.data")
    outputs = {}
    for workers in (1, 2, 7):
        perfmill("convert", "-f", "-j", workers, "--symfs", ".", "--to-folded", "folded",
                 "--to-pprof", "pprof", "--to-flamegraph", "page")
        outputs[workers] = [Path(name).read_bytes() for name in ("folded", "pprof", "page")]
    assert outputs[1] == outputs[2] == outputs[7]
    for option, together in zip(("--to-folded", "--to-pprof", "--to-flamegraph"), outputs[1]):
        assert perfmill("convert", "--symfs", ".", option, "-").output == together


def test_a_sample_without_a_chain_is_one_frame(folded, tmp_path):
    stacks = NamedStacks(tmp_path, "event cpu-clock")
    stacks.recording.sample(ip=stacks.address("work"), period=3)
    stacks.recording.sample(ip=0x7000000000, period=4)
    stacks.recording.mmap2(start=0x8000000000, len=0x1000, file="/lib/libgone.so")
    stacks.recording.sample(ip=0x8000000010, period=5)
    assert folded(stacks) == {"app;work": 3, "app;[unknown]": 4, "app;[libgone.so]": 5}


def test_the_sampled_instruction_is_the_leaf(folded, tmp_path):
    stacks = NamedStacks(tmp_path)
    stacks.sample("main skidded", ip=stacks.address("precise"))
    stacks.sample("main caller", ip=0xffffffff81000000)
    assert folded(stacks) == {"app;main;precise": 1, "app;main;caller;[unknown]": 1}


def test_a_cut_stack_hangs_under_truncated(folded, tmp_path):
    stacks = NamedStacks(tmp_path)
    stacks.sample(["deep"] * 127)
    stacks.sample("main parse")
    stacks.sample("main parse expression")
    assert "app;[truncated]" + ";deep" * 127 in folded(stacks)
    assert folded(stacks, "--max-stack", 2) == {
        "app;[truncated];deep;deep": 1, "app;main;parse": 1, "app;[truncated];parse;expression": 1}


def test_names_cannot_break_the_format(folded, tmp_path):
    stacks = NamedStacks(tmp_path, comm=b"a b;c\n\xff")
    stacks.sample(["Lfoo;::bar", "operator new", "esc\x1b[0m", "größe"])
    assert folded(stacks) == {r"a_b:c\x0a\xff;Lfoo:::bar;operator new;esc\x1b[0m;größe": 1}


def test_different_events_are_never_summed(perfmill, folded, tmp_path):
    stacks = NamedStacks(tmp_path, "event dummy\n" + TWO_EVENTS)
    stacks.sample("main fault", 1, event="page-faults")
    stacks.sample("main spin", 1000, event="cycles")
    assert folded(stacks) == {"app;main;spin": 1000}
    assert folded(stacks, "--event", "page-faults") == {"app;main;fault": 1}
    assert "it has cycles, the first of 2" in perfmill(
        "convert", "-i", "named.data", "--to-folded", "out").stderr


@pytest.mark.parametrize("first, second, total", [
    ("cpu_core/cycles/P", "cpu_atom/cycles/P", 3), ("cpu_core/cycles:u/", "cpu_atom/cycles:u/", 3),
    ("cpu_core/cycles/", "cpu_atom/instructions/", 1),
    ("cpu_core/cycles/u", "cpu_atom/cycles/k", 1),
    ("cycles", "cycles", 1), ("uncore_0/reads/", "uncore_1/reads/", 1)])
def test_only_the_core_types_of_one_event_are_summed(folded, tmp_path, first, second, total):
    stacks = NamedStacks(tmp_path, f"event {first}\nevent {second}")
    for event in (0, 1):
        stacks.recording.sample(ip=stacks.address("work"), event=event, period=event + 1)
    assert folded(stacks) == {"app;work": total}


def test_a_group_that_reads_counters_gives_each_its_deltas(folded, tmp_path):
    layout = "sample=+callchain,read read_format=group,id"
    stacks = NamedStacks(tmp_path, f"event cycles {layout}\nevent page-faults {layout} leader=0")
    stacks.sample("first", read=[100, 3])
    stacks.sample("second", read=[250, 3])
    assert folded(stacks) == {"app;first": 100, "app;second": 150}
    assert folded(stacks, "--event", "page-faults") == {"app;first": 3}


def test_focus_keeps_stacks_and_hide_drops_frames(folded, stacks):
    assert folded(stacks, "--focus", "^(emit|read_.*)$") == {
        "app;main;emit": 7, "app;main;parse;read_token": 16}
    assert folded(stacks, "--hide", "parse|emit") == {"app;main": 9, "app;main;read_token": 16}
    assert folded(stacks, "--focus", "parse", "--hide", "JIT") == {"app": 18}


def test_inputs_are_merged_by_event_name(folded, tmp_path):
    first = NamedStacks(tmp_path, TWO_EVENTS)
    first.sample("main work", 5)
    second = NamedStacks(tmp_path, "event page-faults\nevent cycles:P sample=+callchain", pid=200)
    second.sample("other", 1, event=1)
    second.sample("main work", 6, event=1)
    assert folded(first, "-i", second.write("second.data")) == {"app;main;work": 11, "app;other": 1}


@pytest.mark.native
def test_inlined_functions_are_frames(perfmill, tool, build):
    binary = compile_program(tool("gcc"), "collatz", "-O1")
    recording = started(binary)
    recording.sample(ip=address_of_line(binary, 8))
    command = ("convert", "-i", build(recording), "--to-folded", "-", "--weight=samples")
    assert perfmill(*command).lines == ["collatz;count_steps;next_number 1"]
    assert perfmill(*command, "--no-inline").lines == ["collatz;count_steps 1"]
    assert perfmill(*command, "--hide=count_steps").lines == ["collatz;next_number 1"]


@pytest.mark.parametrize("options, message", [
    ("--focus (", "--focus '(' is not a regular expression"),
    ("--focus nothing", "named.data: there are no samples, or none is selected"),
    ("--hide a --hide b", "one pattern each"),
    ("--weight heavy", "period, samples or off-cpu"),
    ("--to-pprof out", "out is named by two options"),
    ("--to-pprof ./out -f", "./out is named by two options"),
    ("--to-json out", "out is named by two options"),
    ("--to-ctf out/", "out is named by two options"),
    ("--to-jsonl - --to-pprof /dev/stdout", "/dev/stdout is named by two options"),
    ("--to-pprof named.data -f", "input"),
    ("--to-pprof missing/file", "missing/file"),
    ("--to-flamegraph graph.PNG", "written as .html or .svg, not .png"),
    ("--binary program", "go together"),
])
def test_a_failure_leaves_no_output(perfmill, stacks, options, message):
    recording = stacks.write("named.data").read_bytes()
    before = set(Path().iterdir())
    assert message in perfmill.fails("convert", "-i", "named.data", "--to-folded", "out",
                                     *options.split())
    assert set(Path().iterdir()) == before and Path("named.data").read_bytes() == recording


def test_an_existing_file_needs_force(perfmill, stacks):
    stacks.write("perf.data")
    Path("out").write_text("precious")
    assert "out" in perfmill.fails("convert", "--to-folded", "out")
    assert Path("out").read_text() == "precious"
    result = perfmill("convert", "--to-folded=out", "-f")
    assert "Wrote out (4 samples of cpu-clock)" in result.stderr


def test_the_short_form_needs_no_options(perfmill, stacks):
    stacks.write("perf.data")
    Path("flamegraph.html").write_text("earlier")
    perfmill("flamegraph")
    assert Path("flamegraph.html.old").read_text() == "earlier"
    assert Path("flamegraph.html").read_bytes() == perfmill("convert", "--to-flamegraph=-").output


def test_the_short_form_prefers_a_pipe_to_an_old_recording(perfmill, stacks):
    stacks.write("perf.data")
    stacks.sample("main later")
    piped = stacks.write("piped.data", "pipe").read_bytes()
    assert "(5 samples of" in perfmill("flamegraph", input=piped).stderr


def test_the_picture_has_a_box_for_each_call(perfmill, stacks):
    stacks.sample(["main", "<script>&\"</title>\x01"], 25)
    perfmill("flamegraph", "-i", stacks.write("<a>&.data"), "--symfs", ".", "-o", "graph.SVG")
    boxes = {group[0].text.rsplit(" (", 1)[0]: group[1].attrib
             for group in ElementTree.parse("graph.SVG").findall("{*}g")}
    assert {name: round((float(box["width"]) + 1) / 1180 * 50) for name, box in boxes.items()} == {
        "all": 50, "app": 50, "main": 50, "<script>&\"</title>\\x01": 25, "emit": 7, "parse": 18,
        "read_token": 16}
    assert boxes["read_token"]["y"] < boxes["parse"]["y"] == boxes["emit"]["y"]


def test_memory_follows_stacks_and_not_samples(peak_mib, build):
    def peak(rounds):
        recording = Recording("event cpu-clock sample=+callchain")
        for _ in range(rounds):
            recording.bulk("sample", 10000, ip=range(1, 10001), callchain=["user", *range(1, 6)])
            recording.round()
        # With more threads, timing decides how many batches are under way at once.
        return peak_mib("convert", "-j1", "-i", build(recording), "--to-folded", "/dev/null")
    # Huge pages move a peak in steps of 2 MiB. One word for each sample would add 7.
    assert peak(100) < peak(10) + 6


def test_totals_equal_those_of_real_recordings(perfmill, shared_recording):
    path = shared_recording.path
    counts = re.findall(r"^(.*) stats:\n +SAMPLE events: +(\d+)",
                        perfmill("report", "--stats", "-i", path).stdout, re.MULTILINE)
    result = perfmill("convert", "-i", path, "--no-itrace", "--weight=samples", "--to-folded=-",
                      check=bool(counts))
    if not counts:
        assert "no samples" in result.stderr
        return
    first = [count for name, count in counts if name.startswith("cpu_")] or [counts[0][1]]
    assert sum(parse_folded(result.stdout).values()) == sum(map(int, first))


@pytest.mark.parametrize("call_graph", ["fp", "dwarf"])
def test_stacks_equal_those_of_perf_script(perfmill, perf, record, tool, call_graph):
    program = Path("workload").absolute()
    tool("gcc")("-O0", "-pthread", Path(__file__).parents[1] / "bench/workload.c", "-o", program)
    path = record("-e", "cpu-clock:u", "--call-graph", call_graph, program, "callchains", 300)

    def from_the_workload(names):
        return tuple(name for name in names if re.match("run_call|parse_|hash_", name))

    expected = Counter()
    text = perf("script", "-i", path, "--no-inline", "-F", "period,ip,sym").stdout
    for sample in text.strip().split("\n\n"):
        period, *frames = sample.split("\n")
        expected[from_the_workload(line.split()[1] for line in reversed(frames))] += int(period)
    found = Counter()
    text = perfmill("convert", "-i", path, "--to-folded=-").stdout
    for stack, weight in parse_folded(text).items():
        found[from_the_workload(stack.split(";"))] += weight
    assert found == expected and len(found) > 10


def test_sums_that_are_merged_during_the_run(perfmill, build):
    """Many threads that each meet many stacks do not wait for the end."""
    recording = Recording("event a sample=+callchain\nevent b sample=+callchain")
    for start in range(40):
        recording.bulk("sample", 8000, event="ab"[start % 2], callchain=["user", 1, 2, start % 3],
                       ip=range(start * 1000, 10**6))
        recording.round()
    path = build(recording)
    one, many = (perfmill("convert", "-i", path, "-i", path, "-j", jobs, "--to-pprof", "-").output
                 for jobs in (1, 16))
    assert one == many


def test_library_that_later_runs_as_a_program_has_one_colour(perfmill, tool, build):
    binary = compile_program(tool("gcc"), "collatz")
    recording = Recording()
    recording.mmap2(pid=100, start=0x1000, len=0x1000, file="/bin/host")
    for pid in (100, 200):
        binary.map_into(recording, pid=pid).sample(pid=pid, ip=binary.start("main"))
    for _ in range(20):
        recording.bulk("sample", 10000, pid=200, ip=binary.start("main"))
        recording.round()
    path = build(recording)
    for jobs in (1, 16):
        perfmill("convert", "-i", path, "-j", jobs, "--to-flamegraph", f"{jobs}.html")
    assert Path("1.html").read_bytes() == Path("16.html").read_bytes()


def test_picture_holds_periods_whose_sum_wraps(perfmill, build):
    recording = Recording("event cycles sample=+period")
    for name, period in (("a", 2**63), ("b", 2**63 + 1)):
        recording.add(f"comm name={name}\nsample period={period}")
    perfmill("convert", "-i", build(recording), "--to-flamegraph", "out.svg")
    widths = re.findall(r'<rect x="[\d.]+" y="\d+" width="([\d.]+)"', Path("out.svg").read_text())
    assert widths and max(map(float, widths)) < 2000
