"""perfmill diff."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.profiles import NamedStacks, address_of_line, compile_program, started

MS = 10**6


@pytest.fixture
def pair(tmp_path):
    """A run that became 36% cheaper, in which `steady` did not change."""
    before = NamedStacks(tmp_path, comm="old")
    for stack, cost in (("main sort compare", 60), ("main steady", 30), ("main sort", 10)):
        before.sample(stack, cost * MS)
    after = NamedStacks(tmp_path, pid=200, comm="new")
    for stack, cost in (("main steady.isra.0", 30), ("main sort sort", 14), ("main radix", 20)):
        after.sample(stack, cost * MS)
    return before.write("perf.data.old"), after.write("perf.data")


def test_the_table_has_costs_shares_and_totals(perfmill, pair):
    assert perfmill("diff", "--symfs", ".").stdout == """\
cpu-clock, in ms
before  100.00  perf.data.old
after    64.00  perf.data
change  -36.00  -36.0%

Self                                  | Inclusive                             |
 change  before  share   after  share |  change  before  share   after  share | Function
 -60.00   60.00  60.0%    0.00   0.0% |  -60.00   60.00  60.0%    0.00   0.0% | compare
 +20.00    0.00   0.0%   20.00  31.2% |  +20.00    0.00   0.0%   20.00  31.2% | radix
  +4.00   10.00  10.0%   14.00  21.9% |  -56.00   70.00  70.0%   14.00  21.9% | sort
   0.00    0.00   0.0%    0.00   0.0% |  -36.00  100.00 100.0%   64.00 100.0% | main
   0.00   30.00  30.0%   30.00  46.9% |    0.00   30.00  30.0%   30.00  46.9% | steady
"""


def test_json_has_the_same(perfmill, pair):
    answer = json.loads(perfmill("diff", "--symfs", ".", "--json", *pair).stdout)
    [event] = answer["events"]
    assert (answer["before"], answer["after"]) == ("perf.data.old", "perf.data")
    assert (event["name"], event["unit"]) == ("cpu-clock", "ns")
    assert event["total"] == {"before": 100 * MS, "after": 64 * MS, "change": -36 * MS}
    assert [row["name"] for row in event["functions"]] == "compare radix sort main steady".split()
    assert event["functions"][2]["inclusive"] == {
        "before": 70 * MS, "after": 14 * MS, "change": -56 * MS, "before_percent": 70,
        "after_percent": 21.875}


@pytest.mark.parametrize("options, before, after", [
    ("--weight=samples", 3, 3), ("--focus=sort", 70 * MS, 14 * MS), ("--comm=old", 100 * MS, 0),
    ("-C new", 0, 64 * MS), ("--pid=200 --hide=.", 0, 64 * MS)])
def test_filters_and_weights_apply_to_both(perfmill, pair, options, before, after):
    [event] = json.loads(perfmill("diff", "--symfs=.", "--json", *options.split()).stdout)["events"]
    assert event["total"] == {"before": before, "after": after, "change": after - before}


@pytest.mark.native
def test_functions_match_across_builds(perfmill, tool, build):
    for name, optimization, period in (("slow", "-O0", 900), ("fast", "-O2", 200)):
        binary = compile_program(tool("gcc"), "collatz", optimization, output=name)
        recording = started(binary)
        recording.sample(ip=address_of_line(binary, 8), period=period)
        build(recording, name=f"{name}.data")
    [event] = json.loads(perfmill("diff", "--json", "slow.data", "fast.data").stdout)["events"]
    assert [(row["name"], row["self"]["change"], row["inclusive"]["change"])
            for row in event["functions"]] == [
        ("next_number", -700, -700), ("count_steps", 0, -700)]


def test_a_program_that_is_rebuilt_in_place(perfmill, perf, can_record, tool):
    source = Path(__file__).parents[1] / "bench/workload.c"
    for flags, steps in (("-O0", 1500), ("-O1", 500)):
        tool("gcc")(flags, "-pthread", source, "-o", "workload")
        perf("record", "--no-bpf-event", "-o", "perf.data", "-e", "cpu-clock:u",
             "./workload", "callchains", steps)
    [event] = json.loads(perfmill("diff", "--json").stdout)["events"]
    top = event["functions"][0]
    assert top["name"] == "hash_block" and top["self"]["before"] > top["self"]["after"] > 0


def test_each_common_event_has_its_own_table(perfmill, build):
    before = build("""event cycles:ppp\nevent page-faults\nevent branches
                      sample event=0 period=9\nsample event=1 period=1\nsample event=2""", "a")
    after = build("event page-faults\nevent cycles:P\nsample event=1 period=5", "b")
    result = perfmill("diff", "--json", before, after)
    events = json.loads(result.stdout)["events"]
    assert [(event["name"], event["total"]["change"]) for event in events] == [
        ("cycles:ppp", -4), ("page-faults", -1)]
    assert "branches is left out" in result.stderr
    assert re.search(r"no event in common: \S*b has cycles:P, and \S*c has cycles:u",
                     perfmill.fails("diff", after, build("event cycles:u\nsample", "c")))


@pytest.mark.parametrize("pid, empty", [(100, "perf.data"), (200, "perf.data.old")])
def test_a_filter_that_fits_one_side_alone_is_pointed_out(perfmill, pair, pid, empty):
    assert f"warning: {empty} has no samples" in perfmill("diff", f"--pid={pid}").stderr
    assert "warning" not in perfmill("diff", "--pid=100,200").stderr


def test_the_picture_colours_by_change(perfmill, pair):
    perfmill("diff", "--symfs", ".", "--to-flamegraph", "diff.svg")
    fills = {group[0].text: group[1].get("fill")
             for group in ElementTree.parse("diff.svg").findall("{*}g")}
    assert fills["radix (0.00 ms to 20.00 ms, 31.25%)"].startswith("hsl(6,85%")
    assert fills["sort (70.00 ms to 14.00 ms, 21.88%)"].startswith("hsl(212,85%")
    assert ",0%," in fills["steady (30.00 ms to 30.00 ms, 46.88%)"]


def test_it_takes_two_recordings(perfmill, pair):
    assert "two recordings" in perfmill.fails("diff", "perf.data")
    assert "absent.data" in perfmill.fails("diff", "perf.data", "absent.data",
                                           "--to-flamegraph=out")
    assert not Path("out").exists()
