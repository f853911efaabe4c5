"""The letters' number, the program and a recording of each traced case."""

from support.intel_pt import PID, add_process, encode, start_recording
from support.intel_pt_cases import CASES, PROGRAM

CLOCKS = "psb cyc=1 tsc=5000 tma=50 cbr=20 psbend cyc=9 mtc=51 cyc=70 mtc=52 "
EVENTS = " pge=writer ptw8_ip=1 fup=write mwait=1 pwre=1 exstop_ip fup=wait pwrx=1 pgd"


def seeds():
    for number, case in enumerate(CASES.values()):
        per_cpu = number % 3 == 0
        recording = start_recording(case.terms + " tsc mtc cyc power" * bool(number % 5),
                                    per_cpu=per_cpu, switches=2 * per_cpu, snapshot=number % 4 == 0)
        add_process(recording, PROGRAM, "/proc/self/fd/77")
        recording.switch(pid=PID, time=2)
        trace = encode(CLOCKS + case.packets + EVENTS, PROGRAM.labels)
        if number % 7 == 0:  # long enough for two chunks
            trace += encode("pge=start " + "tnt=NNNNNN cyc=5 " * 2100, PROGRAM.labels) + trace
        for index, data in enumerate((trace, trace[:200])):
            recording.auxtrace(hex=data, offset=index * len(trace), idx=index * per_cpu, tid=PID,
                               cpu=index if per_cpu else -1)
        yield bytes([number]) + PROGRAM.elf().ljust(511, b"\0") + recording.to_bytes("pipe")
