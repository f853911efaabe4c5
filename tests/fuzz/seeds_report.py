"""Recordings with tasks and stacks, and with each feature that the header shows."""

from support import Recording, examples


def with_features(big_endian):
    recording = Recording(examples.GROUP, big_endian=big_endian)
    u32, u64, text = recording.pack.u32, recording.pack.u64, recording.pack.string
    pair = u32(1) + text("a") + text("b")
    program = u32(0, 7) + bytes(96) + u32(1, 1) + u64(0, 8) + bytes(56) + u64(12)
    for feature, body in {
        7: u32(1, 1),
        13: 2 * (u32(1) + text("0")) + u32(0, 0, 1) + text("0") + u32(0),
        14: u32(1, 0) + u64(2, 1) + text("0"),
        16: u32(1, 4) + text("cpu"),
        20: u32(1, 1, 1, 64, 64, 8) + text("Data") + text("32K") + text("0"),
        21: u64(1, 2),
        22: u64(1, 4096, 1, 0, 3, 3, 5),
        23: u64(1),
        25: u32(1, len(program), 24) + u64(0) + program + bytes(24),
        26: u32(1, 7, 4, 0),
        28: pair,
        29: u32(1, 1) + u64(2, 1),
        30: pair,
        31: u32(1) + pair + text("cpu"),
        32: u32(17, 1, 0, 1, 0) + text("MC") + text("1") + text("0"),
    }.items():
        recording.feature(feature, hex=body)
    return recording


def seeds():
    for big_endian in (False, True):
        recordings = [Recording(text, big_endian=big_endian) for text in examples.ALL.values()]
        for recording in [*recordings, with_features(big_endian)]:
            yield recording.to_bytes("v2", 0)
            yield recording.to_bytes("pipe", 0)
