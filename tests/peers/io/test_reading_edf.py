"""EDF, EDF+ and BDF, against MNE."""

import numpy as np
import pytest

import lab_files
import real_data
import tables
from lab_files import counts, edf_signal
from peers import peer
from tables import assert_samples


def assert_same_as_mne(launch, path):
    mne = peer("mne")
    read = mne.io.read_raw_bdf if str(path).endswith(".bdf") else mne.io.read_raw_edf
    found = tables.streams(path)
    assert sum(len(table.channels) for table in found) == len(read(path, verbose="error").ch_names)
    all_ours = launch.signals(*(tables.source(path, f"stream-name={table.name}") for table in found))
    for table, ours in zip(found, all_ours, strict=True):
        # MNE would resample all signals to the highest rate.
        others = [name for other in found if other is not table for name in other["name"].tolist()]
        theirs = read(path, exclude=others, verbose="error")
        assert table.rate == pytest.approx(theirs.info["sfreq"], rel=1e-12)
        is_word = table["kind"] == "digital"
        wanted = theirs.get_data().T * np.where(table["unit"] == "uV", 1e6, 1)
        assert_samples(ours[:, ~is_word], wanted[:, ~is_word])
        # MNE keeps 17 bits of a trigger channel.
        np.testing.assert_array_equal(ours[:, is_word] % 2**17, wanted[:, is_word])


@pytest.mark.parametrize("path", real_data.find("edf/*"))
def test_real_files_are_read_as_by_mne(launch_on_cpu, path):
    assert_same_as_mne(launch_on_cpu, path)


@pytest.mark.parametrize(("path", "largest"), [("in.edf", 2**15 - 1), ("in.bdf", 2**23 - 1)])
def test_signals_of_different_rates_are_different_streams(launch_on_cpu, path, largest):
    def signal(label, samples, unit, physical):
        stored = np.random.default_rng(len(label)).integers(-largest - 1, largest, (7, samples))
        return edf_signal(label, stored, unit, physical, (-largest - 1, largest))

    signals = [
        signal("Fp1", 50, "uV", (-3000, 3200)),
        signal("Resp", 5, "mV", (0, 10)),
        signal("Temporal", 50, "mV", (2, -2)),
        signal("ECG II", 50, "uV", (-5000, 5000)),
    ]
    lab_files.edf(path, signals, record_s=0.4)
    fast, slow = tables.streams(path)
    assert (fast.name, fast.frames, slow.name, slow.frames) == ("125Hz", 350, "12.5Hz", 35)
    assert fast["kind"].tolist() == ["electrode", "electrode", "analog"]
    assert fast["unit"].tolist() == ["uV", "uV", "V"]
    assert "125Hz, 12.5Hz" in launch_on_cpu.refusal(f"dspfilesrc location={path}")
    assert_same_as_mne(launch_on_cpu, path)


def test_records_larger_than_one_read(launch_on_cpu):
    lab_files.edf("in.edf", [edf_signal(f"E{c}", counts(2, 15000) // (c + 1)) for c in range(40)], record_s=10)
    assert_same_as_mne(launch_on_cpu, "in.edf")


@pytest.mark.parametrize(("path", "largest"), [("in.edf", 2**15 - 1), ("in.bdf", 2**23 - 1)])
def test_records_that_threads_share_with_other_rates_among_the_channels(launch_on_cpu, path, largest):
    random = np.random.default_rng(0)
    lengths = [7 if channel in (0, 40, 42) else 2051 for channel in range(150)]
    signals = [
        edf_signal(
            f"E{channel}", random.integers(-largest, largest, (3, length)), "uV", (-3000, 3000), (-largest, largest)
        )
        for channel, length in enumerate(lengths)
    ]
    lab_files.edf(path, signals)
    assert_same_as_mne(launch_on_cpu, path)


def test_a_pause_between_records_keeps_the_times_true(launch_on_cpu):
    stored = np.zeros((3, 100))
    stored[:, 50] = -1000
    signals = [edf_signal("Cz", stored, physical=(-32768, 32767)), lab_files.edf_times([0.25, 1.25, 10.25])]
    lab_files.edf("in.edf", signals, variant="EDF+D")
    np.save("noise.npy", [1.0])
    [events] = launch_on_cpu.events("dspfilesrc location=in.edf ! dspdetect noise-file=noise.npy")
    assert events["frame"].tolist() == [50, 150, 1050]


def test_a_signal_without_a_range_is_not_usable(folder):
    lab_files.edf("in.edf", [edf_signal("Cz", counts(1, 4)), edf_signal("Pz", counts(1, 4), physical=(0, 0))])
    assert tables.stream("in.edf")["usable"].tolist() == [True, False]
    assert "Pz has an empty range" in tables.info("in.edf").stderr


@pytest.mark.parametrize("label", ["Trigger", "Status"])
@pytest.mark.parametrize(("physical", "step"), [((0, 255), 257), ((0, 65535), 1)])
def test_a_scaled_trigger_gives_its_codes(launch_on_cpu, label, physical, step):
    codes = np.arange(256).reshape(2, 128)
    lab_files.edf("in.edf", [edf_signal("Cz", counts(2, 128)), edf_signal(label, codes * step - 32768, "", physical)])
    assert launch_on_cpu.signals(tables.source("in.edf"))[0][:, 1].tolist() == [*range(256)]
    assert_same_as_mne(launch_on_cpu, "in.edf")


@pytest.mark.parametrize("counts_per_code", [1, 10])
def test_a_trigger_under_the_scale_of_the_electrodes_gives_its_codes(launch_on_cpu, counts_per_code):
    codes = [0, 0, 10, 0, 3, 7, 0, 20]
    stored = counts_per_code * np.array([codes])
    lab_files.edf("in.edf", [edf_signal("Status", stored, "", (-3276.8, 3276.7))])
    assert launch_on_cpu.signals(tables.source("in.edf"))[0][:, 0].tolist() == codes


@pytest.mark.parametrize("quantise", [np.round, np.trunc])
def test_codes_between_two_counts_are_not_lowered(launch_on_cpu, quantise):
    stored = quantise(np.arange(1001)[None] * 65.535 - 32768)
    lab_files.edf("in.edf", [edf_signal("Trigger", stored, "", (0, 1000))])
    assert launch_on_cpu.signals(tables.source("in.edf"))[0][:, 0].tolist() == [*range(1001)]


@pytest.mark.parametrize("encoding", ["utf-8", "shift_jis", "gbk", "cp737"])
def test_the_micro_sign_in_any_encoding(folder, encoding):
    unit = "\N{GREEK SMALL LETTER MU}V".encode(encoding).decode("latin-1")
    lab_files.edf("in.edf", [edf_signal("Cz", counts(1, 4), unit, (-32768, 32767))])
    [channel] = tables.stream("in.edf").channels
    assert (channel["kind"], channel["unit"], channel["gain"]) == ("electrode", "uV", 1)


def kinds_of(*signals):
    lab_files.edf("in.edf", [edf_signal(label, counts(1, 4), unit) for label, unit in signals])
    return tables.stream("in.edf")["kind"].tolist()


def test_the_auxiliary_inputs_of_nihon_kohden_are_no_electrodes(folder):
    electrodes = ["EEG Fp1-Ref", "POL T1", "POL LA1", "POL TEMP1", "POL DC1"]
    others = ["POL $A1", "POL DC01", "POL SpO2", "POL EtCO2", "POL Pulse", "POL EKG1", "EEG Mark1", "DC16", "$A2"]
    kinds = kinds_of(*((label, "mV") for label in electrodes + others))
    assert kinds == ["electrode"] * len(electrodes) + ["analog"] * len(others)


def test_emg_and_signals_without_a_unit_are_electrodes_unless_there_are_others(launch_on_cpu):
    assert kinds_of(("EMG 1", "mV"), ("ECG", "mV"), ("Force", "N")) == ["electrode", "analog", "analog"]
    assert tables.stream("in.edf")["gain"][0] == pytest.approx(1000 * 6200 / 65535)
    assert kinds_of(("C3", ""), ("Resp", "")) == ["electrode", "analog"]
    assert kinds_of(("EMG 1", "uV"), ("Position", ""), ("C3", "uV")) == ["analog", "analog", "electrode"]
    assert kinds_of(("ECG", "mV")) == ["analog"]
    assert "dspchannels electrodes=" in launch_on_cpu.refusal("dspfilesrc location=in.edf")


def test_the_ends_of_a_narrow_digital_range_are_rails_that_fire_no_events(launch_on_cpu):
    stored = np.random.default_rng(0).uniform(-10, 10, (4, 30000)).round()
    stored[:, 20000:20006] = -2048
    for name, digital in [("narrow.edf", (-2048, 2047)), ("wide.edf", (-32768, 32767))]:
        signals = [edf_signal(f"E{c}", row[None], "uV", digital, digital) for c, row in enumerate(stored)]
        lab_files.edf(name, signals)
    narrow, wide = launch_on_cpu.events(*(f"dspfilesrc location={name}.edf ! dspdetect" for name in ("narrow", "wide")))
    assert len(narrow) == 0 < len(wide)
