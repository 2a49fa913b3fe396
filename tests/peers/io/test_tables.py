"""Tables of times, taps, matrices, names and electrodes, as pandas, BIDS, spreadsheets and dspeventsink write them."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import recordings
import tables
from agreement import assert_near
from peers import peer

TIMES = [0.125, 0.5, 1.25]
NAMES = ["Fp1", "Fp2", "C3", "C4"]
NAMED = f"dspchannels names={','.join(NAMES)}"


@pytest.fixture
def pd():
    return peer("pandas")


def write_all(texts):
    for index, text in enumerate(texts):
        Path(f"table{index}.txt").write_bytes(text.encode())
    return [f"table{index}.txt" for index in range(len(texts))]


def blanked_frames(launch, files):
    source = recordings.npy("ones", np.ones((2000, 1)), 1000).source
    outputs = launch.signals(*(f"{source} ! dspblank mode=mute times-file={file}" for file in files))
    return [np.flatnonzero(output == 0).tolist() for output in outputs]


def test_times_are_found_by_their_column(launch_on_cpu, pd):
    series, frame = (
        pd.Series(TIMES),
        pd.DataFrame({"trial": [7, 8, 9], "note": ["a;b", 'c, "d"', "50 %"], "time": TIMES}),
    )
    texts = [
        series.to_csv(),
        series.to_csv(index=False),
        series.to_csv(header=False),
        series.rename("stimulus").to_csv(sep="\t"),
        frame.to_csv(),
        frame.to_csv(sep=";", decimal=",", index=False),
        "onset\tduration\ttrial_type\tsample\n0.125\t0.1\tgo\t1\nn/a\t0\tx\t2\n0.5\tn/a\tno go\t3\n1.25\t0\t#3\t4\n",
        "\ufeffSession 2;;\r\n2024-01-05;;\r\nTrial;Onset (ms);Note\r\n1;125;\r\n2;500;late\r\n3;1250;\r\n;;\r\n",
        "Zeit\n0,125\n0,5\n1,25\n",
        "# sample\n125\n500\n1250\n",
        '"time"\n"1" 0.125\n"2" 0.5\n"3" 1.25\n',
        "0.125 0.5 1.25",
    ]
    assert blanked_frames(launch_on_cpu, write_all(texts)) == [[125, 500, 1250]] * len(texts)


def test_one_row_is_one_time_and_a_header_alone_is_none(launch_on_cpu):
    files = write_all(["onset\tduration\n0.125\t0.5\n", "frame,time,channel,amplitude\n", "0.0\n0.5\n", "0\n1\n"])
    assert blanked_frames(launch_on_cpu, files) == [[125], [], [0, 500], [0, 1000]]


def test_our_own_events_are_times_at_any_rate(launch_on_cpu):
    pulses = np.zeros((4000, 1))
    pulses[[250, 1000, 2500]] = 9
    source = f"{recordings.npy('pulses', pulses, 2000).source} ! dspcrossings level=5"
    np.save("noise.npy", [1])
    launch_on_cpu(
        f"{source} ! dspeventsink location=e.csv",
        f"{source} ! dspeventsink location=e.npy",
        "dspfilesrc location=pulses.npy rate=2000 ! dspdetect sign=positive noise-file=noise.npy after=0.002",
        "! dspeventsink location=waveforms.npy",
    )
    assert blanked_frames(launch_on_cpu, ["e.csv", "e.npy", "waveforms.npy"]) == [[125, 500, 1250]] * 3


def test_taps_as_pandas_writes_them(launch_on_cpu, pd):
    source = recordings.npy("impulse", np.eye(20)[:, :1]).source
    for taps in (signal.firwin(7, 0.3), np.array([0.25, 0.5, 0.25]), np.random.default_rng(0).normal(size=5)):
        series = pd.Series(taps)
        files = write_all(
            [
                series.to_csv(),
                series.rename("gain").to_csv(index_label="tap"),
                series.to_csv(index=False),
                series.to_frame().T.to_csv(index=False),
                pd.DataFrame({"n": np.arange(len(taps)) - 2, "coefficient": taps}).to_csv(index=False),
            ]
        )
        for ours in launch_on_cpu.signals(*(f"{source} ! dspfir taps-file={file}" for file in files)):
            assert_near(ours[:, 0], np.pad(taps, (0, 20 - len(taps))))


def test_matrices_and_values_go_by_the_channels_names(launch_on_cpu, pd):
    source = f"{recordings.npy('in', np.eye(4)).source} ! {NAMED}"
    matrix, shuffled = np.random.default_rng(0).integers(-8, 8, (4, 4)) / 4, ["C3", "Fp1", "C4", "Fp2"]
    plain, named = pd.DataFrame(matrix), pd.DataFrame(matrix, NAMES, NAMES)
    texts = [
        plain.to_csv(),
        plain.to_csv(index=False),
        plain.to_csv(header=False),
        named.loc[shuffled, shuffled].to_csv(),
    ]
    texts.append(named[shuffled].to_csv(index=False, sep=";", decimal=","))
    for ours in launch_on_cpu.signals(*(f"{source} ! dspmix matrix-file={file}" for file in write_all(texts))):
        np.testing.assert_array_equal(ours.T, matrix)

    factors = pd.Series([2, 3, 5, 7], NAMES)
    texts = [
        factors.to_csv(index=False),
        factors[shuffled].to_csv(),
        factors[shuffled].to_frame().T.to_csv(index=False),
        "name,kind,factor\nC4,eeg,7\nC3,eeg,5\nFp1,eeg,2\nFp2,eeg,3\n",
        "channel,factor\n3,7\n2,5\n0,2\n1,3\n",
    ]
    for ours in launch_on_cpu.signals(*(f"{source} ! dspmath factors-file={file}" for file in write_all(texts))):
        np.testing.assert_array_equal(ours, np.diag(factors))


def test_names_as_lists_and_tables(launch_on_cpu, pd):
    source, names = recordings.npy("in", np.eye(4)).source, ["EEG Fp1", "#2", "3", "C4"]
    series = pd.Series(names)
    texts = [
        "\n".join(names),
        ", ".join(names),
        series.to_csv(),
        series.to_csv(index=False),
        series.to_csv(header=False),
    ]
    texts.append(pd.DataFrame({"channel": range(4), "name": names, "type": "EEG"}).to_csv(sep="\t", index=False))
    files = write_all(texts)
    launch_on_cpu(*(f"{source} ! dspchannels names-file={file} ! dspfilesink location={file}.npy" for file in files))
    assert [tables.stream(f"{file}.npy")["name"].tolist() for file in files] == [names] * len(files)


@pytest.mark.parametrize(
    ("stage", "text", "cause"),
    [
        ("dspblank times-file", "0.125 s\n0.5\n1.25\n", '"s" in line 1'),
        ("dspblank times-file", "1 s\n2\n", '"s" in line 1'),
        ("dspblank times-file", "t=0.125\n0.5\n", '"t=0.125" in line 1'),
        ("dspblank times-file", "a,b\n0.5,1.5\n", "no column named time, onset or frame"),
        ("dspblank times-file", "trial,time\n1,0.5\n2\n", "line 3"),
        ("dspfir taps-file", "0\n0.7\n0.3\n", "may be pandas' header"),
        ("dspmath factors-file", "Fp1,1\nFp2,1\nC3,1\nCz,2\n", 'no channel is named "Cz"'),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(launch_on_cpu, stage, text, cause):
    [file] = write_all([text])
    assert cause in launch_on_cpu.refusal(f"{recordings.npy('in', np.eye(4)).source} ! {NAMED} ! {stage}={file}")


def described(launch, probe_file):
    source = recordings.npy("in", np.eye(4)).source
    launch(f"{source} ! {NAMED} probe-file={probe_file} ! dspfilesink location=out.npy overwrite=true")
    return tables.stream("out.npy")


@pytest.mark.parametrize(("unit", "per_mm"), [("m", 1e-3), ("mm", 1), (None, 1e-3)])
def test_bids_electrodes_have_their_unit_beside_them_and_may_lack_a_position(launch_on_cpu, pd, unit, per_mm):
    mm = np.array([[65, 0, 60], [-27, 83, -3], [np.nan] * 3, [-65, 0, 60], [0, 0, 90], [np.nan] * 3])
    table = pd.DataFrame(mm * per_mm, pd.Index(["C4", "Fp1", "Fp2", "C3", "REF", "GND"], name="name"), [*"xyz"])
    table.assign(impedance=np.nan).to_csv("sub-1_run-2_space-CapTrak_electrodes.tsv", sep="\t", na_rep="n/a")
    Path("sub-1_space-Other_coordsystem.json").write_text(json.dumps({"EEGCoordinateUnits": "cm"}))
    if unit:
        Path("sub-1_space-CapTrak_coordsystem.json").write_text(json.dumps({"EEGCoordinateUnits": unit}))
    ours = described(launch_on_cpu, "sub-1_run-2_space-CapTrak_electrodes.tsv")
    np.testing.assert_allclose(ours.positions_um, 1000 * mm[[1, 2, 3, 0], :2])
    assert ours["usable"].tolist() == [True, False, True, True]


def test_positions_as_pandas_writes_them(launch_on_cpu, pd):
    um = np.array([[0, 0], [1, 20], [2, 40], [3, 60.0]])
    plain, named = pd.DataFrame(um), pd.DataFrame(um, NAMES, ["x", "y"])
    texts = [plain.to_csv(), plain.to_csv(index=False), plain.to_csv(header=False), named[::-1].to_csv()]
    for file in write_all([*texts, "0,0\n1,20\n2,40\n3,60\n"]):
        np.testing.assert_array_equal(described(launch_on_cpu, file).positions_um, um)
