"""gst-dsp-run on a lab's folders: which jobs it finds, what it writes, and what it does when it is run again."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.signal

import gstdsp
import real_data
import recordings
import vendor_files
from peers import locate
from pipelines import eventually
from project import ROOT

DOUBLE = "dspmath factor=2"
# With block-frames=1 this takes minutes. The block size has no bearing on the results, so it is still the same job.
STALLING = "identity sleep-time=20000 ! dspmath factor=2"


def words(*arguments):
    return ["gst-dsp-run", *map(str, arguments)]


def table_of(text):
    """Each job's status, and its notes."""
    rows = re.findall(r"^(done|warned|failed|unfinished) +(.+?)(  \(earlier\))?\n((?: {14}.*\n)*)", text, re.MULTILINE)
    return {name: (status + " earlier" * bool(earlier), notes) for status, name, earlier, notes in rows}


@pytest.fixture
def batch(launch_on_cpu):
    def run(*arguments, status=0, out="out"):
        done = launch_on_cpu.attempt(program=words(*arguments, "--out", out))
        assert done.status == status, done.stdout + done.stderr
        done.table = table_of(done.stdout)
        done.statuses = {name: row[0] for name, row in done.table.items()}
        return done

    return run


def probe(path, seed=0, channels=8, frames=6000, stream="imec0.ap", sync_words=0, **keys):
    """Writes PATH_g0/NAME_g0_t0.STREAM.bin, and returns its samples."""
    folder = Path(f"{path}_g0")
    folder.mkdir(parents=True, exist_ok=True)
    made = recordings.neuropixels("made", recordings.spiking_counts(frames, channels, seed=seed), sync_words, **keys)
    for ending in ("bin", "meta"):
        Path(f"made_g0_t0.imec0.ap.{ending}").rename(folder / f"{folder.name}_t0.{stream}.{ending}")
    return made.samples


def result(name, out="out"):
    return np.load(Path(out, name, f"{name}.npy"))


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}


NAME = "run_g0_t0.imec0.ap"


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


def test_a_finished_job_is_skipped_and_keeps_its_warnings(batch):
    probe("run")
    first = batch(DOUBLE, "run_g0", "channels=3", "stop=0.1")
    before = stamps("out")
    again = batch("dspmath   factor='2'", "run_g0", "stop=0.1", "threads=1", "channels=3", "--overwrite")
    assert (first.statuses, again.statuses) == ({NAME: "warned"}, {NAME: "warned earlier"})
    assert "overrules channels=3" in again.table[NAME][1]
    assert stamps("out") == before
    assert len(result(NAME)) == 3000


@pytest.mark.parametrize("change", ["recipe", "setting", "input"])
def test_other_results_are_neither_taken_for_done_nor_replaced_unasked(batch, change):
    samples = probe("run")
    batch(DOUBLE, "run_g0")
    before = stamps("out")
    command, expected = [DOUBLE, "run_g0"], 2 * samples
    if change == "recipe":
        command, expected = ["dspmath factor=3", "run_g0"], 3 * samples
    elif change == "setting":
        command, expected = [*command, "select=0-3"], expected[:, :4]
    else:
        expected = 2 * probe("run", seed=1)
    assert "--overwrite" in batch(*command, status=1).table[NAME][1]
    assert stamps("out") == before
    assert batch(*command, "--overwrite").statuses == {NAME: "done"}
    np.testing.assert_allclose(result(NAME), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "line", ["dspblank events-file={recording}", "b. dspeventsrc location={recording} ! b.events dspblank name=b"]
)
def test_changed_events_beside_a_recording_are_a_changed_input(batch, line):
    vendor_files.nsx("rig.ns5", [(0, np.zeros((3000, 1), "<i2"))])
    vendor_files.nev("rig.nev", [vendor_files.nev_word(900, 1)])
    batch(line, "rig.ns5")
    assert batch(line, "rig.ns5").stdout.count("(earlier)") == 1
    vendor_files.nev("rig.nev", [vendor_files.nev_word(900, 1), vendor_files.nev_word(1900, 2)])
    assert "rig.nev changed" in batch(line, "rig.ns5", status=1).stdout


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


def eeg(path, *frames):
    Path(path).parent.mkdir(exist_ok=True)
    markers = [f"Stimulus,S  1,{frame + 1},1,0" for frame in frames]
    vendor_files.brainvision(path, np.arange(4000, dtype="<i2")[:, None], markers=markers)


def test_an_edited_marker_file_is_a_changed_input(batch):
    line = "dspepoch events-file={recording} output=mean"
    eeg("one/rec.vhdr", 1000, 2000)
    batch(line, "one")
    assert result("rec")["count"] == [2]
    markers = Path("one/rec.vmrk")
    markers.write_text("".join(markers.read_text().splitlines(keepends=True)[:-1]))
    assert "rec.vmrk changed" in batch(line, "one", status=1).stdout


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


def test_a_record_as_version_1_has_it_is_resumed(batch):
    probe("run")
    folder = Path("out/any name")
    folder.mkdir(parents=True)
    (folder / "result.npy").write_text("made earlier")

    def stamp(path, name):
        return {"path": name, "bytes": path.stat().st_size, "modified_us": path.stat().st_mtime_ns // 1000}

    data = Path(f"run_g0/{NAME}.bin").resolve()
    record = {
        "content": "gst-dsp-job",
        "version": 1,
        "recording": f"{data} imec0.ap",
        "state": "done",
        "settings": "dspfilesrc stop=1 ! dspiir highpass=300 order=2 ! dspfilesink location=result.npy",
        "inputs": [stamp(path, str(path)) for path in (data, data.with_suffix(".meta"))],
        "outputs": [stamp(folder / "result.npy", "result.npy")],
        "warnings": ["of old"],
        "error": "",
    }
    (folder / "job.json").write_text(json.dumps(record))
    done = batch("dspiir order=2 highpass=300 ! dspfilesink location=result.npy", "run_g0", "stop=1")
    assert done.statuses == {"any name": "warned earlier"}
    assert "of old" in done.stdout
    assert (folder / "result.npy").read_text() == "made earlier"


def test_the_files_of_the_user_are_left_alone(batch):
    samples = probe("run")
    Path("out", NAME).mkdir(parents=True)
    Path("out", NAME, "log.txt").write_text("mine")
    [name] = batch("dspiir highpass=20000", "run_g0", status=1).table
    assert Path("out", NAME, "log.txt").read_text() == "mine"

    output = Path("out", name, f"{name}.npy")
    output.write_text("mine too")
    assert "not as this job left it" in batch(DOUBLE, "run_g0", status=1).stdout
    assert output.read_text() == "mine too"
    output.rename(output.with_name("notes.txt"))
    batch(DOUBLE, "run_g0")
    output.unlink()
    assert batch(DOUBLE, "run_g0").statuses == {name: "done"}
    np.testing.assert_allclose(result(name), 2 * samples, rtol=1e-6)
    os.truncate(output, 1000)
    assert "has changed since" in batch(DOUBLE, "run_g0").stdout
    assert f"{name}.npy is left from" in batch(DOUBLE, "run_g0", "--format", "dat", "--overwrite").stdout
    assert output.with_name("notes.txt").read_text() == "mine too"


def test_a_zarr_folder_that_has_lost_its_samples_does_not_pass_for_done(batch):
    probe("run")
    command = DOUBLE, "run_g0", "--format", "zarr"
    batch(*command)
    traces = Path(f"out/{NAME}/{NAME}.zarr/traces_seg0")
    (traces / "0.0").unlink()
    assert "has changed since" in batch(*command).table[NAME][1]
    assert batch(*command, "--overwrite").statuses == {NAME: "done"}
    assert (traces / "0.0").exists()


def children_of(running):
    pid = running.process.pid
    return subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return bool(state) and not state.startswith("Z")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_job_that_was_cut_short_is_redone(launch_on_cpu, batch, number):
    samples = probe("run")
    probe("second")
    with launch_on_cpu.start(program=words(STALLING, ".", "--out", "out", "block-frames=1")) as running:
        eventually(Path(f"out/{NAME}/{NAME}.npy.json").exists)
        [child] = children_of(running)
        (os.killpg if number == signal.SIGINT else os.kill)(running.process.pid, number)
        ended = running.wait()
        eventually(lambda: not is_alive(child))
    assert ended.status == -number
    assert ("0 done, 0 warned, 0 failed, 2 unfinished" in ended.stdout) == (number != signal.SIGKILL)
    assert list(batch(STALLING, ".").statuses.values()) == ["done", "done"]
    np.testing.assert_allclose(result(NAME), 2 * samples, rtol=1e-6)


def test_a_crash_ends_only_its_job_and_jobs_share_the_cores(launch_on_cpu):
    probe("run")
    probe("second", frames=70)
    with launch_on_cpu.start(program=words(STALLING, ".", "--out", "out", "block-frames=1", "--jobs", 2)) as running:
        eventually(lambda: len(list(Path("out").glob("*/*.npy.json"))) == 2)
        os.kill(int(min(children_of(running), key=int)), signal.SIGKILL)
        ended = running.wait()
    table = table_of(ended.stdout)
    assert (ended.status, table[NAME][0], table["second_g0_t0.imec0.ap"][0]) == (1, "failed", "done")
    assert "Killed" in table[NAME][1]
    threads = int(re.search(r"threads=(\d+)", Path(f"out/{NAME}/log.txt").read_text())[1])
    assert threads <= max(len(os.sched_getaffinity(0)) // 2, 1)


def test_two_commands_in_one_folder_share_the_work(launch_on_cpu):
    samples = probe("run")
    probe("second")
    with launch_on_cpu.start(program=words(STALLING, "run_g0", "--out", "out", "block-frames=1")) as first:
        eventually(Path(f"out/{NAME}/{NAME}.npy.json").exists)
        with launch_on_cpu.start(program=words(STALLING, ".", "--out", "out")) as second:
            second.await_words("second_g0_t0.imec0.ap: done")
            assert f"{NAME}: another command is at work" in second.said()
            assert f"{NAME}: started" not in second.said()
            first.interrupt_group()
            assert "2 done" in second.finish().stdout
    np.testing.assert_allclose(result(NAME), 2 * samples, rtol=1e-6)


@pytest.mark.parametrize("limit", [100, 100000])
@pytest.mark.parametrize("ending", ["npy", "bin"])
def test_a_job_that_found_the_disk_full_is_redone(launch_on_cpu, batch, limit, ending):
    probe("run", frames=20000)
    limited = ["env", "--ignore-signal=XFSZ", "prlimit", f"--fsize={limit}"]
    done = launch_on_cpu.attempt(program=limited + words(DOUBLE, "run_g0", "--out", "out", "--format", ending))
    assert done.status == 1
    assert "File too large" in table_of(done.stdout)[NAME][1]
    assert batch(DOUBLE, "run_g0", "--format", ending).statuses == {NAME: "done"}
    sidecar = json.loads(Path(f"out/{NAME}/{NAME}.{ending}.json").read_text())
    assert (sidecar["complete"], sidecar["frames"]) == (True, 20000)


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
