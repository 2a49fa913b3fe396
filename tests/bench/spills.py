"""Compiles every kernel with Mesa's drivers for AMD and Intel, and lists those that spill. It needs no GPU.

A kernel spills if it keeps values in slow scratch memory: because they do not fit the registers, or because an array's
index is not constant. The figure is the bytes of scratch memory for each lane, as the driver reports them
(VK_KHR_pipeline_executable_properties). Times are the processor time of compiling, without the driver's cache.
"""

import argparse

import mesa
from report import print_header, print_host, print_row

# The bytes for a whole subgroup, by their names in RADV and in ANV.
SCRATCH = {"Scratch size", "Scratch Memory Size"}


def spills_of(variant):
    (size,) = (size for name, size in variant["statistics"].items() if name in SCRATCH)
    return size // variant["lanes"]


def main():
    parser = argparse.ArgumentParser("tests/bench/run spills", description=__doc__)
    parser.add_argument("--gpus", default=",".join(mesa.GPUS), help="[%(default)s]")
    parser.add_argument("--lanes", type=int, default=0, help="a size that the GPUs have, in place of our choice")
    parser.add_argument("kernels", nargs="*", help="only these, such as iir")
    options = parser.parse_args()
    print_host()
    print_header("GPU", "Driver", "Lanes", "Compiling all, s", "The slowest, s", "Spills, bytes a lane")
    for gpu in options.gpus.split(","):
        if reason := mesa.why_absent(gpu):
            raise SystemExit(f"{gpu}: {reason}")
        about, variants = mesa.compile_kernels(gpu, options.kernels, options.lanes)
        seconds = {name: one["seconds"] for name, one in variants.items()}
        slowest = max(seconds, key=seconds.get)
        spilling = [f"`{name}` {spills_of(one)}" for name, one in variants.items() if spills_of(one)]
        times = f"{sum(seconds.values()):.1f}", f"{seconds[slowest]:.1f} (`{slowest}`)"
        driver = "Mesa" + about["driver"].rpartition("Mesa")[2]
        print_row(mesa.GPUS[gpu], driver, str(about["lanes"]), *times, ", ".join(spilling) or "none")


if __name__ == "__main__":
    main()
