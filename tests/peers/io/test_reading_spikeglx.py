"""SpikeGLX and mtscomp files, against neo, probeinterface, SpikeInterface and ibl-neuropixel."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import lab_files
import real_data
import recordings
import tables
from peers import peer
from recordings import NEUROPIXELS_GAIN
from tables import assert_same_layout, assert_samples

PROBE_HEADERS = [each for each in real_data.find("spikeglx*/**/*.meta") if "nidq" not in each.id]


@pytest.mark.parametrize("meta", PROBE_HEADERS)
def test_real_sites_and_delays_are_those_of_probeinterface(meta):
    ours, text = tables.stream(meta).only("electrode"), meta.read_text()
    # probeinterface reads no lf header. The sites are those of the ap band.
    probe = peer("probeinterface").read_spikeglx(meta.with_name(meta.name.replace(".lf.", ".ap.")))
    assert_same_layout(ours.positions_um, probe.contact_positions)
    assert ours["group"].tolist() == (
        [0] * len(ours.channels) if probe.shank_ids is None else [*map(int, probe.shank_ids)]
    )
    shifts = peer("spikeinterface.extractors.neuropixels_utils").get_neuropixels_sample_shifts_from_probe(probe)
    # SpikeInterface does not know that CatGT has shifted its output.
    is_shifted = "catGTCmdline" in text and "-no_tshift" not in text
    np.testing.assert_allclose(ours.delays_frames, 0 * shifts if is_shifted else shifts, atol=1e-12)


@pytest.mark.parametrize("meta", real_data.find("spikeglx*/**/*.meta"))
def test_real_gains_are_those_of_ibl_neuropixel(meta):
    ours, ibl = tables.stream(meta), peer("spikeglx")
    header = ibl.read_meta_data(meta)
    if header.get("imDatPrb_pn") in ("NP1110", "PRB2_1_2_0640_0"):
        # ibl-neuropixel cannot read the first, and takes a gain of 100 for the second, where imec's table has 80.
        facts = peer("probeinterface").read_spikeglx(meta).annotations
        volts = [facts["adc_range_vpp"] / 2 ** facts["adc_bit_depth"] / facts["ap_gain"]] * 384 + [1]
    else:
        volts = ibl._conversion_sample2v_from_meta(header)[ibl._get_type_from_meta(header)]
    assert ours.rate == pytest.approx(ibl._get_fs_from_meta(header), rel=1e-12)
    assert np.flatnonzero(ours["kind"] == "digital").tolist() == ibl._get_sync_trace_indices_from_meta(header)
    np.testing.assert_allclose(ours["gain"] * np.where(ours["unit"] == "uV", 1e-6, 1), volts, rtol=1e-6)


@pytest.mark.parametrize("data", real_data.find("spikeglx/**/*.bin"))
def test_real_samples_are_those_of_neo(launch_on_cpu, data):
    for file in (data, data.with_suffix(".meta")):
        shutil.copyfile(file, file.name)
    neo = peer("neo.rawio").SpikeGLXRawIO(".")
    neo.parse_header()
    channels = neo.header["signal_channels"]
    stored = np.hstack([neo.get_analogsignal_chunk(stream_index=i) for i in range(neo.signal_streams_count())])
    is_word = np.array([bool(re.search("SY|XD", name)) for name in channels["name"]])
    [ours] = launch_on_cpu.signals(tables.source(data))
    assert_samples(ours, np.where(is_word, stored.astype("<u2"), stored * channels["gain"]))
    assert tables.stream(data)["name"].tolist() == channels["name"].tolist()


@pytest.mark.parametrize("run", real_data.find("spikeglx/neo-np1-gates-triggers"))
def test_real_gates_and_triggers_are_one_stream(launch_on_cpu, run):
    assert [each.name for each in tables.streams(run)] == ["imec0.ap", "imec0.lf", "imec1.ap", "imec1.lf"]
    neo = peer("neo.rawio").SpikeGLXRawIO(run)
    neo.parse_header()
    index = neo.header["signal_streams"]["name"].tolist().index("imec1.ap")
    parts = [neo.get_analogsignal_chunk(0, segment, stream_index=index) for segment in range(4)]
    [ours] = launch_on_cpu.signals(f'dspfilesrc location="{run}" stream-name=imec1.ap ! dspcontext bridge=0')
    assert_samples(ours, neo.rescale_signal_raw_to_float(np.vstack(parts), "f8", index))


@pytest.mark.parametrize("index", real_data.find("spikeglx-meta/**/*.ch"))
def test_a_real_chunk_index_is_described_without_its_data(index):
    ours, theirs = tables.stream(index), json.loads(index.read_text())
    assert ([ours.frames, len(ours.channels)], ours.rate) == (theirs["shape"], theirs["sample_rate"])


def write_trigger(gate, trigger, first_sample, counts):
    folder = Path(f"run_g{gate}/run_g{gate}_imec0")
    folder.mkdir(parents=True, exist_ok=True)
    keys = recordings.np1_keys([500] * counts.shape[1], 0) | {"firstSample": first_sample}
    recordings.write_spikeglx(folder / f"run_g{gate}_t{trigger}.imec0.ap.bin", counts, keys)


def test_triggers_stand_where_their_first_samples_say(launch_on_cpu):
    counts = np.zeros((3000, 2))
    counts[[200, 950, 1200, 2500], 1] = -100
    # The second overlaps the first, and a pause comes before the third and the fourth.
    for gate, trigger, first, end in [(0, 0, 0, 1000), (0, 9, 900, 1500), (0, 10, 1600, 2000), (1, 0, 2300, 3000)]:
        write_trigger(gate, trigger, 77000 + first, counts[first:end])
    assert tables.stream(".").frames == 2600
    np.save("noise.npy", [1.0, 1.0])
    [events] = launch_on_cpu.events("dspfilesrc location=. ! dspdetect noise-file=noise.npy")
    assert events["frame"].tolist() == [200, 950, 1200, 2500]
    [ours] = launch_on_cpu.signals("dspfilesrc location=. block-frames=64")
    # The first pause is short enough to be bridged.
    assert_samples(ours, counts[np.r_[:2000, 2300:3000]] * 2.34375)


def test_triggers_with_other_gains_are_not_joined(launch_on_cpu):
    write_trigger(0, 0, 0, np.zeros((10, 2)))
    write_trigger(0, 1, 10, np.zeros((10, 2)))
    [meta] = Path().rglob("*t1*.meta")
    meta.write_text(meta.read_text().replace("(1 0 0 500", "(1 0 0 250"))
    assert "name one file at a time" in launch_on_cpu.refusal("dspfilesrc location=.")


def test_several_streams_are_listed_and_chosen_by_name(launch_on_cpu):
    probe = recordings.neuropixels("run", lab_files.counts(20, 4))
    card = recordings.nidq("run", lab_files.counts(30, 4), electrodes=1, analog=2)
    assert "stream-name to one of: imec0.ap, nidq" in launch_on_cpu.refusal("dspfilesrc location=.")
    assert "imec0.ap, nidq" in launch_on_cpu.refusal("dspfilesrc location=. stream-name=imec1.ap")
    ours = launch_on_cpu.signals(*(tables.source(".", f"stream-name={name}") for name in ("imec0.ap", "ap", "nidq")))
    for samples, recording in zip(ours, [probe, probe, card], strict=True):
        assert_samples(samples, recording.samples)


def test_a_onebox_has_analog_inputs_in_volts_and_two_words(launch_on_cpu):
    counts = lab_files.counts(20, 4)
    keys = {"typeThis": "obx", "obSampRate": 30303.1, "obAiRangeMax": 5, "obMaxInt": 32768, "snsXaDwSy": "2,1,1"}
    recordings.write_spikeglx("run_g0_t0.obx0.obx.bin", counts, keys)
    table = tables.stream(".")
    assert (table.name, table.rate, table["name"].tolist()) == ("obx0.obx", 30303.1, ["XA0", "XA1", "XD0", "SY0"])
    [ours] = launch_on_cpu.signals(tables.source("."))
    assert_samples(ours, np.hstack([counts[:, :2] * (5 / 32768), counts[:, 2:].astype("<u2")]))


@pytest.mark.parametrize("lost", [range(0, 12), range(95, 107), range(40, 260)], ids=str)
def test_lost_frames_repeat_the_last_good_one(launch_on_cpu, lost):
    counts = lab_files.counts(300, 5)
    counts[:, 4] = 64
    counts[lost] = [0, 0, 0, 0, 1 << 11]
    recording = recordings.neuropixels("in", counts, sync_words=1)
    filled = recording.samples.copy()
    # Nothing comes before a loss at the start, so the first good frame stands in.
    filled[lost, :4] = filled[lost.start - 1 if lost.start else lost.stop, :4]
    for properties, wanted in [("", filled), ("block-frames=100", filled), ("fill-lost=false", recording.samples)]:
        run = launch_on_cpu(f"{recording.source} {properties} ! dspfilesink location=out.npy overwrite=true")
        assert_samples(np.load("out.npy"), wanted)
        assert run.count_in_last_warning("dspfilesrc0") == len(lost)


def test_a_quad_base_fills_only_the_shank_that_lost_a_frame(launch_on_cpu):
    counts = lab_files.counts(4, 1540)
    counts[:, 1536:] = 0
    counts[2, 768:1152], counts[2, 1538] = 0, 1 << 11
    recording = recordings.neuropixels("in", counts)
    recording.samples[2, 768:1152] = recording.samples[1, 768:1152]
    assert_samples(launch_on_cpu.signals(recording.source)[0], recording.samples)


def test_lost_frames_make_no_spikes(launch_on_cpu):
    random = np.random.default_rng(0)
    counts = (random.uniform(-8, 8, (9000, 33)) + random.uniform(-300, 300, 33)).round()
    counts[:, 32] = 0
    counts[5000:5012] = [0] * 32 + [1 << 11]
    source = recordings.neuropixels("in", counts, sync_words=1).source
    # Screening would hide the zeros too.
    chain = "! dspiir highpass=300 ! dspdetect threshold=6 screen=false"
    filled, zeroed = launch_on_cpu.events(f"{source} {chain}", f"{source} fill-lost=false {chain}")
    assert len(filled) == 0 < len(zeroed)


def test_start_and_stop_choose_frames_that_keep_their_indices(launch_on_cpu):
    counts = np.zeros((3000, 1))
    counts[[100, 1000, 2000]] = -100
    source = recordings.neuropixels("in", counts).source
    ours = launch_on_cpu.signals(f"{source} start=0.02 stop=0.05", f"{source} start=0.05 stop=9", f"{source} stop=0.01")
    for samples, frames in zip(ours, [np.s_[600:1500], np.s_[1500:], np.s_[:300]], strict=True):
        assert_samples(samples, counts[frames] * NEUROPIXELS_GAIN)
    np.save("noise.npy", [1.0])
    [events] = launch_on_cpu.events(f"{source} start=0.02 stop=0.05 ! dspdetect noise-file=noise.npy")
    assert events["frame"].tolist() == [1000]
    assert "start=1 is not before the recording's end at 0.1 s" in launch_on_cpu.refusal(f"{source} start=1")
    assert "stop=0.01" in launch_on_cpu.refusal(f"{source} start=0.02 stop=0.01")


@pytest.mark.parametrize(
    "options",
    [{}, {"chunk_order": "C"}, {"do_spatial_diff": True}, {"do_time_diff": False}, {"chunk_duration": 1}],
    ids=str,
)
def test_a_packed_file_equals_the_plain_one(launch, options):
    counts = lab_files.counts(1000, 21)
    counts[:, 20] = 64
    recording = recordings.neuropixels("in", counts, sync_words=1)
    plain = tables.stream(".")
    packed = lab_files.cbin("in_g0_t0.imec0.ap.bin", 21, **options)
    assert tables.stream(".") == plain
    *whole, part = launch.signals(
        tables.source(packed),
        tables.source(packed.with_suffix(".ch"), "block-frames=37"),
        tables.source(packed.with_suffix(".meta"), "block-frames=700"),
        tables.source(".", "start=0.015 stop=0.025"),
    )
    for ours in whole:
        assert_samples(ours, recording.samples)
    assert_samples(part, recording.samples[450:750])


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32"])
def test_a_packed_file_without_a_meta_takes_its_gain_from_the_user(launch_on_cpu, dtype):
    counts = lab_files.counts(1000, 19, dtype)
    counts.tofile("in.bin")
    [ours] = launch_on_cpu.signals(tables.source(lab_files.cbin("in.bin", 19, dtype), "gain=0.5 zero=0"))
    assert_samples(ours, 0.5 * counts)


def keys_of(meta):
    return dict(line.split("=", 1) for line in meta.read_text().splitlines() if "=" in line)


@pytest.mark.parametrize(
    "meta",
    real_data.find("spikeglx-meta/ibl/sampleNP2.4_4shanks_[ag]*.meta") + real_data.find("spikeglx-meta/ibl/*QB*.meta"),
)
def test_each_shank_that_ibl_splits_off_keeps_its_channels(folder, meta):
    original = Path("probe00/run_g0_t0.imec0.ap.bin")
    original.parent.mkdir()
    keys = keys_of(meta)
    keys |= {"fileSizeBytes": 60 * int(keys["nSavedChans"]), "fileTimeSecs": 0.001}
    recordings.write_spikeglx(original, np.zeros((30, int(keys["nSavedChans"]))), keys)
    whole = tables.stream(original)
    # These are the converter's steps that write the headers. Its other steps would filter a long recording.
    converter = peer("neuropixel").NP2Converter(original, compress=False)
    converter.init_params()
    converter.shank_info = converter._prepare_files_NP24()
    for band in ("ap", "lf"):
        converter._closefiles(band)
        converter._writemetadata(band)
    assert len(converter.shank_info) == 4
    for shank in converter.shank_info.values():
        wanted = [whole.channels[column] for column in shank["chns"]]
        assert tables.stream(shank["ap_file"]).channels == wanted
        # The lf header lacks the calibrated rate of the ap band.
        derived = [
            {"name": c["name"].replace("AP", "LF"), "delay": pytest.approx(c["delay"], rel=1e-4)} for c in wanted
        ]
        assert tables.stream(shank["lf_file"]).channels == [c | own for c, own in zip(wanted, derived, strict=True)]


@pytest.mark.parametrize(
    ("keys", "sign"),
    [
        ({"imDatApi": "3.70.2"}, -1),
        ({"imDatApi": "4.0.2"}, 1),
        ({"imDatApi": "4.0.10"}, 1),
        ({"imDatApi": "3.70.2", "catGTCmdline0": "<CatGT -ap>"}, 1),
        ({"imDatApi": "3.70.2", "imDatPrb_type": 2013}, 1),
    ],
    ids=str,
)
def test_early_nxt_recordings_get_the_sign_that_catgt_gives_them(launch_on_cpu, keys, sign):
    recording = recordings.neuropixels("in", lab_files.counts(9, 5) & ~2048, 1, **{"imDatPrb_type": 3020} | keys)
    assert_samples(launch_on_cpu.signals(recording.source)[0], recording.samples * ([sign] * 4 + [1]))


def test_a_onebox_fills_its_lost_frames(launch_on_cpu):
    counts = np.tile([6554, 3, 64], (20, 1))
    counts[5:8] = [0, 0, 64 | 1 << 11]
    keys = {"typeThis": "obx", "obSampRate": 30303.1, "obAiRangeMax": 5, "snsXaDwSy": "1,1,1"}
    recordings.write_spikeglx("run_g0_t0.obx0.obx.bin", counts, keys)
    run = launch_on_cpu(f"{tables.source('.')} ! dspfilesink location=out.npy")
    assert run.count_in_last_warning("dspfilesrc0") == 3
    assert_samples(np.load("out.npy")[:, :2], np.tile([6554 * 5 / 32768, 3], (20, 1)))


@pytest.mark.parametrize("start", ["(0 0 0 300.5)", ""], ids=["since 2025", "before"])
def test_each_bank_of_a_survey_is_a_stream_with_its_own_sites(launch_on_cpu, start):
    counts = np.zeros((3000, 384))
    # The other pulses come while the amplifiers settle.
    counts[[100, 500, 1100, 1500, 2100, 2999], 0] = 1000
    keys = recordings.np1_keys([500] * 384, 0) | {"imIsSvyRun": "true", "imSvyMaxBnk": 2, "imSvySettleSec": 0.01}
    switches = {"~svySBTT": f"{start}(0 1 1000 1200)(0 2 2000 2300)"}
    recordings.write_spikeglx("run_g0_t0.imec0.ap.bin", counts, keys | switches)
    found = tables.streams(".")
    assert [(each.name, each.frames) for each in found] == [
        (f"imec0.ap.shank0-bank{bank}", frames) for bank, frames in enumerate([700, 800, 700])
    ]
    channel = np.arange(384)
    # The probe has 960 sites, so half of the channels stay in the second bank.
    for ours, bank in zip(found, [0, 1, np.where(channel < 192, 2, 1)], strict=True):
        np.testing.assert_array_equal(ours["y"], 20 * ((384 * bank + channel) // 2))
    chains = [f"dspfilesrc location=. stream-name=shank0-bank{bank} ! dspcrossings level=100" for bank in range(3)]
    assert [each["frame"].tolist() for each in launch_on_cpu.events(*chains)] == [[500], [1500], [2999]]

    recordings.write_spikeglx("run_g0_t0.imec0.ap.bin", counts, keys | {"fileSizeBytes": None})
    assert "unfinished survey" in launch_on_cpu.refusal("dspfilesrc location=.")


def test_a_survey_of_four_shanks_covers_every_site(folder):
    switches = "".join(f"({n // 4} {n % 4} {n} {n})" for n in range(16))
    recordings.neuropixels("in", np.zeros((16, 384)), **{"imIsSvyRun": "true", "~svySBTT": switches})
    # The header's own map is that of the first stream.
    sites = {(c["group"], c["x"], c["y"]) for each in tables.streams(".")[4:] for c in each.channels}
    assert sites == {(s, 250 * s + x, 15 * row) for s in (1, 2, 3) for x in (27, 59) for row in range(640)}
