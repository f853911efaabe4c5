"""Each compiler profile is what its tool makes of the recording by itself."""

import platform
import random
import re
from pathlib import Path

import pytest

from support.binaries import output_of
from support.profiles import compile_program, parse_folded, started
from support.programs import ROOT
from test_itrace import synthesized  # noqa: F401

pytestmark = [pytest.mark.native,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="the walk reads x86 code")]

LIBRARY = 0x7f7700001000
PERF2BOLT = "/usr/lib/llvm-19/bin/perf2bolt"
LAYOUTS = {"pie": ["-pie", "-fPIE"], "fixed": ["-no-pie", "-fno-pie"], "lld": ["-fuse-ld=lld"]}


def instructions(binary):
    """By address: the name, the first operand, the rest of the line, and the next address."""
    listing = re.findall(r"^ +(\w+):\t(\S+) *(\w*)(.*)",
                         output_of("objdump", "-d", "--no-show-raw-insn", binary.path), re.M)
    return {int(at, 16): (name, target, rest, int(following[0], 16))
            for (at, name, target, rest), following in zip(listing, listing[1:])}


def walk(binary, code, chance):
    """The branches of a random walk from main() to its return, as (from, to, mispredicted)."""
    bias = binary.base
    at, returns = binary.start("main") - bias, []
    yield LIBRARY, bias + at, 0
    while True:
        name, target, rest, following = code[at]
        if name == "ret" and not returns:
            yield bias + at, LIBRARY + 2, 0
            return
        if name == "jmp" and "*" in rest:
            yield bias + at, LIBRARY + 0x100, 0
            at = returns.pop()
            yield LIBRARY + 0x107, bias + at, 0
        elif name in ("call", "ret", "jmp") or (name[0] == "j" and chance.random() < 0.6):
            returns += [following] * (name == "call")
            source, at = at, returns.pop() if name == "ret" else int(target, 16)
            yield bias + source, bias + at, int(name[0] == "j" and chance.random() < 0.2)
        else:
            at = following


def sampled_walks(binary, event="event cycles sample=+branch_stack branch_type=any,user"):
    recording = started(binary, event, attr_size=112)
    recording.mmap2(start=LIBRARY, len=0x1000, file="/lib/library.so")
    code, chance = instructions(binary), random.Random(3)
    branches = [branch for _ in range(10) for branch in walk(binary, code, chance)]
    for _ in range(200):
        end = chance.randrange(16, len(branches))
        stack = branches[end - 16:end][::-1]
        recording.sample(ip=stack[0][1], branch_stack=["/".join(map(str, b)) for b in stack])
    return recording


@pytest.fixture
def program(tool, request):
    layout = getattr(request, "param", "pie")
    if layout == "lld":
        tool("ld.lld")
    return compile_program(tool("gcc"), "collatz", "-O1", *LAYOUTS[layout])


@pytest.fixture
def convert(perfmill, program, build):
    def run(option):
        build(sampled_walks(program), "perf.data")
        perfmill("convert", option, "ours", "--binary", program.path)
        return Path("ours").read_text()
    return run


def sorted_lines(path):
    return sorted(Path(path).read_text().splitlines())


def blocks(text):
    lines, found = text.split(), []
    while lines:
        count = int(lines[0])
        found.append(set(lines[1:1 + count]))
        lines = lines[1 + count:]
    return found


@pytest.mark.parametrize("program", ["pie", "fixed"], indirect=True)
def test_autofdo(convert, program, tool):
    ours = convert("--to-autofdo")
    tool("sample_merger")(f"--binary={program.path}", "--profile=perf.data", "--output_file=theirs")
    assert blocks(ours) == blocks(Path("theirs").read_text())[:3] and all(blocks(ours))

    def gcov(profile, profiler):
        tool("create_gcov")(f"--binary={program.path}", f"--profile={profile}", "--gcov=out.gcov",
                            f"--profiler={profiler}", "--gcov_version=1")
        return tool("dump_gcov")("--gcov_version=1", "out.gcov").stdout
    dump = gcov("ours", "text")
    assert dump == gcov("perf.data", "perf")
    assert re.search(r"count_steps total:[1-9].*next_number total:[1-9]", dump, re.S)


@pytest.mark.parametrize("program", LAYOUTS, indirect=True)
def test_profgen(convert, program, tool, perf):
    ours = convert("--to-profgen")

    def profgen(*options):
        tool("llvm-profgen-19")(f"--binary={program.path}", "--output=out", "--format=text",
                                *options)
        return Path("out").read_text()
    assert blocks(ours) == blocks(profgen("--perfdata=perf.data", "--skip-symbolization"))
    symbolized = profgen("--unsymbolized-profile=ours")
    assert symbolized == profgen("--perfdata=perf.data")
    assert re.search(r"^count_steps:[1-9]\d*:[1-9]", symbolized, re.MULTILINE)


@pytest.mark.parametrize("program", LAYOUTS, indirect=True)
def test_bolt(convert, program, tool, perf):
    convert("--to-bolt")

    def perf2bolt(*options):
        tool(PERF2BOLT)(program.path, "-o", "out", *options)
        return sorted_lines("out")
    ours = perf2bolt("-pa", "-p", "ours")
    [(offset, address, _)] = program.segments
    if address == offset or not program.base:
        assert ours == perf2bolt("-p", "perf.data")  # by itself, it finds nothing in lld's layout
    assert any(re.fullmatch(r"1 main \w+ 1 count_steps/\S+ 0 0 [1-9]\d*", line) for line in ours)


@pytest.mark.parametrize("row, last_words, evidence", [
    ("GCC", "collatz.c -fdump-ipa-afdo=/dev/stdout", r"\[count: [1-9]"),
    ("Clang", "collatz.c -S -emit-llvm -o -", r'"function_entry_count", i64 [1-9]'),
    ("BOLT", "", r"[1-9]\d* out of \d+ functions .* non-empty execution profile"),
])
def test_the_recipes_in_the_manual(perfmill, tool, build, row, last_words, evidence):
    installed = {"gcc": "gcc-11", "llvm-profgen": "llvm-profgen-19", "perf2bolt": PERF2BOLT,
                 "llvm-bolt": "llvm-bolt-19"}
    Path("collatz.c").symlink_to(ROOT / "tests/programs/collatz.c")
    build(sampled_walks(compile_program(tool("gcc"), "collatz", "-O1", output="program")),
          "perf.data")

    [line] = re.findall(rf"^\| {row} \|.*", (ROOT / "docs/compiler-profiles.md").read_text(), re.M)
    for command in re.findall("`(.*?)`", line):
        name, *words = command.replace("...", last_words).split()
        result = (perfmill if name == "perfmill" else tool(installed.get(name, name)))(*words)
    assert re.search(evidence, result.stdout)


def test_straight_from_an_intel_pt_trace(perfmill, perf, tool, synthesized):  # noqa: F811
    trace = synthesized("thread")
    binary, sampling = trace.parent / "workload", "--itrace=i1000il"
    perfmill("convert", "-i", trace, "--binary", binary, sampling, "--to-bolt=bolt",
             "--to-profgen=profgen", "--to-autofdo=autofdo")

    tool(PERF2BOLT)(binary, "-pa", "-p", "bolt", "-o", "ours")
    tool(PERF2BOLT)(binary, "-p", trace, sampling, "-o", "theirs")
    assert sorted_lines("ours") == sorted_lines("theirs") != []

    Path("script").write_text(
        perf("script", "-i", trace, sampling, "--show-mmap-events", "-F", "ip,brstack").stdout)
    tool("llvm-profgen-19")(f"--binary={binary}", "--perfscript=script", "--skip-symbolization",
                            "--output=theirs")
    assert blocks(Path("profgen").read_text()) == blocks(Path("theirs").read_text())

    perfmill("inject", "-i", trace, "-o", "samples", sampling, "--strip")
    tool("sample_merger")(f"--binary={binary}", "--profile=samples", "--output_file=merged")
    assert blocks(Path("autofdo").read_text()) == blocks(Path("merged").read_text())[:3]


def test_a_trace_needs_no_options(perfmill, synthesized):  # noqa: F811
    trace = synthesized("cpus")
    result = perfmill("convert", "-i", trace, "--binary", trace.parent / "workload",
                      "--to-bolt=bolt", "--to-folded=-")
    assert any(";main;" in stack for stack in parse_folded(result.stdout))
    assert {"B", "F"} <= {line[0] for line in Path("bolt").read_text().splitlines()}


def test_inputs_are_merged_by_build_id(perfmill, program, build):
    main = program.start("main") - program.base
    for name, base, file in (("a", 0x555500000000, "/srv/one"), ("b", 0x566600000000, "/opt/two")):
        program.base, at = base, base + main
        recording = started(program, "event cycles sample=+branch_stack", file,
                            big_endian=name == "b")
        recording.sample(ip=at, branch_stack=f"{at + 9}/{at}/1,{at + 5}/{at + 7}")
        build(recording, name)
    assert perfmill("convert", "-ia", "-ib", "--to-bolt=-", "--binary", program.path).lines == [
        f"B {main + 5:x} {main + 7:x} 2 0", f"B {main + 9:x} {main:x} 2 2",
        f"F {main + 7:x} {main + 9:x} 2"]


def test_an_output_never_replaces_the_binary(perfmill, program, build):
    build(sampled_walks(program), "perf.data")
    before = program.path.read_bytes()
    assert "named by two options" in perfmill.fails(
        "convert", "-f", "--binary", program.path, "--to-bolt", program.path.name)
    assert program.path.read_bytes() == before


def test_what_would_give_a_wrong_profile_is_refused(perfmill, program, build, tool):
    def refusal(recording, binary=program.path):
        return perfmill.fails("convert", "-i", build(recording), "--to-bolt=out",
                              "--binary", binary)

    Path("other").mkdir()
    rebuilt = compile_program(tool("gcc"), "collatz", "-O2", output="other/collatz")
    assert "its build id differs" in refusal(sampled_walks(program), rebuilt.path)
    assert "no sample is in" in refusal("sample ip=0x1000")
    assert "needs every taken branch" in refusal(
        sampled_walks(program, "event cycles sample=+branch_stack branch_type=call_stack"))
    assert __file__ in refusal("sample", __file__)

    plain = started(program)
    plain.sample(ip=program.start("main"))
    assert "perf record -b" in refusal(plain)
    result = perfmill("convert", "-i", build(plain), "--to-autofdo=-", "--binary", program.path)
    assert result.lines == ["0", "1", f"{program.start('main') - program.base:x}:1", "0"]
    assert "--use_lbr=false" in result.stderr and not Path("out").exists()
