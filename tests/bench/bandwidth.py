"""Compares the copy bandwidth that gst-dsp-probe reports with cudaMemcpy's. Both count bytes read plus written."""

import argparse
import importlib.util
import json
import subprocess
import timeit

from report import print_header, print_row, usable_backends

COPIES = 20


def memcpy_bytes_per_s(size):
    import cupy

    source, target = cupy.zeros(size, "u1"), cupy.zeros(size, "u1")
    runtime = cupy.cuda.runtime

    def copy():
        for _ in range(COPIES):
            runtime.memcpy(target.data.ptr, source.data.ptr, size, runtime.memcpyDeviceToDevice)
        runtime.deviceSynchronize()

    return 2 * size * COPIES / min(timeit.repeat(copy, number=1))


def main():
    parser = argparse.ArgumentParser("tests/bench/run bandwidth", description=__doc__)
    parser.add_argument("--backends", default="cpu,vulkan,cuda", help="[%(default)s]")
    backends = usable_backends(parser.parse_args().backends)
    has_peer = "cuda" in backends and importlib.util.find_spec("cupy")
    print_header("Device", "Copy, GB/s", "Of cudaMemcpy's", "Upload, GB/s", "Download, GB/s", "Launch, µs")
    for entry in json.loads(subprocess.check_output(["gst-dsp-probe", "--json", *backends]))["backends"]:
        device = entry["devices"][0]
        speed = device["speed"]
        copy, upload, download = (speed[f"{kind}_bytes_per_s"] for kind in ("copy", "upload", "download"))
        share = f"{copy / memcpy_bytes_per_s(speed['bytes']):.1%}" if has_peer and entry["backend"] != "cpu" else ""
        transfers = [f"{upload / 1e9:.0f}", f"{download / 1e9:.0f}", f"{speed['launch_s'] * 1e6:.1f}"]
        print_row(f"{entry['backend']}, {device['name']}", f"{copy / 1e9:.0f}", share, *transfers)


if __name__ == "__main__":
    main()
