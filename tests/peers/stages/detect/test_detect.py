import numpy as np
import pytest

import expected
import recordings
from agreement import assert_events, places
from pipelines import element
from shapes import SHORT_LENGTHS


def test_keeps_the_largest_peak_of_each_neighbourhood(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames, offset=0)
    variants = [
        {},
        {"sign": "positive", "threshold": 3, "radius": 0, "exclude": 0.0002, "border": 0},
        {"sign": "both", "threshold": 3.5, "radius": 45, "exclude": 0.00205, "border": 0.00102},
    ]
    detectors = [
        element("dspdetect", calibration=0.04, screen=False, save_file=f"noise{i}.npy", **variant)
        for i, variant in enumerate(variants)
    ]
    outputs = launch.events(*(f"{shape.source(recording)} ! {detector}" for detector in detectors))

    noise = expected.noise(recording, 1200)
    for i, variant in enumerate(variants):
        saved = np.load(f"noise{i}.npy")
        assert saved.shape == noise.shape
        np.testing.assert_allclose(saved[recording.active], noise[recording.active], rtol=expected.TOLERANCE)
        must, may = expected.events(recording, noise, **variant)
        assert must
        assert_events(outputs[i], must, may, recording)


def test_takes_a_noise_file_for_streams_of_any_length(launch):
    streams = [recordings.spiking(385, frames, offset=0) for frames in SHORT_LENGTHS]
    noise = np.random.default_rng(0).uniform(20, 40, 385)
    np.save("noise.npy", noise)
    outputs = launch.events(*(f"{r.source} ! dspdetect noise-file=noise.npy border=0" for r in streams))
    for ours, recording in zip(outputs, streams, strict=True):
        assert_events(ours, *expected.events(recording, noise, border=0), recording)
    assert [len(ours) > 0 for ours in outputs] == [frames > 2 for frames in SHORT_LENGTHS]


def test_ties_and_edges_of_the_rule(launch):
    # Channels 0, 2 and 4 lie 15 µm apart in a column, and channel 8 lies 60 µm from channel 0.
    kept = {(60, 0): -9, (200, 0): -9, (300, 0): -9, (300, 2): -9, (400, 0): -9, (500, 0): -8, (531, 0): -9}
    kept |= {(600, 0): -8, (600, 8): -9, (740, 4): -9, (800, 0): -5, (939, 8): -9}
    dropped = {
        (59, 8): -9,  # Within the border,
        (80, 10): -8,  # from where it still suppresses.
        (201, 0): -9,  # The second frame of a flat peak.
        (430, 2): -9,  # Equal to a rival, and later.
        (700, 4): -7,  # Suppressed by a peak
        (720, 4): -8,  # that is itself suppressed.
        (870, 5): -9,  # An unusable channel.
        (940, 0): -9,
    }
    counts = np.zeros((1000, 12), "<i2")
    for place, count in (kept | dropped).items():
        counts[place] = count
    recording = recordings.neuropixels("in", counts)
    np.save("noise.npy", np.full(12, recordings.NEUROPIXELS_GAIN))
    chains = [f"{recording.source} block-frames={block} ! dspdetect noise-file=noise.npy" for block in (10, 1000)]
    for ours in launch.events(*chains):
        assert places(ours) == sorted(kept)


def test_has_no_cap_on_the_events_of_a_block(launch):
    samples = np.zeros((20001, 64))
    samples[1::2] = -10
    recording = recordings.npy("in", samples)
    np.save("noise.npy", np.ones(64))
    [ours] = launch.events(f"{recording.source} block-frames=30000 ! dspdetect noise-file=noise.npy exclude=0 border=0")
    np.testing.assert_array_equal([ours["frame"], ours["channel"]], np.nonzero(samples))


def test_analog_inputs_and_digital_words_fire_no_event(launch):
    recording = recordings.nidq("mixed", recordings.spiking_counts(9000, 7, offset=0), electrodes=4, analog=2)
    [ours] = launch.events(f"{recording.source} ! dspdetect sign=both screen=false")
    assert_events(ours, *expected.events(recording, expected.noise(recording), sign="both"), recording)
    assert set(ours["channel"]) == {0, 1, 2, 3}


def test_with_too_little_to_learn_from_it_warns_and_gives_no_events(launch):
    streams = [recordings.spiking(64, frames) for frames in (0, 1)]
    run = launch(*(f"{r.source} ! dspdetect ! dspeventsink location=out{i}.npy" for i, r in enumerate(streams)))
    assert any(warning.startswith("dspdetect1") for warning in run.warnings)
    assert [len(np.load(f"out{i}.npy")) for i in range(2)] == [0, 0]


def test_csv_and_standard_output_hold_the_same_events_as_npy(launch_on_cpu):
    chain = f"{recordings.spiking(64, 6000, offset=0).source} ! dspdetect"
    [records] = launch_on_cpu.events(chain)
    assert records.dtype == np.dtype([("frame", "<i8"), ("channel", "<i4"), ("amplitude", "<f4")])
    launch_on_cpu(f"{chain} ! dspeventsink location=out.csv")
    printed = launch_on_cpu(f"-q {chain} ! dspeventsink location=-").stdout.splitlines()
    for lines in ("out.csv", printed):
        rows = np.genfromtxt(lines, delimiter=",", names=True)
        assert rows.dtype.names == ("frame", "time", "channel", "amplitude")
        assert places(rows) == places(records) != []
        np.testing.assert_allclose(rows["time"], records["frame"] / 30000, rtol=0, atol=1e-6)
        np.testing.assert_allclose(rows["amplitude"], records["amplitude"], rtol=expected.TOLERANCE)


@pytest.mark.parametrize(
    "before",
    ["dspupload", "dspiir highpass=300", "dspreference statistic=mean", "dspwhiten", "dspmath factor=0.195 offset=3"],
)
def test_noise_of_a_count_or_two_has_its_true_level(launch, before):
    deviations = np.repeat([0.4, 0.6, 0.8, 1.3, 2.1, 3.6], 4)
    counts = np.random.default_rng(0).normal(np.tile([0, 0, 0.25, 0.5], 6), deviations, (30000, 24)).round()
    np.save("in.npy", counts.astype("<i2"))
    chain = f"dspfilesrc location=in.npy rate=30000 ! {before}"
    [plain] = launch.signals(chain)
    [events] = launch.events(f"{chain} ! dspdetect threshold=6 save-file=noise.npy")
    np.testing.assert_allclose(np.load("noise.npy"), plain.std(axis=0), rtol=0.1)
    assert len(events) == 0


def test_spikes_do_not_raise_the_level_of_a_count_or_two_nor_does_adapting_lower_it(launch):
    counts = np.random.default_rng(0).normal(0, [0.6, 2.1], (30000, 2)).round()
    deviations, spikes = counts.std(axis=0), np.arange(150, 30000, 300)
    for shift, depth in [(-1, 8), (0, 20), (1, 8)]:
        counts[spikes + shift] -= (depth * deviations).round()
    chain = f"{recordings.npy('in', counts).source} ! dspdetect threshold=6"
    for events in launch.events(f"{chain} save-file=noise.npy", f"{chain} adapt=0.05"):
        assert events["frame"].tolist() == np.repeat(spikes, 2).tolist()
    np.testing.assert_allclose(np.load("noise.npy"), deviations, rtol=0.05)


def test_other_clusters_than_counts_leave_the_median_deviation_in_force(launch):
    random, frames = np.random.default_rng(0), np.arange(30000)
    saturated = np.where(frames % 10000 < 3000, 500, random.normal(0, 10, 30000))
    hum = 100 * np.sin(frames / 95) + random.normal(0, 1, 30000)
    others = [random.uniform(-9, 9, 30000), random.laplace(0, 5, 30000), random.normal(0, 12, 30000).round()]
    recording = recordings.npy("in", np.column_stack([saturated, hum, *others]))
    launch.events(f"{recording.source} ! dspdetect screen=false save-file=noise.npy")
    np.testing.assert_allclose(np.load("noise.npy"), expected.noise(recording), rtol=expected.TOLERANCE)


def test_the_noise_level_may_be_the_root_mean_square(launch):
    recording = recordings.spiking(19, 9000, offset=0)
    [ours] = launch.events(f"{recording.source} ! dspdetect estimator=rms threshold=3 radius=0 save-file=noise.npy")
    levels = np.sqrt(np.mean(recording.samples**2, axis=0))
    np.testing.assert_allclose(np.load("noise.npy"), levels, rtol=expected.TOLERANCE)
    assert_events(ours, *expected.events(recording, levels, threshold=3, radius=0), recording)


@pytest.mark.parametrize("estimator", ["mad", "rms"])
def test_adapting_follows_the_noise_with_its_time_constant_whatever_the_blocks(launch, estimator):
    frames, pieces = 256 * 120, 120
    x = np.random.default_rng(0).normal(0, 10, (frames, 2)) * np.where(np.arange(frames) < 9000, 1, 3)[:, None]
    recording = recordings.npy("in", x)
    np.save("noise.npy", [10, 10])
    stage = f"dspdetect noise-file=noise.npy estimator={estimator} adapt=0.1 threshold=3 radius=0 exclude=0 border=0"
    whole, cut = launch.events(*(f"{recording.source} block-frames={size} ! {stage}" for size in (frames, 100)))

    levels, wanted = np.array([10.0, 10.0]), []
    for piece in range(pieces):
        # A frame is judged when the next one comes.
        for frame in range(max(256 * piece - 1, 1), 256 * piece + 255):
            before, now, after = recording.samples[frame - 1 : frame + 2]
            wanted += [(frame, c) for c in range(2) if now[c] <= -3 * levels[c] and before[c] > now[c] <= after[c]]
        part = recording.holding(recording.samples[256 * piece : 256 * (piece + 1)])
        measured = expected.noise(part) if estimator == "mad" else np.sqrt(np.mean(part.samples**2, axis=0))
        levels += (measured - levels) * (1 - np.exp(-256 / 30000 / 0.1))
    assert places(whole) == places(cut) == wanted
    assert levels == pytest.approx(30, rel=0.1)
