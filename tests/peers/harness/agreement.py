"""Assertions that compare our output with a reference, within a tolerance."""

import numpy as np

from expected import TOLERANCE


def assert_close(ours, wanted, recording, units_change=False):
    """Within the tolerance of the larger of the input's and the output's peak, for each kind of channel apart.

    Digital words must be equal.
    """
    assert ours.shape == wanted.shape
    for kind in np.unique(recording.kinds):
        given, y, z = (samples[:, recording.kinds == kind] for samples in (recording.samples, ours, wanted))
        peak = max(np.abs(z).max(initial=0), 0 if units_change else np.abs(given).max(initial=0))
        error = np.abs(y - z).max(initial=0)
        assert error <= (0 if kind == "digital" else TOLERANCE * peak), f"{kind} channels, whose peak is {peak}"


def assert_all_close(launch, cases, **options):
    """Each case is a recording, the chain that processes it, and what must come out: the same channels."""
    for ours, (recording, chain, wanted) in zip(launch.signals(*(case[1] for case in cases)), cases, strict=True):
        print(chain)
        keeps_frames = len(wanted) == len(recording.samples)
        wanted = np.where(recording.digital, recording.samples, wanted) if keeps_frames else wanted
        assert_close(ours, wanted, recording, **options)


def assert_near(ours, wanted, peak=0, tolerance=TOLERANCE):
    """For an output with channels of its own: relative to its peak, or to a larger one."""
    assert ours.shape == wanted.shape
    assert np.abs(ours - wanted).max(initial=0) <= tolerance * max(np.abs(wanted).max(initial=0), peak)


def places(events):
    return list(zip(events["frame"].tolist(), events["channel"].tolist(), strict=True))


def assert_events(ours, must, may, recording):
    found = places(ours)
    assert found == sorted(set(found)), "events come once each, by frame and then by channel"
    assert must - set(found) == set(), "missed"
    assert set(found) - may == set(), "not events"
    amplitudes = recording.samples[ours["frame"], ours["channel"]]
    np.testing.assert_allclose(ours["amplitude"], amplitudes, rtol=TOLERANCE)


def shared_fraction(ours, theirs):
    """The part of the longer list of (frame, channel) that is in both."""
    return len(set(ours) & set(theirs)) / max(len(ours), len(theirs))
