"""Stacks: recorded ones of a program whose true stacks are known, and built ones."""

import re
import struct
from pathlib import Path

import pytest

from support import Recording
from support.binaries import Binary, names, stacks, with_chains
from support.programs import ROOT

SOURCE = Path(__file__).parent / "programs/known_stacks.c"
WORK = ["leaf", "inlined", "realigned", "work"]
BUILDS = {
    "ld": "gcc",
    "lld": "gcc -fuse-ld=lld",
    "mold": "gcc -fuse-ld=mold",
    "gold": "gcc -fuse-ld=gold",
    "clang": "clang",
    "shared page": "gcc -Wl,-z,noseparate-code",
    "no PIE": "gcc -no-pie",
    "static": "gcc -static",
    "branch tracking": "gcc -fcf-protection -Wl,-z,ibtplt",
    "debug_frame alone": "gcc -fno-asynchronous-unwind-tables",
    "compressed debug_frame": "gcc -fno-asynchronous-unwind-tables -gz",
    "split DWARF": "gcc -gsplit-dwarf",
    "short build id": "gcc -fuse-ld=lld -Wl,--build-id=fast",
    "no build id": "gcc -Wl,--build-id=none",
}


@pytest.fixture
def record_known(tool, record):
    def run(*args, build="gcc", graph="dwarf", name="known"):
        compiler, *flags = build.split()
        for linker in re.findall(r"-fuse-ld=(\w+)", build):
            tool(f"ld.{linker}")
        tool(compiler)("-O2", "-g", "-pthread", *flags, SOURCE, "-o", name)
        return record("-e", "cpu-clock:u", "-F", 10000, "-m", 1024, "--call-graph", graph,
                      "--", Path(name).absolute(), *args)
    return run


def while_working(all_stacks):
    """Those from the first sample in `work` to the last, whatever they hold."""
    inside = [index for index, stack in enumerate(all_stacks) if "work" in stack]
    assert len(inside) > 10
    return all_stacks[inside[0]:inside[-1] + 1]


def check_known(text, callers, outermost="_start"):
    """Each stack must be the true one, but for the C library's own frames."""
    true_stack = ["strlen", *WORK, *callers]
    seen = set()
    for stack in while_working(names(text)):
        assert re.fullmatch(outermost, stack[-1]), stack
        assert callers[-1] in stack, stack
        ours = stack[:stack.index(callers[-1]) + 1]
        if ours[0] not in WORK:
            ours = ["strlen", *ours[ours.index("leaf"):]]
        assert ours == true_stack[-len(ours):], stack
        seen.add(len(ours))
    assert len(true_stack) in seen


@pytest.mark.parametrize("build_name", BUILDS)
def test_dwarf_stacks_are_exact(perfmill, record_known, build_name):
    result = perfmill("script", "-i", record_known(build=BUILDS[build_name]))
    check_known(result.stdout, ["finish", "ends_in_call", "main"])
    assert "cut" not in result.stderr


def test_blanks_in_the_path(perfmill, record_known, tmp_path):
    Path("a folder").mkdir()
    text = perfmill("script", "-i", record_known(name="a folder/my program")).stdout
    check_known(text, ["finish", "ends_in_call", "main"])
    assert f"({tmp_path}/a folder/my program)" in text


def test_thread(perfmill, record_known):
    result = perfmill("script", "-i", record_known("thread"))
    check_known(result.stdout, ["thread"], outermost=r".*clone3?|\[unknown\]")
    assert "cut" not in result.stderr


def test_signal_handler(perfmill, record_known):
    text = perfmill("script", "-i", record_known("signal", graph="dwarf,32768")).stdout
    check_known(text, ["handler"])
    assert all("main" in stack for stack in while_working(names(text)))


def test_cut_stacks_are_noted_with_a_size_that_holds_them(perfmill, record_known):
    cut = perfmill("script", "-i", record_known("deep"))
    assert {stack[-1] for stack in while_working(names(cut.stdout))} == {"recurse"}
    share, size = re.search(r"([\d.]+)% of the stacks are cut at 8192 bytes; record with "
                            r"--call-graph (dwarf,\d+)", cut.stderr).groups()
    assert float(share) > 50
    whole = perfmill("script", "-i", record_known("deep", graph=size))
    check_known(whole.stdout, ["recurse"] * 20 + ["main"])
    assert "cut" not in whole.stderr


def test_frame_pointers(perfmill, record_known):
    path = record_known(build="gcc -fno-omit-frame-pointer", graph="fp")
    all_stacks = names(perfmill("script", "-i", path).stdout)
    below = [stack[stack.index("inlined"):] for stack in all_stacks if "inlined" in stack[1:]]
    assert len(below) > 10
    assert all(stack[:6] == [*WORK[1:], "finish", "ends_in_call", "main"] for stack in below)


@pytest.mark.parametrize("oracle", ["perf", "newest_perf"])
def test_every_frame_of_perf_is_there(perfmill, record_known, request, oracle):
    path = record_known("deep", graph="dwarf,32768")
    arguments = ["script", "-i", path, "--no-inline"]
    theirs = stacks(request.getfixturevalue(oracle)(*arguments).stdout)
    ours = stacks(perfmill(*arguments).stdout)
    assert len(ours) == len(theirs)
    for our_stack, their_stack in zip(ours, theirs):
        expected = [frame for frame in their_stack if frame.address != 2**64 - 1]
        assert len(our_stack) >= len(expected)
        if oracle == "newest_perf":
            assert our_stack[:len(expected)] == expected
    assert max(map(len, theirs)) > 20


def test_any_number_of_threads_gives_the_same_text(perfmill, record_known):
    path = record_known("deep")
    one, many = (perfmill("script", "-i", path, "-F", "+srcline", "-j", jobs) for jobs in (1, 7))
    assert (one.output, one.stderr) == (many.output, many.stderr)


# Built stacks. Each program's `leaf` has not touched the stack, `middle` has a frame of 32 bytes
# with the return address at the top, and `unknown` has a frame pointer but no rules.

ASSEMBLY = """
    .macro function name
    .globl \\name; .type \\name, %function; .size \\name, 16; \\name:
    .endm
    function leaf; .cfi_startproc; .zero 16; .cfi_endproc
    function middle; .cfi_startproc; .cfi_def_cfa_offset 32; .cfi_offset {link}, -{word}
    {more}; .zero 16; .cfi_endproc
    function unknown; .zero 16
    function _start; .cfi_startproc; .cfi_undefined {link}; .zero 16; .cfi_endproc
"""
SP = 0x70000000
# The DWARF column of the return address, the word size, and perf's bits for fp, sp, pc and lr.
MACHINES = {"x86_64": (16, 8, 6, 7, 8, None), "i386": (8, 4, 6, 7, 8, None),
            "aarch64": (30, 8, 29, 31, 32, 30), "aarch64_be": (30, 8, 29, 31, 32, 30)}


class Machine:
    def __init__(self, tool, name, more_in_middle=""):
        link, self.word, *self.bits = MACHINES[name]
        tool("ld.lld")
        source = ASSEMBLY.format(link=link, word=self.word, more=more_in_middle)
        tool("clang")(f"--target={name}-linux-gnu", "-nostdlib", "-static", "-fuse-ld=lld",
                      "-Wl,--build-id", "-xassembler", "-", "-o", name, input=source.encode())
        self.binary = Binary(name)
        self.order = ">" if name.endswith("_be") else "<"
        self.recording = Recording(big_endian=self.order == ">")
        self.recording.event(sample="+callchain,regs_user,stack_user", regs_user=2**33 - 1)
        self.recording.feature("arch", text=name)
        self.binary.map_into(self.recording)

    def at(self, name):
        return self.binary.start(name) + 8

    def sample(self, size=96, signature=0):
        """In leaf, called by middle, unknown and _start."""
        words = [] if self.bits[3] else [self.at("middle")]
        words += [0] * (32 // self.word - 1) + [self.at("unknown") | signature, 0, 0]
        frame_pointer = SP + len(words) * self.word
        words += [0, self.at("_start") | signature]
        memory = struct.pack(f"{self.order}{len(words)}{'Q' if self.word == 8 else 'I'}", *words)
        self.add([frame_pointer, SP, self.at("leaf"), self.at("middle") | signature],
                 stack_user=memory.ljust(size, b"\0")[:size])

    def add(self, registers, **values):
        by_bit = dict(zip(self.bits, registers))
        self.recording.sample(ip=registers[2], abi=self.word // 4, **values,
                              regs_user=[by_bit.get(bit, 0) for bit in range(33)])


@pytest.mark.parametrize("name", MACHINES)
def test_unwinding_on_any_host(perfmill, tool, build, name):
    machine = Machine(tool, name)
    machine.sample(signature=0x3A << 48 if name.startswith("aarch64") else 0)
    machine.sample(size=16)
    result = perfmill("script", "-i", build(machine.recording))
    assert [[(frame.symbol, frame.offset) for frame in stack] for stack in stacks(result.stdout)
            ] == [[("leaf", 8), ("middle", 7), ("unknown", 7), ("_start", 7)],
                  [("leaf", 8), ("middle", 7)]]
    assert "50.0% of the stacks are cut at 16 bytes" in result.stderr


WHOLE = ["leaf", "middle", "unknown", "_start"]
BY_FRAME_POINTER = ["leaf", "middle", "_start"]
FORGET = ".cfi_def_cfa rax, 0; .cfi_undefined rip"
INSTRUCTIONS = {
    "remembered": (f".cfi_remember_state; {FORGET}; .cfi_restore_state", WHOLE),
    "restored": (".cfi_offset rip, -16; .cfi_restore rip", WHOLE),
    "for later code": (f".zero 12; {FORGET}", WHOLE),
    "cfa = rsp + 2 * 16": (".cfi_escape 0x0f, 7, 0x77, 0, 0x32, 0x08, 16, 0x1e, 0x22", WHOLE),
    "rip at cfa + -8": (".cfi_escape 0x10, 16, 3, 0x09, 0xf8, 0x22", WHOLE),
    "rip = *(cfa - 8)": (".cfi_escape 0x16, 16, 3, 0x38, 0x1c, 0x06", WHOLE),
    "outermost": (".cfi_undefined rip", WHOLE[:2]),
    "register 2^27": (".cfi_escape 0x05, 0x80, 0x80, 0x80, 0x40, 1", WHOLE),
    "register 2^56": (".cfi_escape 0x07" + ", 0x80" * 8 + ", 1", WHOLE),
    # A damaged entry is no rule, so the frame pointer leads on, past `unknown`.
    "unknown instruction": (".cfi_escape 0x3f", BY_FRAME_POINTER),
    "nothing remembered": (".cfi_escape 0x0b", BY_FRAME_POINTER),
    "too much remembered": (".rept 100000; .cfi_escape 0x0a; .endr", BY_FRAME_POINTER),
    "expression past the end": (".cfi_escape 0x0f, 0xff, 0x7f", BY_FRAME_POINTER),
}


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_call_frame_instructions(perfmill, tool, build, name):
    instructions, expected = INSTRUCTIONS[name]
    machine = Machine(tool, "x86_64", instructions)
    machine.sample()
    assert names(perfmill("script", "-i", build(machine.recording)).stdout) == [expected]


def test_register_number_does_not_size_memory(peak_mib, tool, build):
    machine = Machine(tool, "x86_64", INSTRUCTIONS["register 2^27"][0])
    machine.sample()
    assert peak_mib("script", "-i", build(machine.recording)) < 32


def test_report_shows_the_unwound_addresses_that_script_does(perfmill, tool, build):
    machine = Machine(tool, "x86_64")
    machine.sample()
    tool("strip")(machine.binary.path)
    path = build(machine.recording)
    expected = [machine.at("leaf")] + [machine.at(f) - 1 for f in ("middle", "unknown", "_start")]
    assert [frame.address for frame in stacks(perfmill("script", "-i", path).stdout)[0]] == expected
    text = perfmill("report", "-i", path, "-s", "comm", "-g", "folded,callee").stdout
    assert ";".join(map(hex, expected)) in text


def test_max_stack(perfmill, tool, build):
    machine = Machine(tool, "x86_64")
    machine.sample()
    result = perfmill("script", "-i", build(machine.recording), "--max-stack", 2)
    assert (names(result.stdout), result.stderr) == ([["leaf", "middle"]], "")


def test_link_register_completes_a_frame_pointer_chain(perfmill, tool, build):
    machine = Machine(tool, "aarch64")
    leaf, middle, start = map(machine.at, ["leaf", "middle", "_start"])
    machine.add([0, SP, leaf, middle], callchain=["user", leaf, start])
    machine.add([0, SP, leaf, middle], callchain=["user", leaf, middle, start])
    machine.add([0, SP, middle, leaf], callchain=["user", middle, start])
    assert names(perfmill("script", "-i", build(machine.recording)).stdout) == [
        ["leaf", "middle", "_start"], ["leaf", "middle", "_start"], ["middle", "_start"]]


def test_architecture_without_an_unwinder_is_noted(perfmill, tool, build):
    machine = Machine(tool, "x86_64")
    machine.recording.feature("arch", text="ppc64le")
    machine.sample()
    assert "100.0% of the stacks lack their user frames" in perfmill(
        "script", "-i", build(machine.recording)).stderr


def test_lbr_call_stack(perfmill, tool, build):
    machine = Machine(tool, "x86_64")
    leaf, middle, start = map(machine.at, ["leaf", "middle", "_start"])
    recording = Recording("event cycles sample=+callchain,branch_stack branch_type=call_stack")
    machine.binary.map_into(recording).sample(
        ip=leaf, callchain=["user", leaf, 0xBAD],
        branch_stack=[[middle, leaf - 8], [start, middle - 8]])
    text = perfmill("script", "-i", build(recording), "-F", "comm,ip,sym,symoff,dso").stdout
    assert [frame.address for frame in stacks(text)[0]] == [leaf, middle, start]


def test_deferred_chain(perfmill, tool, build):
    machine = Machine(tool, "x86_64")
    recording = machine.binary.map_into(with_chains(flags="defer_callchain,defer_output"))
    recording.sample(ip=2**63, callchain=["kernel", 2**63, "deferred", 7])
    recording.deferred(cookie=7, callchain=[machine.at("leaf"), machine.at("middle")])
    assert names(perfmill("script", "-i", build(recording)).stdout)[0] == [
        "[unknown]", "leaf", "middle"]


# The real recordings of other machines. docs/symbols.md says how to unpack their binaries.

@pytest.mark.parametrize("name, debian_name", [("aarch64-dwarf", "arm64"), ("i386-dwarf", "i386"),
                                               ("i386-dwarf-2", "i386"), ("s390x-dwarf", "s390x")])
def test_recordings_of_other_machines(perfmill, shared, name, debian_name):
    def outline(stack):
        """perf 6.1 prints file offsets, and repeats the frame at which it gives up."""
        frames = [(frame.address % 4096, frame.file) for frame in stack]
        while len(frames) > 1 and (frames[-1][1] == "[unknown]"
                                   or frames[-2][0] - frames[-1][0] in (0, 1)):
            frames.pop()
        return frames

    symfs = ROOT / "build/symfs" / debian_name
    if not symfs.exists():
        pytest.skip(f"{symfs} does not exist")
    recording = shared(name)
    result = perfmill("script", "--no-inline", "--symfs", symfs, "-i", recording.path)
    if "another build" in result.stderr:
        pytest.skip("the packages have changed since the recording")
    ours, theirs = stacks(result.stdout), stacks(recording.truth("script"))
    assert len(ours) == len(theirs) == recording.samples
    for our_stack, expected in zip(ours, map(outline, theirs)):
        assert [(frame.address % 4096, frame.file)
                for frame in our_stack[:len(expected)]] == expected
