"""The Intel PT decoder on whole runs, which ptsynth traces by single-stepping a program."""

import fcntl
import os
import platform
import re
import subprocess

import pytest

from support import read
from support.ptsynth import build_ptsynth, build_workload, on_many_cpus

pytestmark = pytest.mark.native

MODES = {
    "thread": "--repeat 2",
    "thread-12": "--repeat 12",
    "cpus": "--per-cpu --repeat 3",
    "cycles": "--per-cpu --cyc --noretcomp --overflow",
    "long": "--timestamp --repeat 60",
    "longer": "--timestamp --repeat 600",
}


@pytest.fixture(scope="session")
def synthesized(tmp_path_factory, tool):
    """Gives a recording, with its truth beside it. The test processes share one stepped run."""
    tool("cc")
    if platform.machine() != "x86_64":
        pytest.skip("ptsynth runs on x86-64 alone")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "ptsynth"
    folder.mkdir(exist_ok=True)

    def make(mode):
        path = folder / f"{mode}.data"
        with open(folder / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "workload").exists():
                build_ptsynth(folder / "ptsynth")
                build_workload(folder / "workload")
            if not path.exists():
                truth = [] if mode.startswith("long") else ["--truth", path.with_suffix(".truth")]
                # The loader walks the environment, which would change the length of the run.
                result = subprocess.run(
                    [folder / "ptsynth", *MODES[mode].split(), *truth, "--run", folder / "run",
                     "-o", path, "--", folder / "workload", "1"],
                    capture_output=True, text=True, env={})
                if "under ptrace" in result.stderr:
                    pytest.skip("no permission to single-step")
                assert result.returncode == 0, result.stderr
        return path
    return make


def truth_of(path):
    return [line.split() for line in path.with_suffix(".truth").read_text().splitlines()]


@pytest.mark.parametrize("mode", ["thread", "cpus", "cycles"])
def test_branches_equal_the_truth(perfmill, synthesized, mode):
    path = synthesized(mode)
    lines = perfmill("script", "-i", path, "--itrace=b", "-F", "ip,addr").lines
    assert [line.split()[::2] for line in lines] == [branch[:2] for branch in truth_of(path)]


def test_a_replay_that_pauses_loses_nothing(perfmill, synthesized):
    """With such stacks, a few hundred samples fill all the batches that one replay may have."""
    listings = [perfmill("script", "-i", synthesized("cpus"), f"--itrace={letters}", "--ns",
                         "-F", "tid,cpu,time,ip").lines for letters in ("i50il1024", "i50i")]
    assert listings[0] == listings[1] != []


def test_instructions_are_counted_as_in_the_truth(perfmill, synthesized):
    path = synthesized("thread")
    perfmill("inject", "-i", path, "-o", "out", "--itrace=i7i", "--strip")
    ips = [sample["ip"] for sample in read("out").samples()]
    truth = truth_of(path)
    assert len(ips) == int(truth[-1][2]) // 7
    due = {int(count): int(source, 16) for source, target, count in truth
           if "0" not in (source, target) and int(count) % 7 == 0}
    assert {count: ips[count // 7 - 1] for count in due} == due != {}


@pytest.mark.parametrize("mode,letters", [
    ("thread-12", "i100usle"),
    *(("thread", letters) for letters in ("i997il8g", "i1000t", "cr", "cs1000", "qi")),
    *(("cpus", letters) for letters in ("i10usle", "i10000il", "i100t", "i999ig4",  "be", "i1us",
                                        "p", "qqi", "i500ilZ", "r", "i8t")),
    *(("cycles", letters) for letters in ("be", "i100tl2", "i1000ilge", "qib", "i1ns", "i16t"))])
def test_samples_equal_perfs(perfmill, perf, synthesized, mode, letters):
    """perf prints both, so only the samples can differ."""
    path = synthesized(mode)
    fields = "tid,event,ip" + ",cpu" * ("thread" not in mode)
    fields += ",time" * ("thread" not in mode and "Z" not in letters)
    fields += ",synth" if letters == "p" else ",period"
    fields += ",brstack" * ("l" in letters) + ",addr" * (letters[0] in "bcr")
    fields += ",sym" * ("g" in letters)
    options = ["--ns", "--no-inline", "-F", fields]
    perfmill("inject", "-i", path, "-o", "out", f"--itrace={letters}", "--strip")
    ours = perf("script", "-i", "out", *options).lines
    theirs = perf("script", "-i", path, f"--itrace={letters}", *options).lines
    for lines in (ours, theirs):  # perf prints the errors in a file as it meets them
        lines.sort(key=lambda line: "trace error" in line)
    assert len(ours) == len(theirs) > 1
    for our_line, their_line in zip(ours, theirs):
        assert our_line.split() == their_line.split()


@pytest.mark.parametrize("mode,letters", [
    ("cpus", "ibxwpe"), ("cpus", "i50igl"), ("cycles", "i1usle"), ("long", "i100usle")])
def test_the_output_is_the_same_for_any_number_of_threads(perfmill, synthesized, mode, letters):
    outputs = {perfmill("inject", "-i", synthesized(mode), "-o", "-", f"--itrace={letters}",
                        "--strip", "-j", threads).output for threads in (1, 2, 7, 64)}
    assert len(outputs) == 1


@pytest.mark.parametrize("letters", ["c", "i2usl4"])
def test_cpus_that_run_at_once_are_merged_by_time(perfmill, perf, build, synthesized, letters):
    path = build(on_many_cpus(synthesized("thread"), 5))
    options = ["--ns", "-F", "time,cpu,ip" + ",brstack" * ("l" in letters)]
    perfmill("inject", "-i", path, "-o", "out", f"--itrace={letters}", "--strip")
    times = [sample["time"] for sample in read("out").samples()]
    assert times == sorted(times) != []
    ours = perf("script", "-i", "out", *options).lines
    theirs = perf("script", "-i", path, f"--itrace={letters}", *options).lines
    for lines in (ours, theirs):  # CPUs take turns in no fixed order within one instant
        lines.sort(key=lambda line: line.split()[0])
    assert ours == theirs


def test_a_stream_gives_the_same_samples(perfmill, synthesized):
    path = synthesized("cpus")
    stream = perfmill("inject", "-i", path, "-o", "-").output
    perfmill("inject", "-i", "-", "-o", "piped", "--itrace=i1000il", input=stream)
    perfmill("inject", "-i", path, "-o", "direct", "--itrace=i1000il")
    assert read("piped").samples() == read("direct").samples() != []


def test_convert_gets_the_samples(synthesized, to_ctf):
    path = synthesized("thread")
    assert len(to_ctf(path, "--itrace=i1000i")) == int(truth_of(path)[-1][2]) // 1000


@pytest.mark.parametrize("mode,letters", [("long", "i100usle"), ("cycles", "i1000ile")])
def test_create_gcov_takes_the_output(perfmill, tool, synthesized, mode, letters):
    path = synthesized(mode)
    perfmill("inject", "-i", path, "-o", "inj", f"--itrace={letters}", "--strip")
    result = tool("create_gcov")(f"--binary={path.parent / 'workload'}", "--profile=inj",
                                 "--gcov=out.gcov", "-gcov_version=1", "--logtostderr")
    assert not re.search(r"^[EF]\d{4}|ERROR|FATAL", result.stderr, re.MULTILINE), result.stderr
    dump = tool("dump_gcov")("-gcov_version=1", "out.gcov").stdout
    totals = dict(re.findall(r"^(\w+) total:(\d+)", dump, re.MULTILINE))
    assert all(int(totals[function]) > 0 for function in ("quicksort", "interpret"))


def test_memory_is_small_for_many_cpus(peak_mib, build, synthesized):
    path = build(on_many_cpus(synthesized("thread"), 128))
    assert peak_mib("inject", "-i", path, "-o", os.devnull, "-j", 2, "--itrace=i10000il") < 100


@pytest.mark.parametrize("letters", ["i10000il", "b"])
def test_memory_is_small_for_many_threads(peak_mib, synthesized, letters):
    assert peak_mib("inject", "-i", synthesized("longer"), "-o", os.devnull, "-j", 64,
                    f"--itrace={letters}", "--strip") < 100


@pytest.mark.parametrize("letters", ["i10000il", "b"])
def test_memory_does_not_follow_the_length(peak_mib, synthesized, letters):
    short, long = (peak_mib("inject", "-i", synthesized(mode), "-o", os.devnull, "-j", 2,
                            f"--itrace={letters}", "--strip") for mode in ("long", "longer"))
    assert long < min(short + 20, 100)
