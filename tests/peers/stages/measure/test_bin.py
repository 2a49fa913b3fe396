"""dspbin against counts by NumPy."""

import numpy as np
import pytest

import expected
import recordings
from pipelines import TINY_SOURCE


@pytest.mark.parametrize(("window", "hop"), [(600, 600), (900, 200), (100, 700)])
def test_bins_count_the_events_of_each_window(launch, window, hop):
    recording = recordings.spiking(385, 5000, offset=0)
    chain = f"{recording.source} block-frames=333 ! dspdetect calibration=0.04"
    [events], [ours] = (
        launch.events(chain),
        launch.signals(f"{chain} ! dspbin window={window / 30000} hop={hop / 30000}"),
    )
    train = np.zeros((5000, 385))
    train[events["frame"], events["channel"]] = 1
    np.testing.assert_array_equal(ours, expected.windows(recording.holding(train), window, hop).sum(axis=2))
    assert ours.any()


@pytest.mark.parametrize(
    ("chain", "cause"),
    [(f"{TINY_SOURCE} ! dspdetect ! dspbin by=unit", "label them with dspsort or dspmatch")],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, chain, cause):
    assert cause in launch_on_cpu.refusal(chain)
