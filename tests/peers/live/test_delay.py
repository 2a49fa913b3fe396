"""How long a live chain waits: gst-dsp-info --latency, max-latency, and the stages that need not look far ahead."""

import json

import numpy as np
import pytest
from scipy import signal

import gstdsp
import recordings

FAST_CHAIN = "dspphaseshift ! dspiir highpass=300 ! dspreference ! dspwhiten neighbours=32 ! dspdetect exclude=0.0003"
EEG = "dsptestsrc channels=2 rate=250 duration=0.1 is-live=true"


def delays(launch, line, *source):
    run = launch(program=["gst-dsp-info", "--json", "--latency", line, *source])
    return {stage.pop("name"): stage for stage in json.loads(run.stdout)["stages"]}


def centre_s(impulse_response, rate_hz):
    return np.average(np.arange(len(impulse_response)), weights=impulse_response**2) / rate_hz


def test_the_budget_lists_each_stage(launch_on_cpu):
    line = """dsplslsrc stream-name=rig ! dspiir highpass=8 lowpass=12 order=3 ! dspfir lowpass=40 taps=101
        ! dspfir lowpass=40 taps=101 zero-phase=false ! queue ! dspresample down=4 ! dspstats window=0.2 ! fakesink"""
    band = signal.sosfilt(signal.butter(3, [8, 12], "bandpass", fs=1000, output="sos"), signal.unit_impulse(20000))
    wanted = {
        "dspiir0": (0, 0, centre_s(band, 1000)),
        "dspfir0": (0.05, 0.101, 0),
        "dspfir1": (0, 0.101, 0.05),
        "dspresample0": (0.04, 0.081, 0),
        "dspstats0": (0.196, 0.2, -0.098),
    }
    ours = delays(launch_on_cpu, line, "channels=8", "rate=1000")
    assert list(ours) == list(wanted)
    np.testing.assert_allclose([list(stage.values()) for stage in ours.values()], list(wanted.values()), 1e-3, 1e-9)
    table = launch_on_cpu(program=["gst-dsp-info", "--latency", line, "rate=1000"]).stdout
    assert f"{286 - 48 + 1000 * centre_s(band, 1000):.0f}" == f"{float(table.split('result: ')[1].split()[0]):.0f}"


@pytest.mark.parametrize(("design", "corner"), [("butter", 300), ("butter", 0.5), ("bessel", 6000), ("cheby1", 100)])
def test_a_recursive_filters_group_delay_is_scipys(launch_on_cpu, design, corner):
    for kind in ("lowpass", "highpass"):
        sections = signal.iirfilter(4, corner, 1, btype=kind, ftype=design, fs=30000, output="sos")
        wanted = centre_s(signal.sosfilt(sections, signal.unit_impulse(10**6)), 30000)
        line = f"dspiir design={design} order=4 {kind}={corner} {'ripple=1' * (design == 'cheby1')}"
        assert delays(launch_on_cpu, line)["dspiir0"]["group_delay"] == pytest.approx(wanted, 1e-3)


def test_the_budget_takes_the_signal_from_a_file(launch_on_cpu):
    source = recordings.npy("x", np.zeros((10, 2)), 500).source
    assert delays(launch_on_cpu, f"{source} ! dspmedian width-frames=11")["dspmedian0"]["look_ahead"] == 0.01
    assert "no stage dspiirr" in launch_on_cpu.attempt(program=["gst-dsp-info", "--latency", "dspiirr"]).stderr


def test_a_causal_spike_chain_answers_within_three_quarters_of_a_millisecond(launch_on_cpu):
    assert sum(stage["look_ahead"] for stage in delays(launch_on_cpu, FAST_CHAIN).values()) <= 0.00075


def test_each_live_spike_comes_when_it_was_declared_to(backend):
    x = np.random.default_rng(0).normal(0, 10, (9000, 4))
    train = np.arange(6500, 8900, 300)
    x[train[:, None] + np.arange(-9, 10), 1] -= 300 * np.exp(-((np.arange(-9, 10) / 2) ** 2))
    stream = gstdsp.Stream(
        "dspdetect exclude=0.0003 calibration=0.2 threshold=8", channels=4, rate=30000, backend=backend
    )
    stream.push(x[:6400])
    found = [(event, frame) for frame in range(6400, 9000) for event in stream.push(x[frame : frame + 1]).frame]
    assert found == [(frame, frame + 10) for frame in train]
    assert stream.latency == pytest.approx(10 / 30000)


def test_a_live_peak_comes_with_the_frame_that_falls(backend):
    x = np.round(30 * signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(0, 0.1, (1500, 3)), axis=0)).clip(
        max=8
    )
    stream = gstdsp.Stream("dsppeaks height=2", channels=3, rate=1000, backend=backend)
    found = [(one.channel, one.frame, frame) for frame in range(len(x)) for one in stream.push(x[frame : frame + 1])]
    ends = [signal.find_peaks(column, 2, plateau_size=1)[1]["right_edges"] for column in x.T]
    assert sorted(found) == [(channel, end, end + 1) for channel in range(3) for end in ends[channel]]


def test_max_latency_refuses_a_slower_chain_but_not_another_branch(launch_on_cpu):
    slow = "dspmedian width-frames=11 ! queue ! dspmedian width-frames=11"
    for line in (f"{EEG} ! dspcontext max-latency=0.03 ! {slow}", f"{EEG} ! {slow} ! dspcontext max-latency=0.03"):
        assert "dspmedian1: it looks 0.02 s ahead, which brings the chain to 0.04 s" in launch_on_cpu.refusal(line)
    launch_on_cpu(f"{EEG} ! dspcontext max-latency=0.04 ! {slow} ! fakesink")
    launch_on_cpu(f"{EEG} ! tee name=t ! queue ! dspcontext max-latency=0 ! fakesink t. ! queue ! {slow} ! fakesink")


def test_max_latency_refuses_a_change_that_would_pass_it():
    line = "dspcontext max-latency=0.1 ! dspfir name=it lowpass=100 ! dspfir lowpass=100 taps=61"
    pipeline = gstdsp.Pipeline(line, channels=1, rate=1000, callback=lambda _: pipeline.set("it", lowpass=80))
    pipeline.push(np.zeros(1000))
    with pytest.warns(gstdsp.DspWarning, match="past max-latency=0.1.*stay in force"), pipeline:
        pipeline.push(np.zeros(1000))


def test_a_live_chain_that_holds_back_over_a_second_warns_once(launch_on_cpu):
    slow = "dspiir highpass=0.5 zero-phase=true ! dspmedian ! fakesink"
    (warning,) = launch_on_cpu(f"{EEG} ! {slow}").warnings
    assert warning.startswith("dspiir0: it looks 2")
    assert launch_on_cpu(f"{EEG} ! dspcontext max-latency=60 ! {slow}", f"{EEG} is-live=false ! {slow}").warnings == []
    with pytest.warns(gstdsp.DspWarning, match="dspstats1: it looks 0.6 s ahead, so the live output comes 1.2 s late"):
        gstdsp.Stream("dspstats window=0.61 hop=0.01 ! dspstats window=0.61", channels=1, rate=100)
