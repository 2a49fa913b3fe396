"""dspmotion: its correction against SpikeInterface, and its estimate against the simulated drift."""

import json
from pathlib import Path

import numpy as np
import pytest

import lab_files
import recordings
from agreement import assert_all_close
from peers import peer

CELLS = "dsptestsrc wave=cells rate=15000"
SHORT = f"{CELLS} channels=24 duration=8 drift=12 drift-period=10"


@pytest.fixture
def si():
    return peer("spikeinterface.core")


def wavy_motion(si, duration_s, depths_um, size_um=25):
    random = np.random.default_rng(len(depths_um))
    times = np.sort(random.uniform(0, duration_s, 6))
    return si.Motion(random.uniform(-size_um, size_um, (6, len(depths_um))), times, np.array(depths_um, float))


def interpolated(si, recording, motions, **options):
    """Each shank's usable electrodes through interpolate_motion."""
    wanted = recording.samples.copy()
    for group, motion in enumerate(motions):
        chosen = recording.active & (recording.groups == group)
        shank = si.NumpyRecording(recording.samples[:, chosen], recording.rate_hz)
        shank.set_dummy_probe_from_locations(recording.positions_um[chosen].astype(float))
        wanted[:, chosen] = (
            peer("spikeinterface.sortingcomponents.motion")
            .interpolate_motion(shank, motion, **{"border_mode": "force_extrapolate"} | options)
            .get_traces()
        )
    return wanted


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("", {}),
        ("exponent=2", {"p": 2}),
        ("border=zeros distance=35", {"border_mode": "force_zeros", "sigma_um": 35}),
    ],
)
def test_the_correction_equals_spikeinterface(launch, si, ours, theirs):
    recording = recordings.spiking(64, 3000)
    motion = wavy_motion(si, 0.1, [50, 200, 400])
    motion.save("drift")
    wanted = interpolated(si, recording, [motion], **theirs)
    stage = f"dspmotion motion-file=drift keep-offsets=false {ours}"
    chains = [f"{recording.source} block-frames={block} ! {stage}" for block in (37, 3000)]
    assert_all_close(launch, [(recording, chain, wanted) for chain in chains])


def test_each_shank_takes_the_motion_that_was_saved_for_its_place(launch, si):
    recording = recordings.spiking(385, 600, offset=0)
    motions = [wavy_motion(si, 0.02, np.linspace(100, 600, 1 + shank)) for shank in range(4)]
    for shank, motion in enumerate(motions):
        motion.save(f"drift/shank{3 - shank}")
        info = Path(f"drift/shank{3 - shank}/spikeinterface_info.json")
        info.write_text(json.dumps(json.loads(info.read_text()) | {"shank_centre_um": [43 + 250 * shank, 350]}))
    chain = f"{recording.source} ! dspmotion motion-file=drift"
    assert_all_close(launch, [(recording, chain, interpolated(si, recording, motions))])


def test_lfp_is_corrected_with_a_motion_from_a_file_and_a_constant(launch_on_cpu, si):
    positions = np.column_stack([np.zeros(16), 25 * np.arange(16)])
    np.savetxt("probe.txt", positions)
    samples = np.random.default_rng(0).normal(0, 99, (5000, 16))
    source = recordings.npy("lfp", samples, 500).source
    lfp = recordings.bare(source, samples, 500, positions_um=positions, groups=np.zeros(16))
    motion = wavy_motion(si, 10, [200])
    motion.save("corrected/motion")
    motion.displacement[0] += 11
    chain = f"{source} probe-file=probe.txt ! dspmotion motion-file=corrected displacement=11"
    assert_all_close(launch_on_cpu, [(lfp, chain, interpolated(si, lfp, [motion]))])


@pytest.mark.parametrize("between", ["", "identity !"], ids=["a file", "a stream"])
@pytest.mark.slow("vulkan")
def test_offsets_make_no_step_where_the_displacement_changes(launch, si, between):
    """With a noise of 1, the offsets are measured to within 0.05."""
    positions = np.column_stack([np.zeros(16), 20 * np.arange(16)])
    np.savetxt("probe.txt", positions)
    random = np.random.default_rng(0)
    noise, offsets = random.normal(0, 1, (60000, 16)), random.uniform(-2000, 2000, 16)
    motion = si.Motion(np.array([[0.0], [9], [-14]]), np.array([1.0, 3, 5]) + 3e-5, np.zeros(1))
    motion.save("drift")
    source = recordings.npy("in", noise + offsets, 10000).source
    wanted = interpolated(
        si, recordings.bare(source, noise, 10000, positions_um=positions, groups=np.zeros(16)), [motion]
    )
    line = f"{between} dspchannels probe-file=probe.txt ! dspmotion motion-file=drift ! dspfilesink overwrite=true"
    for block in (333, 60000):
        launch(f"{source} block-frames={block} ! {line} location=out.npy")
        moved = np.load("out.npy") - wanted
        np.testing.assert_allclose(moved, np.tile(moved[0] if between else offsets, (60000, 1)), atol=0.1)


@pytest.mark.parametrize("between", ["", "identity !"], ids=["a file", "a stream"])
def test_a_channel_that_is_saturated_at_first_makes_no_step_later(launch_on_cpu, si, between):
    np.savetxt("probe.txt", np.column_stack([np.zeros(16), 20 * np.arange(16)]))
    random = np.random.default_rng(0)
    x = random.normal(0, 5, (60000, 16)) + random.uniform(-2000, 2000, 16)
    x[:34000, 7] = 32767
    np.save("in.npy", x.round().astype("<i2"))
    si.Motion(np.array([[0.0], [9], [-14]]), np.array([1.0, 3, 5]), np.zeros(1)).save("drift")
    launch_on_cpu(
        f"dspfilesrc location=in.npy rate=10000 ! {between} dspchannels probe-file=probe.txt",
        "! dspmotion motion-file=drift ! dspfilesink location=out.npy",
    )
    # Six standard deviations of the noise's own steps.
    assert np.abs(np.diff(np.load("out.npy")[34000:], axis=0)).max() < 6 * 5 * np.sqrt(2)


def test_a_motion_of_another_time_gets_a_warning(launch_on_cpu, si):
    si.Motion(np.ones((3, 1)), np.array([100.0, 101, 102]), np.zeros(1)).save("drift")
    (warning,) = launch_on_cpu("dsptestsrc channels=8 duration=0.1 ! dspmotion motion-file=drift ! fakesink").warnings
    assert "covers only 100 to 102 s" in warning


def assert_follows(si, folder, span_um, error_um=1.5, recorded=slice(None)):
    """Up to a constant at each depth. A bin in which the tissue jumps may have either value."""
    found, truth = si.Motion.load(folder), si.Motion.load("truth")
    times = found.temporal_bins_s[0][recorded]
    np.testing.assert_allclose(np.median(found.displacement[0][recorded], axis=0), 0, atol=1e-9)
    for depth_um in np.linspace(0.15, 0.85, 4) * span_um:
        depths = np.full(len(times), depth_um)
        before, true, after = (truth.get_displacement_at_time_and_depth(times + lag, depths) for lag in (-0.6, 0, 0.6))
        steady = abs(before + after - 2 * true) < 3
        ours = found.get_displacement_at_time_and_depth(times, depths + np.median(true))[steady]
        assert steady.mean() > 0.8
        assert np.std(ours - true[steady]) < error_um
        assert np.ptp(ours - true[steady]) < 6 * error_um
        assert np.polyfit(true[steady], ours, 1)[0] == pytest.approx(1, abs=0.07)


@pytest.mark.slow("vulkan")
def test_the_estimate_follows_slow_drift_and_a_jump(launch, si):
    source = f"{CELLS} channels=40 duration=24 drift=12 drift-period=30 jump=30 jump-interval=24 drift-file=truth"
    launch(f"{source} ! dspmotion save-file=found ! fakesink")
    assert_follows(si, "found", 380)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "span_um", "shanks"),
    [
        ("channels=64 drift=100 drift-period=120 duration=120", 620, 1),
        ("channels=64 jump=120 jump-interval=20 positive=0.5", 620, 1),
        ("channels=64 drift=15 units=20 rate=40000", 620, 1),
        ("channels=192 drift=40 jump=20 drift-gradient=0.8", 1900, 1),
        ("channels=192 drift=20 probe=neuropixels-2", 345, 4),
        ("channels=384 drift=20 probe=neuropixels-ultra", 282, 1),
        ("channels=32 drift=20 probe=linear", 775, 1),
    ],
)
def test_the_estimate_holds_on_other_probes_and_drifts(launch_on_cpu, si, options, span_um, shanks):
    launch_on_cpu(
        f"{CELLS} duration=60 drift-period=60 {options} drift-file=truth ! dspmotion save-file=found ! fakesink"
    )
    for folder in ["found"] if shanks == 1 else [f"found/shank{shank}" for shank in range(shanks)]:
        assert_follows(si, folder, span_um, error_um=2)


@pytest.mark.slow
def test_the_tissue_may_move_during_a_pause(launch_on_cpu, si):
    source = (
        "dsptestsrc wave=cells probe=linear channels=32 duration=14 drift=15 drift-period=28 jump=40 jump-interval=14"
    )
    launch_on_cpu(f"{source} drift-file=truth ! dspfilesink location=whole.dat format=S16LE")
    frames = np.r_[0:100000, 320000:420000]
    counts = np.fromfile("whole.dat", "<i2").reshape(-1, 32)[frames]
    recording = lab_files.open_ephys(".", counts, [(f"CH{channel}", 2.34375, "uV") for channel in range(32)])
    [numbers] = recording.rglob("sample_numbers.npy")
    np.save(numbers, frames)
    np.save(numbers.with_name("timestamps.npy"), frames / 30000)
    np.savetxt("probe.txt", np.column_stack([np.zeros(32), 25 * np.arange(32)]))
    launch_on_cpu(f"dspfilesrc location={recording} probe-file=probe.txt ! dspmotion save-file=found ! fakesink")
    times = si.Motion.load("found").temporal_bins_s[0]
    np.testing.assert_allclose(times, [0.5, 1.5, 2.5, 19 / 6, 25 / 6, 59 / 6, 65 / 6, 11.5, 12.5, 13.5])
    assert_follows(si, "found", 775, recorded=np.r_[:4, 6:10])


@pytest.mark.slow
def test_a_flat_stretch_and_artefacts_are_bridged(launch_on_cpu, si):
    source = f"{CELLS} channels=48 duration=60 drift=20 drift-period=240 drift-file=truth"
    launch_on_cpu(f"{source} ! dspfilesink location=run.dat format=S16LE")
    counts = np.memmap("run.dat", "<i2", "r+").reshape(-1, 48)
    counts[15 * 15000 : 25 * 15000] = 0
    counts[30 * 15000 :: 1000] += np.arange(300, 348, dtype="<i2")
    counts[::700, 21] += 200
    counts.flush()
    launch_on_cpu("dspfilesrc location=run.dat ! dspmotion save-file=found ! fakesink")
    assert_follows(si, "found", 460)


@pytest.mark.parametrize(
    "source", [f"{CELLS} duration=8", "dsptestsrc wave=noise duration=4", f"{CELLS} duration=0.01"]
)
def test_without_drift_the_signal_passes_unchanged(launch_on_cpu, si, source):
    source += " channels=24"
    plain, corrected = launch_on_cpu.signals(f"{source} ! dspupload", f"{source} ! dspmotion save-file=found")
    np.testing.assert_array_equal(corrected, plain)
    assert not si.Motion.load("found").displacement[0].any()


def test_the_saved_estimate_gives_the_same_signal_and_depends_on_neither_blocks_nor_threads(launch_on_cpu, si):
    (first,) = launch_on_cpu.signals(f"{SHORT} ! dspiir highpass=300 ! dspmotion save-file=one")
    (loaded,) = launch_on_cpu.signals(f"{SHORT} ! dspiir highpass=300 ! dspmotion motion-file=one")
    np.testing.assert_array_equal(loaded, first)
    again = f"{SHORT} block-frames=777 ! dspcontext threads=1 ! dspiir highpass=300 ! dspmotion save-file=two"
    # The detector replays dspmotion, which must not estimate or save again.
    launch_on_cpu(f"{again} ! dspdetect ! fakesink")
    one, two = (si.Motion.load(name).displacement[0] for name in ("one", "two"))
    assert np.ptp(one) > 15
    np.testing.assert_allclose(two, one, atol=0.01)


def test_an_old_motion_is_replaced_only_with_overwrite_and_then_wholly(launch_on_cpu):
    source = "dsptestsrc channels=96 duration=0.01"
    launch_on_cpu(f"{source} ! dspmotion save-file=drift ! fakesink")
    again = f"{source} probe=neuropixels-2 ! dspmotion save-file=drift"
    assert "overwrite=true" in launch_on_cpu.refusal(again)
    launch_on_cpu(f"{again} overwrite=true ! fakesink")
    assert sorted(path.name for path in Path("drift").iterdir()) == [f"shank{shank}" for shank in range(4)]


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ("is-live=true ! dspmotion", "needs the whole recording"),
        ("! identity ! dspmotion", "needs the whole recording"),
        ("rate=2500 ! dspmotion", "2500 Hz is too slow to show; give a motion-file"),
        ("probe=tetrodes ! dspmotion", "only on a shank of 140"),
        ("! dspmotion motion-file=absent", "motion-file=absent is not a folder with a motion"),
        ("! dspmotion displacement=3 save-file=drift", "save-file has no effect"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, chain, cause):
    assert cause in launch_on_cpu.refusal(f"dsptestsrc channels=32 duration=0.1 {chain}")


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("temporal_bins_s_seg0", np.arange(6.0)[::-1], "must hold ascending numbers"),
        ("displacement_seg0", np.zeros((5, 2)), "has the shape 5 x 2, but its times and depths make 6 x 2"),
        ("displacement_seg0", np.full((6, 2), np.nan), "must be finite"),
    ],
)
def test_a_damaged_motion_is_refused(launch_on_cpu, si, name, values, cause):
    wavy_motion(si, 1, [0, 100]).save("drift")
    np.save(f"drift/{name}.npy", values)
    assert cause in launch_on_cpu.refusal("dsptestsrc channels=8 duration=0.1 ! dspmotion motion-file=drift")
