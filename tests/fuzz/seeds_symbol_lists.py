"""A kallsyms file and perf maps, with mangled names of each kind."""


def seeds():
    yield (b"ffffffff81000000 T _text\nffffffff81000000 t alias\nffffffff81000100 W weak\n"
           b"ffffffffc0000000 t ext4_read\t[ext4]\n0000000000000000 A hidden\n")
    yield b"1000 20 JS:*main a.js:1:2\r\n0x1010 0x8 inner\n\n1000 10 _ZN3foo3barIiEEvT_@plt\n"
    yield (b"10 1 _ZN4core3fmt5write17h0123456789abcdefE\n"
           b"20 1 _RNvCs15kBYyAo9fc_7mycrate7example\n")
