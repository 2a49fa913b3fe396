"""quality.svg of gst-dsp-run, read as a person would: by its axes and its labels."""

import base64
import io
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

import faulty_probe

SVG = "{http://www.w3.org/2000/svg}"


def picture_of(launch, *arguments):
    done = launch(program=["gst-dsp-run", "quality", *arguments, "--out", "out"])
    assert "no picture" not in done.stdout
    [file] = Path("out").glob("*/quality.svg")
    return ElementTree.parse(file).getroot()


def texts_of(picture):
    return [text.text or "" for text in picture.iter(f"{SVG}text")]


def darkness_of(picture):
    [image] = picture.iter(f"{SVG}image")
    return 1 - imread(io.BytesIO(base64.b64decode(image.get("href").split(",")[1])))


def test_it_names_the_bad_channels_of_a_probe(launch_on_cpu):
    faulty_probe.write(1)
    texts = texts_of(picture_of(launch_on_cpu, faulty_probe.LOCATION))
    for kind, channels in [("dead", faulty_probe.DEAD), ("noisy", faulty_probe.NOISY)]:
        assert texts[texts.index(f"{len(channels)} {kind}") + 1] == ", ".join(f"AP{channel}" for channel in channels)
    assert f"{len(faulty_probe.OUTSIDE)} outside the brain" in texts


def test_the_drift_map_follows_a_moving_cell_through_pieces_of_the_recording(launch_on_cpu):
    # More samples than the picture reads. The cell moves from 150 to 450 µm of a shank of 620 µm.
    frames, depths_um = 140 * 30000, 20.0 * np.arange(32)
    counts = np.tile(np.random.default_rng(0).normal(0, 8, (30000, 32)).round().astype("<i2"), (140, 1))
    for frame in range(500, frames - 500, 701):
        spread = np.exp(-(((depths_um - 150 - 300 * frame / frames) / 25) ** 2))
        counts[frame : frame + 9] -= np.outer(300 * np.hanning(9), spread).astype("<i2")
    counts.tofile("cell.dat")
    Path("probe.csv").write_text("x,y\n" + "".join(f"0,{depth}\n" for depth in depths_um))
    picture = picture_of(launch_on_cpu, "cell.dat", "channels=32", "rate=30000", "probe-file=probe.csv")
    assert "The map shows 85.7% of that time." in texts_of(picture)[1]
    darkness = darkness_of(picture)
    rows_um = np.linspace(640, -20, len(darkness))
    found_um = [rows_um[part.sum(axis=1).argmax()] for part in np.array_split(darkness, 20, axis=1)]
    np.testing.assert_allclose(found_um, 150 + 300 * (np.arange(20) + 0.5) / 20, atol=12)


def test_eeg_gets_its_mains_line_its_bad_channels_and_the_time_of_an_artefact(launch_on_cpu):
    time_s = np.arange(100 * 500) / 500
    samples = np.random.default_rng(0).normal(0, 10, (len(time_s), 20)) + 3 * np.sin(2 * np.pi * 50 * time_s)[:, None]
    samples[:, 3] = 0
    samples[:, 7] *= 9
    samples[(time_s > 70) & (time_s < 80), 12] *= 9
    np.save("<eeg> & co.npy", samples.astype("<f4"))
    picture = picture_of(launch_on_cpu, "<eeg> & co.npy", "rate=500")
    texts = texts_of(picture)
    assert texts[0] == "_eeg_ & co"
    assert [texts[texts.index(kind) + 1] for kind in ("1 dead", "1 noisy")] == ["3", "7"]
    noise_uv = float(re.search(r"median noise is ([\d.]+)", " ".join(texts))[1])
    assert noise_uv == pytest.approx(np.hypot(10, 3 / np.sqrt(2)), rel=0.03)

    curve = next(line for line in picture.iter(f"{SVG}polyline") if line.get("class") == "median")
    x_px, y_px = np.array([point.split(",") for point in curve.get("points").split()], float).T
    ticks = [(text.text, text.get("class"), text) for text in picture.iter(f"{SVG}text")]
    at_50_hz = next(float(text.get("x")) for words, style, text in ticks if (words, style) == ("50", ""))
    assert x_px[y_px.argmin()] == pytest.approx(at_50_hz, abs=1)
    # White noise has its variance spread over half the rate.
    decades = [
        next(float(text.get("y")) - 4 for *label, text in ticks if label == [value, "end"]) for value in ("1", "10")
    ]
    assert 10 ** ((np.median(y_px[x_px < at_50_hz]) - decades[0]) / np.diff(decades)[0]) == pytest.approx(
        100 / 250, rel=0.15
    )

    darkness = darkness_of(picture)
    row = darkness[round(len(darkness) * (1 - 12.5 / 20))]
    np.testing.assert_allclose(np.flatnonzero(row > 0.99)[[0, -1]] / len(row), [0.7, 0.78], atol=0.021)


@pytest.mark.parametrize("level", [0, np.nan])
def test_any_name_stays_text_even_without_a_signal(launch_on_cpu, level):
    np.save("a\uffffb.npy", np.full((2000, 3), level, "<f4"))
    launch_on_cpu.attempt(program=["gst-dsp-run", "quality", "a\uffffb.npy", "rate=500", "--out", "out"])
    texts = texts_of(ElementTree.parse("out/a\uffffb/quality.svg").getroot())
    assert (texts[0], "3 dead" in texts) == ("a b", True)
