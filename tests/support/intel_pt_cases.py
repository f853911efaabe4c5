"""Traces of one small program, with the branches that each stands for."""

from typing import NamedTuple

from .intel_pt import Code

PROGRAM = Code(0x400000, """
    start: nop  test: jz=caller  middle: nop  back: jmp=start
    caller: nop  call1: call=leaf  call2: call_rax  after2: nop  switch: jmp_rax
    leaf: nop  leaf_test: jz=leaf_ret  leaf_nop: nop  leaf_ret: ret
    outer: call=leaf  outer_ret: ret
    self_call: call=self_next  self_next: nop  self_ret: ret
    system: nop  enter: syscall  resumed: nop  leave: jmp_rax
    lock: xbegin=fallback  locked: nop  locked_test: jz=unlock  unlock: xend  unlocked: jmp_rax
    fallback: jmp_rax
    writer: nop  write: ptwrite  written: nop  wait: mwait  woken: jmp_rax
    to32: far_ret  narrow: inc32  narrow_jump: jmp_rax  narrow_call: int80
    spin: nop  spin_jump: jmp=spin
    rubbish: invalid
""")
START = "psb psbend mode64"


class Case(NamedTuple):
    """`branches` has FROM>TO, with nothing for address 0, and !CODE@ADDRESS for an error."""
    packets: str
    branches: str
    terms: str = ""
    peers: str = "perf libipt"  # those that decode it alike


LOOP = "back>start "
CASES = {
    "conditions": Case(
        f"{START} pge=start tnt=NNT tnt=T tnt=T tip=leaf tnt=NT pgd",
        f">start {LOOP * 2} test>caller call1>leaf leaf_test>leaf_ret leaf_ret>call2 call2>leaf "
        "leaf_ret>after2 switch>"),
    "long TNT": Case(
        f"{START} pge=start tnt={'N' * 44}TTT fup=call2 pgd",
        f">start {LOOP * 44} test>caller call1>leaf leaf_test>leaf_ret leaf_ret>call2 call2>"),
    "deferred TIPs": Case(
        f"{START} pge=call2 tnt=TTNN tip=leaf tip=start fup=start pgd",
        f">call2 call2>leaf leaf_test>leaf_ret leaf_ret>after2 switch>start {LOOP * 2} start>"),
    "nested returns": Case(
        f"{START} pge=call2 tip=outer tnt=TTT pgd",
        ">call2 call2>outer outer>leaf leaf_test>leaf_ret leaf_ret>outer_ret outer_ret>after2 "
        "switch>"),
    "a call of the next instruction": Case(
        f"{START} pge=call2 tip=self_call tnt=T pgd",
        ">call2 call2>self_call self_call>self_next self_ret>after2 switch>"),
    "no return compression": Case(
        f"{START} pge=outer tnt=T tip=outer_ret tip=leave pgd",
        ">outer outer>leaf leaf_test>leaf_ret leaf_ret>outer_ret outer_ret>leave leave>",
        "noretcomp"),
    "every size of address": Case(
        f"{START} pge=leave/6 tip=switch/1 tip=leave/2 tip=switch/3 tip=leave/4 pgd",
        ">leave leave>switch switch>leave leave>switch switch>leave leave>"),
    "a system call": Case(
        f"{START} pge=system pgd pge=resumed pgd", ">system enter> >resumed leave>"),
    "interrupts": Case(
        f"{START} pge=start tnt=N fup=test pgd pge=test fup=test tip=leave pgd",
        f">start {LOOP} test> >test test>leave leave>"),
    "a PSB inside a block": Case(
        f"{START} pge=start tnt=N psb mode64 fup=test psbend tnt=N fup=start pgd",
        f">start {LOOP * 2} start>"),
    "a start at a PSB": Case(
        "pad tnt=TT psb mode64 fup=middle psbend tnt=N fup=start pgd", f"{LOOP * 2} start>"),
    "a transaction": Case(
        f"{START} pge=lock tx_begin fup=lock tnt=T tx_commit fup=unlock pgd",
        ">lock locked_test>unlock unlocked>"),
    "an abort": Case(
        f"{START} pge=lock tx_begin fup=lock tx_abort fup=locked_test tip=fallback pgd",
        ">lock locked_test>fallback fallback>"),
    "32-bit code": Case(
        f"{START} pge=to32 mode32 tip=narrow tip=narrow_call pgd",
        ">to32 to32>narrow narrow_jump>narrow_call narrow_call>", peers="libipt"),
    "an overflow": Case(
        f"{START} pge=start tnt=N ovf fup=system pgd", ">start !7@middle >system enter>",
        peers="perf"),
    "an overflow that ends outside": Case(
        f"{START} pge=switch tip=start ovf pge=system pgd",
        ">switch switch>start !7@start >system enter>", peers="perf"),
    "a filter's edge at a jump": Case(
        f"{START} pge=middle pgd=start", ">middle back>start", peers="libipt"),
    "a filter's edge at a condition": Case(
        f"{START} pge=start pgd=caller", ">start test>caller", peers="libipt"),
    "packets without effect": Case(
        f"{START} pad pge=switch mnt=1 pad pip=0x100 vmcs=5 cbr=10 tip=leave pad pgd stop",
        ">switch switch>leave leave>", peers="perf"),
    "PEBS blocks": Case(
        f"{START} pge=start bbp8 bip8=0x0202 bip8=4 bbp4 bip4=6 bep_ip fup=test tnt=NNNNN "
        "bbp4 bip4=1 bep tnt=N fup=start pgd", f">start {LOOP * 6} start>", peers="perf"),
    "event trace": Case(
        f"{START} pge=start evd=5 cfe_ip=2 fup=test tnt=N mode64 fup=test cfe=14 fup=test pgd",
        f">start {LOOP} test>", peers="perf"),
    "a trigger": Case(f"{START} pge=switch trig=1 pgd", ">switch switch>", peers=""),
    "a bad packet": Case(
        f"{START} pge=switch bad tip=leave psb mode64 fup=system psbend pgd",
        ">switch !3@switch >system enter>", peers=""),
    "a TIP for a condition": Case(
        f"{START} pge=start tip=system pgd", ">start !6@test >system enter>", peers=""),
    "a return without a call": Case(
        f"{START} pge=leaf_ret tnt=T tnt=T tip=leave pgd", ">leaf_ret !6@leaf_ret >leave leave>",
        peers=""),
    "returns are forgotten after an error": Case(
        f"{START} pge=call2 tip=start tip=leaf_ret tnt=T",
        ">call2 call2>start !6@test >leaf_ret !6@leaf_ret", peers=""),
    "a FUP without its TIP": Case(
        f"{START} pge=start fup=test tnt=T pge=leave pgd", ">start !6@test >leave leave>",
        peers=""),
    "code that is not mapped": Case(
        f"{START} pge=switch tip=0x9000 tnt=T tip=0x9100 tip=leave pgd",
        ">switch switch>0x9000 !5@0x9000 >leave leave>", peers=""),
    "bytes that are no instruction": Case(
        f"{START} pge=switch tip=rubbish tip=leave pgd",
        ">switch switch>rubbish !5@rubbish >leave leave>", peers=""),
    "a guest": Case(
        f"{START} pge=switch pip=0x101 tip=start tnt=NN fup=test pip=0x100 tip=leave pgd",
        ">switch switch>start !5@start >leave leave>", peers=""),
}
