"""The quality metrics in a folder for Phy are SpikeInterface's, and the labels follow from them."""

import numpy as np
import pytest

import lab_files
import sortings
from peers import peer
from sortings import LAGS_MS, TROUGH, Sorting, line_of, read_table, refractory_train, silence

# The tables have nine digits.
RTOL = 1e-8


def judged(launch, sorting, source):
    launch(f"{source} ! {sorting.stage()} ! dspeventsink location=out.phy", program=sortings.launcher())
    return read_table("out.phy/cluster_metrics.tsv")


def column(table, name):
    return np.array([float(row[name] or "nan") for row in table.values()])


def varied_units(frames):
    """Clean, contaminated, cut off, drifting, absent, positive, synchronous and very sparse ones."""
    random = np.random.default_rng(0)
    sorting = Sorting(line_of(2))
    sorting.add(0, refractory_train(frames, 3000))
    sorting.add(0, np.union1d(refractory_train(frames, 5000, seed=1), random.integers(0, frames, 300)))
    sorting.add(1, np.unique(random.integers(0, frames, 4000)), peak=-70)
    cut = sorting.add(1, refractory_train(frames, 2500, seed=2))
    cut["scale"] = 0.9 + np.abs(cut["scale"] - 0.9)
    cut["amplitude"] = -100 * cut["scale"]
    drifting = sorting.add(0, refractory_train(frames, 900, seed=3))
    drifting["y"] += 30 * np.sin(4 * drifting["frame"] / frames)
    sorting.add(1, refractory_train(frames // 2, 700, seed=4))
    for count in (1, 2, 10, 30, 30, 30, 300, 300):
        sorting.add(0, sorting.trains[0]["frame"][:count])
    return sorting


@pytest.mark.filterwarnings("ignore")
def test_the_metrics_of_times_amplitudes_and_depths_are_spikeinterfaces(launch_on_cpu, monkeypatch):
    frames = 250 * 30000 + 1234
    sorting = varied_units(frames)
    table = judged(launch_on_cpu, sorting, silence(2, frames, line_of(2)))

    core, postprocessing = peer("spikeinterface.core"), peer("spikeinterface.postprocessing")
    misc = peer("spikeinterface.metrics.quality.misc_metrics")
    # Numba would compile for much longer than Python computes.
    for name in ("_get_synchrony_counts", "_compute_nb_violations_numba", "_compute_rp_violations_numba"):
        monkeypatch.setattr(misc, name, getattr(misc, name).py_func)
    compute_correlograms = postprocessing.correlograms.compute_correlograms
    monkeypatch.setattr(
        postprocessing.correlograms,
        "compute_correlograms",
        lambda *given, method: compute_correlograms(*given, method="numpy"),
    )
    spikes = sorting.spikes()
    recording = core.NumpyRecording(np.broadcast_to(np.float32(0), (frames, 2)), 30000)
    recording.set_dummy_probe_from_locations(line_of(2))
    units = core.NumpySorting.from_samples_and_labels([spikes["frame"]], [spikes["unit"]], 30000)
    vector = units.to_spike_vector()
    spikes = spikes[np.lexsort([spikes["unit"], spikes["frame"]])][
        np.lexsort([vector["unit_index"], vector["sample_index"]]).argsort()
    ]
    peak_channels = np.array([channels[0] for channels in sorting.feature_channels])
    analyzer = core.create_sorting_analyzer(units, recording, sparse=False, main_channel_indices=peak_channels)
    for kind, data in [
        (postprocessing.ComputeSpikeAmplitudes, {"amplitudes": spikes["amplitude"].astype(float)}),
        (postprocessing.ComputeAmplitudeScalings, {"amplitude_scalings": spikes["scale"].astype(float)}),
        (
            postprocessing.ComputeSpikeLocations,
            {"spike_locations": spikes[["x", "y"]].astype([("x", float), ("y", float)])},
        ),
        (core.ComputeTemplates, {"average": np.array(sorting.waveforms)}),
        (core.ComputeNoiseLevels, {"noise_levels": np.full(2, sorting.noise)}),
    ]:
        extension = analyzer.extensions[kind.extension_name] = kind(analyzer)
        extension.data, extension.run_info = data, {"run_completed": True}
        extension.params = {"operators": ["average"], "ms_before": 1.0, "ms_after": 61 / 30}

    compared = 0
    for metric in misc.misc_metrics_list:
        if metric.metric_name == "sd_ratio":
            continue
        results = metric.metric_function(analyzer, **metric.metric_params)
        for name in metric.metric_columns:
            theirs = np.array(list((results if isinstance(results, dict) else getattr(results, name)).values()), float)
            assert len(np.unique(theirs[np.isfinite(theirs)])) > 1, name
            # The waveforms are float32.
            np.testing.assert_allclose(column(table, name), theirs, rtol=1e-7 if name == "snr" else RTOL, err_msg=name)
            compared += 1
    assert compared == 22


def test_the_metrics_of_principal_components_are_spikeinterfaces(launch_on_cpu):
    sorting = Sorting(line_of(40, pitch_um=8))
    for seed, (channel, count) in enumerate([(3, 400), (3, 300), (4, 500), (8, 80), (20, 200), (21, 60), (39, 100)]):
        sorting.add(channel, refractory_train(90000, count, seed), peak=40)
    table = judged(launch_on_cpu, sorting, silence(40, 90000))
    pca = peer("spikeinterface.metrics.quality.pca_metrics")

    def on_all_channels(unit):
        features = np.zeros((len(sorting.trains[unit]), 3, 40))
        features[:, :, sorting.feature_channels[unit]] = sorting.trains[unit]["features"]
        return features

    for unit, channels in enumerate(sorting.feature_channels[:-1]):
        others = [other for other, its in enumerate(sorting.feature_channels) if other != unit and its[0] in channels]
        points = np.concatenate([on_all_channels(member)[:, :, channels] for member in [unit, *others]]).reshape(-1, 30)
        labels = np.concatenate([sorting.trains[member]["unit"] for member in [unit, *others]])
        count = min(len(labels), 1000)
        spaced = np.arange(count) * len(labels) // count
        theirs = [
            *pca.mahalanobis_metrics(points, labels, unit),
            abs(pca.d_prime_metric(points, labels, unit)),
            *pca.nearest_neighbors_metrics(points[spaced], labels[spaced], unit, 10000, 5),
            pca.simplified_silhouette_score(points, labels, unit),
        ]
        names = ["isolation_distance", "l_ratio", "d_prime", "nn_hit_rate", "nn_miss_rate", "silhouette"]
        np.testing.assert_allclose([column(table, name)[unit] for name in names], theirs, rtol=RTOL, atol=1e-14)
    assert [table[6][name] for name in names] == ["", "", "", "1", "0", ""]


def test_the_sample_of_principal_components_covers_the_whole_recording(launch_on_cpu):
    """Two units are alike in the first half. If a share s of the spikes is moved by d, they differ by s d."""
    sorting = Sorting(line_of(1))
    random = np.random.default_rng(0)
    for seed in range(2):
        spikes = sorting.add(0, refractory_train(900000, 6000, seed))
        spikes["features"][:, :, 0] = random.normal(0, 1, (6000, 3))
    spikes["features"][3000:, 0, 0] += 4
    table = judged(launch_on_cpu, sorting, silence(1, 900000))
    np.testing.assert_allclose(column(table, "d_prime"), 2 / np.sqrt((1 + 1 + 2**2) / 2), rtol=0.15)


def test_pauses_and_what_was_not_sorted_do_not_count_as_time(launch_on_cpu):
    recorded = np.r_[0:30000, 3000000:3060000]
    data = lab_files.open_ephys("node", np.zeros((len(recorded), 1)), [("CH1", 0.195, "uV")])
    [numbers] = data.rglob("sample_numbers.npy")
    np.save(numbers, recorded)
    np.save(numbers.with_name("timestamps.npy"), recorded / 30000)
    sorting = Sorting(line_of(1))
    sorting.add(0, recorded[::300])
    assert judged(launch_on_cpu, sorting, "dspfilesrc location=node start=0.5")[0]["firing_rate"] == "100"


def test_each_kind_of_unit_gets_its_label(launch_on_cpu):
    frames = 130 * 30000
    clean = refractory_train(frames, 1000)
    sorting = Sorting(line_of(8, pitch_um=25))
    triphasic = -TROUGH + 0.5 * np.exp(-(((LAGS_MS - 0.9) / 0.1) ** 2)) - 0.6 * np.exp(-(((LAGS_MS - 0.4) / 0.1) ** 2))
    kinds = [
        ("good", "", {}),
        ("good", "", {"peak": -100}),
        ("good", "", {"shape": triphasic}),
        ("mua", "few spikes", {"frames": clean[::30]}),
        ("mua", "close to the noise", {"peak": 30}),
        ("mua", "refractory violations", {"frames": np.union1d(clean, clean[::50] + 20)}),
        ("mua", "often absent", {"frames": clean[:400]}),
        ("noise", "waveform oscillates", {"shape": -np.cos(2 * np.pi * LAGS_MS / 0.6) * np.exp(-np.abs(LAGS_MS))}),
        ("noise", "waveform too narrow", {"shape": -1.0 * (LAGS_MS == 0)}),
        ("noise", "waveform too wide", {"shape": -np.exp(-(LAGS_MS**2))}),
        ("noise", "no decay with distance", {"decay_um": 2000}),
        ("mua", "small spikes missing", {}),
    ]
    for _, _, changes in kinds:
        spikes = sorting.add(0, **{"frames": clean} | changes)
    spikes["scale"] = 1 + np.abs(spikes["scale"] - 1)
    table = judged(launch_on_cpu, sorting, silence(8, frames, sorting.positions_um))
    labels = read_table("out.phy/cluster_group.tsv")
    assert [(labels[unit]["group"], table[unit]["label_reason"]) for unit in table] == [kind[:2] for kind in kinds]


@pytest.mark.parametrize(("decay_um", "reason"), [(100, ""), (300, "no decay with distance")])
def test_a_cell_falls_to_half_within_120_um(launch_on_cpu, decay_um, reason):
    sorting = Sorting(line_of(16))
    sorting.add(8, refractory_train(30000, 100), decay_um=decay_um)
    assert judged(launch_on_cpu, sorting, silence(16, 30000, sorting.positions_um))[0]["label_reason"] == reason


@pytest.mark.parametrize(("wires", "reason"), [(4, ""), (8, "no decay with distance")])
def test_a_cell_may_be_as_large_on_all_wires_of_a_tetrode_but_not_of_a_larger_bundle(launch_on_cpu, wires, reason):
    sorting = Sorting(line_of(wires))
    sorting.add(0, refractory_train(30000, 100), decay_um=2000)
    assert judged(launch_on_cpu, sorting, silence(wires, 30000))[0]["label_reason"] == reason
