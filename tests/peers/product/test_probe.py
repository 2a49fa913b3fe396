import json
import os
import subprocess

import pipelines


def probe(*arguments, **environment):
    return subprocess.run(["gst-dsp-probe", *arguments], env=os.environ | environment, capture_output=True, text=True)


def test_lists_the_back_ends_that_pipelines_can_use_and_says_why_not_the_others():
    report = json.loads(probe("--json", "--no-measure").stdout)
    assert [entry["backend"] for entry in report["backends"]] == ["cpu", "cuda", "vulkan", "hip"]
    text = probe("--no-measure").stdout
    for entry in report["backends"]:
        refusal = pipelines.why_unusable(entry["backend"])
        assert bool(entry["devices"]) == (refusal is None)
        if refusal:
            assert entry["problem"] in refusal
            assert entry["problem"] in text
        for device in entry["devices"]:
            assert f"backend={entry['backend']} device={device['device']}: {device['name']}" in text


def test_says_what_to_install_where_vulkan_has_no_driver():
    done = probe("vulkan", VK_ICD_FILENAMES="/nonexistent", VK_DRIVER_FILES="/nonexistent")
    assert "backend=vulkan is not available" in done.stdout
    assert "install" in done.stdout


def test_measures_over_512_mib():
    (device,) = json.loads(probe("--json", "cpu").stdout)["backends"][0]["devices"]
    assert device["limits"]["memory_bytes"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert device["speed"].pop("bytes") == min(512 << 20, device["limits"]["memory_bytes"] // 64 * 16)
    assert sorted(device["speed"]) == ["copy_bytes_per_s", "download_bytes_per_s", "launch_s", "upload_bytes_per_s"]
    assert all(figure > 0 for figure in device["speed"].values())


def test_refuses_an_unknown_word():
    done = probe("opencl")
    assert done.returncode == 1
    assert "opencl is neither an option nor a back end" in done.stderr


def test_the_check_reports_each_device_and_case(backend, tmp_path):
    done = probe("--check", "--json", backend, XDG_CACHE_HOME=str(tmp_path))
    assert done.returncode == 0, done.stdout
    device = json.loads(done.stdout)["devices"][0]
    assert (device["backend"], device["passed"]) == (backend, True)
    assert all(case["kernels"] and not case["problem"] for case in device["cases"])
    assert device.get("not_run", []) == []


def test_the_check_fails_if_a_named_back_end_is_missing(tmp_path):
    done = probe(
        "--check",
        "cpu",
        "vulkan",
        XDG_CACHE_HOME=str(tmp_path),
        VK_ICD_FILENAMES="/nonexistent",
        VK_DRIVER_FILES="/nonexistent",
    )
    assert done.returncode == 1
    assert "backend=vulkan is not available" in done.stdout
