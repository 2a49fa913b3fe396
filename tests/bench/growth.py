"""Times each stage on ten times the channels, and on ten times the length. Neither should cost more than 12 times.

A run is the whole command, on one thread of the CPU, with the test signal as its source. Its processor time is
measured, and the best of a few runs counts. A stage that refuses the larger size shows its error.
"""

import argparse
import re
import resource
import tempfile
from contextlib import chdir

import numpy as np

from pipelines import Launcher
from report import print_header, print_host, print_row

TEMPLATE_FRAMES = 60


def all_lines():
    """What follows the source, by the name of the stage."""
    usages = Launcher("cpu")(program=["bench-stages", "--usages"]).stdout.splitlines()
    return dict(row.split("\t") for row in usages) | {
        "dspwhiten, by default": "dspwhiten",
        "dspwhiten, all together": "dspwhiten neighbours=65536",
        "dsppca, all components": "dsppca",
        "dspica, all components": "dspica",
        "dspmatch": "dspmatch templates-file=templates.npy",
        "dspmerge": "tee name=t ! m.sink_0 t. ! m.sink_1 dspmerge name=m",
        "dspmerge, then learning": "tee name=t ! m.sink_0 t. ! m.sink_1 dspmerge name=m ! dspmath operation=zscore",
    }


def write_templates(channels):
    """One unit for every 8 channels, since a longer probe sees more units. Each reaches about 16 channels."""
    trough = -100 * np.exp(-(((np.arange(TEMPLATE_FRAMES) - 20) / 3) ** 2))
    distances = np.arange(0, channels, 8)[:, None] - np.arange(channels)
    np.save("templates.npy", (trough[:, None] * np.exp(-np.abs(distances[:, None]) / 2)).astype("f4"))


def children_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(line, channels, seconds, runs):
    """In seconds, or else the error."""
    if "templates.npy" in line:
        write_templates(channels)
    source = f"dsptestsrc channels={channels} duration={seconds} ! dspcontext backend=cpu threads=1"
    times = []
    for _ in range(runs):
        before = children_s()
        if error := Launcher("cpu").attempt(f"{source} ! {line} ! fakesink").error:
            return error
        times.append(children_s() - before)
    return min(times)


def main():
    parser = argparse.ArgumentParser("tests/bench/run growth", description=__doc__)
    parser.add_argument("--channels", default="25,100,384", help="the smaller sizes [%(default)s]")
    parser.add_argument("--seconds", type=float, default=1, help="the shorter length [%(default)s]")
    parser.add_argument("--runs", type=int, default=2, help="[%(default)s]")
    parser.add_argument("--only", default="", help="a regular expression for the names of stages")
    options = parser.parse_args()
    print_host()
    print_header("Stage", "Channels", "Seconds", "Ten times the channels", "Ten times the length")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, line in all_lines().items():
            for channels in map(int, options.channels.split(",")) if re.search(options.only, name) else []:
                small = cost(line, channels, options.seconds, options.runs)
                if isinstance(small, str):
                    print_row(name, str(channels), small)
                    continue
                sizes = [(10 * channels, options.seconds), (channels, 10 * options.seconds)]
                larger = [cost(line, *size, options.runs) for size in sizes]
                ratios = [one if isinstance(one, str) else f"{one / small:.1f}" for one in larger]
                print_row(name, str(channels), f"{small:.2f}", *ratios)


if __name__ == "__main__":
    main()
