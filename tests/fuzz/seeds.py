"""A small, sound file for each parser to start from."""

import json
import os
from pathlib import Path

import numpy as np
import probeinterface

import lab_files
import recordings
import valid_files
import vendor_files
from pipelines import TINY_SOURCE, Launcher


def recording(file, location=None):
    return f"recording:{file}:{location or valid_files.READERS[file].split()[0]}"


def alone(reader, *files):
    return [f"{reader}:{file}:{file}" for file in files]


SORTED_ARRAYS = {
    "templates": np.ones((2, 5, 4), "f4"),
    "template_ind": np.array([[0, 1, 2, 3], [3, 2, -1, -1]]),
    "amplitudes": np.ones(3),
    "spike_times": np.array([5, 9, 20]),
    "spike_templates": np.array([0, 1, 1]),
    "spike_clusters": np.array([0, 1, 1]),
    "channel_map": np.arange(4),
    "channel_positions": np.zeros((4, 2)),
    "whitening_mat_inv": np.eye(4),
}
KILOSORT_FILES = ["params.py", *(f"{name}.npy" for name in SORTED_ARRAYS)]
TTL_RECORDING = "ttl/experiment1/recording1"
TTL_FILES = [
    "structure.oebin",
    *(f"events/Other/TTL/{name}.npy" for name in ["states", "sample_numbers", "timestamps"]),
    "events/MessageCenter/text.npy",
]
# Each target is the reader, the file that is changed, and what is opened.
PARSERS = {
    "spikeglx": [
        recording("in_g0_t0.imec0.ap.meta"),
        *alone("recording", "one_g0_t0.imec0.ap.meta", "ni_g0_t0.nidq.meta"),
        recording("run/run_g0_t1.nidq.meta", "run"),
    ],
    "open-ephys": [recording(valid_files.OEBIN), recording("node/settings.xml")],
    "edf": alone("recording", "in.edf", "paused.bdf"),
    "intan": [*alone("recording", "in.rhd", "in.rhs"), recording("intan/info.rhd", "intan")],
    "blackrock-and-neuralynx": [*alone("recording", "in.ns2", "in.ns6", "ncs/1.ncs"), recording("ncs/2.ncs", "ncs")],
    "brainvision-and-xdf": [*alone("recording", "in.vhdr", "small.xdf"), recording("in.vmrk", "in.vhdr")],
    "wav-and-npy": alone("recording", "in.wav", "in.rf64", "in.npy"),
    "zarr": [
        *map(recording, ["two.zarr/.zarray", "three.zarr/zarr.json"]),
        *(recording(f"shards.zarr/{file}", "shards.zarr") for file in ["zarr.json", "c/0/0"]),
        recording("ours.zarr/.zattrs", "ours.zarr"),
    ],
    "json-headers": [
        *map(recording, ["packed_g0_t0.imec0.ap.ch", "saved/binary.json", "ours.dat.json"]),
        recording("saved/properties/channel_name.npy", "saved"),
    ],
    "probes": alone("probe", "map.json", "map.csv", "named.csv", "probe.json", "probe.imro", "probe.prb"),
    "parameters": [
        *alone("parameters", "numbers.csv", "numbers.txt", "numbers.npy"),
        *(f"templates:sorted/{file}:sorted" for file in KILOSORT_FILES),
        *alone("channels", "channels.txt"),
        *alone("numbers", "list.txt"),
    ],
    "markers": [
        *alone("events", "marked.vmrk", "notes.edf", "marked.xdf", "marked.nev", "ncs/Events.nev"),
        *alone("spikes", "marked.nev"),
        *(f"events:{TTL_RECORDING}/{file}:ttl" for file in TTL_FILES),
    ],
    "event-files": [
        *alone("events", "events.tsv", "spikes.csv", "spikes.npy", "times.npy"),
        "events:spikes.csv.json:spikes.csv",
        *(f"events:sorted/{file}:sorted" for file in KILOSORT_FILES),
    ],
    "packets": [*alone("packets", "signal.packets", "events.packets"), *alone("fields", "fields.txt")],
}
TEXTS = {
    "events.tsv": 'onset\tduration\ttrial_type\tvalue\n0.5\tn/a\t"go, left"\t3\n-1\t2\t50% dim\tn/a\n',
    "named.csv": "name;x (mm);y;shank;usable\nAP0;0,5;0;0;1\nAP1;0;20;0;0\nAP2;0;40;1;1\nAP3;0;60;1;1\n",
    "probe.imro": recordings.table("0,4", (f"{channel} 0 0 500 250 1" for channel in range(4))),
    "probe.prb": "n = 4\nchannel_groups = {0: {'channels': range(n), 'geometry': {c: (0, 20 * c) for c in range(n)}}}",
    "numbers.csv": "\ufeffb0;b1\r\n0,5;-1e-3\r\n2;3\r\n",
    "numbers.txt": "# taps\n0.5, 1\n% more\n2, 3\n",
    "channels.txt": "0-2,AP*,3,electrodes,group:0,usable",
    "list.txt": "1,2.5,-3e-4",
    "fields.txt": "frame:<i8,channel:<i4,amplitude:<f4,waveform:<f4[60x12]",
    "sorted/params.py": "dat_path = 'in.bin'\nn_channels_dat = 4\ndtype = 'int16'\nsample_rate = 30000.\n",
}


def write_recordings(samples):
    recordings.write_spikeglx("one_g0_t0.imec0.ap.bin", samples, recordings.np1_keys([500] * 3, sync_words=1))
    os.mkdir("run")
    for name in ("ni", "run/run"):
        recordings.nidq(name, samples, 2, 1)
    header = Path("run/run_g0_t0.nidq.meta").read_text()
    for trigger in (0, 1):
        Path(f"run/run_g0_t{trigger}.nidq.meta").write_text(f"{header}firstSample={100 * trigger}\n")
        samples.tofile(f"run/run_g0_t{trigger}.nidq.bin")
    signals = [lab_files.edf_signal("C3", samples[:3]), lab_files.edf_signal("Status", samples[:3, :2], "")]
    lab_files.edf("paused.bdf", [*signals, lab_files.edf_times([0, 1, 5])], variant="BDF+D")
    lab_files.rf64("in.rf64", samples, 1000)
    shards = {"name": "sharding_indexed", "configuration": {"chunk_shape": [4, 2], "codecs": [{"name": "gzip"}]}}
    lab_files.zarr_3("shards.zarr", samples, [shards], [16, 4])


def write_vendors_recordings(samples):
    for name in ("in.rhd", "in.rhs"):
        vendor_files.intan(name, lab_files.counts(256, 1))
    vendor_files.nsx("in.ns2", [(0, samples), (3000, samples)], period=30)
    vendor_files.nsx("in.ns6", [(33333 * n, row[None]) for n, row in enumerate(samples)], major=3, ticks_hz=10**9)
    os.mkdir("ncs")
    for channel in (1, 2):
        vendor_files.ncs(f"ncs/{channel}.ncs", [(time_us, samples[:, channel]) for time_us in (0, 500, 90000)])
    vendor_files.xdf("small.xdf", {"EEG": (100, samples, np.r_[0:8, 50:58] / 100)}, offset_s=5)


def write_events(samples):
    vendor_files.brainvision("marked.vhdr", samples, markers=["Stimulus,S  1,3,1,0", r"Comment,a\1b,9,,0"])
    notes = vendor_files.edf_annotations(["+0.5\x14\x14\0+1\x152\x14go\x147\x14"], 40)
    lab_files.edf(
        "notes.edf", [lab_files.edf_signal("C3", samples[:1]), lab_files.edf_signal("EDF Annotations", notes)]
    )
    streams = {"EEG": (100, samples, np.arange(16) / 100), "codes": (0, samples[:2, :1], [0.1, 0.2])}
    vendor_files.xdf("marked.xdf", streams | {"words": (0, np.array([["go", ""]]), [0.1])})
    packets = [vendor_files.nev_word(30, 1), vendor_files.nev_comment(40, "é"), vendor_files.nev_spike(50, 2, 1, [-5])]
    vendor_files.nev("marked.nev", packets)
    vendor_files.nsx("marked.ns2", [(0, samples)], period=30)
    vendor_files.neuralynx_events("ncs/Events.nev", [(0, 0, "Starting Recording"), (9, 4, "TTL Input value (0x4).")])
    lab_files.open_ephys("ttl", samples[:, :1], [("CH1", 1, "uV")])
    vendor_files.open_ephys_events(TTL_RECORDING, "Other/TTL", "Other", [3, 9], [1e-4, 3e-4], states=[2, -2])
    vendor_files.open_ephys_events(TTL_RECORDING, "MessageCenter", "Rhythm", [4], [1e-4], text=np.array([b"go"]))


def write_seeds():
    valid_files.write()
    write_recordings(lab_files.counts(16, 4))
    write_vendors_recordings(lab_files.counts(16, 4))
    write_events(lab_files.counts(16, 4))
    np.save("saved/properties/channel_name.npy", np.array(["a", np.str_("b"), 3, 0.5], object))
    os.mkdir("sorted")
    for name, text in TEXTS.items():
        Path(name).write_text(text)
    arrays = {"numbers": np.eye(3), "times": np.ones(3)} | {
        f"sorted/{name}": array for name, array in SORTED_ARRAYS.items()
    }
    for name, array in arrays.items():
        np.save(name, array)
    probe = probeinterface.generate_linear_probe(4)
    probe.set_device_channel_indices(range(4))
    probeinterface.write_probeinterface("probe.json", probe)
    Path("probe.json").write_text(json.dumps(json.loads(Path("probe.json").read_text())))
    Launcher("cpu")(
        f"{TINY_SOURCE} ! dspfilesink location=ours.zarr",
        "dspeventsrc location=marked.vhdr ! dspeventsink location=spikes.csv",
        f"{TINY_SOURCE} ! dspdetect threshold=2 after=0.0001 ! dspeventsink location=spikes.npy",
        f"{TINY_SOURCE} duration=0.001 block-frames=10 ! dsppay ! filesink location=signal.packets",
        f"{TINY_SOURCE} ! dspdetect threshold=2 after=0.0001 ! dsppay ! filesink location=events.packets",
    )
