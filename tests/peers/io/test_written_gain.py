"""An integer file's default gain holds its signal, or the sink refuses and asks for a gain."""

import json
from pathlib import Path

import numpy as np
import pytest

import lab_files
import recordings
import tables

NOISE = np.random.default_rng(0).normal(0, 1, (3000, 4))


def source_of(samples):
    np.save("in.npy", samples)
    return "dspfilesrc location=in.npy rate=30000 block-frames=500"


@pytest.mark.parametrize(
    ("samples", "stages", "gain"),
    [
        ((30 * NOISE).astype("f4"), "", 0.01),
        ((1e-5 * NOISE).astype("f4"), "", 1e-8),
        (np.vstack([1e-5 * NOISE, [[2e-3] * 4]]).astype("f4"), "", 1e-7),
        (np.vstack([0.1 * NOISE, 30 * NOISE]).astype("f4"), "", 0.01),
        ((1e6 * NOISE).astype("i4"), "", 256),
        ((3000 * NOISE).astype("i2"), "! dspchannels gains=0.195,0.195,2.34,2.34", 2.34),
        ((3000 * NOISE).astype("i2"), "! dspfir taps-file=taps.npy", 1e-6),
    ],
    ids=["large", "tiny", "tiny-with-artefact", "large-later", "24-bits", "mixed-gains", "scaled-down"],
)
def test_a_signal_that_does_not_fit_is_refused_until_it_has_a_gain(launch, samples, stages, gain):
    np.save("taps.npy", [1e-6])
    source = f"{source_of(samples)} {stages}"
    assert "set gain" in launch.attempt(f"{source} ! dspfilesink location=out.bin").error
    assert not Path("out.bin").exists() or not json.loads(Path("out.bin.json").read_text())["complete"]
    launch(f"{source} ! dspfilesink location=out.bin gain={gain} overwrite=true")
    wanted, ours = launch.signals(source, "dspfilesrc location=out.bin")
    np.testing.assert_allclose(ours, wanted, atol=0.51 * gain, rtol=0)


@pytest.mark.parametrize("scale", [0, 0.1], ids=["silence", "sound"])
def test_floats_within_full_scale_need_no_gain(launch, scale):
    launch(f"{source_of((scale * NOISE).astype('f4'))} ! dspfilesink location=out.wav format=S16LE")
    np.testing.assert_allclose(launch.signals(tables.source("out.wav"))[0], scale * NOISE, atol=0.51 / 32768, rtol=0)


def test_the_whole_range_of_an_edf_signal_fits_though_it_has_an_offset(launch_on_cpu):
    lab_files.edf("in.edf", [lab_files.edf_signal("Cz", np.array([[-32768, 0, 32767]]), physical=(-3000, 3200))])
    launch_on_cpu("dspfilesrc location=in.edf ! dspfilesink location=out.bin")
    [ours] = launch_on_cpu.signals("dspfilesrc location=out.bin")
    np.testing.assert_allclose(ours[:, 0], [-3000, -3000 + 6200 * 32768 / 65535, 3200], atol=0.5 * 3200 / 32767)


def test_the_rails_are_kept_only_with_the_counts_that_they_belong_to(launch_on_cpu):
    launch_on_cpu(f"{recordings.spiking(4, 100).source} ! dspfilesink location=in.dat format=S16LE")
    described = json.loads(Path("in.dat.json").read_text())
    for channel in described["channels"]:
        channel |= {"adc_limit": 2048, "median_size": 4, "is_whitened": True}
    Path("in.dat.json").write_text(json.dumps(described))
    launch_on_cpu(*(f"dspfilesrc location=in.dat ! dspfilesink location=out.{ending}" for ending in ("bin", "npy")))
    counts, floats = (json.loads(Path(f"out.{ending}.json").read_text())["channels"][0] for ending in ("bin", "npy"))
    assert (counts["adc_limit"], floats.get("adc_limit")) == (2048, None)
    assert (floats["median_size"], floats["is_whitened"]) == (4, True)
