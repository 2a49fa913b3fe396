"""Matches the true templates of SpikeInterface's ground-truth generator, with dspmatch and with its own matchers.

A unit's size is its template's peak over the noise. Accuracy is SpikeInterface's: matches over matches, misses and
false spikes, within 0.4 ms. The chain is the phase shift, a band-pass, the median and dspmatch, from an int16 file.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import recordings
from meter import stream_seconds
from pipelines import Launcher
from report import CORES, print_header, print_row, run_in_scratch_folder, usable_backends

LOCATION = "truth_g0_t0.imec0.ap.bin"
GAIN_UV = 0.6e6 / 512 / 3000
NOISE_UV = 5
FRAMES_BEFORE = 30


def generate(seconds, channels, units):
    """Writes the recording and its templates, and returns them and the truth as SpikeInterface has them."""
    import spikeinterface.full as si

    made, truth = si.generate_ground_truth_recording(
        [seconds], 30000, channels, units, noise_kwargs={"noise_levels": NOISE_UV, "strategy": "on_the_fly"}, seed=1
    )
    np.save("templates.npy", made.templates)
    keys = recordings.np1_keys([3000] * channels, sync_words=0) | {
        "fileSizeBytes": made.get_num_frames() * channels * 2
    }
    recordings.write_spikeglx(LOCATION, np.zeros((0, channels)), keys)
    with open(LOCATION, "ab") as file:
        for first in range(0, made.get_num_frames(), 30000):
            (made.get_traces(0, first, min(first + 30000, made.get_num_frames())) / GAIN_UV).round().astype(
                "<i2"
            ).tofile(file)
    stored = si.read_binary(Path(LOCATION).resolve(), 30000, "int16", channels)
    stored = si.scale(stored.set_probe(made.get_probe()) or stored, GAIN_UV, dtype="float32")
    templates = si.Templates(
        made.templates, 30000, FRAMES_BEFORE, is_in_uV=False, channel_ids=stored.channel_ids, probe=made.get_probe()
    )
    return stored, templates, truth


def accuracies(truth, frames, units):
    import spikeinterface.full as si

    found = si.NumpySorting.from_samples_and_labels([frames], [truth.unit_ids[units]], 30000, truth.unit_ids)
    agreement = si.compare_sorter_to_ground_truth(truth, found).agreement_scores
    return np.array([agreement.loc[unit, unit] for unit in truth.unit_ids])


def run_ours(backend, chain):
    line = f"dspfilesrc location={LOCATION} ! {chain} ! dspeventsink location=found.npy overwrite=true"
    return stream_seconds(Launcher(backend)(line))


def run_peer(method, recording, templates):
    import spikeinterface.full as si
    from spikeinterface.sortingcomponents.matching import find_spikes_from_templates

    noise = np.full(recording.get_num_channels(), float(NOISE_UV))
    sparse = templates.to_sparse(
        si.compute_sparsity(templates, noise, method="snr", threshold=0.25, peak_sign="neg", amplitude_mode="extremum")
    )
    options = {"noise_levels": noise} if method in ("tdc-peeler", "nearest") else {}
    spikes = find_spikes_from_templates(
        recording,
        sparse,
        method,
        options,
        job_kwargs={"n_jobs": CORES, "progress_bar": False, "chunk_duration": "0.25s"},
    )
    return spikes["sample_index"], spikes["cluster_index"]


def benchmark(options):
    recording, templates, truth = generate(options.seconds, options.channels, options.units)
    is_large = np.abs(templates.templates_array).max(axis=(1, 2)) > 8 * NOISE_UV
    print_header(
        "Matcher",
        f"Mean accuracy of the {is_large.sum()} units above 8 sigma",
        "Of all",
        "Times real time",
        "In the chain",
    )

    def print_result(name, frames, units, *seconds):
        found = accuracies(truth, frames, units)
        print_row(
            name,
            f"{found[is_large].mean():.4f}",
            f"{found.mean():.4f}",
            *(f"{options.seconds / one:.2f}" for one in seconds),
        )

    matcher = f"dspmatch templates-file=templates.npy {options.properties}"
    for backend in usable_backends(options.backends):
        in_chain = run_ours(
            backend, f"dspphaseshift ! dspiir highpass=300 lowpass=6000 zero-phase=true ! dspreference ! {matcher}"
        )
        alone = run_ours(backend, matcher)
        print_result(
            f"dspmatch, {backend}", np.load("found.npy")["frame"], np.load("found.npy")["unit"], alone, in_chain
        )
    for method in filter(None, options.peers.split(",")):
        start = time.perf_counter()
        spikes = run_peer(method, recording, templates)
        print_result(method, *spikes, time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser("tests/bench/run matching", description=__doc__)
    parser.add_argument("--backends", default="cpu,cuda", help="[%(default)s]")
    parser.add_argument("--peers", default="wobble,circus-omp,tdc-peeler", help="[%(default)s]")
    parser.add_argument("--seconds", type=float, default=60, help="[%(default)s]")
    parser.add_argument("--channels", type=int, default=384, help="[%(default)s]")
    parser.add_argument("--units", type=int, default=200, help="[%(default)s]")
    parser.add_argument("--properties", default="", help="for dspmatch")
    run_in_scratch_folder(benchmark, parser)


if __name__ == "__main__":
    main()
