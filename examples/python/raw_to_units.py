# %% [markdown]
# # From a raw recording to sorted units
#
# Each `# %%` starts a cell, so VS Code, Spyder and Jupytext open this file as a notebook. It also runs as a script, and
# then writes `sorted/` and `units.png`. It needs gst-dsp, SpikeInterface and Matplotlib.
#
#     python raw_to_units.py [RECORDING]

# %%
import sys

import matplotlib.pyplot as plt
import numpy as np
from spikeinterface.core import generate_ground_truth_recording

import gstdsp

# %% [markdown]
# ## Open a recording
#
# Put the path of your own here. Without one, SpikeInterface simulates half a minute of ten cells on 16 electrodes.

# %%
path = sys.argv[1] if len(sys.argv) == 2 and "ipykernel" not in sys.modules else None
source = path or generate_ground_truth_recording([30.0], 30000.0, num_channels=16, num_units=10, seed=0)[0]
raw = gstdsp.Recording(source)
print(raw)

# %% [markdown]
# ## Look at the spike band
#
# `apply` computes nothing until we slice, so this is quick also for a recording of hours.

# %%
band = raw.apply("dspiir highpass=300 zero-phase=true ! dspreference")
first = band.segments[0][0]
window = band[first : first + int(0.2 * band.rate)]

figure, (signal_axes, raster_axes, shape_axes) = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
limit = 5 * window.std()
signal_axes.imshow(window.T, aspect="auto", cmap="RdBu_r", vmin=-limit, vmax=limit, origin="lower")
signal_axes.set(title="Spike band", xlabel="Frame", ylabel="Channel")

# %% [markdown]
# ## Sort
#
# The sorter takes the raw signal, and filters it by itself. `sorted/report.html` shows how it went.

# %%
sorting = gstdsp.sort(source, "sorted")
good = sorting.unit_ids[sorting.get_property("quality") == "good"]
print(f"{len(good)} of {len(sorting.unit_ids)} units are good")

# %% [markdown]
# ## Plot the good units
#
# The folder's `spike_frames.npy` counts the frames of the recording, as slices of `band` do.

# %%
frames, units = np.load("sorted/spike_frames.npy"), np.load("sorted/spike_clusters.npy")
reach = int(0.001 * band.rate)
for row, unit in enumerate(good):
    own = frames[(units == unit) & (frames >= reach) & (frames < len(band) - reach)]
    raster_axes.plot(own / band.rate, np.full(len(own), row), "|", markersize=4)
    mean = np.nanmean([band[frame - reach : frame + reach] for frame in own[:30]], axis=0)
    shape_axes.plot(np.arange(-reach, reach) / band.rate * 1000, mean[:, np.abs(mean).max(axis=0).argmax()])
raster_axes.set(title="Spikes", xlabel="Time (s)", ylabel="Good unit")
shape_axes.set(title="Mean waveform on the strongest channel", xlabel="Time (ms)", ylabel="µV")
figure.savefig("units.png")
