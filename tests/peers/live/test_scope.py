"""dspscope, by the pixels of its pictures."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import recordings

# The plot of a picture of this size has 400 by 200 pixels.
SIZE = "width=552 height=268"
PLOT = np.s_[:, 26:226, 72:472]
MARK, INK = (230, 25, 75), (32, 32, 32)


def pictures(launch, chain, more=""):
    launch(f"{chain} {SIZE} ! video/x-raw,format=RGB ! filesink location=pictures.raw {more}")
    return np.fromfile("pictures.raw", "u1").reshape(-1, 268, 552, 3)


def inked(plots):
    return (plots != 255).any(axis=-1)


@pytest.mark.parametrize("frames", [100, 400, 30011])
def test_a_single_frame_shows_at_its_time_and_height_however_many_share_a_pixel(launch, frames):
    x = np.zeros((2 * frames, 2))
    x[frames + frames // 4, 1] = -40
    source = recordings.npy("pulse", x + 1000, frames).source
    empty, plot = inked(pictures(launch, f"{source} block-frames=777 ! dspscope scale=100")[PLOT])
    assert set(np.flatnonzero(empty.any(axis=1))) == {50, 150}
    rows, columns = np.nonzero(plot[155:])
    assert abs(155 + rows.max() - 190) <= 1
    assert abs(columns[rows.argmax()] - 100) <= 1
    assert set(np.flatnonzero(plot[:140].any(axis=1))) == {50}


def test_no_spike_is_lost_where_channels_share_a_row_and_the_tip_is_at_the_bottom(launch):
    counts = np.zeros((3000, 384), "<i2")
    spikes = {(500, 0): -99, (1500, 201): -99, (2500, 383): 99}
    for place, height in spikes.items():
        counts[place] = height
    counts[:, ::2] += 300
    recordings.write_spikeglx("a_g0_t0.imec0.ap.bin", counts, recordings.np1_keys([500] * 384, 0))
    (plot,) = pictures(
        launch, "dspfilesrc location=a_g0_t0.imec0.ap.bin ! dspscope view=heat-map window=0.1 scale=200"
    )[PLOT]
    found = np.argwhere(plot[..., 1] < 128)
    np.testing.assert_allclose(
        found[found[:, 1].argsort()], [(199.5 - c * 200 / 384, f / 7.5) for f, c in spikes], atol=1.5
    )
    assert [bool(plot[y, x, 2] > plot[y, x, 0]) for y, x in found] == [False, True, True]


def test_a_spectrogram_follows_a_chirp(launch):
    time = np.arange(8000) / 2000
    source = recordings.npy("chirp", np.sin(2 * np.pi * (100 * time + 50 * time**2))[:, None] * [1, 2], 2000).source
    (plot,) = pictures(launch, f"{source} ! dspscope view=spectrogram window=4 segment=0.1 max-frequency=600")[PLOT]
    columns = np.arange(20, 380)
    light = plot.astype(int).sum(axis=-1)[:, columns]
    brightest = [np.flatnonzero(column == column.max()).mean() for column in light.T]
    # Bins are 10 Hz wide, and the axis runs from -5 to 605 Hz.
    np.testing.assert_allclose(605 - (np.array(brightest) + 0.5) * 610 / 200, 100 + columns, atol=11)


@pytest.mark.parametrize("queue", ["queue !", ""])
def test_events_are_drawn_on_their_spikes_though_the_detector_holds_seconds_back(launch, queue):
    x = np.random.default_rng(0).normal(0, 1, (3000, 4))
    x[500, 1] = x[2250, 3] = -20
    source = recordings.npy("spikes", x, 1000).source
    shown = pictures(
        launch,
        f"{source} block-frames=100 ! tee name=t ! queue ! dspscope name=scope",
        f"t. ! {queue} dspdetect threshold=8 ! scope.events",
    )[PLOT]
    centres = [
        np.argwhere((plot == MARK).all(axis=-1)).mean(axis=0).tolist() if (plot == MARK).all(axis=-1).any() else None
        for plot in shown
    ]
    assert centres == [[75, 200], None, [175, 100]]


def test_pictures_come_each_hop_and_the_last_frames_get_one(launch_on_cpu):
    source = recordings.npy("noise", recordings.spiking_counts(1050, 3), 1000).source
    shown = inked(pictures(launch_on_cpu, f"{source} ! dspscope window=0.4 hop=0.1")[PLOT]).any(axis=1)
    assert shown.sum(axis=1).tolist() == [100, 200, 300, *[400] * 7, 350]
    assert shown[0, 300:].all()
    assert shown[-1, :350].all()


def test_pngenc_saves_a_picture_with_its_axes_and_a_video_sink_takes_them_live(launch_on_cpu):
    launch_on_cpu("dsptestsrc channels=8 duration=1 ! dspscope ! pngenc snapshot=true ! filesink location=scope.png")
    picture = inked(np.array(Image.open("scope.png").convert("RGB")))
    assert picture.shape == (648, 1152)
    for labels in (np.s_[30:600, :64], np.s_[614:, 80:1000], np.s_[:, 1090:]):
        assert picture[labels].any()
    launch_on_cpu(
        f"dsptestsrc channels=8 duration=0.4 is-live=true max-lag=99 ! dspscope {SIZE} ! video/x-raw,format=I420",
        "! filesink location=live.raw sync=true",
    )
    assert Path("live.raw").stat().st_size == 10 * 552 * 268 * 3 // 2


def test_what_cannot_be_drawn_is_refused_by_name(launch_on_cpu):
    for settings, words in [("window=1e-9", "window=1e-09 is shorter"), ("segment=1", "without view=spectrogram")]:
        assert words in launch_on_cpu.refusal(f"dsptestsrc channels=2 duration=0.1 ! dspscope {settings}")


def on_shanks(samples, shanks, rate_hz):
    """A source whose channels go to the shanks in turn, from the tip up."""
    channels = np.arange(samples.shape[1])
    probe = {"chanMap": channels, "xc": 250 * (channels % shanks), "yc": 20 * (channels // shanks)}
    probe["kcoords"] = channels % shanks
    Path("probe.json").write_text(json.dumps({key: values.tolist() for key, values in probe.items()}))
    return f"{recordings.npy('in', samples, rate_hz).source} probe-file=probe.json"


@pytest.mark.parametrize(
    ("channels", "rate_hz", "view"),
    [(12, 30000, "traces"), (13, 30000, "heat-map"), (25, 500, "traces"), (384, 500, "heat-map")],
)
def test_traces_are_the_default_only_if_they_have_room(launch_on_cpu, channels, rate_hz, view):
    source = recordings.npy("in", recordings.spiking_counts(rate_hz // 10, channels), rate_hz).source
    chosen, named = (pictures(launch_on_cpu, f"{source} ! dspscope window=0.1 {each}") for each in ("", f"view={view}"))
    np.testing.assert_array_equal(chosen, named)


@pytest.mark.parametrize("channels", [32, 96, 1000])
def test_a_line_divides_the_shanks_and_hides_no_channel_next_to_it(launch_on_cpu, channels):
    x = np.zeros((400, channels))
    for shank in range(4):
        x[40 * shank + 10, shank], x[40 * shank + 20, channels - 4 + shank] = 100, -100
    (plot,) = pictures(launch_on_cpu, f"{on_shanks(x, 4, 400)} ! dspscope scale=100")[PLOT]
    lines = np.flatnonzero((plot == INK).all(axis=(1, 2)))
    np.testing.assert_allclose(lines, [50, 100, 150], atol=2)
    for shank, part in enumerate(np.split(plot.astype(int), lines)):
        warmth = part[..., 0] - part[..., 2]
        tip, top = np.argwhere(warmth > 50), np.argwhere(warmth < -50)
        assert (set(tip[:, 1]), set(top[:, 1])) == ({40 * shank + 10}, {40 * shank + 20})
        assert top[:, 0].min() <= 1
        assert tip[:, 0].max() >= len(part) - 4


@pytest.mark.parametrize("channels", [2, 400])
def test_counts_start_at_zero(launch_on_cpu, channels):
    """One channel has 2 events in each bin throughout, which taking its mean away would hide."""
    x = np.zeros((1000, channels))
    x[10::50, 0] = 5
    chain = f"{recordings.npy('in', x, 1000).source} ! dspcrossings level=1 ! dspbin window=0.1 ! dspscope scale=4"
    (plot,) = pictures(launch_on_cpu, chain)[PLOT]
    if channels == 2:
        np.testing.assert_allclose(np.flatnonzero(inked(plot).any(axis=1)), [45, 195], atol=1)
    else:
        assert inked(plot)[0].all()
        assert not inked(plot)[1:].any()


def test_each_spectrum_has_its_lowest_bin_at_the_bottom_and_colours_by_decade(launch_on_cpu):
    time = np.arange(1000)[:, None] / 1000
    tones = np.sin(2 * np.pi * np.array([100, 400]) * time) * [10, 1]
    chain = f"{recordings.npy('in', tones, 1000).source} ! dspspectrum window=0.1 segment=0.1 ! dspscope"
    (picture,) = pictures(launch_on_cpu, f"{chain} scale={10**2 / 2 / 15}").astype(int)
    column, bar = picture[26:226, 200], picture[26:226, 486]
    # Hann's window spreads a tone over 15 Hz, so the first is at the top, and the second two decades below.
    for top, hz, colour in [(0, 100, bar[0]), (100, 400, bar[100])]:
        row = column[top : top + 100].sum(axis=1).argmax()
        assert abs(row - 100 * (505 - hz) / 510) <= 2.5
        np.testing.assert_allclose(column[top + row], colour, atol=4)


def test_the_readmes_picture_has_the_colours_that_the_scope_draws(launch_on_cpu):
    launch_on_cpu(
        "dsptestsrc duration=0.06 ! dspscope window=0.06 height=440 ! pngenc snapshot=true ! filesink location=a.png"
    )
    ours, shown = (
        np.array(Image.open(path).convert("RGB")) for path in ("a.png", Path(__file__).parents[3] / "docs/scope.png")
    )
    bar = np.s_[26:398, 1086]
    assert len(np.unique(ours[bar], axis=0)) > 200
    np.testing.assert_array_equal(shown[bar], ours[bar])
