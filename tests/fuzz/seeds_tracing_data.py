"""Tracing data with every kind of field, in both byte orders and word sizes."""

from support import Recording, examples, read

MORE = "tracepoint b:more fields='__data_loc cpumask_t mask; u8 mac[6]; char rest[]; u16 x[0]'\n"


def seeds():
    for big_endian in (False, True):
        for long_size in (4, 8):
            recording = Recording(MORE + examples.TRACEPOINTS, big_endian=big_endian,
                                  long_size=long_size)
            yield read(recording.to_bytes("pipe")).feature("tracing_data")
