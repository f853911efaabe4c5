"""A format for each helper, operator and conversion, over the fields in fuzz_print_format.c."""

import struct

FORMATS = [
    r'"%d %-5u %#010lx %+.3hhd %llo %X %c%% %*d\n", REC->i, REC->u, REC->p, REC->b, REC->p,'
    r" REC->h, 'a', REC->b, REC->ent.pid",
    r'"%s %.*s %8s %s %s", REC->name, REC->i, __get_str(path), REC->rest, REC->p, "a" "\"b"',
    r'"%ld", ((s16)REC->u * 3 / REC->i % 7 + -1UL - ~0x8u) << 2 >> REC->b & 5 | 9 ^ !REC->h',
    r'"%s", REC->i < 0 && REC->u >= 1 || REC->p != (void *)0 ? "x" : REC->b == 2 ? "y" : NAME',
    r'"%s %s", __print_flags(REC->u, "|", {1 << BIT, "A"}, {(gfp_t)6, "B"}, {0, NULL}),'
    r' __print_symbolic(REC->i, {-1, "no"}, {HI_SOFTIRQ, "hi"}, { })',
    r'"%s %s %s", __print_hex(REC->name, sizeof(REC->name)), __print_dynamic_array(path, 2),'
    r" __print_array(__get_dynamic_array(mask), __get_dynamic_array_len(mask) / sizeof(u32), 4)",
    r'"%s %s %lx %lx", __get_bitmask(mask), __get_cpumask(mask), REC->words[1],'
    r" __builtin_expect(REC->words[REC->b], 0)",
    r'"%p %pS %ps %pI4 %pi6 %pI6c %pISpc %pMR %pUL %*phC %*pbl", REC->p, REC->p, REC->p, &REC->u,'
    r" REC->name, REC->name, REC->words, REC->name, REC->name, 4, REC->name, 8, REC->words",
]
RAW = (struct.pack("<iBxhiIQH30sII", 7, 2, -3, 5, 7, 0x10, 10, b"name", 8 << 16 | 64, 8 << 16)
       + b'\n0x10 : "constant\\n"\n')


def seeds():
    for switches in (0, 3):
        for text in FORMATS:
            yield bytes([switches]) + text.encode() + b"\0" + RAW
