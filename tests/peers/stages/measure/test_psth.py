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


@pytest.mark.parametrize(
    ("options", "cause"),
    [("bin=0.00001", "shorter than a frame"), ("bin=5", "must span 1 to"), ("by=unit", "label them with dspsort")],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, options, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspdetect ! dsppsth times=1 {options}")
