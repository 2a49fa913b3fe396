"""dspbadchannels against ibl-neuropixel."""

import re

import numpy as np
import pytest
from scipy import stats

import faulty_probe
import recordings
from peers import peer
from pipelines import TINY_SOURCE


@pytest.fixture
def voltage():
    return peer("ibldsp.voltage")


@pytest.mark.slow("vulkan")
def test_finds_the_injected_faults_as_ibl_does_and_hands_them_on(launch, voltage):
    recording = faulty_probe.described(faulty_probe.write(0.5))
    run = launch(
        f"{recording.source} ! dspbadchannels calibration=0.4 save-file=labels.npy",
        "! dspselect drop=unusable ! dspfilesink location=out.npy",
    )
    pieces = [recording.samples[first : first + 10000].T * 1e-6 for first in np.arange(0, 10, 3) * 2000 // 9]
    theirs = stats.mode([voltage.detect_bad_channels(piece, 30000)[0] for piece in pieces]).mode
    np.testing.assert_array_equal(np.load("labels.npy"), theirs)
    np.testing.assert_array_equal(theirs, faulty_probe.LABELS)
    np.testing.assert_allclose(np.load("out.npy"), recording.samples[:, theirs == 0], rtol=1e-6)
    assert "dead: [AP17,AP200]; noisy: [AP101]; outside the brain: [AP370," in run.stdout
    assert run.warnings == []


@pytest.mark.slow("vulkan")
def test_a_channel_that_is_sound_for_a_part_of_the_file_stays_usable(launch):
    random = np.random.default_rng(0)
    x = random.normal(0, 5, (100000, 24)) + 40 * np.sin(np.arange(100000) / 100)[:, None]
    dead = {3: slice(None), 7: slice(0, 75000), 11: slice(25000, None), 15: slice(75000, None)}
    for channel, frames in dead.items():
        x[frames, channel] = random.normal(0, 0.7, x[frames, channel].shape)
    x[:75000, 19] += random.normal(0, 50, 75000)
    x[:, 22] += random.normal(0, 50, 100000)
    run = launch(f"{recordings.npy('in', x).source} ! dspbadchannels save-file=labels.npy ! fakesink")
    assert {channel: label for channel, label in enumerate(np.load("labels.npy")) if label} == {3: 1, 22: 2}
    assert "[7,11,19] are dead or noisy for most of the time" in run.warnings[0]


@pytest.mark.parametrize("flat", [np.s_[:20], np.s_[12:], np.arange(32) % 4 > 0], ids=["tip", "top", "scattered"])
@pytest.mark.slow("vulkan")
def test_flat_channels_are_dead_even_if_they_are_most(launch, flat):
    random = np.random.default_rng(0)
    x = random.normal(0, 5, (30000, 32)) + random.normal(0, 10, (30000, 1)) + np.linspace(-99, 300, 32)
    x[:, flat] = x[0, flat]
    wanted = np.zeros(32)
    wanted[flat] = 1
    launch(f"{recordings.npy('in', x).source} ! dspbadchannels save-file=labels.npy ! fakesink")
    np.testing.assert_array_equal(np.load("labels.npy"), wanted)


def test_takes_lists_or_labels_and_reports_them_in_a_message(launch_on_cpu):
    np.savetxt("labels.txt", [0, 2, 0, 0])
    log = launch_on_cpu(f"-m {TINY_SOURCE} ! dspbadchannels bad=0 outside=3 labels-file=labels.txt ! fakesink").stdout
    assert re.findall(r"\d", re.search(r"dspbadchannels, .*values=(.*)", log)[1]) == list("1203")


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ("dspbadchannels", "every electrode is bad (0 dead, 4 noisy, 0 outside); check the recording and its gain"),
        ("dspbadchannels labels-file=labels.txt", "holds 4, but a label is 0"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, stages, cause):
    np.savetxt("labels.txt", [0, 4, 0, 0])
    assert cause in launch_on_cpu.refusal(
        f"{recordings.npy('in', np.random.default_rng(0).normal(0, 99, (999, 4))).source} ! {stages}"
    )
