"""Recordings that have some of everything, for seeds and for tests of whole containers."""

TASKS = r"""
    event cpu-clock sample=+callchain flags=defer_callchain,defer_output
    mmap   time=0 pid=-1 tid=0 mode=kernel start=0xffffffff81000000 len=0x1000000 file=[kernel]_text
    comm   time=0 pid=10 name=sh
    comm   time=1000 pid=10 name=make exec=1
    mmap2  pid=10 start=0x1000 len=0x4000 file=/bin/make
    mmap2  pid=10 start=0x2000 len=0x1000 file=/lib/c.so build_id=00112233445566778899aabb
    fork   pid=11 ppid=10 cpu=1
    sample pid=10 ip=0x1010 callchain=user,0x1010,0x1200
    round
    sample pid=11 cpu=1 ip=0xffffffff81000010 callchain=kernel,0xffffffff81000010,deferred,7
    deferred pid=11 cpu=1 cookie=7 callchain=0x2010,0x1200
    switch pid=11 cpu=1 out=1 preempt=1
    switch pid=10 other_pid=11
    lost   count=3
    round
    comm   pid=11 cpu=1 name="\xe6\x97\xa5\xe6\t"
    sample pid=11 cpu=1 ip=0x1020 callchain=user,0x1020
    exit   pid=11 ppid=10 cpu=1
    build_id file=/bin/make id=00112233445566778899aabbccddeeff00112233
    feature clock_data u32=1,1 u64=1700000000000000000,500
"""

_EVERY_FIELD = ("+addr,id,stream_id,read,callchain,raw,branch_stack,regs_user,stack_user,weight,"
                "data_src,transaction,regs_intr,phys_addr,cgroup,data_page_size,code_page_size,aux")
SAMPLE_FIELDS = (
    f"event cycles sample={_EVERY_FIELD} read_format=enabled,running,id,lost "
    "branch_type=any,hw_index regs_user=0x180 regs_intr=0x3 stack_user=16\n"
    "sample ip=0x10 addr=0x20 stream_id=3 period=4 read=5 callchain=user,0x10,0x11 raw=01020304 "
    "branch_stack=0x30/0x31/1/9,0x32/0x33 regs_user=0x40,0x41 "
    "stack_user=000102030405060708090a0b0c0d0e0f weight=6 data_src=7 transaction=8 "
    "regs_intr=0x50,0x51 phys_addr=0x60 cgroup=9 data_page_size=4096 code_page_size=8192 "
    "aux=0102030405060708\n"
    "sample read=9\n")

GROUP = """
    event cpu-clock sample=+read read_format=group,id
    event page-faults sample=+read read_format=group,id leader=cpu-clock
    event bpf-output sample=+raw
    sample read=10,1
    sample read=25,1
    sample event=bpf-output raw=010203040506070809101112
    sample read=45,8
"""

TRACEPOINTS = (
    "tracepoint a:numbers fields='s8 tiny; short small; int event; unsigned int u; long l; "
    "unsigned long address; void * pointer; u64 big; s64 negative; int three[3]' "
    """print='"%d %lx", REC->small, REC->address'\n"""
    "tracepoint b:strings fields='char comm[16]; __data_loc char[] path; __rel_loc char[] near; "
    """int perf_ip' print='"%s %s", REC->comm, __get_str(path)'\n"""
    "sample event=a:numbers .tiny=-1 .small=-2 .event=-3 .u=4000000000 .l=-5 .address=0xabc "
    ".pointer=0xdef .big=0xf000000000000000 .negative=-6 .three=1,-2,3\n"
    r'sample event=b:strings cpu=1 .comm="a\tb" .path=/bin/sh .near=x .perf_ip=1' "\n")

OTHER_RECORDS = """
    sample
    record throttle u64=1,1001,1001
    record namespaces u32=100,100 u64=1,2,3
    record cgroup u64=9 text=/one
    record ksymbol u64=0xffffffffc0000000 hex=1000000001000000 text=bpf_prog
    record event_update u64=2,1001 text=renamed
    record id_index u64=1,1001,0,0,100
    record time_conv u64=1,2,3
    record 60 u64=1
    record 120 u64=2
    lost_samples count=2
    auxtrace hex=0282028202820282
    feature 200 hex=01020304
    sample
"""

ALL = {"tasks": TASKS, "sample-fields": SAMPLE_FIELDS, "group": GROUP, "tracepoints": TRACEPOINTS,
       "other-records": OTHER_RECORDS}
