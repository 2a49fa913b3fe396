"""Scores sorted spikes against the true ones, with SpikeInterface's comparison."""

from typing import NamedTuple

import numpy as np

from peers import peer


class Score(NamedTuple):
    true: np.ndarray  # The numbers of the true units.
    accuracies: np.ndarray  # Of each of them.
    partners: np.ndarray  # The sorted unit that is paired with each, or -1.
    false: int
    redundant: int

    @property
    def well_detected(self):
        return int(np.sum(self.accuracies >= 0.8))

    @property
    def junk(self):
        return self.false + self.redundant

    def of(self, units):
        return self.accuracies[np.searchsorted(self.true, units)]


def score(truth, found, rate_hz=30000):
    """Both have the fields frame and unit."""
    core, comparison = peer("spikeinterface.core"), peer("spikeinterface.comparison")

    def sorting(spikes):
        frames, units = (np.asarray(spikes[name], np.int64).ravel() for name in ("frame", "unit"))
        return core.NumpySorting.from_samples_and_labels([frames], [units], rate_hz)

    match = comparison.compare_sorter_to_ground_truth(sorting(truth), sorting(found), exhaustive_gt=True)
    accuracies = match.get_performance()["accuracy"].astype(float)
    return Score(
        accuracies.index.to_numpy(),
        accuracies.to_numpy(),
        match.hungarian_match_12.to_numpy().astype(int),
        match.count_false_positive_units(),
        match.count_redundant_units(),
    )


def read_truth(path):
    """The truth-file of dsptestsrc."""
    return peer("pandas").read_csv(path).to_records(index=False)


def clear_units(truth, sigma):
    """Those whose median spike is that many times the noise."""
    units = np.unique(truth["unit"])
    return np.array([unit for unit in units if np.median(np.abs(truth["sigma"][truth["unit"] == unit])) >= sigma])
