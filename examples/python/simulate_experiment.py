"""Simulates the experiment of the tutorial, and writes it into the folder run_g0 as SpikeGLX would. It needs NumPy.

Two probes of 16 sites and an NI-DAQ record for 40 s, each on its own clock, and all get the same sync wave. The NI-DAQ
also records a code for each stimulus. On each probe, one cell answers the stimulus 1 after 20 ms, one answers the
stimulus 2 after 50 ms, and one ignores both. The stimulus 1 also evokes a current sink 80 µm above the lowest sites.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

SECONDS, SITES = 40, 16
RANDOM = np.random.default_rng(0)
STIMULI_S = np.arange(1, SECONDS - 1, 0.5) + RANDOM.uniform(0, 0.1, 2 * SECONDS - 4)
CODES = RANDOM.integers(1, 3, len(STIMULI_S))
DEPTHS_UM = 20.0 * (np.arange(SITES) // 2)


def true_times(rate_hz: int, first_sample: int, ppm: float) -> Floats:
    """Of each frame of a device whose clock runs fast by `ppm`, and whose file begins with that sample."""
    return (first_sample + np.arange(SECONDS * rate_hz)) / (rate_hz * (1 + ppm * 1e-6))


def sync_wave(times_s: Floats) -> Floats:
    return np.floor(2 * times_s) % 2


def write(path: str, columns: list[Floats], keys: dict[str, object]) -> None:
    counts = np.column_stack(columns).round().astype("<i2")
    file = Path("run_g0", path)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as data:
        counts.tofile(data)
    keys |= {"nSavedChans": counts.shape[1], "fileSizeBytes": counts.nbytes, "appVersion": 20230815}
    keys |= {"fileCreateTime": "2026-01-01T12:00:00", "syncSourceIdx": 3, "syncSourcePeriod": 1}
    file.with_suffix(".meta").write_text("".join(f"{key}={value}\n" for key, value in keys.items()), "ascii")


def spike_train(code: int, latency_s: float) -> Floats:
    """Fires at 6 Hz, and once more after each stimulus with that code, but never twice within 3 ms."""
    answered_s = STIMULI_S[code == CODES]
    answers_s = answered_s + latency_s + RANDOM.uniform(0.001, 0.009, len(answered_s))
    times_s = np.sort(np.concatenate([RANDOM.uniform(0.5, SECONDS - 0.5, 6 * SECONDS), answers_s]))
    return times_s[np.diff(times_s, prepend=0) > 0.003]


def write_probe(index: int, first_sample: int, ppm: float) -> None:
    times_s = true_times(30000, first_sample, ppm)
    microvolts = RANDOM.normal(0, 8, (len(times_s), SITES))
    for depth_um, code, latency_s in [(20, 1, 0.02), (70, 2, 0.05), (120, 0, 0)]:
        sizes = 160 * np.exp(-np.abs(DEPTHS_UM - depth_um) / 25)
        for spike_s in spike_train(code, latency_s):
            frames = np.searchsorted(times_s, spike_s) + np.arange(-30, 60)
            ms = 1000 * (times_s[frames] - spike_s)
            microvolts[frames] += np.outer(0.3 * np.exp(-((ms - 0.5) ** 2) / 0.1) - np.exp(-(ms**2) / 0.03), sizes)
    for stimulus_s in STIMULI_S[CODES == 1]:
        frames = np.searchsorted(times_s, stimulus_s) + np.arange(3000)
        wave = np.exp(-(((times_s[frames] - stimulus_s - 0.03) / 0.01) ** 2))
        microvolts[frames] -= np.outer(wave, 100 * np.exp(-(((DEPTHS_UM - 80) / 60) ** 2)))
    write(
        f"run_g0_imec{index}/run_g0_t0.imec{index}.ap.bin",
        [microvolts / 2.34375, 64 * sync_wave(times_s)],
        {
            "typeThis": "imec",
            "imSampRate": 30000,
            "firstSample": first_sample,
            "imDatPrb_type": 0,
            "imDatPrb_pn": "PRB_1_4_0480_1",
            "imAiRangeMax": 0.6,
            "imMaxInt": 512,
            "acqApLfSy": "384,384,1",
            "snsApLfSy": f"{SITES},0,1",
            "snsSaveChanSubset": f"0:{SITES - 1},768",
            "~imroTbl": "(0,384)" + "".join(f"({site} 0 0 500 250 1)" for site in range(384)),
        },
    )


def write_nidq(first_sample: int, ppm: float) -> None:
    times_s = true_times(25000, first_sample, ppm)
    latest = np.searchsorted(STIMULI_S, times_s) - 1
    codes = np.where((latest >= 0) & (times_s < STIMULI_S[latest] + 0.1), CODES[latest], 0)
    write(
        "run_g0_t0.nidq.bin",
        [codes + 128 * sync_wave(times_s)],
        {
            "typeThis": "nidq",
            "niSampRate": 25000,
            "firstSample": first_sample,
            "niAiRangeMax": 5,
            "acqMnMaXaDw": "0,0,0,1",
            "snsMnMaXaDw": "0,0,0,1",
            "snsSaveChanSubset": "all",
            "syncNiChanType": 0,
            "syncNiChan": 7,
        },
    )


if __name__ == "__main__":
    write_probe(0, first_sample=3000, ppm=0)
    write_probe(1, first_sample=1200, ppm=12)
    write_nidq(first_sample=4000, ppm=-25)
