"""Each output knows every step that led to it, and gst-dsp-info prints them."""

import json
import os
import random
import re
import shutil
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import lab_files
import recordings
import tables
import vendor_files

RAW = "run_g0_t0.imec0.ap.bin"
STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(autouse=True)
def raw(folder):
    recordings.write_spikeglx(RAW, recordings.spiking_counts(3000, 4), recordings.np1_keys([500] * 4, 0))


def steps_of(path):
    run = tables.info("--json", path)
    assert run.status == 0, run.stderr
    [history] = json.loads(run.stdout)["histories"]
    return history["steps"]


def sizes_read(step):
    return {os.path.relpath(each["path"]): each["bytes"] for each in step["inputs"]}


def size_of(path):
    return sum(file.stat().st_size for file in [Path(path), *Path(path).rglob("*")] if file.is_file())


def sizes(*paths):
    return {str(path): size_of(path) for path in paths}


def copy(launch, source, target):
    return launch(f"dspfilesrc location={source} ! dspfilesink location={target}")


def edit_sidecar(data, **keys):
    path = Path(f"{data}.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def test_events_lead_back_to_the_raw_file_through_every_format_though_those_are_deleted(launch_on_cpu):
    start = datetime.now(UTC).replace(microsecond=0)
    chain = [RAW, "a.bin", "b.zarr", "c.npy", "d.wav", "e.dat"]
    wanted = [sizes(RAW, Path(RAW).with_suffix(".meta"))]
    for source, target in pairwise(chain):
        copy(launch_on_cpu, source, target)
        wanted.append(sizes(target))
    launch_on_cpu("dspfilesrc location=e.dat ! dspcrossings level=50 ! dspeventsink location=out.csv")
    for path in list(Path().glob("[a-e].*")):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    os.mkdir("moved")
    for name in ("out.csv", "out.csv.json"):
        shutil.move(name, "moved")

    steps = steps_of("moved/out.csv")[::-1]
    assert [sizes_read(step) for step in steps] == wanted
    assert [step["inputs"][0]["made_by"] for step in steps] == [None] + [step["id"] for step in steps[:-1]]
    provenance = json.loads(Path("moved/out.csv.json").read_text())["provenance"]
    assert steps[-1]["command"] == provenance["pipeline"]
    for step, source in zip(steps, chain, strict=True):
        assert start <= datetime.fromisoformat(step["date"]) <= datetime.now(UTC)
        assert step["gst-dsp"] == provenance["gst-dsp"]
        assert f"location={source}" in step["command"]
    text = tables.info("moved/out.csv").stdout
    assert re.findall(r"made by step (\d)", text) == list("54321")
    assert f"read {Path(RAW).absolute()} (24000 bytes)\n" in text


def test_a_zarr_folder_keeps_its_history_without_the_file_beside_it(launch_on_cpu):
    copy(launch_on_cpu, RAW, "a.zarr")
    os.rename("a.zarr", "b.zarr")
    assert RAW in sizes_read(steps_of("b.zarr")[0])


def test_inputs_are_all_sources_and_parameter_files_upstream_and_no_others(launch_on_cpu):
    copy(launch_on_cpu, RAW, "a.dat")
    np.save("matrix.npy", np.eye(8))
    np.save("taps.npy", np.ones(3))
    Path("probe.csv").write_text("x,y\n0,0\n0,20\n0,40\n0,60\n")
    launch_on_cpu(
        f"dspfilesrc location={RAW} ! merge. dspfilesrc location=a.dat probe-file=probe.csv ! merge.",
        "dspmerge name=merge ! dspmix matrix-file=matrix.npy ! tee name=t ! queue ! dspfilesink location=out.dat",
        "t. ! queue ! dspfir taps-file=taps.npy ! dspwhiten save-file=saved.npy ! dspfilesink location=other.dat",
    )
    shared = sizes(RAW, Path(RAW).with_suffix(".meta"), "a.dat", "probe.csv", "matrix.npy")
    assert sizes_read(steps_of("out.dat")[0]) == shared
    assert sizes_read(steps_of("other.dat")[0]) == shared | sizes("taps.npy")


def test_a_file_of_events_is_an_input_with_its_history(launch_on_cpu):
    launch_on_cpu(f"dspfilesrc location={RAW} ! dspcrossings level=50 ! dspeventsink location=a.csv")
    launch_on_cpu("dspeventsrc location=a.csv ! dspeventsink location=b.npy")
    last, first = steps_of("b.npy")
    assert sizes_read(last) == sizes("a.csv")
    assert RAW in sizes_read(first)


def test_a_stages_events_are_inputs_with_their_history_and_the_files_beside_them(launch_on_cpu):
    launch_on_cpu(f"dspfilesrc location={RAW} ! dspcrossings level=50 ! dspeventsink location=a.csv")
    vendor_files.nsx("rig.ns5", [(0, np.zeros((3000, 1), "<i2"))])
    vendor_files.nev("rig.nev", [vendor_files.nev_word(900, 1)])
    for given, files, count in [("a.csv", ["a.csv"], 2), ("rig.ns5", ["rig.ns5", "rig.nev"], 1)]:
        launch_on_cpu(f"dspfilesrc location={RAW} ! dspblank events-file={given} ! dspfilesink location={given}.dat")
        steps = steps_of(f"{given}.dat")
        assert (sizes_read(steps[0]), len(steps)) == (sizes(RAW, Path(RAW).with_suffix(".meta"), *files), count)


def test_a_file_of_gstreamers_own_source_is_an_input(launch_on_cpu):
    copy(launch_on_cpu, RAW, "a.wav")
    launch_on_cpu("filesrc location=a.wav ! wavparse ! dspfilesink location=out.dat")
    last, first = steps_of("out.dat")
    assert sizes_read(last) == sizes("a.wav")
    assert RAW in sizes_read(first)


def test_of_a_folder_only_the_files_of_the_chosen_stream_are_inputs(launch_on_cpu):
    for trigger, band in [(1, "ap"), (0, "lf")]:
        keys = recordings.np1_keys([500] * 4, 0) | {"firstSample": 5000}
        recordings.write_spikeglx(f"run_g0_t{trigger}.imec0.{band}.bin", np.ones((9, 4)), keys)
    lab_files.open_ephys("node", np.ones((5, 2)), [(name, 1, "uV") for name in "ab"])
    copy(launch_on_cpu, ". stream-name=imec0.ap", "out.dat")
    assert sizes_read(steps_of("out.dat")[0]) == sizes(*Path().glob("*.ap.*"))
    copy(launch_on_cpu, "node", "node.dat")
    assert {"continuous.dat", "structure.oebin"} <= {Path(path).name for path in sizes_read(steps_of("node.dat")[0])}


def test_each_step_of_a_random_web_is_listed_once_and_before_its_inputs(launch_on_cpu):
    choose, ancestors = random.Random(1), {RAW: set()}
    for number in range(10):
        sources, name = choose.choices(list(ancestors)[-3:], k=2), f"{number}.dat"
        launch_on_cpu(
            *(f"dspfilesrc location={source} select=0 ! merge." for source in sources),
            f"dspmerge name=merge ! dspfilesink location={name}",
        )
        ancestors[name] = {name}.union(*(ancestors[source] for source in sources))
        steps = steps_of(name)
        written = [re.search(r"dspfilesink .*location=(\S+)", step["command"])[1] for step in steps]
        assert sorted(written) == sorted(ancestors[name])
        for place, step in enumerate(steps):
            later = {each["id"]: output for each, output in list(zip(steps, written, strict=True))[place + 1 :]}
            assert all(later[each["made_by"]] == Path(each["path"]).name for each in step["inputs"] if each["made_by"])


def test_a_very_long_history_loses_its_middle_and_keeps_the_raw_file(launch_on_cpu):
    copy(launch_on_cpu, RAW, "a.dat")
    [first] = steps_of("a.dat")
    chain = [first]
    for number in range(3000):
        inputs = [{"path": "/before", "bytes": 1, "made_by": chain[-1]["id"]}]
        chain.append(first | {"id": str(number), "command": "x" * 1000, "inputs": inputs})
    edit_sidecar("a.dat", history=chain[::-1])
    copy(launch_on_cpu, "a.dat", "b.dat")
    steps = steps_of("b.dat")
    assert size_of("b.dat.json") < 2.5 * 2**20
    assert (steps[1], steps[-1]) == (chain[-1], first)
    assert tables.info("b.dat").stdout.count("made by a step that is not listed") == 1


def test_very_many_files_are_summed_up(launch_on_cpu):
    os.mkdir("many")
    for trigger in range(520):
        keys = recordings.np1_keys([500] * 4, 0) | {"firstSample": 10 * trigger}
        recordings.write_spikeglx(f"many/a_g0_t{trigger}.imec0.ap.bin", np.ones((10, 4)), keys)
    copy(launch_on_cpu, "many", "out.dat")
    inputs = steps_of("out.dat")[0]["inputs"]
    assert (len(inputs), inputs[-1]["more"]) == (1000, 40)
    assert sum(each["bytes"] for each in inputs) == size_of("many")
    assert "and 1030 more" in tables.info("out.dat").stdout


@pytest.mark.parametrize("damage", [7, [{}], [{"id": "a", "gst-dsp": "1", "command": "", "inputs": [{"path": 1}]}]])
def test_a_damaged_history_ends_there_with_a_warning_and_the_samples_are_read(launch_on_cpu, damage):
    copy(launch_on_cpu, RAW, "a.dat")
    edit_sidecar("a.dat", history=damage)
    [warning] = copy(launch_on_cpu, "a.dat", "b.dat").warnings
    assert "a.dat.json: history" in warning
    assert Path("b.dat").read_bytes() == Path("a.dat").read_bytes()
    [step] = steps_of("b.dat")
    assert "cannot be read" in step["inputs"][0]["note"]
    assert "cannot be read" in tables.info("a.dat").stderr


def test_a_history_that_loops_or_has_control_characters_is_printed_as_text(launch_on_cpu):
    copy(launch_on_cpu, RAW, "a.dat")
    inputs = [{"path": "\x1b[2J", "bytes": 1, "made_by": "a", "note": "\x1b"}]
    edit_sidecar("a.dat", history=[{"id": "a", "date": "\x1b", "gst-dsp": "\x1b", "command": "\x1b", "inputs": inputs}])
    copy(launch_on_cpu, "a.dat", "b.dat")
    assert len(steps_of("b.dat")) == 2
    assert "\x1b" not in tables.info("b.dat").stdout


def test_an_input_that_was_edited_is_marked(launch_on_cpu):
    launch_on_cpu(f"dspfilesrc location={RAW} ! dspcrossings level=100 ! dspeventsink location=times.csv")
    lines = Path("times.csv").read_text().splitlines(keepends=True)
    for name, kept in (("whole.dat", lines), ("edited.dat", lines[:2])):
        Path("times.csv").write_text("".join(kept))
        launch_on_cpu(f"dspfilesrc location={RAW} ! dspblank times-file=times.csv ! dspfilesink location={name}")
    assert "changed" not in tables.info("whole.dat").stdout
    assert re.search(r"times.csv \(\d+ bytes\), made by step 1; it has been changed", tables.info("edited.dat").stdout)


@pytest.mark.parametrize("name", ["1/signal.dat", "1/signal.zarr", "2/signal.bin", "2/signal.zarr"])
def test_a_sidecar_without_a_history_gives_its_pipeline(launch_on_cpu, name):
    assert not copy(launch_on_cpu, STORED / name, "out.dat").warnings
    _, old = steps_of("out.dat")
    provenance = json.loads((STORED / f"{name}.json").read_text())["provenance"]
    assert (old["command"], old["gst-dsp"], old["date"]) == (provenance["pipeline"], provenance["gst-dsp"], None)


def test_no_login_passes_on_from_a_path_or_from_an_old_pipeline(launch_on_cpu):
    os.makedirs("x:/me:word@place")
    copy(launch_on_cpu, RAW, "x://me:word@place/a.dat")
    provenance = {"pipeline": 'souphttpsrc location="https://me:word@host.invalid/a?key=word" ! dspfilesink'}
    edit_sidecar("x:/me:word@place/a.dat", history=None, provenance=provenance)
    copy(launch_on_cpu, "x://me:word@place/a.dat", "out.dat")
    sidecar = Path("out.dat.json").read_text()
    assert "https://host.invalid/a" in sidecar
    assert "x:/place/a.dat" in sidecar
    assert "word" not in sidecar


def test_sortings_have_a_history_from_a_pipeline_from_the_command_and_from_python(launch_on_cpu):
    import gstdsp

    launch_on_cpu("dsptestsrc channels=4 duration=6 ! dspfilesink location=cells.dat")
    launch_on_cpu(
        "dspfilesrc location=cells.dat ! dspsort ! tee name=t ! queue ! dspeventsink location=line.phy",
        "t. ! queue ! dspeventsink location=line.sorting",
    )
    launch_on_cpu(program=["gst-dsp-sort", "cells.dat", "command", "model=line.phy"])
    gstdsp.sort("cells.dat", "python", progress=False)
    os.rename("python", "moved")
    for name in ("line.phy/", "line.sorting", "line.phy/spike_times.npy", "moved"):
        last, first = steps_of(name)
        assert sizes_read(last) == sizes("cells.dat")
        assert "dspsort" in last["command"]
        assert first["command"].startswith("dsptestsrc")
    counted = json.loads(tables.info("--json", "line.phy").stdout)["events"][0]["kinds"]
    units, counts = np.unique(np.load("line.phy/spike_clusters.npy"), return_counts=True)
    assert [(kind["code"], kind["count"]) for kind in counted] == list(zip(units, counts, strict=True))
    steps = steps_of("command")
    assert sizes_read(steps[0]) == sizes("cells.dat", "line.phy")
    assert steps[1:] == steps_of("line.phy")
