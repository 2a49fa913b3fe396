import numpy as np
import pytest
from scipy import ndimage, signal

import expected
import recordings
from agreement import assert_all_close
from pipelines import TINY_SOURCE
from recordings import RATE_HZ
from shapes import SHORT_LENGTHS

EDGES = ["zeros", "nearest", "reflect", "odd"]


def firwin(taps, corners, **options):
    return signal.firwin(taps, corners, fs=RATE_HZ, **options)


def highpass(taps, corners):
    """firwin's high-pass or band-pass, less the multiple of its window that passes a constant, with a gain of 1."""
    weights, window = firwin(taps, corners, pass_zero=False), signal.windows.hamming(taps)
    weights -= window * weights.sum() / window.sum()
    centre_hz = np.mean(corners) if np.ndim(corners) else RATE_HZ / 2
    return weights / np.abs(signal.freqz(weights, worN=[centre_hz], fs=RATE_HZ)[1])


def case(recording, properties, taps, zero_phase=False, edge="zeros", source=None):
    chain = f"{source or recording.source} ! dspfir {properties} zero-phase={zero_phase} edge={edge}"
    return recording, chain, expected.fir(recording, taps, zero_phase, edge)


def test_equals_lfilter_directly_and_through_the_transform(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    short, long = firwin(63, 3000), highpass(301, [300, 6000])
    assert_all_close(
        launch,
        [
            (
                recording,
                f"{shape.source(recording)} ! dspfir lowpass=3000 taps=63 zero-phase=false edge=zeros",
                signal.lfilter(short, 1, recording.samples, axis=0),
            ),
            case(recording, "highpass=300 lowpass=6000 taps=301", long, True, "odd", shape.source(recording)),
        ],
    )


def test_designs_equal_firwin_and_cascade(launch):
    recording = recordings.spiking(5, 9000, offset=20000)
    stop = firwin(101, [900, 2000])
    designs = [
        ("highpass=500 taps=101", highpass(101, 500)),
        ("bandstop=900,2000 taps=101", stop),
        ("lowpass=5000 bandstop=900,2000 taps=101", np.convolve(firwin(101, 5000), stop)),
        ("lowpass=2000 taps=64", firwin(64, 2000)),
        ("lowpass=2000 taps=1", firwin(1, 2000)),
        # A quarter of 2000 Hz takes 3.3 * 30000 / 500 taps.
        ("lowpass=2000", firwin(199, 2000)),
        ("lowpass=100 taps=4096", firwin(4096, 100)),
        ("lowpass=2000 taps=31 taper=kaiser kaiser-beta=8", firwin(31, 2000, window=("kaiser", 8))),
        *(
            (f"lowpass=2000 taps=31 taper={taper}", firwin(31, 2000, window=taper))
            for taper in ("boxcar", "hann", "blackman", "blackmanharris")
        ),
    ]
    assert_all_close(
        launch, [case(recording, *design, zero_phase) for design in designs for zero_phase in (False, True)]
    )


@pytest.mark.parametrize("zero_phase", [False, True])
def test_a_constant_is_removed_or_passed_whole_up_to_the_ends(launch, zero_phase):
    recording = recordings.npy("in", np.full((3000, 2), [20000, -15000]))
    gains = {
        "highpass=300": 0,
        "highpass=300 taps=31": 0,
        "highpass=300 lowpass=6000 taps=200 taper=boxcar": 0,
        "highpass=300 butterworth=3": 0,
        "lowpass=300": 1,
        "bandstop=900,2000": 1,
        "gaussian=0.001": 1,
    }
    assert_all_close(
        launch,
        [
            (recording, f"{recording.source} ! dspfir {design} zero-phase={zero_phase}", gain * recording.samples)
            for design, gain in gains.items()
        ],
    )


def test_given_taps_start_at_rest_unless_they_are_centred(launch):
    recording, taps = recordings.spiking(3, 500, offset=20000), np.array([0.1, 0.4, 0.3, 0.15, 0.05])
    np.save("taps.npy", taps)
    x, chain = recording.samples, f"{recording.source} ! dspfir taps-file=taps.npy"
    assert_all_close(
        launch,
        [
            (recording, chain, signal.lfilter(taps, 1, x, axis=0)),
            (recording, f"{chain} zero-phase=true", ndimage.convolve1d(x, taps, axis=0, mode="nearest")),
        ],
    )


def test_by_default_only_given_taps_delay_the_signal(launch):
    pulse = np.zeros((4000, 1))
    pulse[2000] = 1
    np.save("late.npy", np.eye(8)[7])
    source = recordings.npy("in", pulse).source
    delays = {
        "highpass=300 lowpass=6000": 0,
        "lowpass=3000 bandstop=900,1200": 0,
        "highpass=300 butterworth=4": 0,
        "gaussian=0.001": 0,
        "taps-file=late.npy": 7,
        "lowpass=3000 taps-file=late.npy": 7,
    }
    outputs = launch.signals(*(f"{source} ! dspfir {properties}" for properties in delays))
    assert [ours.argmax() - 2000 for ours in outputs] == list(delays.values())


def test_a_centred_gaussian_equals_gaussian_filter1d(launch):
    recording = recordings.spiking(5, 3000)
    assert_all_close(
        launch,
        [
            (
                recording,
                f"{recording.source} ! dspfir gaussian={sigma / RATE_HZ} zero-phase=true",
                ndimage.gaussian_filter1d(recording.samples, sigma, axis=0),
            )
            for sigma in (0.1, 2.4, 90)
        ],
    )


@pytest.mark.parametrize("channels", [3, 21])
def test_given_taps_are_convolved_and_not_correlated(launch, channels):
    recording = recordings.spiking(channels, 5000)
    random, cases = np.random.default_rng(0), []
    for size in [(6,), (channels, 6), (700,), (channels, 700)]:
        name, taps = f"taps{len(cases)}.npy", random.normal(0, 1, size) / size[-1] ** 0.5
        np.save(name, taps)
        cases += [case(recording, f"taps-file={name}", taps, zero_phase) for zero_phase in (False, True)]
    assert_all_close(launch, cases)


@pytest.mark.parametrize("channels", [1, 5, 8, 9, 16, 41])
def test_long_filters_of_each_channel_span_several_transforms(launch, channels):
    recording = recordings.spiking(channels, 30000 // min(channels, 4))
    random, cases = np.random.default_rng(0), []
    for length in (257, 410, 820):
        taps = random.normal(0, 1, (channels, length)).squeeze() / length**0.5
        np.save(f"taps{length}.npy", taps)
        cases.append(case(recording, f"taps-file=taps{length}.npy", taps))
    assert_all_close(launch, cases)


@pytest.mark.parametrize("edge", EDGES)
def test_edges_equal_numpy_pad_even_on_streams_shorter_than_the_filter(launch, edge):
    streams = [recordings.spiking(3, frames) for frames in SHORT_LENGTHS]
    assert_all_close(
        launch,
        [
            case(
                recording,
                f"lowpass=900 taps={taps}",
                firwin(taps, 900),
                zero_phase,
                edge,
                f"{recording.source} block-frames=7",
            )
            for recording in streams
            for taps, zero_phase in [(41, False), (41, True), (40, True), (301, True)]
        ],
    )


def test_the_longest_filter_and_a_long_live_one_keep_the_tolerance(launch):
    recording = recordings.spiking(2, 150000, offset=20000)
    assert_all_close(launch, [case(recording, "lowpass=3 taps=65536", firwin(65536, 3), True, "nearest")])
    source = "dsptestsrc channels=2 duration=0.2 block-frames=600"
    [plain] = launch.signals(source)
    recording = recordings.bare(f"{source} is-live=true", plain)
    assert_all_close(
        launch, [case(recording, f"lowpass=30 taps={taps}", firwin(taps, 30), edge="nearest") for taps in (4096, 4097)]
    )


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("", "set highpass, lowpass, bandstop, gaussian or taps-file"),
        ("highpass=300 taps=64", "taps=64 is even"),
        ("highpass=0.1", "the limit is 65536"),
        ("gaussian=10", "the limit is 65536"),
        ("lowpass=15000", "lowpass=15000 is not below half the rate"),
        ("taps-file=wrong.npy", "is 3 x 9, but 4 channels need one row or column, or 4 x N"),
        ("taps-file=long.npy", "65537 taps, and the limit is 65536"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    np.save("wrong.npy", np.ones((3, 9)))
    np.save("long.npy", np.ones(65537))
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspfir {properties}")


@pytest.mark.parametrize("text", ["3 taps\n-0.25\n0.5 % middle\n0.25", "\u22120.25\n0.5\n0.25", "-0,25;\n0,5;\n0,25;"])
def test_taps_may_be_typed_by_hand(launch_on_cpu, folder, text):
    (folder / "taps.txt").write_bytes(text.encode())
    [ours] = launch_on_cpu.signals(f"{recordings.npy('in', np.eye(3, 1)).source} ! dspfir taps-file=taps.txt")
    assert ours[:, 0].tolist() == [-0.25, 0.5, 0.25]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.25f\n0.5", '"0.25f" in line 1'),
        ("[0.25\n0.5]", '"[0.25" in line 1'),
        ("0,25\n0,5\n0,25\n0,1", "decimal commas"),
        ("0,1\n" + "0.5,0.5\n" * 3, "pandas"),
    ],
)
def test_text_that_could_be_misread_is_refused(launch_on_cpu, folder, text, cause):
    (folder / "taps.txt").write_text(text)
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspfir taps-file=taps.txt")
