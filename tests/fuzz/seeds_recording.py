"""Whole recordings, in every container and both byte orders."""

from support import Recording, examples

CONTAINERS = [("v1", 0), ("v2", 0), ("v3", 0), ("pipe", 0), ("killed", 0), ("v2", 1), ("pipe", 2)]


def seeds():
    for text in examples.ALL.values():
        for big_endian in (False, True):
            for container, compress in CONTAINERS:
                yield Recording(text, big_endian=big_endian).to_bytes(container, compress)
