"""dspselect keeps, drops, reorders and renames channels."""

import numpy as np
import pytest

import recordings
from pipelines import TINY_SOURCE


def test_select_reorders_exactly(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    order = np.random.default_rng(0).integers(0, shape.channels, shape.channels + 2)
    np.savetxt("map.csv", order, "%d")
    plain, ours = launch.signals(recording.source, f"{shape.source(recording)} ! dspselect map-file=map.csv")
    np.testing.assert_array_equal(ours, plain[:, order])


def test_lists_take_indices_names_patterns_kinds_and_groups_in_the_order_given(launch):
    recording = recordings.spiking(385, 50)
    index = np.arange(385)
    choices = {
        "keep=7,2-4,SY0,AP1": [7, 2, 3, 4, 384, 1],
        "keep=digital,group:1": [384, *range(96, 192)],
        "keep=AP38?": [380, 381, 382, 383],
        "drop=unusable,digital,0": index[recording.active][1:],
        "keep=0-9 drop=3-8": [0, 1, 2, 9],
        "rename=AP3=Cz,0=Fz ! dspselect keep=Cz,Fz": [3, 0],
        "! audio/x-raw,channels=2": [0, 1],
    }
    plain, *outputs = launch.signals(
        recording.source, *(f"{recording.source} ! dspselect {choice}" for choice in choices)
    )
    for ours, wanted in zip(outputs, choices.values(), strict=True):
        np.testing.assert_array_equal(ours, plain[:, wanted])


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ("dspselect keep=4", "names channel 4, but the last is 3"),
        ("dspselect keep=Cz", "no channel is Cz"),
        ("dspselect keep=digital", "keep=digital matches none of the 4 channels"),
        ("dspselect keep=1 drop=0-1", "drop=0-1 leaves none of the 4 channels"),
        ("dspselect rename=Cz=Fz", "rename has Cz=Fz"),
        ("dspselect map-file=map.txt", "holds 1.5, but the channels are 0 to 3"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, folder, stage, cause):
    (folder / "map.txt").write_text("0 1.5")
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! {stage}")


def test_where_names_are_numbers_a_list_says_which_it_means(launch_on_cpu):
    source = f"{recordings.npy('in', np.arange(4)[None]).source} ! dspchannels names=1,2,3,4"
    choices = {"name:1": [0], "index:1": [1], "name:2-3,index:0-1": [1, 2, 0, 1], "2-4,1": [1, 2, 3, 0], "0,2": [0, 2]}
    outputs = launch_on_cpu.signals(*(f"{source} ! dspselect keep={choice}" for choice in choices))
    assert [ours[0].tolist() for ours in outputs] == list(choices.values())
    [difference] = launch_on_cpu.signals(f"{source} ! dspmix montage=bipolar pairs=index:3-name:1")
    assert difference.tolist() == [[3]]
    for stage in ("dspselect keep=1", "dspselect rename=1=Cz", "dspmix montage=bipolar pairs=1-3"):
        assert "write name:1 or index:1" in launch_on_cpu.refusal(f"{source} ! {stage}")
