"""gstdsp.mne."""

import datetime

import numpy as np
import pytest
from scipy import signal

import gstdsp
from agreement import assert_near
from peers import peer

NAMES, TYPES = ["Fz", "Cz", "Pz", "Oz", "EOG", "STI"], ["eeg"] * 4 + ["eog", "stim"]
BAND = signal.butter(5, (1, 40), "bandpass", fs=500, output="sos")
FILTER = "dspiir highpass=1 lowpass=40 zero-phase=true"


@pytest.fixture
def mne():
    module = peer("mne")
    with module.use_log_level("error"):
        yield module


@pytest.fixture(params=[None, datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)], ids=["undated", "dated"])
def raw(mne, request):
    data = np.random.default_rng(0).normal(0, 2e-5, (6, 10000))
    data[5] = 0
    data[5, [1001, 4002]] = 7, 300
    made = mne.io.RawArray(data, mne.create_info(NAMES, 500, TYPES), first_samp=1000)
    made.set_montage("standard_1020").set_meas_date(request.param).set_annotations(mne.Annotations([3], [1], ["blink"]))
    made.info["bads"] = ["Oz"]
    return made


def test_filters_all_but_triggers_and_keeps_the_description(mne, folder, raw):
    before = raw.get_data()
    raw.save("run_raw.fif", fmt="double")
    for given in (raw, mne.io.read_raw_fif("run_raw.fif")):
        clean = gstdsp.mne.apply(given, FILTER)
        assert_near(clean.get_data()[:5], signal.sosfiltfilt(BAND, before[:5]))
        assert mne.find_events(clean, shortest_event=1).tolist() == [[2001, 0, 7], [5002, 0, 300]]
        assert (clean.get_channel_types(), clean.info["bads"], clean.annotations) == (TYPES, ["Oz"], raw.annotations)
        assert (clean.info["highpass"], clean.info["lowpass"], clean.get_montage()) == (1, 40, given.get_montage())
    np.testing.assert_array_equal(raw.get_data(), before)


def test_the_reference_equals_mnes(raw):
    ours = gstdsp.mne.apply(raw, "dspreference statistic=mean")
    sound = [0, 1, 2, 4]
    assert_near(ours.get_data(sound), raw.copy().set_eeg_reference("average").get_data(sound))
    assert ours.info["custom_ref_applied"]


def test_resampling_keeps_triggers_and_annotations_in_time(mne, raw):
    slow = gstdsp.mne.apply(raw, "dspresample rate=100 edge=zeros")
    assert_near(slow.get_data()[:5], signal.resample_poly(raw.get_data()[:5], 1, 5, axis=1))
    events = mne.find_events(slow, shortest_event=1)
    assert events[:, 2].tolist() == [7, 300]
    np.testing.assert_allclose(events[:, 0] / 100, [2001 / 500, 5002 / 500], atol=0.01)
    assert (slow.info["sfreq"], slow.first_time, slow.annotations) == (100, 2, raw.annotations)


def test_joined_recordings_are_filtered_apart(mne, raw):
    parts = [raw.copy(), raw.copy().apply_function(lambda x: x + 1e-3, "eeg")]
    wanted = np.hstack([signal.sosfiltfilt(BAND, part.get_data("eeg")) for part in parts])
    assert_near(gstdsp.mne.apply(mne.concatenate_raws(parts), FILTER).get_data("eeg"), wanted, peak=1e-3)


def test_skipped_acquisition_is_a_gap(mne, raw):
    raw.set_annotations(mne.Annotations([4, 18], [2, 2], "BAD_ACQ_SKIP"))
    wanted = np.zeros_like(raw.get_data("eeg"))
    for part in (np.s_[:, :2000], np.s_[:, 3000:9000]):
        wanted[part] = signal.sosfiltfilt(BAND, raw.get_data("eeg")[part])
    assert_near(gstdsp.mne.apply(raw, FILTER).get_data("eeg"), wanted)


def test_new_channels_are_in_volts_only_if_they_are_voltages(raw):
    bipolar = gstdsp.mne.apply(raw, "dspmix montage=bipolar pairs=Fz-Cz")
    assert_near(bipolar.get_data("eeg")[0], np.subtract(*raw.get_data(["Fz", "Cz"])))
    power = gstdsp.mne.apply(raw, "dspselect keep=Fz ! dspmath operation=square")
    assert power.get_channel_types() == ["misc"]
    assert_near(power.get_data(), (1e6 * raw.get_data(["Fz"])) ** 2)


def test_triggers_that_would_be_altered_are_refused(raw):
    raw.apply_function(lambda x: x / 2, "stim")
    with pytest.raises(ValueError, match="stimulus channel STI"):
        gstdsp.mne.apply(raw, FILTER)


def test_each_type_of_electrode_has_its_own_reference(mne):
    data = np.random.default_rng(0).normal(0, [1e-5] * 4 + [2e-4] * 4, (1000, 8)).T
    mixed = mne.io.RawArray(data, mne.create_info(8, 500, ["eeg"] * 4 + ["ecog"] * 4))
    wanted = mixed.copy().set_eeg_reference(ch_type="eeg").set_eeg_reference(ch_type="ecog")
    assert_near(gstdsp.mne.apply(mixed, "dspreference statistic=mean").get_data(), wanted.get_data())
    for ours in (
        gstdsp.reference(mixed, statistic="mean"),
        gstdsp.Recording(mixed).apply("dspreference statistic=mean"),
    ):
        assert_near(ours[:].T / 1e6, wanted.get_data())
    with pytest.warns(gstdsp.DspWarning, match="4 electrodes have no reference"):
        ours = gstdsp.mne.apply(mixed, "dspreference reference-channels=name:0")
    assert_near(ours.get_data(), mixed.copy().set_eeg_reference(["0"]).get_data())


def test_epochs_keep_the_new_reference(mne, raw):
    raw.set_eeg_reference(projection=True)
    ours = gstdsp.mne.apply(raw, "dspreference reference-channels=Cz")
    ours, theirs = (
        mne.make_fixed_length_epochs(one, 1).get_data(NAMES[:3]) for one in (ours, raw.set_eeg_reference(["Cz"]))
    )
    assert_near(ours, theirs)


def test_an_edge_that_lasts_erases_nothing(mne, raw):
    raw.set_annotations(mne.Annotations([2], [3], ["Edge of arena"]))
    wanted = np.hstack([signal.sosfiltfilt(BAND, part) for part in np.split(raw.get_data("eeg"), [1000, 2500], axis=1)])
    ours = gstdsp.mne.apply(raw, FILTER)
    assert_near(ours.get_data("eeg"), wanted)
    np.testing.assert_array_equal(ours.get_data("stim"), raw.get_data("stim"))


def test_resampling_keeps_a_skip_at_the_end(mne, raw):
    raw.set_annotations(mne.Annotations([18], [2], "BAD_ACQ_SKIP"))
    assert gstdsp.mne.apply(raw, "dspresample rate=250").n_times == 5000
