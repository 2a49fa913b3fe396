"""dspcrossings on digital words: several bits, trigger codes and durations. MNE's find_events is the peer."""

import numpy as np
import pytest

import real_data
import recordings
from peers import peer
from pipelines import TINY_SOURCE


def nidq(word):
    counts = np.column_stack([np.zeros(len(word), int), word]).astype(np.int16)
    return recordings.nidq("in", counts, electrodes=0, analog=1)


def found_by_mne(word, rate_hz, **options):
    mne = peer("mne")
    raw = mne.io.RawArray([word], mne.create_info(["STI"], rate_hz, "stim"), verbose="error")
    return [(frame, code) for frame, _, code in mne.find_events(raw, shortest_event=1, verbose="error", **options)]


def coded(events):
    return events[["frame", "code"]].tolist()


def random_word(seed, lengths=(1, 9), values=2**16):
    rng = np.random.default_rng(seed)
    return np.repeat(rng.integers(0, values, 300), rng.integers(*lengths, 300))


@pytest.mark.parametrize("block_frames", [1, 64])
def test_each_bit_gives_what_it_gives_alone(launch, block_frames):
    recording, bits = nidq(random_word(0)[:600]), [0, 1, 2, 9, 15]
    source, frame_s = f"{recording.source} block-frames={block_frames}", 1 / recording.rate_hz
    for options in ["", "direction=falling", f"direction=both min-duration={4 * frame_s} refractory={9 * frame_s}"]:
        together, *alone = launch.events(
            f"{source} ! dspcrossings bits=15,0-2,9 {options}",
            *(f"{recording.source} ! dspcrossings bit={bit} {options}" for bit in bits),
        )
        wanted = [(*event, bit) for bit, events in zip(bits, alone, strict=True) for event in events.tolist()]
        assert together.tolist() == sorted(wanted, key=lambda event: (event[0], event[3])) != []


@pytest.mark.parametrize("block_frames", [1, 7, 5000])
def test_codes_equal_those_of_mne(launch, block_frames):
    word = random_word(1, lengths=(2, 9))
    recording = nidq(word)
    chain = f"{recording.source} block-frames={block_frames} ! dspcrossings direction=both"
    for mask, ours in zip((3, 0xF0F0), launch.events(f"{chain} mask=3", f"{chain} mask={0xF0F0}"), strict=True):
        assert coded(ours) == found_by_mne(word, recording.rate_hz, mask=mask, consecutive=True)


def test_min_duration_is_that_of_mne(launch_on_cpu):
    """No two short values follow each other, since MNE then forgets the value before them."""
    rng = np.random.default_rng(2)
    word = np.repeat(rng.integers(0, 4, 301), [rng.integers(1, 5) if n % 2 else rng.integers(4, 9) for n in range(301)])
    recording = nidq(word)
    shortest_s = 4 / recording.rate_hz
    [ours] = launch_on_cpu.events(
        f"{recording.source} block-frames=7 ! dspcrossings direction=both mask=255 min-duration={shortest_s}"
    )
    assert coded(ours) == found_by_mne(word, recording.rate_hz, consecutive=True, min_duration=3.5 / recording.rate_hz)


def test_bits_that_settle_a_frame_apart_give_one_code(launch_on_cpu):
    rng, word, wanted = np.random.default_rng(3), [0, 0], []
    for code in rng.integers(1, 256, 200):
        word.append(code & rng.integers(256))
        wanted.append((len(word) - (word[-1] == code), code))
        word += [code, code, code & rng.integers(256), 0, 0]
    recording = nidq(word)
    [ours] = launch_on_cpu.events(f"{recording.source} block-frames=5 ! dspcrossings mask=255")
    assert coded(ours) == wanted == found_by_mne(word, recording.rate_hz, min_duration=1.5 / recording.rate_hz)


def test_a_code_is_an_event_if_a_bit_rises_however_short_it_is(launch_on_cpu):
    recording = nidq([4, 0, 0, 6, 0, 0, 1, 1, 129, 129, 1, 1, 5, 5, 2, 2, 0, 0, 8])
    [ours] = launch_on_cpu.events(f"{recording.source} ! dspcrossings mask=255")
    assert coded(ours) == [(3, 6), (6, 1), (8, 129), (12, 5), (14, 2), (18, 8)]


@pytest.mark.parametrize("file", real_data.find("edf/mne-test.bdf"))
def test_the_status_channel_of_a_bdf_file(launch_on_cpu, file):
    mne = peer("mne")
    wanted = mne.find_events(mne.io.read_raw_bdf(file, verbose="error"), mask=65535, verbose="error")
    [ours] = launch_on_cpu.events(f"dspfilesrc location={file} select=digital ! dspcrossings mask=65535")
    assert coded(ours) == [(frame, code) for frame, _, code in wanted] != []


@pytest.mark.parametrize("block_frames", [1, 100])
@pytest.mark.parametrize("choice", ["bit=1", "bits=1", "mask=2"])
def test_a_pulse_has_its_width_as_its_duration(launch_on_cpu, choice, block_frames):
    word = np.append(random_word(4, values=4), [0, 0, 2, 2, 2])
    edges = np.flatnonzero(np.diff(word >> 1, append=0)) + 1
    onsets, ends = edges[len(edges) % 2 :].reshape(-1, 2).T
    recording = nidq(word)
    chain = f"{recording.source} block-frames={block_frames} ! dspcrossings {choice}"
    [whole] = launch_on_cpu.events(f"{chain} duration-limit=1")
    run = launch_on_cpu(f"{chain} duration-limit={10 / recording.rate_hz} ! dspeventsink location=cut.npy")
    assert "lasts longer than duration-limit" in run.warnings[-1]
    for events, widths in [(whole, ends - onsets), (np.load("cut.npy"), np.minimum(ends - onsets, 10))]:
        assert events["frame"].tolist() == onsets.tolist()
        np.testing.assert_allclose(events["duration"] * recording.rate_hz, widths)


def test_analog_excursions_have_durations_too(launch):
    recording = recordings.npy("in", np.random.default_rng(5).normal(size=(3000, 3)).cumsum(axis=0) % 7)
    chain = f"{recording.source} block-frames=17 ! dspcrossings level=4 release=2 min-duration={2 / recording.rate_hz}"
    ours, at_ends = launch.events(f"{chain} duration-limit=1", f"{chain} emit=end")
    at_ends.sort(order=["onset", "channel"])
    assert ours[["frame", "channel"]].tolist() == at_ends[["onset", "channel"]].tolist() != []
    np.testing.assert_allclose(ours["duration"] * recording.rate_hz, at_ends["end"] - at_ends["onset"])


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("bit=0 mask=3", "only one of"),
        ("bits=0-24", "bits=0-24 is no list of bits"),
        ("mask=3 direction=falling", "choose direction=rising or both"),
        ("bits=1 emit=end", "emit=end does not go with"),
        ("duration-limit=1 min-duration=2", "must not be less than min-duration=2"),
        ("mask=255", "no channel is digital"),
    ],
)
def test_what_cannot_work_is_refused(launch_on_cpu, properties, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspcrossings {properties}")
