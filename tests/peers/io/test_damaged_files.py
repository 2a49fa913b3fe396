"""Files that are cut, empty, mismatched or oversized get a clear answer, in a gigabyte of memory."""

import os
import re
import shutil
import struct
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

import tables
import valid_files
from peers import peer, report_missing
from pipelines import GIGABYTE, Launcher
from valid_files import OEBIN, READERS


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    with chdir(folder):
        valid_files.write()
    return folder


@pytest.fixture
def files(originals, folder):
    shutil.copytree(originals, folder, dirs_exist_ok=True)


def read(name, *sink):
    line = f"dspfilesrc location={READERS[name]} ! {' '.join(sink) or 'dspfilesink location=out.npy overwrite=true'}"
    return Launcher("cpu").attempt(line, program=[*GIGABYTE, "gst-launch-1.0", "--no-fault"])


def assert_names_a_file(message, name):
    assert Path(name).parts[0].split(".")[0] in message
    assert not re.search("alloc|memory", message)


@pytest.mark.parametrize("name", READERS)
def test_a_cut_file_gives_an_error_or_its_first_frames_and_a_warning(files, name):
    assert read(name).warnings == []
    whole, size = np.load("out.npy"), os.path.getsize(name)
    assert whole.shape == (600, 4)
    for length in (size * 6 // 10 + 1, 30 * (size > 60), 0):
        os.truncate(name, length)
        run = read(name)
        if run.refused:
            assert_names_a_file(run.error, name)
        else:
            assert run.status == 0, run.stderr
            assert_names_a_file(run.warnings[0], name)
            np.testing.assert_array_equal(np.load("out.npy"), whole[: len(np.load("out.npy"))])


@pytest.mark.parametrize(
    "name", [name for name in READERS if not name.endswith(("bin", "dat", "edf", "nwb", "ns5", "xdf", "wav", "in.npy"))]
)
def test_a_header_or_chunk_of_gigabytes_is_refused(files, name):
    os.truncate(name, 3 << 30)
    assert_names_a_file(read(name).error, name)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("in_g0_t0.imec0.ap.meta", "nSavedChans=4", "nSavedChans=4000000000", "nSavedChans"),
        ("in_g0_t0.imec0.ap.meta", "nSavedChans=4", "nSavedChans=5", "nSavedChans"),
        ("in_g0_t0.imec0.ap.meta", "imAiRangeMax=0.62", "imAiRangeMax=0,62", "a point before any decimals"),
        ("in_g0_t0.imec0.ap.meta", "Subset=0:3", "Subset=0:4000000000", "snsSaveChanSubset"),
        ("packed_g0_t0.imec0.ap.ch", "600", "6000000000", "beyond the limit"),
        ("packed_g0_t0.imec0.ap.ch", "600", "601", "does not belong to its .ch"),
        ("packed_g0_t0.imec0.ap.ch", '"n_channels": 4', '"n_channels": 8', "its .meta 4"),
        (OEBIN, '"num_channels": 4', '"num_channels": 4000000000', "limit"),
        (OEBIN, '"num_channels": 4', '"num_channels": 3', "num_channels"),
        (OEBIN, "0.195", "0", "gain of 0"),
        (OEBIN, "30000.0", "[" * 100000 + "]" * 100000, "sample_rate"),
        ("node/settings.xml", "<EDITOR>", "<A>" * 100000, "nested"),
        ("node/settings.xml", "<EDITOR>", "<EDITOR>" + "<A>" * 100000 + "</A>" * 100000, "nested"),
        ("node/settings.xml", "<EDITOR>", "<EDITOR>" + "<A/>" * 2100000, "too large"),
        ("node/settings.xml", "<EDITOR>", "<EDITOR><A>", "not valid XML"),
        ("in.edf", "1       4   ", "1       9999", "damaged"),
        ("in.edf", "100     ", "-100    ", "samples in a record"),
        ("in.npy", "(600, 4), }          ", "(600, 40000000000), }", "channels"),
        ("two.zarr/.zarray", "200", "20000000000", "beyond the limit"),
        ("two.zarr/.zarray", "200", "300", "damaged"),
        ("two.zarr/.zarray", "<i2", ">i2", "endian"),
        ("two.zarr/.zarray", '"blosc"', '"wavpack"', "wavpack"),
        ("saved/binary.json", '"num_channels": 4', '"num_channels": 3', "for 3 channels"),
        ("ours.dat.json", '"rate": 30000', '"rate": -1', "rate"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_header_that_cannot_be_true_is_refused_with_its_cause(files, name, old, new, cause):
    content = Path(name).read_bytes()
    assert old.encode() in content
    Path(name).write_bytes(content.replace(old.encode(), new.encode()))
    run = read(name)
    assert run.refused
    assert cause in run.error


@pytest.mark.parametrize(("name", "start"), [("map.json", b'{"xc": "'), ("map.csv", b"x")])
def test_a_single_value_just_within_the_limit_on_a_file_is_refused(files, name, start):
    Path(name).write_bytes(start)
    os.truncate(name, 255 << 20)
    assert_names_a_file(read(name).error, name)


def test_a_length_that_is_not_there_is_not_believed(files):
    wav = Path("in.wav").read_bytes()
    Path("in.wav").write_bytes(wav[:40] + struct.pack("<I", 4_000_000_000) + wav[44:])
    Path("in.edf").write_bytes(Path("in.edf").read_bytes().replace(b"6       1  ", b"999999991  "))
    Path("in.npy").write_bytes(Path("in.npy").read_bytes().replace(b"(600, 4), }          ", b"(6000000000000, 4), }"))
    for name in ("in.wav", "in.edf", "in.npy"):
        assert len(read(name).warnings) == 1
        assert np.load("out.npy").shape == (600, 4)


def test_an_nwb_chunk_of_gigabytes_is_refused(files):
    with peer("h5py").File("in.nwb", "r+") as file:
        del file["acquisition/raw/data"]
        file.create_dataset("acquisition/raw/data", (10**12, 4), "<i2", chunks=(4 * 10**8, 4), compression="gzip")
    assert "beyond the limit" in read("in.nwb").error


def test_a_recording_of_a_terabyte_is_read_from_its_end(files):
    os.truncate("in_g0_t0.imec0.ap.bin", 8 * 30000 * 5_000_000)
    line = "dspfilesrc location=in_g0_t0.imec0.ap.bin start=4999999 ! dspfilesink location=out.npy"
    Launcher("cpu")(line, program=[*GIGABYTE, "gst-launch-1.0"])
    assert np.load("out.npy").shape == (30000, 4)


@pytest.mark.parametrize("name", [name for name in READERS if re.search(r"(meta|ch|oebin|xml|json|csv|zarray)$", name)])
def test_a_header_saved_on_windows_says_the_same(files, name):
    wanted, text = tables.stream(*READERS[name].split()), Path(name).read_text()
    Path(name).write_bytes(("\ufeff" + text.replace("\n", " \r\n\r\n")).encode())
    assert tables.stream(*READERS[name].split()) == wanted
    Path(name).write_bytes(text.encode("utf-16"))
    assert "UTF-16" in read(name).error


def test_extensions_in_upper_case_in_a_folder_with_spaces_and_accents(files):
    os.mkdir("Données 1")
    names = [path for path in Path().glob("*.*") if path.name.startswith(("in", "packed"))]
    for path in names:
        shutil.copyfile(path, "Données 1" / path.with_suffix(path.suffix.upper()))
    for path in names:
        shouted = "Données 1" / path.with_suffix(path.suffix.upper())
        assert tables.stream(shouted, "rate=1000") == tables.stream(path, "rate=1000")


def test_a_locale_with_a_decimal_comma_changes_nothing(files):
    if not shutil.which("localedef") or not Path("/usr/share/i18n/locales/de_DE").exists():
        report_missing("the package locales")
    os.mkdir("locales")
    Launcher("cpu")("-i de_DE -f ISO-8859-1 locales/de_DE", program=["localedef"])
    german = {"LOCPATH": os.path.abspath("locales"), "LC_ALL": "de_DE"}
    assert Launcher("cpu")("decimal_point", program=["locale"], environment=german).stdout == ",\n"
    locations = ["in_g0_t0.imec0.ap.bin", "node", "in.edf", READERS["map.csv"]]
    line = [
        f"dspfilesrc location={each} ! dspfilesink location=out{i}.bin overwrite=true"
        for i, each in enumerate(locations)
    ]
    written = []
    for environment in ({}, german):
        Launcher("cpu")(*line, environment=environment)
        written.append({path: path.read_bytes() for path in Path().glob("out*")})
    assert written[0] == written[1] != {}
