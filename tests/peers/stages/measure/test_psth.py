"""dsppsth against histograms by NumPy."""

import numpy as np
import pytest

import gstdsp
import recordings
from agreement import assert_near
from pipelines import TINY_SOURCE


def histograms(frames, columns, count, triggers, edges):
    """In Hz: trials by bins by columns. Each bin is open at its end."""
    trials = [np.histogram2d(frames - trigger, columns, [edges - 0.5, np.arange(count + 1)])[0] for trigger in triggers]
    return np.array(trials) / np.diff(edges)[:, None] * 30000


@pytest.mark.parametrize(("before", "after", "width"), [(150, 300, 30), (-45, 135, 45), (100, 100, 12.5)])
def test_bins_are_laid_out_from_each_event(launch, before, after, width):
    triggers = np.array([301, 333, 1500, 2777, 4000, 4699])
    np.savetxt("events.csv", np.c_[triggers / 30000, [1, 2] * 3], "%.9f,%d", header="onset,value", comments="")
    source = recordings.spiking(12, 5000, offset=0).source
    chain = f"{source} block-frames=333 ! dspdetect calibration=0.04 threshold=1 radius=0"
    stage = f"dsppsth events-file=events.csv before={before / 30000} after={after / 30000} bin={width / 30000}"
    spikes, single, means = launch.events(chain, f"{chain} ! {stage} output=single", f"{chain} ! {stage}")
    wanted = histograms(spikes["frame"], spikes["channel"], 12, triggers, np.ceil(np.arange(-before, after + 1, width)))
    assert np.count_nonzero(wanted) > 30
    assert_near(single["data"], wanted)
    assert means[["code", "count"]].tolist() == [(1, 3), (2, 3)]
    assert_near(means["mean"], np.stack([wanted[0::2].mean(axis=0), wanted[1::2].mean(axis=0)]))
    assert_near(means["spread"], np.stack([wanted[0::2].std(axis=0, ddof=1), wanted[1::2].std(axis=0, ddof=1)]))
    assert (means["start"][0], means["step"][0]) == (-before / 30000, width / 30000)


def test_sorted_spikes_are_counted_by_unit():
    random = np.random.default_rng(0)
    frames, units = np.sort(random.integers(0, 300000, 4000)), random.integers(0, 7, 4000)
    spikes = np.rec.fromarrays([frames, units % 2, np.ones(4000), units], names="frame,channel,amplitude,unit")
    [ours] = gstdsp.psth(spikes, rate=30000, channels=2, frames=300000, events=np.arange(1.0, 10))
    wanted = histograms(frames, units, 7, np.arange(1, 10) * 30000, np.arange(-6000, 15001, 300))
    assert_near(ours["mean"], wanted.mean(axis=0))


def test_lost_frames_do_not_lower_the_rate(launch):
    samples = np.tile([0, 1, 0, 0, 0], 600).astype("<f4")[:, None]
    samples[1010:1045] = np.nan
    chain = f"{recordings.npy('in', samples, 1000).source} ! dspcrossings level=0.5"
    [[mean]] = launch.events(f"{chain} ! dsppsth times=1,2 before=0 after=0.1 bin=0.02")
    assert_near(mean["mean"], np.full((5, 1), 200.0))


def at_200_hz(lost_channels):
    """Three channels at 1000 Hz, with a loss in the first of the windows at 1 and 2 s."""
    samples = np.tile([0, 1, 0, 0, 0], (3, 600)).T.astype("<f4")
    samples[1010:1045, lost_channels] = np.nan
    return samples


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize("lost_channels", [[1], [0, 2], [0, 1, 2]])
def test_a_channel_s_loss_does_not_lower_its_rate_by_any_route(launch_on_cpu, lost_channels):
    samples, stage = at_200_hz(lost_channels), "dsppsth times=1,2 before=0 after=0.1 bin=0.02"
    chain = f"{recordings.npy('in', samples, 1000).source} block-frames=7 ! dspcrossings level=0.5"
    launch_on_cpu(f"{chain} ! dspeventsink location=spikes.npy")
    means = launch_on_cpu.events(f"{chain} ! {stage}", f"dspeventsrc location=spikes.npy ! {stage}")
    for spikes in (gstdsp.read_events("spikes.npy"), gstdsp.crossings(samples, rate=1000, level=0.5)):
        assert spikes.bridged == [(1010, 1045, c) for c in (lost_channels if len(lost_channels) < 3 else [None])]
        means += [gstdsp.process(spikes, stage), gstdsp.process(spikes[spikes.frame < 2500], stage, frames=2500)]
    for [mean] in means:
        assert_near(mean["mean"], np.full((5, 3), 200.0))
    [single] = launch_on_cpu.events(f"{chain} ! {stage} output=single")
    assert single["lost"].tolist() == [len(lost_channels), 0]


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
def test_a_unit_s_rate_leaves_out_the_losses_of_its_channel():
    spikes = gstdsp.crossings(at_200_hz([2]), rate=1000, level=0.5)
    columns = [spikes.frame, spikes.channel, spikes.amplitude, 2 - spikes.channel]
    units = np.rec.fromarrays(columns, names="frame,channel,amplitude,unit").view(gstdsp.RecordedEvents)
    vars(units).update(vars(spikes))
    [ours] = gstdsp.psth(units, events=[1, 2], before=0, after=0.1, bin=0.02)
    assert_near(ours["mean"], np.full((5, 3), 200.0))


TRIALS = {"events": [1, 2, 3, 4, 6, 7, 8, 9], "before": 0, "after": 0.2, "bin": 0.2}
TRIALS_STAGE = "dsppsth times=1,2,3,4,6,7,8,9 before=0 after=0.2 bin=0.2"


def at_50_hz(channels=4):
    """Ten seconds of noise at 30 kHz, with a spike every 600 frames on each channel, at its own time."""
    samples = np.random.default_rng(0).normal(0, 10, (300000, channels)).astype("<f4")
    for channel in range(channels):
        samples[100 + 100 * channel :: 600, channel] -= 150
    return samples


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize("flat", [slice(160000, None), slice(0, 140000), slice(63000, 123000)])
@pytest.mark.parametrize("flat_channels", [[1], [0, 1, 2, 3]])
def test_flat_time_does_not_lower_a_rate_by_any_route(launch_on_cpu, flat, flat_channels):
    samples = at_50_hz()
    samples[flat, flat_channels] = 0
    source = recordings.npy("in", samples).source
    chain = f"{source} block-frames=777 ! dspdetect radius=0 threshold=8"
    launch_on_cpu(f"{chain} ! dspeventsink location=spikes.npy", f"{chain} ! dsppay ! filesink location=spikes.packets")
    routes = [chain, "dspeventsrc location=spikes.npy", "filesrc location=spikes.packets ! dspdepay"]
    means = launch_on_cpu.events(*(f"{route} ! {TRIALS_STAGE}" for route in routes))
    direct, stored = gstdsp.detect(samples, rate=30000, radius=0, threshold=8), gstdsp.read_events("spikes.npy")
    assert (direct.blind, direct.bridged) == (stored.blind, [])
    for [mean] in [*means, gstdsp.psth(direct, **TRIALS), gstdsp.psth(stored, **TRIALS)]:
        # A window that is blind in part has a whole number of spikes in the rest.
        np.testing.assert_allclose(mean["mean"], np.full((1, 4), 50.0), atol=0.5)


@pytest.mark.parametrize("damage", ["flat", "rail", "swing", "nan"])
def test_a_cleaned_file_keeps_the_faults_of_its_raw_samples(launch, damage):
    samples = at_50_hz().astype("<f4" if damage == "nan" else "<i2")
    hum = np.clip(1e5 * np.sin(np.arange(90000) / 600 * 2 * np.pi), -32768, 32767)
    samples[165000:255000, 1] = {"flat": 0, "rail": 32767, "swing": hum, "nan": np.nan}[damage]
    np.save("in.npy", samples)
    launch("dspfilesrc location=in.npy rate=30000 ! dspiir highpass=300 ! dspfilesink location=clean.npy")
    launch("dspfilesrc location=clean.npy select=3,1 ! dspmath factor=2 ! dspfilesink location=copy.npy")
    sources = ["clean.npy", "clean.npy select=1,0", "copy.npy"]
    np.save("noise.npy", np.full(4, 10.0))
    chains = [f"dspfilesrc location={source} ! dspdetect radius=0 threshold=8" for source in sources]
    chains.append(f"{chains[0]} noise-file=noise.npy")
    for [mean] in launch.events(*(f"{chain} ! {TRIALS_STAGE}" for chain in chains)):
        assert_near(mean["mean"], np.full_like(mean["mean"], 50.0))


def test_a_file_that_is_filtered_again_lists_the_longer_ringing(launch_on_cpu):
    samples = np.random.default_rng(0).normal(0, 10, (60000, 4))
    samples[6000:12000, 1] = 20000
    launch_on_cpu(f"{recordings.npy('in', samples).source} ! dspreference ! dspfilesink location=first.npy")
    launch_on_cpu("dspfilesrc location=first.npy ! dspiir highpass=300 ! dspfilesink location=second.npy")
    [spikes] = launch_on_cpu.events("dspfilesrc location=second.npy ! dspdetect threshold=8")
    assert len(spikes) == 0


def test_saved_counts_leave_flat_time_out_of_their_mean(launch_on_cpu):
    samples = at_50_hz()
    samples[160000:, 1] = 0
    counting = "dspdetect radius=0 threshold=8 ! dspbin window=0.02"
    launch_on_cpu(f"{recordings.npy('in', samples).source} ! {counting} ! dspfilesink location=counts.npy")
    epochs = "dspepoch times=1,2,3,4,6,7,8,9 before=0 after=0.1 baseline=false output=mean"
    [[own]] = launch_on_cpu.events(f"dspfilesrc location=counts.npy ! {epochs}")
    assert_near(own["mean"], np.ones((6, 4)))


def test_a_cleaned_file_lists_the_ringing_of_a_fault_in_its_first_block(launch_on_cpu):
    samples = np.random.default_rng(0).normal(0, 10, (60000, 4)).astype("<i2")
    samples[6000:12000, 1] = 32767
    source = f"{recordings.npy('in', samples).source} block-frames=60000"
    launch_on_cpu(f"{source} ! dspiir highpass=300 zero-phase=true ! dspfilesink location=clean.npy")
    [spikes] = launch_on_cpu.events("dspfilesrc location=clean.npy ! dspdetect threshold=8")
    assert len(spikes) == 0
    assert not launch_on_cpu("dspfilesrc location=clean.npy start=1 ! dspdetect calibration=0.5 ! fakesink").warnings


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize("seed", range(4))
def test_spikes_are_found_wherever_the_detector_was_not_blind_and_nowhere_else(seed):
    random = np.random.default_rng(seed)
    samples = at_50_hz(2)[:90000].round().astype("<i2")
    for first in range(30000, 85000, 9000):
        samples[first + random.integers(1000) :][: random.integers(40, 3000), 1] = random.choice([0, 32767, -32768])
    spikes = gstdsp.process(samples, "dspiir highpass=300 ! dspdetect radius=0 threshold=8 calibration=1", rate=30000)
    is_blind = np.zeros(90000, bool)
    for first, end, channel in spikes.blind:
        assert channel == 1
        is_blind[first:end] = True
    assert 0.02 < is_blind.mean() < 0.5
    found, all_spikes = set(spikes.frame[spikes.channel == 1].tolist()), range(200, 90000, 600)
    assert found <= {frame for frame in all_spikes if not is_blind[frame]}
    # An edge's peak excludes a spike within 30 frames, as any larger peak does.
    assert found >= {frame for frame in all_spikes if not is_blind[frame - 30 : frame + 31].any()}


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize("flat", [slice(160000, None), slice(0, 140000)])
def test_flat_time_does_not_lower_a_unit_s_rate(launch_on_cpu, flat):
    samples = at_50_hz()
    samples[flat, 1] = 0
    templates = np.zeros((4, 9, 4))
    templates[range(4), 4, [3, 2, 1, 0]] = -150
    np.save("templates.npy", templates)
    chain = f"{recordings.npy('in', samples).source} block-frames=3000 ! dspmatch templates-file=templates.npy"
    [[mean]] = launch_on_cpu.events(f"{chain} ! {TRIALS_STAGE}")
    assert_near(mean["mean"], np.full((1, 4), 50.0))
    chains = [chain.replace("block-frames=3000", f"block-frames={frames}") for frames in (3000, 100000)]
    short, long = launch_on_cpu.events(*(f"{one} ! {TRIALS_STAGE} output=single" for one in chains))
    assert short.tobytes() == long.tobytes()


def test_the_time_between_pulses_on_a_flat_line_counts(launch_on_cpu):
    samples = np.zeros((300000, 1), "<f4")
    samples[1500::3000] = -150
    np.save("noise.npy", [1.0])
    raw = recordings.npy("in", samples).source
    launch_on_cpu(f"{raw} ! dspmath factor=2 ! dspfilesink location=saved.npy")
    stages = f"dspdetect noise-file=noise.npy ! {TRIALS_STAGE}"
    for [mean] in launch_on_cpu.events(f"{raw} ! {stages}", f"dspfilesrc location=saved.npy ! {stages}"):
        assert_near(mean["mean"], np.full((1, 1), 10.0))


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
def test_counts_leave_flat_time_out_of_their_mean_but_their_mixture_goes_on(folder):
    samples = at_50_hz()
    samples[160000:, 1] = 0
    counting = "dspdetect radius=0 threshold=8 ! dspbin window=0.02"
    epochs = "dspepoch times=1,2,3,4,6,7,8,9 before=0 after=0.1 baseline=false output=mean"
    [own] = gstdsp.process(samples, f"{counting} ! {epochs}", rate=30000)
    assert_near(own["mean"], np.ones((6, 4)))
    for outputs in (1, 4):
        np.save("sum.npy", np.tile([1.0, 1, 0, 0], (outputs, 1)))
        [mixed] = gstdsp.process(samples, f"{counting} ! dspmix matrix-file=sum.npy ! {epochs}", rate=30000)
        assert_near(mixed["mean"], np.full((6, outputs), 1.5))


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
def test_a_count_whose_window_starts_in_blind_time_still_gives_its_crossing():
    samples = at_50_hz(1)
    samples[:150000] = np.random.default_rng(1).normal(0, 10, (150000, 1))
    samples[149900:150050] = 0
    line = "dspdetect radius=0 threshold=8 ! dspbin window=0.5 ! dspcrossings level=10"
    assert gstdsp.process(samples, line, rate=30000).frame.tolist() == [10]


@pytest.mark.parametrize(
    ("options", "cause"),
    [("bin=0.00001", "shorter than a frame"), ("bin=5", "must span 1 to"), ("by=unit", "label them with dspsort")],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, options, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspdetect ! dsppsth times=1 {options}")
