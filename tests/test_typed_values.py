"""Option values as they come from "$(cat FILE)", and perf's settings for its report."""

from pathlib import Path

import pytest

from support.profiles import NamedStacks

STACKS = {"main parse lex": 50, "main run lex": 25, "main run": 24, "exit": 1}
WAYS_TO_SAVE = {
    "crlf": lambda text: f"{text}\r\n",
    "mark": lambda text: f"\ufeff{text}",
    "blanks": lambda text: f"\n \t{text} \n\n",
}
WORDS = ["report --sort=dso,sym", "report --sort=+cpu", "report --call-graph=flat,30,callee",
         "report -Slex --percentage=relative", "report --weight=samples", "script --fields=tid,ip",
         "inject --format=v3", "inject --compat=6.1", "script --event=cpu-clock"]
NAMES = ["report --symbols=lex,run", "script --comm=other,app"]
NUMBERS = ["report --percent-limit=30%", "script --max-stack=1", "script --time=50%/2",
           "script --time=0,0.000004", "script --cpu=0-1,5", "script --pid=7,100",
           "script --itrace=i10us"]


@pytest.fixture
def run(perfmill, tmp_path):
    stacks = NamedStacks(tmp_path)
    for stack, period in STACKS.items():
        stacks.sample(stack, period)
    stacks.write("perf.data")
    return lambda *words: perfmill(*words, "-i", "perf.data", "--symfs", tmp_path).output


@pytest.mark.parametrize("line", WORDS + NAMES + NUMBERS)
def test_a_saved_value_means_the_same(run, line):
    start, value = line.split("=")
    forms = [save(value) for save in WAYS_TO_SAVE.values()]
    if line in WORDS:
        forms.append(value.upper())
    if "," in value and "--time" not in start:
        forms += [value.replace(",", between) for between in (", ", "\r\n", "\r")]
    expected = run(*line.split())
    assert expected
    for form in forms:
        assert run(*start.split()[:-1], f"{start.split()[-1]}={form}") == expected, repr(form)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("option, names", [("--symbols", "exit,run"), ("--comm", "other,app")])
def test_names_from_a_file(run, option, names, line_end):
    Path("names").write_bytes(line_end.join(["\ufeff", *names.split(","), " "]).encode())
    assert run("script", option, "file://names") == run("script", option, names) != b""


@pytest.mark.parametrize("setting, option", [
    ("report.children = False", "--no-children"), ("report.sort_order = sym", "--sort=sym"),
    ("report.percent-limit = 30", "--percent-limit=30"), ("call-graph.order = callee", "-gcallee"),
    ("call-graph.print-type = flat", "-gflat"), ("call-graph.threshold = 30", "-g30")])
def test_a_setting_is_the_default_of_its_option(run, home, setting, option):
    usual, expected = run("report"), run("report", option)
    (home / ".perfconfig").write_text(setting)
    assert run("report") == expected != usual
    defaults = "--children", "-scomm,dso,sym", "--percent-limit=0", "-ggraph,0.5,caller"
    assert run("report", *defaults) == usual


def test_the_setting_for_percentages(run, home):
    usual, expected = run("report", "-Slex"), run("report", "-Slex", "--percentage=relative")
    (home / ".perfconfig").write_text("[hist]\npercentage = relative")
    assert run("report", "-Slex") == expected != usual


def test_names_a_setting_that_cannot_be_used(run, perfmill, home):
    (home / ".perfconfig").write_text("[call-graph]\nsort-key = address\n[record]\nbuild-id = no")
    assert ".perfconfig: line 2: call-graph.sort-key: " in perfmill.fails("report")
    assert ".perfconfig: line 4: record.build-id: " in perfmill.fails("record", "true")
    assert b"SAMPLE events" in run("report", "--stats")


def test_sort_wins_over_a_setting_that_only_perf_can_use(run, perfmill, home):
    expected = run("report", "--sort=sym")
    (home / ".perfconfig").write_text("[report]\nsort_order = sym,local_weight")
    assert "line 2: report.sort_order: " in perfmill.fails("report")
    assert run("report", "--sort=sym") == expected
