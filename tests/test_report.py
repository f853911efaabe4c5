"""The tables and call graphs of report."""

import re

import pytest

from support.profiles import NamedStacks, compile_program

STACKS = {"main parse lex": 50, "main parse": 10, "main run run lex": 25, "main run": 14, "exit": 1}


@pytest.fixture
def report(perfmill, tmp_path):
    """Gives the lines without trailing blanks, and without comments unless they are asked for."""
    def run(*options, stacks=None, comments=False):
        if not stacks:
            stacks = NamedStacks(tmp_path)
            for stack, period in STACKS.items():
                stacks.sample(stack, period)
        result = perfmill("report", "-i", stacks.write("perf.data"), "--symfs", tmp_path, *options)
        lines = [line.rstrip() for line in result.lines if comments or not line.startswith("#")]
        return "\n".join(lines).rstrip("\n").split("\n")
    return run


def test_the_table(report):
    assert report("--stdio", "-g", "none", "-n", "--show-total-period", comments=True)[3:] == [
        "# Total Lost Samples: 0", "#",
        "# Samples: 5  of event 'cpu-clock'",
        "# Event count (approx.): 100", "#",
        "# Children      Self       Samples        Period  Command  Shared Object  Symbol",
        "# ........  ........  ............  ............  .......  .............  .........", "#",
        "    99.00%     0.00%             0             0  app      [JIT] tid 100  [.] main",
        "    75.00%    75.00%             2            75  app      [JIT] tid 100  [.] lex",
        "    60.00%    10.00%             1            10  app      [JIT] tid 100  [.] parse",
        "    39.00%    14.00%             1            14  app      [JIT] tid 100  [.] run",
        "     1.00%     1.00%             1             1  app      [JIT] tid 100  [.] exit"]


def test_graph(report):
    assert report("-s", "comm", "-g", "graph,2") == [
        "   100.00%   100.00%  app",
        "            |",
        "             --99.00%--main",
        "                       |",
        "                       |--60.00%--parse",
        "                       |          |",
        "                       |           --50.00%--lex",
        "                       |",
        "                        --39.00%--run",
        "                                  |",
        "                                   --25.00%--run",
        "                                             lex"]


def test_callees_first_without_children(report):
    assert report("--no-children", "--sort=sym", "--percent-limit", "30") == [
        "    75.00%  [.] lex",
        "            |",
        "             --50.00%--parse",
        "                       main"]


def test_fractal(report):
    assert report("--no-children", "-s", "comm", "-G", "-g", "fractal,50,count")[1:] == [
        "            |",
        "            |--4--main",
        "            |          |",
        "            |          |--2--parse",
        "            |          |          |",
        "            |          |           --1--lex",
        "            |           --2--[...]",
        "             --1--[...]"]


def test_flat_and_folded(report):
    assert report("-s", "comm", "-g", "folded,0,period")[1:] == [
        f"{period} {stack.replace(' ', ';')}"
        for stack, period in sorted(STACKS.items(), key=lambda item: -item[1])]
    assert report("-s", "comm", "-gflat,0,1,callee")[1:] == [
        "           50.00%", "                lex", "                parse", "                main"]


def test_filters_keep_the_total_unless_relative(report, tmp_path):
    stacks = NamedStacks(tmp_path)
    stacks.sample("a", 1)
    stacks.sample("b", 1, cpu=1)
    stacks.recording.comm(name="other")
    stacks.sample("a", 2)

    def rows(*options):
        return [line.split() for line in report("-g", "none", "--no-children", "-s", "comm,sym",
                                                *options, stacks=stacks)]
    assert rows("--comms", "other") == [["50.00%", "[.]", "a"]]
    assert rows("-S", "b", "--percentage", "relative") == [["100.00%", "app"]]
    assert rows("--cpu", "1") == [["100.00%", "app", "[.]", "b"]]
    assert rows("--tid", "100", "-S", "b, c") == [["25.00%", "app", "[.]", "b"]]
    assert rows("--weight=samples", "-c", "other") == [["33.33%", "[.]", "a"]]


def test_groups(report, tmp_path):
    stacks = NamedStacks(tmp_path, "event cycles sample=+callchain\n"
                                   "event misses sample=+callchain leader=cycles")
    stacks.sample("a", 3)
    stacks.sample("b", 1)
    stacks.sample("b", 5, event="misses")
    options = ("-g", "none", "--no-children", "-s", "sym")
    assert report(*options, stacks=stacks) == ["    75.00%   0.00%  [.] a",
                                               "    25.00% 100.00%  [.] b"]
    assert report(*options, "--no-group", stacks=stacks)[-1] == "   100.00%  [.] b"


def test_group_joins_events_that_were_recorded_apart(perfmill, build):
    path = build("""
        event cycles
        event instructions
        comm name=app
        sample event=cycles period=3
        sample event=instructions period=1
    """)
    lines = perfmill("report", "-i", path, "--group", "-s", "comm").lines
    assert "# Samples: 2  of events 'cycles, instructions'" in lines
    assert ["100.00%", "100.00%", "app"] in [line.split() for line in lines]
    assert perfmill("report", "-i", path).stdout.count("# Samples: 1 ") == 2


def test_tracepoints_are_listed_by_their_text(perfmill, build):
    path = build("""
        tracepoint a:b fields="int x" print='"x is %d", REC->x' period=1
        comm name=app
        sample .x=2 period=1
        sample .x=1 period=1
        sample .x=2 period=1 pid=7
    """)
    assert perfmill("report", "-q", "-i", path).lines[:2] == [
        "    66.67%  x is 2", "    33.33%  x is 1"]
    assert perfmill("report", "-q", "-s", "comm,trace", "-i", path).lines[0].split() == [
        "33.33%", ":7", "x", "is", "2"]


def test_off_cpu(report, tmp_path):
    stacks = NamedStacks(tmp_path, 'tracepoint sched:sched_switch sample=+raw,callchain period=1 '
                         'fields="pid_t prev_pid; long prev_state; pid_t next_pid" '
                         'flags=context_switch')
    for stack, start, end in [("lock", 10000, 19000), ("read", 20000, 20500),
                              ("read", 30000, 30500)]:
        stacks.sample(stack, time=start, **{".prev_pid": 100, ".prev_state": 1})
        stacks.recording.switch(time=end)
    assert report("--weight=off-cpu", "--no-children", "-s", "sym", "-gnone", stacks=stacks) == [
        "    90.00%  [.] lock", "    10.00%  [.] read"]


def test_names_stay_text(report, tmp_path):
    stacks = NamedStacks(tmp_path, comm="\x1b[2J")
    stacks.sample(["a\x1bb", "c"])
    text = "\n".join(report(stacks=stacks))
    assert "\x1b" not in text and r"\x1b[2J" in text and r"---a\x1bb" in text


def test_threads_do_not_change_the_text(report, tmp_path):
    stacks = NamedStacks(tmp_path)
    for number in range(6000):
        stacks.sample([f"f{number * step % 37}" for step in (1, 5, 11)] + [f"g{number % 7}"])
    assert report("-j1", stacks=stacks) == report("-j4", stacks=stacks)


def test_a_deep_stack_that_branches_at_every_frame(report, tmp_path):
    stacks = NamedStacks(tmp_path)
    for depth in range(1, 400):
        stacks.sample(["f"] * depth)
    assert report("-s", "comm", "-g", "graph,0,count", stacks=stacks)[-1].endswith(" --1--f")


def test_no_samples(perfmill, build):
    result = perfmill("report", "-i", build("comm name=app"))
    assert not result.stdout and "no samples" in result.stderr


@pytest.mark.parametrize("options, message", [
    ("--sort=parent", "not 'parent'"), ("--sort=,", "needs a key"), ("-gaddress", "not 'address'"),
    ("--percent-limit=101", "0 to 100"), ("-g1,2x", "whole number"), ("--json", "--json needs"),
    ("--tui", "unrecognized"), ("--percentage=x", "absolute or relative")])
def test_bad_options(perfmill, build, options, message):
    assert message in perfmill.fails("report", options, "-i", build("sample"))


def comparable(text):
    """Its rows, each with its graph, in no order: that of equal ones depends on perf's memory."""
    text = re.sub(r"\n#\n# \(.*|\.{3,}", "", text, flags=re.S)
    return sorted(sorted(row.split()) for row in re.split(r"\n(?=#| +[\d.]+% )", text))


@pytest.mark.parametrize("which", ["perf", "newest_perf"])
@pytest.mark.native
def test_equal_to_perf(perfmill, request, record, tool, which):
    perf = request.getfixturevalue(which)
    program = compile_program(tool("gcc"), "call_tree", "-O0", "-nostartfiles", "-Wl,-e,main")
    path = record("-e", "cpu-clock:u", "-g", "--", program.path)
    for options in ["--no-children -g none -n --percent-limit 5",
                    "--no-children --percent-limit 5 --sort sym,dso",
                    "--percent-limit 5 -g fractal,5", "-g folded,5,callee --percent-limit 5"]:
        arguments = ["report", "--stdio", "--no-inline", "-i", path, *options.split()]
        assert comparable(perfmill(*arguments).stdout) == comparable(perf(*arguments).stdout)


@pytest.mark.parametrize("name", ["fork-exit-3.8", "group-desc-4.14", "lost-samples-4.4"])
def test_real_recordings_equal_the_newest_perf(perfmill, newest_perf, shared, name):
    arguments = ["report", "--stdio", "-f", "-n", "--sort", "comm,dso", "-i", shared(name).path]
    assert newest_perf(*arguments).stdout.startswith(perfmill(*arguments).stdout + "#\n# (")
