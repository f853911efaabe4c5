"""Lines and inlined frames of programs that are linked from many objects."""

import re
import struct
from pathlib import Path

import pytest

from support.binaries import Binary, sample_each, with_chains

UNITS = 6
FUNCTIONS = 20
# Each function has a section, and so a range, of its own. It starts with the inlined store.
HEAD = """extern volatile int sink;
static inline __attribute__((always_inline)) void store{unit}(int n) {{ sink = n; }}
"""
FUNCTION = "void f{unit}_{index}(int n) {{ store{unit}(n); }}\n"
# The compiler puts its value in .debug_info, which makes that worth several readers.
LARGE_CONSTANT = "static const char unused[9 << 20] = {1};\n"
# It keeps a reader busy for so long that the other threads start their own.
MANY_LINES = r'void slow(void) { __asm__(".rept 200000\n.loc 1 1\nnop\n.endr"); }'


@pytest.fixture
def link(tool):
    def run(*compilers, large=False):
        for unit in range(UNITS):
            compiler, *flags = compilers[unit % len(compilers)].split()
            source = HEAD.format(unit=unit) + "".join(
                FUNCTION.format(unit=unit, index=index) for index in range(FUNCTIONS))
            Path(f"u{unit}.c").write_text(source + MANY_LINES * (large and unit == 0))
            tool(compiler)("-O1", "-g", "-fcf-protection=none", "-ffunction-sections", *flags,
                           "-c", f"u{unit}.c")
        Path("main.c").write_text(LARGE_CONSTANT * large + "volatile int sink; int main(void) {}")
        tool("gcc")("-O1", "-g", "-Wl,--build-id", *(f"u{unit}.o" for unit in range(UNITS)),
                    "main.c", "-o", "program")
        return Binary("program")
    return run


@pytest.fixture
def check_frames(perfmill, build):
    """Each unit has batches of its own, so that threads start on different ones."""
    def run(binary, *options):
        recording = binary.map_into(with_chains())
        expected = []
        for unit in range(UNITS):
            for index in range(FUNCTIONS):
                sample_each(recording, binary.start(f"f{unit}_{index}"))
                expected += [(f"store{unit}", f"u{unit}.c:2"),
                             (f"f{unit}_{index}", f"u{unit}.c:{3 + index}")]
            recording.bulk("sample", 4000, ip=1, callchain=["user"])
            recording.round()
        text = perfmill("script", "-i", build(recording), "-F", "ip,sym,srcline", *options).stdout
        assert re.findall(r"^[ \t]+\w+ (\w+).*\n +(u\d.c:\d+)", text, re.M) == expected
    return run


@pytest.mark.parametrize("compilers", ["gcc,clang", "clang,gcc -gdwarf-4,clang -gdwarf-aranges",
                                       "gcc,gcc -gdwarf64"])
def test_address_lists_that_cover_only_some_units(link, check_frames, compilers):
    check_frames(link(*compilers.split(",")))


def cut_in_two(head, ranges):
    return [head + ranges[:16], head + ranges[16:]]


@pytest.mark.native
@pytest.mark.parametrize("change", [
    lambda lists: lists[::-1],
    lambda lists: [entry[:12] + bytes(16) for entry in lists],
    lambda lists: [part for entry in lists for part in cut_in_two(entry[:12], entry[12:])],
], ids=["out of order", "empty", "two for a unit"])
def test_unusual_address_lists(link, check_frames, tool, change):
    binary = link("gcc")
    tool("objcopy")("--dump-section", ".debug_aranges=lists", "program")
    rest, lists = Path("lists").read_bytes(), []
    while rest:
        end = 4 + struct.unpack_from("I", rest)[0]
        lists.append(rest[4:end])
        rest = rest[end:]
    Path("lists").write_bytes(b"".join(struct.pack("I", len(entry)) + entry
                                       for entry in change(lists)))
    tool("objcopy")("--update-section", ".debug_aranges=lists", "program")
    check_frames(binary)


@pytest.mark.parametrize("version", [4, 5])
def test_shared_file_of_strings_alone(link, check_frames, tool, version):
    names = (f"f{unit}_{index}" for unit in range(UNITS) for index in range(FUNCTIONS))
    Path("other.c").write_text(f"short store0, {', '.join(names)};")
    tool("gcc")("-g", "-shared", "other.c", "-o", "other")
    binary = link(f"gcc -gdwarf-{version}")
    tool("dwz")("-m", "common", "-r", "program", "other")
    assert re.findall(r"\.debug_\w+", tool("readelf")("-SW", "common").stdout) == [".debug_str"]
    assert ".gnu_debugaltlink" in tool("readelf")("-SW", "program").stdout
    check_frames(binary)


@pytest.mark.parametrize("form", ["plain", "split", "zlib", "zlib-gnu", "dwz"])
def test_large_dwarf_on_many_threads(link, check_frames, tool, form):
    if form == "dwz":
        link("gcc").path.rename("small")
    binary = link("gcc -gsplit-dwarf" if form == "split" else "gcc", large=True)
    if form == "dwz":
        tool("dwz")("-m", "common", "-r", "program", "small")
    assert binary.path.stat().st_size > 8 << 20
    if form.startswith("zlib"):
        tool("objcopy")(f"--compress-debug-sections={form}", "program")
    check_frames(binary, "-j", 8)
