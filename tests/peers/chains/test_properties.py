"""Laws that hold for any input, tried on seeded random signals, shapes and block sizes."""

import numpy as np

import recordings
from expected import TOLERANCE

LINEAR, EACH_CHANNEL = "linear", "treats each channel alone"
# Each stage, with the laws that it obeys besides that block sizes never matter.
STAGES = {
    "dspiir highpass=300 lowpass=6000": {LINEAR, EACH_CHANNEL},
    "dspiir highpass=300 order=3 zero-phase=true": {LINEAR, EACH_CHANNEL},
    "dspiir design=cheby1 order=4 bandstop=900,1500 notch=3000": {LINEAR, EACH_CHANNEL},
    "dspfir lowpass=2000 taps=41 zero-phase=true edge=odd": {LINEAR, EACH_CHANNEL},
    "dspfir highpass=500 taps=501": {LINEAR, EACH_CHANNEL},
    "dspmedian width-frames=15": {EACH_CHANNEL},
    "dspresample up=3 down=7": {LINEAR, EACH_CHANNEL},
    "dspphaseshift delays=0.00042": {LINEAR, EACH_CHANNEL},
    "dspmath factor=-3": {LINEAR, EACH_CHANNEL},
    "dspmath operation=teager": {EACH_CHANNEL},
    "dspmath operation=zscore calibration=0.02": {EACH_CHANNEL},
    "dspmix montage=laplacian": {LINEAR},
    "dspselect keep=3,0-2": {LINEAR},
    "dspblock block-frames=100": {LINEAR, EACH_CHANNEL},
    "dsppca components=3 calibration=0.02": set(),
    "dspstats measure=mean window=0.01 hop=0.002": {LINEAR, EACH_CHANNEL},
    "dspstats measure=percentile percentile=90 window=0.005": {EACH_CHANNEL},
    "dspspectrum window=0.01 segment=0.002": {EACH_CHANNEL},
    "dsphilbert highpass=500 lowpass=1000": {EACH_CHANNEL},
    "dspreference statistic=mean": {LINEAR},
    "dspreference statistic=median": set(),
    "dspwhiten neighbours=4 calibration=0.02": set(),
}


def obeying(law):
    return [stage for stage, laws in STAGES.items() if law in laws]


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(20 if metafunc.config.getoption("full") else 1))


def random_signal(random, shape=None):
    frames, channels = shape or (random.integers(2000, 4000), random.integers(5, 40))
    return random.normal(random.uniform(-50, 50, channels), random.uniform(5, 50, channels), (frames, channels))


def through(launch, stages, *sources):
    """For each stage, its name and what it makes of each source."""
    outputs = iter(launch.signals(*(f"{source} ! {stage}" for stage in stages for source in sources)))
    return [(stage, *(next(outputs).astype(float) for _ in sources)) for stage in stages]


def assert_same(stage, ours, wanted, signal):
    assert ours.shape == wanted.shape, stage
    assert ours.size > 0, stage
    assert np.abs(ours - wanted).max() <= TOLERANCE * max(np.abs(wanted).max(), np.abs(signal).max()), stage


def test_block_sizes_never_matter(launch, seed):
    random = np.random.default_rng([1, seed])
    whole = recordings.npy("x", random_signal(random))
    cut = f"{whole.source} block-frames={random.integers(20, 700)}"
    for stage, at_once, in_blocks in through(launch, STAGES, whole.source, cut):
        assert_same(stage, in_blocks, at_once, whole.samples)


def test_a_weighted_sum_gives_the_weighted_sum(launch, seed):
    random = np.random.default_rng([2, seed])
    x = recordings.npy("x", random_signal(random))
    y = recordings.npy("y", random_signal(random, x.samples.shape))
    a, b = random.uniform(0.5, 2, 2) * random.choice([-1, 1], 2)
    both = recordings.npy("both", a * x.samples + b * y.samples)
    for stage, of_x, of_y, of_both in through(launch, obeying(LINEAR), x.source, y.source, both.source):
        assert_same(stage, of_both, a * of_x + b * of_y, both.samples)


def test_a_channel_gives_the_same_among_others_in_any_order(launch, seed):
    random = np.random.default_rng([3, seed])
    wide = recordings.npy("wide", random_signal(random))
    picked = random.permutation(wide.channels)[: random.integers(1, 5)]
    narrow = recordings.npy("narrow", wide.samples[:, picked])
    for stage, of_wide, of_narrow in through(launch, obeying(EACH_CHANNEL), wide.source, narrow.source):
        by_input_channel = of_wide.reshape(len(of_wide), wide.channels, -1)
        assert_same(stage, of_narrow, by_input_channel[:, picked].reshape(len(of_wide), -1), wide.samples)
