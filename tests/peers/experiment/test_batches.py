"""gst-dsp-run on a lab's folders: which jobs it finds, and what it writes."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from batch_rig import DOUBLE, NAME, eeg, probe, result, stamps, words

import gstdsp
import real_data
import recordings
import vendor_files
from peers import locate
from project import ROOT


def test_every_probe_of_a_week_gets_a_folder_and_a_damaged_one_stops_nothing(batch):
    week = Path("""it's a "week" \\ {name} ! ä""")
    expected = {
        f"mouse1_{NAME}": probe(week / "mouse1/run", 1),
        "run_g0_t0.imec1.ap": probe(week / "mouse1/run", 2, stream="imec1.ap"),
        f"mouse 2_{NAME}": probe(week / "mouse 2/run", 3),
    }
    recordings.nidq(week / "mouse1/run_g0/run", np.zeros((100, 2)), electrodes=0, analog=1)
    probe(week / "broken")
    (week / "broken_g0/broken_g0_t0.imec0.ap.meta").write_text("typeThis=imec\n")

    done = batch(DOUBLE, week, "absent", "--jobs", 2, status=1)
    failed = {"broken_g0_t0.imec0.ap": "failed", "absent": "failed"}
    assert done.statuses == dict.fromkeys(expected, "done") | failed
    assert "broken_g0_t0.imec0.ap.meta" in done.table["broken_g0_t0.imec0.ap"][1]
    assert "not for these streams: nidq" in done.stderr
    assert done.stdout.endswith("3 done, 0 warned, 2 failed\n")
    for name, samples in expected.items():
        np.testing.assert_allclose(result(name), 2 * samples, rtol=1e-6)
        assert Path("out", name, "quality.svg").exists()


def test_a_path_in_latin_1_is_read_and_recognised_again(launch_on_cpu):
    samples = probe(os.fsdecode(b"M\xfcller/run"))
    assert [launch_on_cpu(program=words(DOUBLE, ".", "--out", "out")).stdout.count("earlier") for _ in range(2)] == [
        0,
        1,
    ]
    np.testing.assert_allclose(result(NAME), 2 * samples, rtol=1e-6)


def test_a_recording_keeps_its_folder_however_it_is_named_and_whatever_joins_it(batch):
    first, second = probe("a/run", 1), probe("b/run", 2)
    batch(DOUBLE, "a/run_g0")
    again = batch(DOUBLE, "b", *Path("a/run_g0").absolute().iterdir(), ".")
    assert again.statuses == {NAME: "done earlier", f"b_{NAME}": "done"}
    np.testing.assert_allclose([result(NAME), result(f"b_{NAME}")], [2 * first, 2 * second], rtol=1e-6)


@pytest.mark.parametrize(
    ("recipe", "more", "streams"),
    [
        ("catgt", [], ["imec0.ap", "imec1.ap"]),
        (DOUBLE, [], ["imec0.ap", "imec1.ap"]),
        ("ibl-lfp", [], ["imec0.lf", "imec1.ap"]),
        (DOUBLE, ["stream-name=lf"], ["imec0.lf"]),
        (DOUBLE, ["stream-name=imec1*"], ["imec1.ap"]),
    ],
)
def test_a_recipe_takes_its_band_of_each_probe(batch, recipe, more, streams):
    probe("run")
    probe("run", stream="imec0.lf", imSampRate=2500)
    probe("run", stream="imec1.ap")
    commands = batch(recipe, "run_g0", "--dry-run", *more).stdout.splitlines()
    assert [re.search(r"dspfilesrc .*?location=\S*_t0\.(\S+)\.bin", command)[1] for command in commands] == streams
    assert not Path("out").exists()


def test_the_gates_that_are_chosen_make_a_job_of_their_own(batch):
    Path("data").mkdir()
    gates = []
    for gate in range(2):
        gates.append(probe("run", gate, firstSample=6000 * gate))
        for ending in ("bin", "meta"):
            Path(f"run_g0/{NAME}.{ending}").rename(f"data/run_g{gate}_t0.imec0.ap.{ending}")
    for gate, samples in enumerate(gates):
        [name] = batch(DOUBLE, "data", f"gates={gate}").table
        assert name == f"run_g{gate}_t0.imec0.ap"
        np.testing.assert_allclose(result(name), 2 * samples, rtol=1e-6)


def test_each_shank_is_processed_alone_and_keeps_the_sync_word(batch):
    samples = probe("run", channels=385, frames=3000, sync_words=1)
    done = batch("dspreference statistic=mean", "run_g0", "--split-shanks", "select=all", "--jobs=2")
    assert len(done.table) == 4
    usable = np.arange(384) % 50 != 5
    for shank in range(4):
        own = np.arange(384) // 96 == shank
        ours, mean = result(f"{NAME}.shank{shank}"), samples[:, :384][:, own & usable].mean(axis=1, keepdims=True)
        np.testing.assert_allclose(ours[:, :96], samples[:, :384][:, own] - mean, atol=1e-2)
        np.testing.assert_array_equal(ours[:, 96], samples[:, 384])


def test_a_line_may_fork_and_its_outputs_land_in_the_folder_of_the_job(batch):
    samples = probe("run")
    np.save("weights.npy", np.eye(8)[:2])
    line = """tee name=t ! queue ! dspmix matrix-file = 'weights.npy' ! dspfilesink location="mixed/{name} 2.npy" \\
              t. ! queue!dspiir highpass=300 ! "audio/x-raw, format=F32LE" ! filesink location=plain.raw
              t. ! queue ! dspdetect save-file=noise.npy"""
    batch(line, "run_g0", "dspiir.order=2")
    np.testing.assert_allclose(np.load(f"out/{NAME}/mixed/{NAME} 2.npy"), samples[:, :2], rtol=1e-6)
    expected = scipy.signal.sosfilt(scipy.signal.butter(2, 300, "highpass", fs=30000, output="sos"), samples, axis=0)
    np.testing.assert_allclose(np.fromfile(f"out/{NAME}/plain.raw", "<f4")[8000:], expected[1000:].ravel(), atol=0.05)
    assert Path(f"out/{NAME}/{NAME}.csv").read_text().startswith("frame,time,channel")
    assert np.load(f"out/{NAME}/noise.npy").shape == (8,)

    np.save("weights.npy", np.eye(8)[:3])
    assert "weights.npy changed" in batch(line, "run_g0", "dspiir.order=2", status=1).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["kilosort"], "one of: sort, spikeinterface, kilosort4"),
        (["dspiir highpas=300"], "highpas"),
        (["dspiir highpass=300 ! dspnothing"], "dspnothing"),
        (["catgt", "strat=3"], "strat"),
        (["catgt", "start=soon"], "soon"),
        (["catgt", "dspwhiten.radius=3"], "has no dspwhiten"),
        (["catgt", "--jobs", "0"], "--jobs 0"),
        (["sort", "--format", "npy"], "--format"),
        (["dspfilesink location=/tmp/all.npy"], "inside the job's folder"),
        (["dspfilesink location=../all.npy"], "inside the job's folder"),
        (["filesink location=job.json"], "a name of its own"),
        (["dspfilesrc location=other.bin ! dspreference"], "as INPUT"),
    ],
)
def test_a_wrong_command_is_refused_before_anything_is_made(batch, arguments, cause):
    probe("run")
    assert cause in batch(arguments[0], "run_g0", *arguments[1:], status=2).stderr
    assert not Path("out").exists()


def test_the_events_of_a_recording_count_the_frames_of_the_stream_that_is_read(batch, launch_on_cpu):
    samples = np.arange(50, dtype="<f4")[:, None]
    signals = {name: (hz, samples, start + np.arange(50) / hz) for name, hz, start in [("A", 10, 10), ("B", 20, 11)]}
    vendor_files.xdf("in.xdf", signals | {"M": (0, np.array([["a"]]), np.array([12.5]))})
    cut = "dspepoch name=cut before=0.1 after=0.1"
    own = f"{cut} events-file={{recording}}"
    for out, line in [("file", own), ("pad", f"cut. dspeventsrc location={{recording}} ! cut.events {cut}")]:
        batch(line, "in.xdf", "stream-name=[AB]", out=out)
        assert [result(f"in.{name}", out)["frame"].tolist() for name in "AB"] == [[25], [30]]
    launch_on_cpu(program=words(own, "in.xdf", "stream-name=B", "--to", "b.npy"))
    assert np.load("b.npy")["frame"].tolist() == [30]
    assert gstdsp.epoch(gstdsp.read("in.xdf", stream_name="B"), events="in.xdf")["frame"].tolist() == [30]


def test_each_recording_finds_the_table_of_its_own_name(batch, launch_on_cpu):
    line = "dspepoch events-file={folder}/{stem}.tsv before=0.01 after=0.01"
    for folder, onset_s in [("a", 1), ("b", 2)]:
        eeg(f"{folder}/rec.vhdr")
        Path(folder, "rec.tsv").write_text(f"onset\n{onset_s}\n")
    probe("c/run")
    Path("c/run_g0_t0.tsv").write_text("onset\n0.1\n")
    batch(line, "a", "b", "c")
    assert [result(name)["frame"][0] for name in ("a_rec", "b_rec", NAME)] == [1000, 2000, 3000]
    done = launch_on_cpu.attempt(program=words(line, f"c/run_g0/{NAME}.bin", "--to", "x.npy", "--dry-run"))
    assert "/run_g0_t0.tsv" in done.stdout


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ("dspepoch times=0.1", "npy"),
        ("dspdetect ! dsppsth times=0.1 ! queue ! dspeventsink", "npy"),
        ("dspdetect after=0.001", "npy"),
        ("dspdetect after=0.001 ! dsplocalize", "csv"),
        ("dspdetect ! tee name=t ! dsppsth times=0.1 ! fakesink t. ! queue ! dspeventsink", "csv"),
        ("dspepoch times=0.1 ! tee name=t ! dsplocalize ! fakesink t. ! queue ! dspeventsink", "npy"),
    ],
)
def test_events_that_are_there_for_their_arrays_keep_them(batch, line, ending):
    probe("run")
    assert f"{NAME}.{ending}" in batch(line, "run_g0", "--dry-run").stdout


def test_no_data_file_is_left_out_in_silence(batch):
    probe("week/good")
    probe("week/bare")
    Path("week/bare_g0/bare_g0_t0.imec0.ap.meta").unlink()
    eeg("week/eeg/rec.vhdr")
    Path("week/eeg/rec.vhdr").unlink()
    Path("week/gone").symlink_to("unmounted")
    Path("week/phy").mkdir()
    for name in ("old.plx", "raw.npy", "video.avi", "phy/spike_times.npy", "phy/temp_wh.dat"):
        Path("week", name).write_bytes(bytes(20000))
    np.save("week/onsets.npy", np.arange(5.0))
    done = batch(DOUBLE, "week", status=1)
    assert {Path(name).name: status for name, status in done.statuses.items()} == {
        "good_g0_t0.imec0.ap": "done",
        "bare_g0_t0.imec0.ap.bin": "failed",
        "rec.eeg": "failed",
    }
    assert sorted(re.findall("Passed over .*/week/(.*?):", done.stderr)) == ["gone", "old.plx", "raw.npy"]


def test_no_login_is_kept_with_the_results(batch):
    probe("run")
    batch("dspfilesink filesrc location=ftp://me:hidden@place/a?hidden ! fakesink", "run_g0", status=1)
    for name in ("job.json", "log.txt"):
        kept = Path("out", NAME, name).read_text()
        assert "ftp://place/a" in kept
        assert "hidden" not in kept


def test_sorting_equals_gst_dsp_sort_and_never_replaces_a_curation(launch_on_cpu, batch):
    launch_on_cpu("dsptestsrc wave=cells probe=tetrodes channels=4 duration=8 ! dspfilesink location=cells.dat")
    launch_on_cpu(program=["gst-dsp-sort", "cells.dat", "alone", "highpass=400"])
    batch("sort", "cells.dat", "highpass=400")
    assert len(np.load("alone/spike_times.npy")) > 50
    for name in ("spike_times.npy", "spike_clusters.npy", "params.py"):
        assert Path("out/cells/phy", name).read_bytes() == Path("alone", name).read_bytes()

    Path("out/cells/phy/cluster_info.tsv").write_text("cluster_id\tgroup\n0\tgood\n")
    before = stamps("out/cells/phy")
    assert "curated" in batch("sort", "cells.dat", "--overwrite", status=1).stdout
    assert batch("sort", "cells.dat", "highpass=400").statuses["cells"].endswith("earlier")
    assert stamps("out/cells/phy") == before


def test_a_named_recipe_writes_what_its_script_does_and_can_feed_the_next_batch(launch_on_cpu, batch):
    locate("spikeinterface")
    from spikeinterface.extractors import read_spikeglx

    probe("run", channels=33, sync_words=1)
    batch("catgt", "run_g0")
    launch_on_cpu(program=[str(ROOT / "examples/recipes/catgt"), "run_g0", "script.npy"])
    np.testing.assert_array_equal(
        read_spikeglx(f"out/{NAME}", stream_id="imec0.ap").get_traces(), np.load("script.npy")[:, :32]
    )
    assert Path(f"out/{NAME}/{NAME}.bin.sync.csv").read_text() == Path("script.npy.sync.csv").read_text()
    assert list(batch(DOUBLE, "out", out="next").table) == [NAME]


def test_the_scripts_heed_their_environment_variables(launch_on_cpu):
    probe("my run", channels=32)
    np.save("my labels.npy", np.arange(32) % 2)
    script = [str(ROOT / "examples/recipes/spikeinterface"), "my run_g0", "my out.npy", "stop=0.1"]
    given = {"LABELS_FILE": "my labels.npy", "GAPS": "skip"}
    printed = launch_on_cpu(program=script, environment=given).stdout
    first = np.load("my out.npy")
    assert (first.shape, "gaps=skip" in printed, Path("my out.npy.labels.npy").exists()) == ((3000, 16), True, False)
    assert launch_on_cpu.attempt(program=script, environment=given).status == 1
    launch_on_cpu(program=script, environment=given | {"OVERWRITE": "1"})

    Path("my out.npy").unlink()
    Path("my out.npy.json").unlink()
    launch_on_cpu(program=["sh", "-c", printed])
    np.testing.assert_array_equal(np.load("my out.npy"), first)


def test_real_runs_are_found_by_probe(batch):
    for folder in ("spikeglx/neo-np1-gates-triggers/5-19-2022-CI0_g0", "openephys/neo-np1300-ap-spikes"):
        if not (real_data.FOLDER / folder).exists():
            pytest.skip("the real recordings are absent")
        shutil.copytree(real_data.FOLDER / folder, Path("data", Path(folder).name))
    assert set(batch(DOUBLE, "data").table) == {
        "5-19-2022-CI0_g0.imec0.ap",
        "5-19-2022-CI0_g0.imec1.ap",
        "neo-np1300-ap-spikes_Record Node 104_experiment1_recording1.Neuropix-PXI-100.ProbeA-AP",
    }
