"""`probe-file`, against probeinterface and SciPy's reader of MATLAB files."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

import real_data
import tables
from peers import peer

# Contacts in an order that is not the channels'.
WIRING, X_UM, Y_UM, SHANKS = [2, 0, 3, 1], [0, 16.5, 250, 266.5], [0, 20, 40, 60], [0, 0, 1, 1]


def arguments(probe_file, channels=4):
    Path("in.dat").write_bytes(bytes(2 * channels))
    return "in.dat", f"channels={channels}", "rate=30000", f"probe-file={probe_file}"


def assert_wired(probe_file):
    ours = tables.stream(*arguments(probe_file))
    np.testing.assert_allclose(ours.positions_um[WIRING], np.column_stack([X_UM, Y_UM]))
    assert ours["group"][WIRING].tolist() == SHANKS


@pytest.mark.parametrize("path", real_data.find("probes/*.json"))
def test_real_probeinterface_files(folder, path):
    [theirs] = peer("probeinterface").read_probeinterface(path).probes
    ours = tables.stream(*arguments(path, theirs.get_contact_count()))
    np.testing.assert_array_equal(ours.positions_um, theirs.contact_positions)
    shanks = [""] * len(ours.channels) if theirs.shank_ids is None else theirs.shank_ids
    np.testing.assert_array_equal(ours["group"], np.unique(shanks, return_inverse=True)[1])


@pytest.mark.parametrize("path", real_data.find("probes/*.imro"))
def test_real_imro_files(folder, path):
    theirs = peer("probeinterface").read_imro(path)
    tables.assert_same_layout(tables.stream(*arguments(path, 384)).positions_um, theirs.contact_positions)


@pytest.mark.parametrize("path", real_data.find("probes/*.mat"))
def test_real_kilosort_maps(folder, path):
    theirs, ours = loadmat(path, squeeze_me=True), tables.stream(*arguments(path, 384))
    columns = theirs["chanMap"].astype(int) - 1
    np.testing.assert_array_equal(ours.positions_um[columns], np.column_stack([theirs["xcoords"], theirs["ycoords"]]))
    np.testing.assert_array_equal(ours["usable"][columns], theirs["connected"] != 0)


@pytest.mark.parametrize(("unit", "scale"), [("um", 1), ("mm", 1e-3)])
def test_what_probeinterface_writes(folder, unit, scale):
    probeinterface = peer("probeinterface")
    probe = probeinterface.Probe(si_units=unit)
    probe.set_contacts(scale * np.column_stack([[*X_UM, 9], [*Y_UM, 9]]), shank_ids=[*SHANKS, 0])
    probe.set_device_channel_indices([*WIRING, -1])
    probeinterface.write_probeinterface("probe.json", probe)
    assert_wired("probe.json")


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_matlab_map_counts_from_1(folder, is_packed):
    lists = {"chanMap": np.add(WIRING, 1), "xcoords": X_UM, "ycoords": Y_UM, "kcoords": SHANKS}
    savemat("map.MAT", lists | {"connected": [True, False, True, True]}, appendmat=False, do_compression=is_packed)
    assert_wired("map.MAT")
    assert tables.stream(*arguments("map.MAT"))["usable"].tolist() == [False, True, True, True]


def test_the_prb_file_that_probeinterface_writes(folder):
    probeinterface = peer("probeinterface")
    probe, group = probeinterface.Probe(), probeinterface.ProbeGroup()
    probe.set_contacts(np.column_stack([X_UM, Y_UM]), shank_ids=SHANKS)
    probe.set_device_channel_indices(WIRING)
    group.add_probe(probe)
    probeinterface.write_prb("probe.prb", group, total_nb_channels=4, radius=100, group_mode="by_shank")
    assert_wired("probe.prb")


def test_a_prb_file_as_people_write_it(folder):
    text = """\
'''Two shanks; channel 5 is dead.'''
import numpy as np
total_nb_channels = 8  # {
pitch = 2.5e+1
channel_groups = {
    1: {"channels": list(range(4)), "graph": [(0, 1), (1, 2),],
        "geometry": {c: (-8 + 16 * (c % 2), pitch * (c // 2)) for c in range(total_nb_channels)}},
    3: {'channels': [4] + [c + 6 for c in range(2)], 'label': 'right', 'graph': [],
        'geometry': [[200., (7 - c) * pitch / 2] for c in range(8)]},
}
"""
    Path("probe.prb").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    exec(text, theirs := {})
    ours = tables.stream(*arguments("probe.prb", 8))
    assert ours["usable"].tolist() == [channel != 5 for channel in range(8)]
    for number, group in theirs["channel_groups"].items():
        np.testing.assert_array_equal(
            ours.positions_um[group["channels"]], [group["geometry"][c] for c in group["channels"]]
        )
        assert set(ours["group"][group["channels"]]) == {number}


@pytest.mark.parametrize("shanks", ["channel_shanks.npy", "channel_groups.npy"])
def test_the_positions_of_phy_follow_its_channel_map(folder, shanks):
    np.save("channel_positions.npy", np.asfortranarray(np.column_stack([X_UM, Y_UM])))
    np.save("channel_map.npy", np.array([WIRING], "<i4"))
    np.save(shanks, np.array(SHANKS, "<f4"))
    assert_wired("channel_positions.npy")
    assert tables.stream(*arguments("channel_positions.npy", 5))["usable"].tolist() == [True] * 4 + [False]


def test_a_json_map_counts_from_0_and_may_leave_channels_out(folder):
    Path("map.json").write_text(json.dumps({"chanMap": WIRING, "xc": X_UM, "yc": Y_UM, "kcoords": SHANKS, "n_chan": 5}))
    assert_wired("map.json")
    assert tables.stream(*arguments("map.json", 5))["usable"].tolist() == [True] * 4 + [False]


@pytest.mark.parametrize(
    "text",
    [
        "channel,x,y,group\n2,0,0,0\n0,16.5,20,0\n3,250,40,1\n1,266.5,60,1\n",
        "\ufeffX (µm);Y (µm);Shank\r\n16,5;20;a\r\n266,5;60;b\r\n\r\n0;0;a\r\n250;40;b\r\n;;\r\n",
        'Probe 7\n\nname\tx_mm\ty_mm\tshank\n"2"\t0\t0\t0\n0\t0.0165\t0.02\t0\n3\t0.25\t0.04\t1\n1\t0.2665\t0.06\t1',
        "# x y group\n1.65e+01  20 0\n266.5 60 1\n0 0 0\n250 40 1\n",
    ],
    ids=["plain", "spreadsheet", "titled", "savetxt"],
)
def test_tables_of_positions_as_people_save_them(folder, text):
    Path("sonde é.CSV").write_bytes(text.encode())
    assert_wired("sonde é.CSV")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("p.csv", "x,y\n0,0\n0,20\n", "2 contacts for 4 electrodes"),
        ("p.csv", "channel,x,y\n1,0,0\n2,0,1\n3,0,2\n4,0,3\n", "channel 4"),
        ("p.csv", "channel,x,y\n1,0,0\n1,0,1\n", "two contacts to channel 1"),
        ("p.csv", "x,y\n0,0\n16,5,20\n", "decimal comma"),
        ("p.csv", "x;y\n0;1,200\n", "decimals or thousands"),
        ("p.csv", "x,y,channel\n0,0,0\n#REF!,1,1\n", "line 3"),
        ("p.csv", "0,0,0\n1,0,20\n", "no header"),
        ("p.json", '{"chanMap": [0, 1], "xc": [0], "yc": [0, 1]}', "1 xc for 2"),
        ("p.json", "{}", "neither"),
        ("p.mat", "text", "not a MATLAB file"),
        ("p.xyz", "", "must end in"),
        ("p.prb", "", "lacks the dictionary channel_groups"),
        ("p.prb", "channel_groups = {0: {'channels': [0, 1], 'geometry': {0: (0, 0)}}}", "no x and y for channel 1"),
        ("p.prb", "a = 1\nchannel_groups = open('x')", '"open" in line 2'),
        ("p.prb", "channel_groups = {0: {", "ends in the middle"),
        ("p.prb", "a = range(1e15)", "more than 2000000 values"),
    ],
)
def test_a_doubtful_map_is_refused_with_its_cause(folder, name, text, cause):
    Path(name).write_text(text)
    run = tables.info(*arguments(name))
    assert run.status == 1
    assert f"probe-file={name}" in run.stderr
    assert cause in run.stderr
