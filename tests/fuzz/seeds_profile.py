"""Recordings with stacks, waits and branches."""

from support import Recording, examples

MAPS = """
    comm name="a b;<c>" exec=1
    mmap2 start=0x100000 len=0x400000 file=/bin/exe
    mmap2 start=0x800000 len=0x1000 file=/lib/hidden.so build_id=0102030405
"""
WAITS = ('tracepoint sched:sched_switch sample=+raw,callchain period=1 flags=%s '
         'fields="pid_t prev_pid; long prev_state; pid_t next_pid"') + MAPS + """
    sample ip=0x100010 callchain=user,0x100010,0x800020 .prev_pid=100 .next_pid=101
    sample tid=101 ip=0x100010 callchain=user,0x100010 .prev_pid=101 .next_pid=100
    switch
    exit tid=101
"""
BRANCHES = """
    event cpu_core/cycles/P sample=+branch_stack
    event cpu_atom/cycles/P sample=+branch_stack
""" + MAPS + """
    sample ip=0x200000 branch_stack=0x200040/0x200000/1,0x800010/0x200020
    sample ip=0x800000 event=1 branch_stack=0x200040/0x800000,0x200010/0x200020
"""


def seeds():
    for text in (WAITS % "context_switch", WAITS % "task", BRANCHES, *examples.ALL.values()):
        for container in ("v2", "pipe"):
            yield Recording(text).to_bytes(container)
