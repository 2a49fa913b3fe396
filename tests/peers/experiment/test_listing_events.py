"""gst-dsp-info counts the events of recordings and of event files."""

import json
from pathlib import Path

import numpy as np

import lab_files
import recordings
import tables
import vendor_files


def kinds_of(*arguments):
    run = tables.info("--json", *arguments)
    assert run.status == 0, run.stderr
    [events] = json.loads(run.stdout)["events"]
    assert events["count"] == sum(kind["count"] for kind in events["kinds"])
    return events["kinds"]


def test_a_table_is_counted_by_text(folder):
    Path("events.tsv").write_text("onset\tduration\ttrial_type\n1\t0\tstop\n2\t0\tgo\n3\t0\tstop\n")
    assert [(kind["code"], kind["text"], kind["count"]) for kind in kinds_of("events.tsv")] == [
        (1, "go", 1),
        (2, "stop", 2),
    ]
    assert tables.info("events.tsv").stdout.splitlines()[-1].split()[-3:] == ["2", "2", "stop"]


def test_a_brainvision_recording_has_its_streams_and_its_markers(folder):
    np.zeros((100, 1), "<i2").tofile("a.eeg")
    Path("a.vhdr").write_text(
        "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\nDataFile=a.eeg\nMarkerFile=a.vmrk\n"
        "DataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=1\nSamplingInterval=1000\n"
        "[Binary Infos]\nBinaryFormat=INT_16\n[Channel Infos]\nCh1=Cz,,1\n"
    )
    markers = "".join(f"Mk{i}=Stimulus,S  {code},{10 * i},1,0\n" for i, code in enumerate([7, 3, 7], 1))
    Path("a.vmrk").write_text(f"Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n{markers}")
    for path in ("a.vhdr", "a.vmrk", "."):
        assert {kind["code"]: kind["count"] for kind in kinds_of(path)} == {3: 1, 7: 2}
    assert tables.stream("a.vhdr").frames == 100


def test_very_many_detected_events_are_counted_by_channel(launch_on_cpu):
    x = np.random.default_rng(0).integers(0, 2, (400, 120)) * (np.arange(400) % 2)[:, None]
    launch_on_cpu(f"{recordings.npy('in', x).source} ! dspcrossings level=0.5 ! dspeventsink location=out.npy")
    assert [kind["count"] for kind in kinds_of("out.npy")] == x.sum(axis=0).tolist()
    assert "and 20 more rows" in tables.info("out.npy").stdout


def test_epochs_belong_to_no_one_channel(launch_on_cpu):
    Path("events.tsv").write_text("onset\tvalue\n0.01\t7\n0.02\t3\n0.03\t7\n")
    source = recordings.npy("in", np.ones((2000, 2))).source
    launch_on_cpu(f"{source} ! dspepoch events-file=events.tsv before=0 after=0.001 ! dspeventsink location=out.npy")
    assert [(kind["list"], kind["code"], kind["count"]) for kind in kinds_of("out.npy")] == [(None, 3, 1), (None, 7, 2)]


def test_a_sorters_files_among_a_recordings_hide_neither(folder):
    recordings.write_spikeglx("a_g0_t0.imec0.ap.bin", np.ones((90, 4)), recordings.np1_keys([500] * 4, 0))
    Path("params.py").write_text("sample_rate = 30000.0\nn_channels_dat = 4\n")
    np.save("spike_times.npy", np.array([5, 9, 20]))
    np.save("spike_clusters.npy", np.array([2, 0, 2], "i4"))
    assert [(kind["code"], kind["count"]) for kind in kinds_of(".")] == [(0, 1), (2, 2)]
    assert tables.stream(".").frames == 90


def test_an_edf_file_of_annotations_alone_gives_them(folder):
    lists = b"+0\x14\x14\0+0\x14wake\x14\0+30\x14sleep\x14\0+60\x14wake\x14\0".ljust(64, b"\0")
    signal = lab_files.edf_signal("EDF Annotations", np.frombuffer(lists, "<i2")[None], unit="")
    lab_files.edf("stages.edf", [signal], variant="EDF+C")
    assert {kind["text"]: kind["count"] for kind in kinds_of("stages.edf")} == {"sleep": 1, "wake": 2}


def test_events_that_cannot_be_read_are_named_as_text_and_their_absence_is_not(folder):
    vendor_files.nsx("a.ns5", [(0, np.zeros((100, 1), "<i2"))])
    lab_files.edf("plain.edf", [lab_files.edf_signal("Cz", np.zeros((2, 10), "<i2"))])
    recordings.write_spikeglx("a_g0_t0.imec0.ap.bin", np.ones((90, 4)), recordings.np1_keys([500] * 4, 0))
    for path in ("a.ns5", "plain.edf", "a_g0_t0.imec0.ap.bin"):
        assert tables.info(path).stderr == ""

    Path("a.nev").write_bytes(b"NEURALEV" + bytes(400))
    vendor_files.brainvision("b.vhdr", np.zeros((100, 1), "<i2"), markers=["Stimulus,S  1,so\x1b[2Jon,1,0"])
    for path, cause in [("a.ns5", "a.nev"), ("b.vhdr", "so?[2Jon")]:
        run = tables.info(path)
        assert (run.status, "100 frames" in run.stdout) == (0, True)
        assert "cannot be read" in run.stderr
        assert cause in run.stderr
