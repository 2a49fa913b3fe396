"""gst-dsp-run when it is run again: after it has finished, after a change, and after it was cut short."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from batch_rig import DOUBLE, NAME, eeg, probe, result, stamps, table_of, words

import vendor_files
from pipelines import eventually

# With block-frames=1 this takes minutes. The block size has no bearing on the results, so it is still the same job.
STALLING = "identity sleep-time=20000 ! dspmath factor=2"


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


def test_an_edited_marker_file_is_a_changed_input(batch):
    line = "dspepoch events-file={recording} output=mean"
    eeg("one/rec.vhdr", 1000, 2000)
    batch(line, "one")
    assert result("rec")["count"] == [2]
    markers = Path("one/rec.vmrk")
    markers.write_text("".join(markers.read_text().splitlines(keepends=True)[:-1]))
    assert "rec.vmrk changed" in batch(line, "one", status=1).stdout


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
