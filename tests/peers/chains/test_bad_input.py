"""Bad input gets an error that names the element and the cause, a non-zero exit, and no output."""

from pathlib import Path

import numpy as np
import pytest

import recordings
from pipelines import TINY_SOURCE

GOOD = "dspfilesrc location=good_g0_t0.imec0.ap.bin"
SAMPLES, EVENTS = "dspfilesink location=out.npy", "dspeventsink location=out.csv"

CASES = {
    "missing file": (f"dspfilesrc location=absent.ap.bin ! {SAMPLES}", "dspfilesrc", "absent.ap.bin"),
    "no location": (f"dspfilesrc ! {SAMPLES}", "dspfilesrc", "location"),
    "missing .meta": (f"dspfilesrc location=alone.imec0.ap.bin ! {SAMPLES}", "dspfilesrc", "alone.imec0.ap.meta"),
    "no channels": (f"dspfilesrc location=bare.dat rate=30000 ! {SAMPLES}", "dspfilesrc", "channels"),
    "no rate": (f"dspfilesrc location=bare.dat channels=4 ! {SAMPLES}", "dspfilesrc", "rate"),
    "missing probe": (f"{GOOD} probe-file=absent.json ! {SAMPLES}", "dspfilesrc", "absent.json"),
    "channel not there": (f"{GOOD} select=0-8 ! {SAMPLES}", "dspfilesrc", "select"),
    "corner at half the rate": (f"{GOOD} ! dspiir lowpass=15000 ! {SAMPLES}", "dspiir", "lowpass=15000"),
    "corner above it": (f"{GOOD} ! dspiir highpass=20000 ! {SAMPLES}", "dspiir", "highpass=20000", "15000"),
    "corners out of order": (f"{GOOD} ! dspiir highpass=600 lowpass=300 ! {SAMPLES}", "dspiir", "600", "300"),
    "no corner": (f"{GOOD} ! dspiir ! {SAMPLES}", "dspiir", "highpass", "lowpass"),
    "odd taps": (f"{GOOD} ! dspphaseshift taps=23 ! {SAMPLES}", "dspphaseshift", "taps=23"),
    "small matrix": (f"{GOOD} ! dspwhiten matrix-file=7x7.npy ! {SAMPLES}", "dspwhiten", "7x7.npy", "8"),
    "missing matrix": (f"{GOOD} ! dspwhiten matrix-file=absent.npy ! {SAMPLES}", "dspwhiten", "absent.npy"),
    "NaN in a matrix": (f"{GOOD} ! dspwhiten matrix-file=nan.npy ! {SAMPLES}", "dspwhiten", "nan.npy"),
    "two neighbourhoods": (
        f"{GOOD} ! dspwhiten neighbours=4 radius=50 ! {SAMPLES}",
        "dspwhiten",
        "neighbours",
        "radius",
    ),
    "short noise": (f"{GOOD} ! dspdetect noise-file=7.npy ! {EVENTS}", "dspdetect", "7.npy", "8"),
    "fault before the detector": (f"{GOOD} ! dspiir lowpass=15000 ! dspdetect ! {EVENTS}", "dspiir", "lowpass=15000"),
    "unknown extension": (f"{GOOD} ! dspfilesink location=out.xyz", "dspfilesink", "out.xyz", ".npy"),
    "missing folder": (f"{GOOD} ! dspdetect ! dspeventsink location=absent/out.csv", "dspeventsink", "absent/out.csv"),
    "device not there": (f"{GOOD} ! dspcontext backend=cpu device=7 ! {SAMPLES}", "dspcontext", "device=7"),
}


def assert_refused(run, name, *words):
    assert run.refused, run.stdout + run.stderr
    assert run.error.startswith(name)
    for word in words:
        assert word in run.error
    assert list(Path().glob("*out*")) == []


@pytest.mark.parametrize("case", CASES)
def test_is_refused_by_name(launch_on_cpu, case):
    recordings.neuropixels("good", recordings.spiking_counts(3000, 8))
    for name in ("alone.imec0.ap.bin", "bare.dat"):
        Path(name).write_bytes(bytes(7700))
    for name, values in {"7x7": np.eye(7), "7": np.ones(7), "nan": np.full((8, 8), np.nan)}.items():
        np.save(name, values)
    pipeline, *words = CASES[case]
    assert_refused(launch_on_cpu.attempt(pipeline), *words)


@pytest.mark.parametrize("asked_by", ["dspcontext", "GST_DSP_BACKEND"])
@pytest.mark.parametrize("absent", ["cuda", "hip", "vulkan"])
def test_a_back_end_that_was_asked_for_is_never_replaced(launch_on_cpu, absent, asked_by):
    no_gpu = {"CUDA_VISIBLE_DEVICES": "", "VK_DRIVER_FILES": "absent.json", "VK_ICD_FILENAMES": "absent.json"}
    no_gpu["HIP_VISIBLE_DEVICES"] = "-1"
    stage = f"dspcontext backend={absent}" if asked_by == "dspcontext" else "dspupload"
    run = launch_on_cpu.attempt(f"{TINY_SOURCE} ! {stage} ! {SAMPLES}", environment=no_gpu | {asked_by: absent})
    assert_refused(run, "dsp", absent)


@pytest.mark.parametrize(
    ("name", "writer"),
    [
        ("dspfilesink", "dspfilesink location=old.npy {}"),
        ("dspeventsink", "dspdetect ! dspeventsink location=old.npy {}"),
        ("dspwhiten", "dspwhiten save-file=old.npy {} ! fakesink"),
        ("dspdetect", "dspdetect save-file=old.npy {} ! fakesink"),
    ],
)
def test_an_output_that_exists_is_kept_unless_overwrite_is_set(launch_on_cpu, name, writer):
    source = recordings.spiking(8, 3000).source
    Path("old.npy").write_text("precious")
    assert_refused(launch_on_cpu.attempt(f"{source} ! {writer.format('')}"), name, "old.npy", "overwrite")
    assert Path("old.npy").read_text() == "precious"
    launch_on_cpu(f"{source} ! {writer.format('overwrite=true')}")
    assert len(np.load("old.npy")) > 0


def test_a_run_that_is_refused_leaves_the_earlier_output_alone(launch_on_cpu):
    Path("old.npy").write_text("precious")
    run = launch_on_cpu.attempt(f"{TINY_SOURCE} ! dspiir lowpass=15000 ! dspfilesink location=old.npy overwrite=true")
    assert run.refused
    assert Path("old.npy").read_text() == "precious"


@pytest.mark.parametrize("name", ["in.raw", "in.npy"])
def test_a_file_cut_in_mid_frame_yields_its_whole_frames_and_one_warning(launch_on_cpu, name):
    counts = recordings.spiking_counts(101, 5)
    counts.tofile("in.raw")
    np.save("in.npy", counts)
    Path(name).write_bytes(Path(name).read_bytes()[:-3])
    layout = "channels=5" if name == "in.raw" else ""
    run = launch_on_cpu(f"dspfilesrc location={name} rate=30000 {layout} ! {SAMPLES}")
    np.testing.assert_array_equal(np.load("out.npy"), counts[:100])
    assert len(run.warnings) == 1


def test_an_error_before_the_launcher_has_started_its_loop_still_ends_it(launch_on_cpu):
    # The other chains keep the launcher busy while the first one fails.
    others = [f"{TINY_SOURCE} ! fakesink"] * 20
    for chains in (
        [f"{TINY_SOURCE} ! dspiir lowpass=20000 ! fakesink", *others],
        [*others, f"{TINY_SOURCE} ! dspiir lowpass=20000 ! fakesink"],
    ):
        assert "lowpass=20000" in launch_on_cpu.attempt(*chains).error
