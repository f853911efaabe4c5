"""Print formats. The expected text is what the kernel prints, in perf's notation."""

import random

import pytest

from support import Recording

FIELDS = ("s8 tiny; short small; int i; u32 u; long l; void * p; u64 big; int three[3];"
          "char comm[8]; u8 ip[4]; u8 ip6[16]; u8 mac[6]; u8 sa[28]; __data_loc char[] path;"
          "__rel_loc char[] near; __data_loc unsigned long[] mask; __data_loc u16[] list")
VALUES = {"tiny": -1, "small": -2, "i": -3, "u": 0x80000006, "l": -5, "p": 0xabc, "big": 2**63 + 1,
          "three": [1, -2, 3], "comm": b"12345678", "ip": [10, 0, 0, 1], "path": "/bin/sh",
          "ip6": [0xfe, 0x80, *[0] * 13, 1], "mac": [1, 2, 3, 4, 5, 0xff], "near": "x",
          "mask": [0x8000000d], "list": [1, 0x200]}

CASES = [
    ('"%d %d %d %u %hhu", REC->tiny, REC->small, REC->i, REC->u, REC->small',
     "-1 -2 -3 2147483654 254"),
    ('"%ld %llu %llx %p %p", REC->l, REC->big, REC->big, REC->p, (void *)0',
     "-5 9223372036854775809 8000000000000001 0xabc (nil)"),
    ('"[%5d|%-5d|%05d|%+d|%#x|%#o|%X|%.3u|%#06x]", REC->i, REC->i, REC->i, 4, 0, 8, 171, 7, 31',
     "[   -3|-3   |-0003|+4|0|010|AB|007|0x001f]"),
    ('"%*d|%.*s|%-4s|%4s|%c%c|100%%", -3, 1, 2, REC->comm, "a", "b", \'x\', 0',
     "1  |12|a   |   b|x|100%"),
    ('"%s %s %s" " %s", REC->comm, __get_str(path), __get_rel_str(near), "a\\"b"',
     '12345678 /bin/sh x a"b'),
    ('"%d %d %d %d", 1 + 2 * 3, 1 << 2 + 1, 7 - 2 - 1, 6 & (1 | 8) | 16', "7 8 4 16"),
    ('"%d %d %d %d", REC->i < 0, REC->u > 0, REC->i >> 1, REC->i / 2', "1 1 -2 -1"),
    ('"%d %d %d", REC->i / 0, REC->i % 0, 1 << 64', "0 0 0"),
    ('"%d %d %d", (u8)REC->i, (s16)0xffff, (gfp_t)(3) + (NAME) - 1', "253 -1 2"),
    ('"%d %d %d %d", REC->three[1], REC->three[-REC->small], REC->three[3], REC->ent.pid',
     "-2 3 0 100"),
    ('"%s%s", REC->l == -5L ? "yes" : "no", !REC->p || 0 ? "!" : REC->u ? "?" : ""', "yes?"),
    ('"%s", __print_flags(REC->u, "|", {1, "A"}, {1 << 1, "B"}, {1 << 31, "C"}, {0, NULL})',
     "B|C|0x4"),
    ('"[%s]", __print_flags(REC->u & (8 | 16), "|", {8, "A"}, {16, "B"}, {LOST, "C"})', "[]"),
    ('"%s %s", __print_symbolic(REC->i, {-3, "ESRCH"}), __print_symbolic(REC->i, {LOST, "x"})',
     "ESRCH 0xfffffffd"),
    ('"%s %s", __print_hex(REC->mac, 2), __print_hex_str(REC->mac, 1000)', "01 02 0102030405ff"),
    ('"%s %s", __print_dynamic_array(list, 2), __print_array(__get_dynamic_array(list),'
     " __get_dynamic_array_len(list) / sizeof(u32), sizeof(short))", "{0x1,0x200} {0x1}"),
    ('"%s %*pbl", __get_cpumask(mask), 64, __get_dynamic_array(mask)', "0,2-3,31 0,2-3,31"),
    ('"%pI4 %pi4 %pI6c %pI6", REC->ip, &REC->ip, REC->ip6, REC->ip6',
     "10.0.0.1 010.000.000.001 fe80::1 fe80:0000:0000:0000:0000:0000:0000:0001"),
    ('"%pM %pmR %*phC", REC->mac, REC->mac, 2, REC->mac', "01:02:03:04:05:ff ff0504030201 01:02"),
    ('"%pU %pUL", REC->ip6, REC->ip6',
     "fe800000-0000-0000-0000-000000000001 000080FE-0000-0000-0000-000000000001"),
    ('"%pISpc %ps %s", REC->sa, REC->p, REC->p', "10.0.0.1:8080 0xabc abc"),
    ('"a\\tb\\nc\\n"', "a\tb\\x0ac"),
]


@pytest.fixture
def printed(perfmill, build):
    def run(formats, fields=FIELDS, values=None, **options):
        recording = Recording(**options)
        for index, text in enumerate(formats):
            recording.tracepoint(f"test:e{index}", fields=fields, print=text)
        address = recording.pack.sized(2, 2) + bytes([0x1f, 0x90, 10, 0, 0, 1])
        given = VALUES | {"sa": address} if values is None else values
        for index in range(len(formats)):
            recording.sample(event=index, **{f".{key}": value for key, value in given.items()})
        return perfmill("script", "-i", build(recording), "-F", "trace").lines
    return run


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("long_size", [4, 8])
def test_formats(printed, big_endian, long_size):
    formats, texts = zip(*CASES)
    assert printed(formats, big_endian=big_endian, long_size=long_size) == list(texts)


def test_a_long_has_the_size_of_the_recording(printed):
    formats = ['"%lx %s", REC->l, __get_bitmask(mask)']
    assert printed(formats, long_size=4) == ["fffffffb 8000000d"]
    assert printed(formats, big_endian=True) == ["fffffffffffffffb 00000000,8000000d"]


def test_a_format_that_is_not_understood_lists_the_fields(printed):
    formats = ["", "5", '"%d"', '"%q", 1', '"%d", REC->none', '"%d", helper(REC->i)', '"%d", (1',
               '"%d", ({ 1; })', '"open', '"%d", ' + "(" * 10**5, '"%d", ' + "-" * 10**5 + "1",
               '"%d", REC->i' + " + 1" * 10**4, '"%d", ' + "1 ? 1 : " * 10**4 + "1"]
    lines = printed(formats, "int i; void * p; char s[4]; u8 b[2]",
                    {"i": -3, "p": 16, "s": "ab", "b": [0, 127]})
    assert lines == ["[FAILED TO PARSE] i=-3 p=0x10 s=ab b=ARRAY[00, 7f]"] * len(formats)


def test_a_small_sample_cannot_become_a_huge_line(printed):
    [line] = printed(['"' + "%99999d" * 1000 + '"' + ", 1" * 1000], "int i", {})
    assert line.endswith("[TRUNCATED]") and len(line) < 9000


def test_data_that_is_too_short_reads_as_nothing(perfmill, build):
    recording = Recording()
    event = recording.tracepoint("a:b", fields="u64 v; __data_loc char[] s",
                                 print='"%llu [%s]", REC->v, __get_str(s)')
    event.tracepoint.raw = lambda *_: b"\xff" * 12
    recording.sample()
    assert perfmill("script", "-i", build(recording), "-F", "trace").lines == ["0 []"]


def test_kernel_functions(perfmill, build, tmp_path):
    (tmp_path / "kallsyms").write_text(
        "ffffffff81000000 T _text\nffffffff81000100 T kmalloc\nffffffff81000200 T _etext\n")
    path = build("""
        tracepoint a:b fields='void * f' print='"%ps %pS", REC->f, REC->f'
        mmap pid=-1 mode=kernel start=0xffffffff81000000 pgoff=0xffffffff81000000 len=0x1000 \
file=[kernel.kallsyms]_text
        sample .f=0xffffffff81000110
    """)
    assert perfmill("script", "-i", path, "--kallsyms=kallsyms", "-F", "trace").lines == [
        "kmalloc kmalloc+0x10"]


def test_integer_conversions_agree_with_printf(printed):
    chance = random.Random(1)
    specifications = ["%" + "".join(flag for flag in "-0" if chance.random() < 0.4)
                      + chance.choice(["", "1", "8", "16", "17", "30"]) + chance.choice("dxXo")
                      for _ in range(100)]
    formats = [f'"{text[:-1]}ll{text[-1]}|", REC->v' for text in specifications]
    for value in (0, 9, -1, 99999999, 100000000, -2**63, 2**63 - 1):
        assert printed(formats, "s64 v", {"v": value}) == [
            text % (value if text[-1] == "d" else value % 2**64) + "|" for text in specifications]
