"""The events of each recorder's format, against MNE, neo and pyxdf, and on the frames that dspfilesrc gives."""

import warnings
from pathlib import Path

import numpy as np
import pytest

import gstdsp
import lab_files
import real_data
import vendor_files
from lab_files import counts
from peers import peer

pytestmark = [pytest.mark.usefixtures("folder"), pytest.mark.filterwarnings("error::gstdsp.DspWarning")]


def rows(events, *fields):
    names = [events.channels[channel].name for channel in events["channel"]]
    return list(zip(*(names if field == "list" else events[field].tolist() for field in fields), strict=True))


def ramp(frames):
    """Each sample is its own row in the file."""
    return np.arange(frames, dtype="<i2")[:, None]


def counts_at(location, frames, **options):
    recording = gstdsp.read(location, **options)
    return [
        round(float(recording[frame : frame + 1][0, 0]) / (recording.channels[0].resolution or 1)) for frame in frames
    ]


@pytest.mark.parametrize("path", real_data.find("brainvision/mne/*.vmrk"))
def test_brainvision_markers_have_the_texts_and_codes_of_mne(path):
    mne = peer("mne")
    raw = mne.io.read_raw_brainvision(path.with_suffix(".vhdr"), verbose="error")
    theirs = mne.read_annotations(path, sfreq=raw.info["sfreq"])
    # The parser of a Raw would leave out the markers beyond its end.
    parser = mne.io.brainvision.brainvision._BVEventParser()
    codes = {text: parser(text) for text in sorted(theirs.description)}
    ours = gstdsp.read_events(path)
    assert ours.rate == raw.info["sfreq"]
    assert rows(ours, "text", "code") == [(text, codes[text]) for text in theirs.description]
    np.testing.assert_allclose([ours.times, ours.duration], [theirs.onset, theirs.duration], atol=1e-12)


def test_brainvision_markers_stay_on_their_samples_after_a_pause():
    markers = ["Stimulus,S  7,100,5,0", r"Comment,süß\1 =1,101,,0", "Response,R 12,150,1,0", "Stimulus,S  7,260,1,0"]
    starts = [(0, "20200101100000000000"), (100, "20200101100002000000")]
    vendor_files.brainvision("in.vhdr", ramp(200), starts, markers=markers)
    events = gstdsp.read_events("in.vhdr")
    assert rows(events, "frame", "list", "code", "duration", "text") == [
        (99, "Stimulus", 7, 0.005, "Stimulus/S  7"),
        (2000, "New Segment", 99999, 0.001, "New Segment/"),
        (2000, "Comment", 10001, 0, "Comment/süß, =1"),
        (2049, "Response", 1012, 0.001, "Response/R 12"),
        (2159, "Stimulus", 7, 0.001, "Stimulus/S  7"),
    ]
    assert counts_at("in.vhdr", events.frame[:4]) == [99, 100, 100, 149]
    assert events.searched == [(0, 100), (2000, 2160)]
    assert gstdsp.read_events(".", select="Stim*,Response").code.tolist() == [7, 1012, 7]


def test_a_repeated_key_loses_no_marker_and_a_bad_position_is_refused():
    vendor_files.brainvision("in.vhdr", ramp(200))
    start = Path("in.vmrk").read_text()
    Path("in.vmrk").write_text(start + "Mk2=Stimulus,S  1,5,1,0\nMk2=Stimulus,S  2,9,1,0\n")
    assert gstdsp.read_events("in.eeg").code.tolist() == [1, 2]
    Path("in.vmrk").write_text(start + "Mk2=Comment,a,b,5,1,0\n")
    with pytest.raises(ValueError, match='marker 2 has the position "b"'):
        gstdsp.read_events("in.vhdr")


@pytest.mark.parametrize("path", [*real_data.find("edf-annotations/*.edf"), *real_data.find("edf/pyedflib-*")])
def test_edf_annotations_are_those_of_mne(path):
    theirs, ours = peer("mne").read_annotations(path), gstdsp.read_events(path)
    assert ours.text.tolist() == list(theirs.description)
    # MNE keeps a Raw's onsets in microseconds, and rounds those to frames.
    np.testing.assert_array_equal(ours.frame, np.round(theirs.onset.round(6) * ours.rate))
    np.testing.assert_array_equal(ours.duration, theirs.duration)
    assert ours.code.tolist() == [sorted(set(theirs.description)).index(text) + 1 for text in theirs.description]


@pytest.mark.parametrize("name", ["in.edf", "in.bdf"])
def test_annotations_of_a_file_with_pauses_that_starts_within_a_second(name):
    def annotations(*records):
        samples = vendor_files.edf_annotations(records)
        if name == "in.bdf":
            samples = [np.pad(row.view("u1").reshape(-1, 3), [(0, 0), (0, 1)]).view("<i4")[:, 0] for row in samples]
        return lab_files.edf_signal(f"{name[-3:].upper()} Annotations", samples, "")

    signals = [
        lab_files.edf_signal("C3", ramp(200).reshape(2, 100), physical=(-32768, 32767)),
        lab_files.edf_signal("Resp", ramp(20).reshape(2, 10)),
        annotations("+0.25\x14\x14first\x14\0-1\x14early\x14", "+7.25\x14\x14\0+7.5\x150.125\x14b\x1412\x14"),
        annotations("+3\x14in the pause\x14", ""),
    ]
    lab_files.edf(name, signals, variant=f"{name[-3:].upper()}+D")
    events = gstdsp.read_events(name)
    assert rows(events, "frame", "code", "duration", "text") == [
        (-125, 14, 0, "early"),
        (0, 15, 0, "first"),
        (275, 16, 0, "in the pause"),
        (725, 13, 0.125, "b"),
        (725, 12, 0.125, "12"),
    ]
    assert counts_at(name, [725], stream_name="100Hz") == [125]
    # 72.5 goes to the even frame.
    assert gstdsp.read_events(name, stream_name="10Hz").frame[-1] == 72


def test_damaged_or_missing_annotations_are_told():
    records = vendor_files.edf_annotations(["+0\x14\x14\0+x\x14lost\x14\0+0.5\x14kept\x14"])
    lab_files.edf("in.edf", [lab_files.edf_signal("EDF Annotations", records, "")], record_s=0)
    with pytest.warns(gstdsp.DspWarning, match="1 damaged annotations"):
        assert rows(gstdsp.read_events("in.edf", rate=10), "frame", "text") == [(5, "kept")]
    lab_files.edf("in.bdf", [lab_files.edf_signal("Status", counts(2, 10), "")])
    with pytest.raises(ValueError, match=r"no annotations.*dspcrossings"):
        gstdsp.read_events("in.bdf")


@pytest.mark.parametrize("path", real_data.find("xdf/*.xdf"))
def test_xdf_markers_lie_at_the_samples_of_their_times_in_pyxdf(path):
    streams = peer("pyxdf").load_xdf(path, dejitter_timestamps=False)[0]
    [markers] = [one for one in streams if one["info"]["channel_format"] == ["string"] and len(one["time_stamps"])]
    [signal] = [one for one in streams if one["info"]["channel_format"] != ["string"] and len(one["time_stamps"])]
    is_split = path.name == "clock_resets.xdf"
    ours = gstdsp.read_events(path, stream_name="BioSemi" if is_split else "")
    assert ours.text.tolist() == [text for [text] in markers["time_series"]]
    stamps_s = signal["time_stamps"][: 12876 if is_split else None]
    within = (markers["time_stamps"] >= stamps_s[0]) & (markers["time_stamps"] <= stamps_s[-1])
    if is_split:
        # These stamps jitter by up to two frames.
        np.testing.assert_allclose(stamps_s[ours.frame[within]], markers["time_stamps"][within], atol=2.5 / 93, rtol=0)
        assert within.sum() > 50
    else:
        np.testing.assert_array_equal(ours.frame, np.round((markers["time_stamps"] - stamps_s[0]) * ours.rate))


def test_xdf_markers_follow_a_clock_that_pauses_and_wanders():
    steps = np.arange(20000)
    times_s = 50 + steps / 500.2 + 0.004 * np.sin(steps / 3000) + 4 * (steps >= 9000)
    chosen = np.array([10, 4700, 8999, 9000, 14100])
    streams = {
        "EEG": (500, ramp(20000), times_s),
        "words": (0, np.array([["go"], ["3"], ["é"]]), times_s[chosen[:3]]),
        "numbers": (0, np.array([[2.0], [0.5]], "f4"), times_s[chosen[3:]]),
        "mouse": (0, counts(4, 2), times_s[:4]),
    }
    vendor_files.xdf("in.xdf", streams, offset_s=1000)
    events = gstdsp.read_events("in.xdf")
    assert counts_at("in.xdf", events.frame) == chosen.tolist()
    assert rows(events, "list", "text") == [
        ("words", "go"),
        ("words", "3"),
        ("words", "é"),
        ("numbers", "2"),
        ("numbers", "0.5"),
    ]
    assert events.code[[1, 3]].tolist() == [3, 2]
    assert gstdsp.read_events("in.xdf", select="mouse.1").code.tolist() == counts(4, 2)[:, 1].tolist()


@pytest.mark.parametrize("jitter_s", [0, 0.01])
def test_xdf_markers_stay_on_their_samples_where_the_rate_changes_by_a_percent(jitter_s):
    steps = np.arange(30000)
    times_s = 50 + steps / 500 + 0.06 * np.sin(steps / 3000)
    late_s = np.random.default_rng(1).uniform(0, jitter_s, len(steps)) * (steps % 3 > 0)
    chosen = np.arange(1000, 29000, 997)
    streams = {"EEG": (500, ramp(30000), times_s + late_s), "M": (0, ramp(len(chosen)), times_s[chosen])}
    vendor_files.xdf("in.xdf", streams)
    assert gstdsp.read_events("in.xdf").frame.tolist() == chosen.tolist()


def test_xdf_markers_stay_on_their_samples_where_only_a_stretch_has_the_nominal_rate():
    times_s = 50 + np.cumsum(np.repeat([1 / 500, 1 / 510], [5000, 15000]))
    chosen = np.arange(500, 20000, 997)
    vendor_files.xdf("in.xdf", {"EEG": (500, ramp(20000), times_s), "M": (0, ramp(len(chosen)), times_s[chosen])})
    assert gstdsp.read_events("in.xdf", stream_name="EEG").frame.tolist() == chosen.tolist()
    first = gstdsp.read("in.xdf", stream_name="part1")
    with pytest.warns(gstdsp.DspWarning, match="shows a rate of 510 Hz"):
        second = gstdsp.read("in.xdf", stream_name="part2")
    for name, signal, part in [("part1", first, np.s_[:5]), ("part2", second, np.s_[5:])]:
        frames = gstdsp.read_events("in.xdf", stream_name=name).frame[part]
        np.testing.assert_array_equal(signal[:][frames, 0], chosen[part])


def test_xdf_measurements_do_not_change_the_codes_of_markers():
    times_s = np.array([1.0, 2.0])
    streams = {"M": (0, np.array([["go"], ["stop"]]), times_s), "gaze": (0, np.array([[0.5, 640]] * 2), times_s)}
    vendor_files.xdf("in.xdf", streams)
    assert gstdsp.read_events("in.xdf").code.tolist() == [1, 2]
    assert gstdsp.read_events("in.xdf", select="all").code.tolist() == [1, 641, 640, 2, 641, 640]


def test_xdf_signals_that_start_apart_must_be_chosen_and_markers_alone_start_at_0():
    markers = {"M": (0, np.array([["a"], ["b"]]), np.array([11.0, 12.5]))}
    signals = {name: (hz, ramp(50), start + np.arange(50) / hz) for name, hz, start in [("A", 10, 10), ("B", 20, 11)]}
    vendor_files.xdf("in.xdf", signals | markers)
    with pytest.raises(ValueError, match="set stream-name to one of: A, B"):
        gstdsp.read_events("in.xdf")
    assert [gstdsp.read_events("in.xdf", stream_name=name).frame.tolist() for name in "AB"] == [[10, 25], [0, 30]]
    vendor_files.xdf("alone.xdf", markers)
    events = gstdsp.read_events("alone.xdf")
    assert (events.times.tolist(), events.start_time) == ([0, 1.5], 11)


@pytest.mark.parametrize("path", real_data.find("blackrock/*/*.nev"))
def test_nev_words_and_spikes_are_those_of_neo(path):
    neo = peer("neo.rawio").BlackrockRawIO(str(path.with_suffix("")))
    neo.parse_header()
    segments = range(neo.segment_count(0))
    words, spikes = gstdsp.read_events(path), gstdsp.read_events(path, select="spikes")

    def frames(ticks):
        return np.rint((np.asarray(ticks) / 30000 - (spikes.start_time or 0)) * spikes.rate)

    theirs = [neo.get_event_timestamps(0, segment, 0) for segment in segments if neo.event_channels_count()]
    assert words.code.tolist() == [int(label) for _, _, labels in theirs for label in labels]
    np.testing.assert_array_equal(words.frame, frames([tick for ticks, _, _ in theirs for tick in ticks]))
    assert spikes.unit.max() + 1 == neo.spike_channels_count()
    for index, unit in enumerate(neo.header["spike_channels"]):
        electrode, unit_class = neo.internal_unit_ids[index]
        ours = spikes[(spikes.channel == electrode - 1) & (spikes.unit_class == unit_class)]
        ticks = np.concatenate([neo.get_spike_timestamps(0, segment, index, None, None) for segment in segments])
        # A tick halfway between two frames may round either way.
        np.testing.assert_allclose(
            ours.frame, np.sort(ticks / 30000 - (spikes.start_time or 0)) * spikes.rate, atol=0.501, rtol=0
        )
        waves = np.concatenate([neo.get_spike_raw_waveforms(0, segment, index, None, None) for segment in segments])
        peaks_uv = np.abs(waves.astype(float)).max(axis=(1, 2)) * unit["wf_gain"]
        np.testing.assert_allclose(np.sort(np.abs(ours.amplitude)), np.sort(peaks_uv), rtol=1e-6)


@pytest.mark.parametrize(("major", "ticks_hz", "start_s"), [(2, 30000, 2), (3, 10**9, 1_700_000_000)])
def test_nev_events_lie_on_the_frames_of_the_signal(major, ticks_hz, start_s):
    def tick(ms):
        return start_s * ticks_hz + ms * ticks_hz // 1000

    vendor_files.nsx("in.ns2", [(tick(0), ramp(200)[:100]), (tick(500), ramp(200)[100:])], 30, major, ticks_hz)
    packets = [
        vendor_files.nev_word(tick(7), 65280),
        vendor_files.nev_spike(tick(8), 2, 1, [4, -400, 80]),
        vendor_files.nev_word(tick(510), 65, is_serial=True),
        vendor_files.nev_comment(tick(505), "größer 🙂"),
        vendor_files.nev_comment(tick(520), "go"),
    ]
    vendor_files.nev("in.nev", packets, major, ticks_hz)
    for location in ["in.nev", "in.ns2", "."]:
        events = gstdsp.read_events(location)
        assert rows(events, "list", "code", "text") == [
            ("digital", 65280, ""),
            ("comments", 65282, "größer 🙂"),
            ("serial", 65, ""),
            ("comments", 65281, "go"),
        ]
        assert counts_at("in.ns2", events.frame) == [7, 105, 110, 120]
    assert rows(gstdsp.read_events("in.nev", select="spikes"), "frame", "list", "amplitude", "unit_class") == [
        (8, "tip", -100, 1)
    ]


def test_each_part_after_a_reset_of_the_clock_gets_its_own_events():
    vendor_files.nsx("in.ns2", [(0, ramp(1000)), (0, ramp(3000))], 30)
    vendor_files.nev("in.nev", [vendor_files.nev_word(24000, 1), vendor_files.nev_word(300, 2)])
    parts = [gstdsp.read_events("in.nev", stream_name=f"part{n}") for n in (1, 2)]
    assert [rows(part, "frame", "code") for part in parts] == [[(800, 1)], [(10, 2)]]
    with pytest.raises(ValueError, match=r"ns2\.part1, ns2\.part2"):
        gstdsp.read_events("in.nev")
    vendor_files.nev("in.nev", [vendor_files.nev_word(300, 1), vendor_files.nev_word(60000, 2)])
    assert [len(gstdsp.read_events("in.nev", stream_name=f"part{n}")) for n in (1, 2)] == [0, 2]
    vendor_files.nev("in.nev", [vendor_files.nev_word(300, 1)])
    with pytest.raises(ValueError, match="resets of the clock, which do not match"):
        gstdsp.read_events("in.nev", stream_name="part1")


@pytest.mark.parametrize("path", real_data.find("neuralynx/*/Events.nev"))
def test_neuralynx_events_are_those_of_neo(path):
    neo = peer("neo.rawio").NeuralynxRawIO(path.parent)
    neo.parse_header()
    records = np.sort(neo._nev_memmap[next(iter(neo._nev_memmap))], order="timestamp")
    ours = gstdsp.read_events(path.parent)
    assert ours.text.tolist() == [text.decode() for text in records["event_string"]]
    first_us = int(neo._sigs_memmaps[0][next(iter(neo._sigs_memmaps[0]))]["timestamp"][0])
    np.testing.assert_allclose(
        ours.times, (records["timestamp"].astype(int) - first_us) / 1e6, atol=0.51 / ours.rate, rtol=0
    )


def test_neuralynx_ports_are_lists_and_their_words_are_codes():
    start_us, port = 1_600_000_000_000_000, "TTL Input on AcqSystem1_0 board 0 port 1"
    vendor_files.ncs("CSC1.ncs", [(start_us, ramp(1024)[:512]), (start_us + 10**6, ramp(1024)[512:])])
    stored = [
        (0, 0, "Starting Recording"),
        (1000, 4, f"{port} value (0x0004)."),
        (10**6 + 500, 0, f"{port} value (0x0000)."),
    ]
    vendor_files.neuralynx_events("Events.nev", [(start_us + us, word, text) for us, word, text in stored])
    events = gstdsp.read_events("Events.nev")
    assert rows(events, "list", "code") == [("messages", 5), (port, 4), (port, 0)]
    assert counts_at("CSC1.ncs", events.frame) == [0, 32, 528]


@pytest.mark.parametrize("path", [*real_data.find("openephys-events/*"), *real_data.find("openephys/neo-np1300*/*")])
def test_open_ephys_pulses_and_messages_are_those_of_neo(path):
    warnings.filterwarnings("ignore", ".*is missing")
    neo = peer("neo.rawio").OpenEphysBinaryRawIO(path)
    neo.parse_header()
    ours = gstdsp.read_events(path)
    texts, pulses = [], []
    for stream in neo._evt_streams[0][0].values():
        if "text" in stream:
            texts += [text.decode() for text in stream["text"]]
        elif len(stream["labels"]):
            pulses += zip(map(int, stream["labels"]), stream["durations"], strict=True)
    assert ours.text[ours.text != ""].tolist() == texts
    whole = ours[(ours.text == "") & (ours.amplitude > 0)]
    assert len(whole) == len(pulses) > 0
    np.testing.assert_allclose(
        sorted(rows(whole, "code", "duration")), sorted(pulses), atol=1e-3 if "np1300" in str(path) else 1e-9, rtol=0
    )
    [header] = path.rglob("structure.oebin")
    # The first sample numbers of the signals, or where there is none, that in sync_messages.txt.
    first = {"cinpla-v0.4.4": 783872, "v0.6.7-events-only": 40091}.get(path.name, 21836244)
    [edges] = [file for file in header.parent.rglob("*states.npy") if np.load(file).size]
    numbers = np.load(
        next(file for name in ["sample_numbers", "timestamps"] for file in edges.parent.glob(f"{name}.npy"))
    )
    np.testing.assert_array_equal(whole.frame, numbers[np.load(edges) > 0] - first)


def two_open_ephys_streams(is_synchronised=True):
    """The probe loses 1000 frames. The DAQ runs 100 ppm fast, and starts 10 ms later. Returns its sample numbers."""
    lab_files.open_ephys("node", ramp(30000), [("CH1", 1, "uV")], "Probe", ("Source", 100))
    recording = lab_files.open_ephys("node", ramp(30000), [("CH1", 1, "uV")], "DAQ", ("Source", 101))
    probe, daq = np.r_[0:10000, 11000:31000], np.arange(30000)
    clocks = {"Source-100.Probe": (5000 + probe, 2 + probe / 30000), "Source-101.DAQ": (70 + daq, 2.01 + daq / 30003)}
    for name, (numbers, times_s) in clocks.items():
        np.save(recording / "continuous" / name / "sample_numbers.npy", numbers)
        np.save(recording / "continuous" / name / "timestamps.npy", times_s if is_synchronised else -np.ones(30000))
    edges = np.array([10, 3000, 3030, 3600, 27000])
    times_s = 2.01 + edges / 30003 if is_synchronised else -np.ones(5)
    states = np.array([-1, 3, 1, -3, -1], "<i2")
    vendor_files.open_ephys_events(recording, "Source-101.DAQ/TTL", "DAQ", 70 + edges, times_s, states=states)
    texts = np.array(["après".encode()], "S513")
    vendor_files.open_ephys_events(
        recording, "MessageCenter", "Probe", [17000], [2.4 if is_synchronised else -1.0], text=texts
    )
    return recording


def test_open_ephys_events_go_to_the_chosen_stream_through_its_gap_and_the_common_clock():
    two_open_ephys_streams()
    with pytest.raises(ValueError, match="set stream-name"):
        gstdsp.read_events("node")
    own = gstdsp.read_events("node", stream_name="DAQ")
    assert rows(own, "frame", "list", "amplitude", "code", "text") == [
        (10, "Source-101.DAQ.line1", -1, -1, ""),
        (3000, "Source-101.DAQ.line3", 1, 3, ""),
        (3030, "Source-101.DAQ.line1", 1, 1, ""),
        (round(0.39 * 30003), "messages", 1, 4, "après"),
    ]
    assert own.duration.tolist() == [0, 0.02, 0.799, 0]
    other = gstdsp.read_events("node", stream_name="Probe")
    assert other.frame.tolist() == [310, 3300, 3330, 12000]
    with pytest.warns(gstdsp.DspWarning, match="skip 1000 frames"):
        assert counts_at("node", other.frame, stream_name="Probe") == [310, 3300, 3330, 11000]
    assert gstdsp.read_events("node", stream_name="Probe", select="*.line3").code.tolist() == [3]


def test_open_ephys_streams_without_a_common_clock_get_a_warning_unless_the_events_are_their_own():
    two_open_ephys_streams(is_synchronised=False)
    assert gstdsp.read_events("node", stream_name="Probe", select="messages").frame.tolist() == [12000]
    with pytest.warns(gstdsp.DspWarning, match="not synchronised with Source-100.Probe"):
        assert gstdsp.read_events("node", stream_name="Probe").frame.tolist() == [10, 3000, 3030, 12000]


def test_open_ephys_events_of_a_crashed_recording_are_read_despite_their_stale_headers():
    recording = two_open_ephys_streams()
    wanted = gstdsp.read_events("node", stream_name="DAQ")
    for file in recording.glob("events/*/TTL/*.npy"):
        file.write_bytes(file.read_bytes().replace(b"(5,)", b"(0,)"))
    np.testing.assert_array_equal(gstdsp.read_events("node", stream_name="DAQ"), wanted)


def test_lines_of_two_open_ephys_sources_never_share_a_code():
    recording = two_open_ephys_streams()
    states = np.array([1, -1], "<i2")
    vendor_files.open_ephys_events(
        recording, "Source-100.Probe/TTL", "Probe", [5100, 5200], [2.003, 2.007], states=states
    )
    events = gstdsp.read_events("node", stream_name="Probe", select="*.line1")
    assert rows(events[events.amplitude > 0], "list", "code") == [
        ("Source-100.Probe.line1", 1001),
        ("Source-101.DAQ.line1", 1),
    ]
