"""dspmatch on sums of known templates. tests/bench/matching.py has its accuracy beside SpikeInterface's matchers."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import recordings
from agreement import assert_near
from peers import peer

FRAMES, PEAK_FRAME = 40, 12


def templates_for(channels):
    """Units by frames by channels, of rank 2: two units at every eighth channel, alike in space but not in time."""
    time, units = np.arange(FRAMES)[:, None] - PEAK_FRAME, []
    for centre in range(0, channels, 8):
        away = np.arange(channels) - centre
        spread = np.exp(-((away / 4) ** 2)) * (np.abs(away) < 7)
        for width, size in ((2, 300), (5, 120)):
            units.append(
                -size
                * spread
                * (np.exp(-((time / width) ** 2)) - 0.05 * away * np.sin(time / 3) * np.exp(-((time / 9) ** 2)))
            )
    return np.array(units)


def recording_of(templates, spikes, frames, noise=0.0):
    """A spike is the frame of its peak, its unit and its scale."""
    x = np.random.default_rng(0).normal(0, noise, (frames + 2 * FRAMES, templates.shape[2]))
    for frame, unit, scale in spikes:
        x[FRAMES + frame - PEAK_FRAME :][:FRAMES] += scale * templates[unit]
    np.save("templates.npy", templates)
    np.save("noise.npy", np.full(templates.shape[2], 3))
    return recordings.npy("in", x[FRAMES:-FRAMES])


MATCHER = "dspmatch templates-file=templates.npy noise-file=noise.npy"


def labelled(events):
    return sorted(zip(events["frame"].tolist(), events["unit"].tolist(), strict=True))


def test_lone_spikes_get_their_frame_unit_and_least_squares_scale_at_every_offset_of_a_batch(launch, shape):
    templates, random = templates_for(shape.channels), np.random.default_rng(1)
    spikes = [
        (frame, int(random.integers(len(templates))), random.uniform(0.85, 1.2))
        for frame in range(PEAK_FRAME, shape.frames - FRAMES, 83)
    ]
    recording = recording_of(templates, spikes, shape.frames, noise=1)
    [ours] = launch.events(f"{shape.source(recording)} ! {MATCHER}")
    assert labelled(ours) == [spike[:2] for spike in spikes]
    fits = [
        np.vdot(recording.samples[frame - PEAK_FRAME :][:FRAMES], templates[unit]) / np.sum(templates[unit] ** 2)
        for frame, unit, _ in spikes
    ]
    assert_near(ours["scale"], np.array(fits))
    np.testing.assert_array_equal(ours["channel"], ours["unit"] // 2 * 8)
    assert_near(ours["amplitude"], fits * templates[ours["unit"], PEAK_FRAME, ours["channel"]])


def test_overlapping_spikes_are_resolved_and_subtracted(launch):
    templates = templates_for(24)
    pairs = [
        (200 * (k + 1), lag, other)
        for k, (lag, other) in enumerate((lag, other) for lag in (-15, -9, 0, 9, 20) for other in (0, 1, 4, 5))
    ]
    spikes = [spike for frame, lag, other in pairs for spike in ((frame, 2, 1), (frame + lag, other, 1))] + [
        (5110, 2, 1),
        (5128, 3, 1),
        (5150, 2, 1),
    ]
    recording = recording_of(templates, spikes, 6000)
    chain = f"{recording.source} block-frames=501 ! {MATCHER}"
    [ours], [residual] = launch.events(chain), launch.signals(f"{chain} emit=residual")
    assert labelled(ours) == sorted(spike[:2] for spike in spikes)
    fitted = recording_of(templates, zip(ours["frame"], ours["unit"], ours["scale"], strict=True), 6000)
    assert_near(residual, recording.samples - fitted.samples, np.abs(recording.samples).max())
    assert np.sum(residual**2) < 0.01 * np.sum(recording.samples**2)


def test_noise_alone_matches_nothing_and_units_are_counted_and_open_in_spikeinterface(launch):
    si = peer("spikeinterface.core")
    templates = np.concatenate([np.zeros((1, FRAMES, 16)), templates_for(16)])
    recording = recording_of(templates, [(1000, 4, 1), (7000, 1, 1), (7500, 4, 1)], 9000, noise=30)
    launch(
        f"{recording.source} ! dspmatch templates-file=templates.npy ! tee name=t",
        "! queue ! dspeventsink location=found.sorting",
        "t. ! queue ! dspbin by=unit window=0.1 ! dspfilesink location=counts.npy",
    )
    sorting = si.load("found.sorting")
    assert sorting.sampling_frequency == 30000
    assert [sorting.get_unit_spike_train(unit).tolist() for unit in sorting.unit_ids] == [
        [],
        [7000],
        [],
        [],
        [1000, 7500],
    ]
    assert np.load("found.sorting/events.npy")["unit"].tolist() == [4, 1, 4]
    assert "dspmatch" in Path("found.sorting.json").read_text()
    assert np.load("counts.npy").tolist() == [[0, 0, 0, 0, 1], [0, 0, 0, 0, 0], [0, 1, 0, 0, 1]]


def write_sorter_folder(templates, channel_map, is_kilosort4, rate_hz=30000):
    """Whitened, of norm 1 and on the mapped channels, with their sizes in the spikes' amplitudes."""
    folder, size = Path("sorted"), len(channel_map)
    folder.mkdir(exist_ok=True)
    by_output = np.eye(size) / 9 + np.random.default_rng(0).normal(0, 0.01, (size, size))
    white = templates[:, :, channel_map] @ by_output.T
    norms = np.linalg.norm(white, axis=(1, 2))
    arrays = {
        "templates": (white / norms[:, None, None]).astype("f4"),
        "whitening_mat_inv": np.linalg.inv(by_output if is_kilosort4 else by_output.T),
        "channel_map": np.array(channel_map, "i4"),
        "amplitudes": np.outer(norms, [0.9, 1.1]).ravel(),
        "spike_templates": np.arange(len(norms), dtype="u4").repeat(2),
    }
    for name, array in (arrays | ({"whitening_mat_dat": by_output} if is_kilosort4 else {})).items():
        np.save(folder / f"{name}.npy", array)
    (folder / "params.py").write_text(f"n_channels_dat = {max(channel_map) + 2}\r\nsample_rate = {rate_hz}.  # Hz\r\n")


@pytest.mark.parametrize("is_kilosort4", [True, False])
def test_takes_a_sorters_folder_in_counts(launch_on_cpu, is_kilosort4):
    templates = templates_for(16)
    counts = recording_of(templates, [(300, 1, 1), (800, 2, 1)], 1000).samples
    counts.round().astype("<i2").tofile("in.dat")
    write_sorter_folder(templates, list(range(15, -1, -1)), is_kilosort4)
    [ours] = launch_on_cpu.events(
        "dspfilesrc location=in.dat channels=16 rate=30000 gain=2.5 "
        "! dspmatch templates-file=sorted noise-file=noise.npy"
    )
    assert labelled(ours) == [(300, 1), (800, 2)]
    np.testing.assert_allclose(ours["amplitude"], [-300, -750], rtol=2e-3)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.slow
def test_takes_the_phy_folder_that_spikeinterface_exports(launch_on_cpu, sparse):
    si = peer("spikeinterface.full")
    templates = templates_for(16)
    spikes = [(300 + 400 * index, index % len(templates), 1) for index in range(40)]
    recording = recording_of(templates, spikes, 17000, noise=1)
    theirs = si.NumpyRecording(recording.samples.astype("f4"), 30000)
    theirs.set_dummy_probe_from_locations(np.column_stack([np.zeros(16), 20 * np.arange(16)]))
    frames, units, _ = np.array(spikes).T
    truth = si.NumpySorting.from_samples_and_labels([frames], [units], 30000)
    analyzer = si.create_sorting_analyzer(truth, theirs, sparse=sparse, **({"radius_um": 90} if sparse else {}))
    analyzer.compute(["random_spikes", "templates", "spike_amplitudes"], progress_bar=False)
    si.export_to_phy(analyzer, "phy", compute_pc_features=False, copy_binary=False, verbose=False, progress_bar=False)
    analyzer.save_as(format="binary_folder", folder="analyzer")
    shutil.copytree("phy", "opened")
    np.save("opened/whitening_mat_inv.npy", np.eye(16))
    matcher = f"{recording.source} ! dspmatch noise-file=noise.npy templates-file="
    for ours in launch_on_cpu.events(*(matcher + name for name in ("phy", "opened", "analyzer"))):
        assert labelled(ours) == list(zip(frames, units, strict=True))
        np.testing.assert_allclose(ours["scale"], 1, atol=0.05)


def test_an_identity_that_phy_left_changes_nothing(launch_on_cpu):
    templates = templates_for(16)
    recording = recording_of(templates, [(300, 1, 1)], 1000)
    Path("phy").mkdir()
    arrays = {"templates": templates, "whitening_mat_inv": np.eye(16), "amplitudes": [-120.0], "spike_templates": [1]}
    for name, array in arrays.items():
        np.save(f"phy/{name}.npy", array)
    [ours] = launch_on_cpu.events(f"{recording.source} ! dspmatch templates-file=phy noise-file=noise.npy")
    assert labelled(ours) == [(300, 1)]
    np.testing.assert_allclose(ours["scale"], 1, atol=1e-3)


@pytest.mark.parametrize("inverse", ["stand-in", "absent"])
def test_kilosort_4_without_a_true_inverse_in_the_folder_of_run_sorter(launch_on_cpu, inverse):
    templates = templates_for(16)
    recording = recording_of(templates, [(300, 1, 1), (800, 2, 1)], 1000)
    write_sorter_folder(templates, list(range(16)), True)
    np.save("sorted/whitening_mat_inv.npy", np.eye(16) / 0.00501)
    if inverse == "absent":
        Path("sorted/whitening_mat_inv.npy").unlink()
    Path("run").mkdir()
    Path("sorted").rename("run/sorter_output")
    [ours] = launch_on_cpu.events(f"{recording.source} ! dspmatch templates-file=run noise-file=noise.npy")
    assert labelled(ours) == [(300, 1), (800, 2)]
    np.testing.assert_allclose(ours["scale"], 1, atol=1e-3)


@pytest.mark.parametrize("marked", ["", "unusable=5"])
def test_kilosort_2_5_and_3_need_a_whitened_signal_and_list_only_the_sorted_channels(launch_on_cpu, marked):
    templates, kept = templates_for(16), np.delete(np.arange(16), 5)
    recording = recording_of(templates, [(300, 1, 1), (800, 2, 1)], 1000)
    positions = np.column_stack([np.arange(16) % 2 * 32, np.arange(16) // 2 * 20])
    np.savetxt("probe.txt", positions)
    np.save("whitening.npy", np.eye(16) / 8)
    np.save("noise.npy", np.ones(16))
    write_sorter_folder(templates, kept, False)
    white = templates[:, :, kept] / 8
    norms = np.linalg.norm(white, axis=(1, 2))
    arrays = {"templates": white / norms[:, None, None], "amplitudes": norms.repeat(2), "channel_map": np.arange(15)}
    arrays |= {"whitening_mat": np.eye(15) / 200, "whitening_mat_inv": np.eye(15) * 200}
    for name, array in (arrays | {"channel_positions": positions[kept] + [11, 20]}).items():
        np.save(f"sorted/{name}.npy", array)
    Path("sorted/params.py").write_text("n_channels_dat = 15\ndtype = 'int16'\n")
    source = f"{recording.source} ! dspchannels probe-file=probe.txt {marked}"
    matcher = "dspmatch templates-file=sorted noise-file=noise.npy"
    [ours] = launch_on_cpu.events(f"{source} ! dspwhiten matrix-file=whitening.npy ! {matcher}")
    assert labelled(ours) == [(300, 1), (800, 2)]
    np.testing.assert_allclose(ours["scale"], 1, atol=1e-3)
    assert "put dspwhiten neighbours=32 before" in launch_on_cpu.refusal(f"{source} ! {matcher}")


def test_merges_splits_labels_and_templates_of_nan(launch_on_cpu):
    templates = templates_for(24)
    recording = recording_of(templates, [(200 + 200 * unit, unit, 1) for unit in range(5)], 1400)
    write_sorter_folder(templates, list(range(24)), True)
    stored = np.load("sorted/templates.npy")
    stored[5] = np.nan
    np.save("sorted/templates.npy", stored)
    # 0 and 2 are merged, 3 is noise, and 4 has lost one spike of three.
    owners, clusters = [0, 1, 2, 3, 4, 4, 4], [6, 1, 6, 3, 8, 7, 8]
    np.save("sorted/amplitudes.npy", np.load("sorted/amplitudes.npy").reshape(-1, 2).mean(axis=1)[owners])
    np.save("sorted/spike_templates.npy", owners)
    np.save("sorted/spike_clusters.npy", clusters)
    Path("sorted/cluster_group.tsv").write_bytes(b"cluster_id\tgroup\r\n1\tmua\r\n3\tnoise\r\n6\tgood\r\n")
    matcher = f"{recording.source} ! dspmatch templates-file=sorted noise-file=noise.npy"
    run = launch_on_cpu(f"{matcher} ! dspeventsink location=found.npy")
    assert labelled(np.load("found.npy")) == [(200, 6), (400, 1), (600, 6), (1000, 8)]
    assert any("the clusters 7 of sorted were split off" in warning for warning in run.warnings)
    [residual] = launch_on_cpu.signals(f"{matcher} emit=residual")
    assert np.abs(residual).max() < 0.03 * np.abs(templates).max()


def test_a_folder_of_floats_needs_no_gain_and_one_of_other_counts_takes_templates_gain(launch_on_cpu):
    templates = templates_for(16)
    recording_of(templates, [(300, 1, 1)], 1000).samples.round().astype("<i2").tofile("in.dat")
    write_sorter_folder(2.5 * templates, list(range(16)), True)
    chain = "dspfilesrc location=in.dat channels=16 rate=30000 gain=2.5"
    chain += " ! dspmatch templates-file=sorted noise-file=noise.npy"
    [by_gain] = launch_on_cpu.events(f"{chain} templates-gain=1")
    Path("sorted/params.py").write_text("dtype = 'float32'")
    [by_type] = launch_on_cpu.events(chain)
    np.testing.assert_allclose([*by_gain["scale"], *by_type["scale"]], [1, 1], atol=0.01)


def test_templates_that_would_land_on_shifted_channels_are_refused(launch_on_cpu):
    recording = recordings.spiking(16, 100)
    write_sorter_folder(templates_for(16), list(range(15)), True)
    np.save("sorted/channel_positions.npy", recording.positions_um[:15])
    error = launch_on_cpu.refusal(f"{recording.source} ! dspselect drop=2 ! dspmatch templates-file=sorted")
    assert "has channel AP4 at another depth" in error


@pytest.mark.parametrize("name", ["amplitudes", "spike_templates", "channel_map", "whitening_mat_inv"])
def test_an_empty_array_in_a_sorters_folder_is_refused(launch_on_cpu, name):
    write_sorter_folder(templates_for(16), list(range(16)), True)
    np.save(f"sorted/{name}.npy", np.zeros(0))
    error = launch_on_cpu.refusal(f"{recordings.spiking(16, 100).source} ! dspmatch templates-file=sorted")
    assert f"{name}.npy holds no numbers" in error


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ("dspmatch", "templates-file is not set"),
        ("dspmatch templates-file=noise.npy", "templates are units x frames x channels"),
        (f"dspselect drop=0 ! {MATCHER}", "has 16 channels, but the signal has 15 electrodes; sort this recording"),
        ("dspselect drop=0 ! dspmatch templates-file=sorted", "but this one has 15; sort this recording"),
        ("dspmatch templates-file=sorted", "is for 25000 Hz, but the signal has 30000 Hz; put dspresample rate=25000"),
        (f"{MATCHER} templates-rate=25000", "put dspresample rate=25000"),
        (f"dspchannels unusable=all ! {MATCHER}", "0 on every usable electrode"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, stages, cause):
    recording = recording_of(templates_for(16), [], 100)
    write_sorter_folder(templates_for(16), list(range(16)), True, 25000)
    assert cause in launch_on_cpu.refusal(f"{recording.source} ! {stages}")
