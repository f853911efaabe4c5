"""Every container, byte order and perf version gives the same events."""

import os
import threading

import pytest

from support import Recording, examples

CONTAINERS = [("v1", 0), ("v3", 0), ("pipe", 0), ("directory", 0), ("v2", 1), ("v2", 2),
              ("v3", 2), ("pipe", 1), ("pipe", 2), ("directory", 1)]


@pytest.mark.parametrize("name", examples.ALL)
@pytest.mark.parametrize("big_endian", [False, True], ids=["little", "big"])
def test_every_container_gives_the_same_events(to_ctf, build, name, big_endian):
    def convert(path, **options):
        # The words of bpf-output are in the writer's byte order, which the example ignores.
        return [event for event in to_ctf(path, "--all", **options) if event.name != "bpf-output"]

    expected = convert(build(examples.ALL[name]))
    assert expected
    recording = Recording(examples.ALL[name], big_endian=big_endian)
    for container, compress in [("v2", 0), *CONTAINERS]:
        # Tiny payloads cut the inner records at every possible place.
        path = recording.write(f"{container}-{compress}", container, compress, payload_size=13)
        assert convert(path) == expected, path
        if container == "pipe":
            assert convert(path, piped=True) == expected, path


def test_a_32_bit_big_endian_feature_bitmap(to_ctf, build):
    path = build("event named\nfeature e_machine u32=20,0\nsample", big_endian=True, long_size=4)
    assert [event.name for event in to_ctf(path)] == ["named"]


@pytest.mark.parametrize("size", [64, 72, 96, 112, 136, 144, 512])
@pytest.mark.parametrize("container", ["v2", "v3", "pipe"])
def test_attrs_of_any_size(to_ctf, build, size, container):
    path = build("event a\nevent b\nsample event=b ip=1\nsample event=a ip=2", attr_size=size,
                 container=container)
    assert [(event.name, event.number("perf_ip")) for event in to_ctf(path)] == [("b", 1), ("a", 2)]


def test_a_file_without_names_or_trailers(to_ctf, build):
    events = to_ctf(build("""
        event cycles sample=ip,tid,time sample_id_all=0
        feature event_desc absent=1
        comm name=old
        sample time=7
    """, container="v1", attr_size=64), "--all")
    assert [(event.name.split(":")[0], event.time) for event in events] == [
        ("perf_comm", 7), ("cycles", 7)]


def test_the_id_is_found_among_other_fields(to_ctf, build):
    events = to_ctf(build("""
        event a sample=ip,tid,time,id,cpu ids=5,6
        event b sample=ip,tid,time,id,cpu,period ids=7,8
        sample event=b id=8
        comm   event=b id=7 cpu=3 name=x
        sample event=a id=6
    """), "--all")
    assert [(event.name, event.cpu) for event in events] == [("b", 0), ("perf_comm", 3), ("a", 0)]


def test_records_need_not_be_aligned(to_ctf, build):
    assert len(to_ctf(build("sample\nrecord 120 hex=010203\nsample\nsample"))) == 3


def test_a_directory_may_have_empty_files(to_ctf, build):
    path = build("sample cpu=0\nsample cpu=1", container="directory")
    (path / "data.2").touch()
    assert [event.cpu for event in to_ctf(path)] == [0, 1]


@pytest.mark.parametrize("container", ["v2", "pipe"])
def test_records_between_large_traces(to_ctf, build, container):
    recording = Recording()
    for start in (0, 200, 400):
        recording.auxtrace(hex=bytes(300000))
        recording.bulk("sample", 200, ip=range(start, start + 200))
    events = to_ctf(build(recording, container=container), piped=container == "pipe")
    assert [event.number("perf_ip") for event in events] == list(range(600))


def test_a_fifo(to_ctf, tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    data = Recording("sample\nsample").to_bytes("pipe")
    threading.Thread(target=fifo.write_bytes, args=[data], daemon=True).start()
    assert len(to_ctf(fifo)) == 2


@pytest.mark.parametrize("container", ["v2", "v3"])
def test_a_file_on_standard_input(to_ctf, build, container):
    path = build("sample\nsample", container=container)
    with open(path) as file:
        assert len(to_ctf("-", stdin=file)) == 2
    assert len(to_ctf(path, piped=True)) == 2
