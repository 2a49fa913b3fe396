"""dsppay and dspdepay: through files, TCP and shared memory, and against the layout in docs/formats.md."""

import json
import signal
import socket
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

import recordings
import tables
from pipelines import eventually

DETECT = "dspdetect calibration=0.05 before=0.0002 after=0.0004"
HEADER = struct.Struct("<4sHHIIqqI")


@pytest.fixture
def recording(folder):
    return recordings.neuropixels("run", recordings.spiking_counts(6000, 17), 1, imSampRate=30000.39)


def packet(kind, payload, described=0, first=0, end=0, version=1, size=None):
    header = HEADER.pack(
        b"GDSP", version, kind, len(payload) if size is None else size, described, first, end, zlib.crc32(payload)
    )
    return header + struct.pack("<I", zlib.crc32(header)) + payload


def packets_of(launch, chain, kinds=(0, 1, 2)):
    """By default without the history and the faults, which a sender may leave out."""
    launch(f"{chain} ! dsppay interval=0.05 ! filesink location=packets")
    rest, found = Path("packets").read_bytes(), []
    while rest:
        end = 40 + HEADER.unpack_from(rest)[3]
        found.append(rest[:end])
        rest = rest[end:]
    return [one for one in found if HEADER.unpack_from(one)[2] in kinds]


def unpack(launch, packets, sink="dspfilesink"):
    Path("sent").write_bytes(b"".join(packets))
    return launch.attempt(f"filesrc location=sent blocksize=999 ! dspdepay ! {sink} location=o.npy overwrite=true")


def test_the_bytes_are_those_that_the_manual_gives(launch_on_cpu, recording):
    description, first, *_, last = packets_of(launch_on_cpu, f"{recording.source} block-frames=500")
    counts = Path("run_g0_t0.imec0.ap.bin").read_bytes()[: 500 * 34]
    assert description == packet(0, description[40:])
    assert struct.unpack_from("<ii?I", description, 40) == (3000039, 100, False, 0)
    assert first == packet(1, counts, zlib.crc32(description[40:]), 0, 500)
    assert last == packet(2, b"")


def test_a_signal_keeps_its_samples_rate_and_table(launch, recording):
    launch(f"{recording.source} ! dspfilesink location=direct.npy")
    run = unpack(launch, packets_of(launch, recording.source))
    assert (run.status, run.warnings) == (0, [])
    np.testing.assert_allclose(np.load("o.npy"), recording.samples, rtol=1e-6)
    assert tables.stream("o.npy") == tables.stream("direct.npy")
    assert tables.stream("o.npy").rate == 30000.39


def test_events_keep_all_their_fields(launch, recording):
    (direct,) = launch.events(f"{recording.source} ! {DETECT}")
    assert unpack(launch, packets_of(launch, f"{recording.source} ! {DETECT}"), "dspeventsink").status == 0
    assert len(direct) > 10
    assert np.load("o.npy").tobytes() == direct.tobytes()


def test_margins_stay_unwritten_and_a_channel_that_entered_flat_stays_silent(launch_on_cpu):
    x = recordings.spiking_counts(9000, 8)
    x[:, 3] = 0
    chain = f"{recordings.npy('flat', x).source} start=0.1 stop=0.2 margin=0.05 ! dspreference"
    direct, sent = launch_on_cpu.events(
        *(f"{chain} {hop} ! dspdetect threshold=3 calibration=2" for hop in ("", "! dsppay ! dspdepay"))
    )
    assert len(direct) > 10
    assert sent.tobytes() == direct.tobytes()


def sidecar(location):
    return json.loads(Path(f"{location}.json").read_text())


def test_the_edges_of_faults_give_no_events_behind_the_senders_filters(launch_on_cpu):
    x = np.random.default_rng(0).normal(3000, 10, (30000, 4)).round().astype("<i2")
    x[9000:12000, 1], x[20000:20100, 2], x[[5000, 15000, 25000], [0, 1, 2]] = 0, 32767, 2800
    x.tofile("in.dat")
    chain = "dspfilesrc location=in.dat channels=4 rate=30000 block-frames=700 ! dspiir highpass=300 zero-phase=true"
    packets = packets_of(launch_on_cpu, chain, range(5))
    assert unpack(launch_on_cpu, packets, "dspdetect threshold=8 ! dspeventsink").status == 0
    assert np.load("o.npy")[["frame", "channel"]].tolist() == [(5000, 0), (15000, 1), (25000, 2)]
    faults = b"".join(one[40:] for one in packets if HEADER.unpack_from(one)[2] == 4)
    [(_, _, first_s, last_s, _)] = [one for one in struct.iter_unpack("<Iidd?", faults) if one[:2] == (1, 1)]
    assert first_s <= 12000 / 30000 <= last_s < first_s + 0.002


@pytest.mark.parametrize("hop", ["", "filesink location=sent"])
def test_the_senders_warnings_and_metadata_reach_the_receivers_sidecar(launch_on_cpu, hop):
    counts = recordings.spiking_counts(3000, 4)
    source = recordings.neuropixels("run", counts, firstSample=60000, imSampRate=30000, imDatPrb_sn=77).source
    sender = f"{source} block-frames=500 ! dspiir highpass=300 ! dspdownload format=S8 gain=0.01 ! dsppay"
    receiver = "dspdepay ! dspfilesink location=o.npy"
    (warning,) = launch_on_cpu(f"{sender} ! {hop or receiver}").warnings
    if hop:
        assert launch_on_cpu(f"filesrc location=sent ! {receiver}").warnings == []
    said = sidecar("o.npy")
    assert "were clipped" in warning
    assert (said["warnings"], said["complete"]) == ([warning], True)
    assert (said["start_time"], said["is_filtered"], said["spikeglx"]["imDatPrb_sn"]) == (2, True, "77")


def test_a_sender_that_was_cut_short_leaves_the_receivers_output_incomplete(launch_on_cpu):
    line = "-e dsptestsrc channels=4 duration=1000 block-frames=9000 ! identity sleep-time=20000 ! dsppay"
    with launch_on_cpu.start(f"{line} ! filesink location=sent") as sender:
        eventually(lambda: "New clock" in sender.said() and Path("sent").stat().st_size > 0)
        assert sender.interrupt_group().status == 0
    (warning,) = launch_on_cpu("filesrc location=sent ! dspdepay ! dspfilesink location=o.npy").warnings
    assert "cut short" in warning
    assert not sidecar("o.npy")["complete"]
    assert "cut short" in launch_on_cpu.refusal("filesrc location=sent ! dspdepay ! dspcontext strict=true")


def test_a_late_joiner_begins_at_the_next_description_and_a_lost_packet_is_a_gap(launch_on_cpu, recording):
    packets = packets_of(launch_on_cpu, f"{recording.source} block-frames=500")
    kept = [one for one in packets[2:] if HEADER.unpack_from(one)[5] != 2500]
    (warning,) = unpack(launch_on_cpu, kept).warnings
    assert "500 frames are missing from frame 2500" in warning
    np.testing.assert_allclose(np.load("o.npy"), recording.samples[np.r_[1500:2500, 3000:6000]], rtol=1e-6)
    assert sidecar("o.npy")["runs"] == [[0, 1500], [1000, 3000]]


def test_a_stream_that_breaks_off_keeps_its_whole_packets_and_is_an_error(launch_on_cpu, recording):
    packets = packets_of(launch_on_cpu, f"{recording.source} block-frames=500")
    assert "broke off at frame 1000" in unpack(launch_on_cpu, [*packets[:3], packets[3][:100]]).error
    assert len(np.load("o.npy")) == 1000


def test_a_damaged_or_oversized_packet_is_an_error(launch_on_cpu, recording):
    description, data, *_ = packets_of(launch_on_cpu, f"{recording.source} block-frames=500")
    text, check = description[40:], zlib.crc32(description[40:])
    for packets, words in [
        ([b"RIFF" + bytes(99)], "no packet of dsppay"),
        ([description, data[:9] + b"\xff" + data[10:]], "header of a packet is damaged"),
        ([description, data[:99] + bytes([data[99] ^ 1]) + data[100:]], "content of a packet is damaged"),
        ([packet(1, b"", size=2**32 - 1)], "beyond the limit of 256 MiB"),
        ([packet(0, text, version=2)], "version 2"),
        ([packet(0, text[:-5])], "cut short"),
        ([packet(0, bytes(8) + text[8:])], "rate"),
        ([packet(0, text[:45] + struct.pack("<I", 2**31) + text[49:])], "channels"),
        ([description, packet(1, data[40:], check, 0, 501)], "does not hold the frames"),
        ([description, packet(1, data[40:], check, -500, 0)], "does not hold the frames"),
        ([description, packet(3, bytes(20))], "history of the stream is cut short"),
        ([description, packet(4, struct.pack("<Iidd?", 0, 17, 0, 0, True), check)], "on channel 17"),
        ([description, packet(4, struct.pack("<Iidd?", 0, 0, np.nan, 0, True), check)], "time of nan"),
        ([data], "before any description"),
    ]:
        run = unpack(launch_on_cpu, packets)
        assert run.refused
        assert words in run.error


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.own_network
@pytest.mark.parametrize("transport", ["tcp", "shm"])
def test_a_receiver_joins_a_live_stream_late_with_true_indices(launch_on_cpu, transport):
    index = np.arange(20000, dtype="f4")
    recording = recordings.npy("ramp", np.column_stack([index, index % 100 == 0]), 1000)
    sink, source, is_ready = {
        "tcp": (
            "tcpserversink host=127.0.0.1 port=5000",
            "tcpclientsrc host=127.0.0.1 port=5000",
            lambda: is_listening(5000),
        ),
        "shm": (
            "shmsink socket-path=shm wait-for-connection=false",
            "shmsrc socket-path=shm is-live=true",
            Path("shm").exists,
        ),
    }[transport]
    line = f"-e {recording.source} is-live=true block-frames=10 ! tee name=t ! dsppay ! {sink} sync=false async=false"
    with launch_on_cpu.start(f"{line} t. ! dspfilesink location=sent.npy") as sender:
        eventually(lambda: is_ready() and Path("sent.npy").exists() and Path("sent.npy").stat().st_size > 4000)
        with launch_on_cpu.start(
            f"{source} ! dspdepay ! tee name=t ! dspfilesink location=o.npy",
            "t. ! dspselect keep=1 ! dspcrossings level=0.5 ! dspeventsink location=e.npy",
        ) as receiver:
            eventually(lambda: Path("o.npy").exists() and Path("o.npy").stat().st_size > 4000)
            # The shmsink of GStreamer 1.22 posts an error of its own while it shuts down.
            assert "Got EOS" in sender.interrupt_group().stdout
            (warning,) = receiver.finish().warnings
            assert "the run that sent it was cut short" in warning
    received = np.load("o.npy")[:, 0]
    assert received[0] > 0
    np.testing.assert_array_equal(received, np.load("sent.npy")[int(received[0]) :, 0])
    assert set(np.load("e.npy")["frame"]) - {received[0]} == set(received[1:][received[1:] % 100 == 0])


@pytest.mark.own_network
@pytest.mark.parametrize(
    ("fate", "words"), [(signal.SIGKILL, "broke off"), (signal.SIGSTOP, "Could not read"), (None, "")]
)
def test_a_sender_that_vanishes_is_an_error_but_ctrl_c_is_none_and_what_came_is_kept(launch_on_cpu, fate, words):
    line = "dsptestsrc channels=4 duration=99 is-live=true ! dsppay ! tcpserversink host=127.0.0.1 port=5000 sync=false"
    with launch_on_cpu.start(line) as sender:
        eventually(lambda: is_listening(5000))
        source = "-e tcpclientsrc host=127.0.0.1 port=5000 timeout=2"
        with launch_on_cpu.start(f"{source} ! dspdepay ! dspfilesink location=o.npy") as receiver:
            eventually(lambda: Path("o.npy").exists() and Path("o.npy").stat().st_size > 9000)
            (sender if fate else receiver).process.send_signal(fate or signal.SIGINT)
            run = receiver.wait()
    assert run.refused == bool(fate)
    assert words in run.error
    assert len(np.load("o.npy")) >= 500
