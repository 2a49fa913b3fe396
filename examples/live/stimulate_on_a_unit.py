"""Sends a pulse over UDP for each spike of one sorted unit, although the amplifier loses packets.

    python stimulate_on_a_unit.py [--unit NUMBER]

It plays a simulated tetrode and an EMG channel for 20 s in real time, and loses one packet in 500. The sorter learns
the units from the first 8 s. The animal chews twice. Before the second time, the program lowers the threshold at which
the EMG vetoes a pulse. A socket on this machine stands in for the stimulator, and each pulse that it gets is printed.
"""

import argparse
import socket
import threading
import time

import numpy as np
from numpy.typing import NDArray

import gstdsp

RATE_HZ, PACKET_FRAMES, DURATION_S = 30000, 30, 20
TETRODE = f"dsptestsrc wave=cells probe=tetrodes channels=4 units=3 seed=1 duration={DURATION_S}"
CHEWING_S, CHANGE_S = [(11, 13), (16, 18)], 14
LOOP = """tee name=t
    t. ! dspselect keep=index:4 ! dspiir highpass=100 ! gate.veto
    t. ! dspselect keep=index:0-3 ! dspsort calibration=8
       ! dspgate name=gate unit={unit} refractory=0.02 veto-level=1000 veto-hold=0.05
       ! udpsink host=127.0.0.1 port={port} sync=false async=false"""


def simulate() -> NDArray[np.float32]:
    blocks: list[NDArray[np.float32]] = []
    with gstdsp.Pipeline(f"{TETRODE} ! dspupload", callback=blocks.append) as source:
        source.wait()
    emg = np.random.default_rng(0).normal(0, 10, DURATION_S * RATE_HZ)
    for first_s, end_s in CHEWING_S:
        emg[first_s * RATE_HZ : end_s * RATE_HZ] *= 10
    return np.column_stack([np.concatenate(blocks), emg]).astype(np.float32)


def stimulate(stimulator: socket.socket, start_s: float) -> None:
    """A datagram is one event, whose first 8 bytes are its frame."""
    while datagram := stimulator.recv(1024):
        frame = int.from_bytes(datagram[:8], "little")
        delay_s = time.monotonic() - start_s - frame / RATE_HZ
        print(f"pulse for the spike at frame {frame}, {1e3 * delay_s:.1f} ms after it", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unit", type=int, default=0)
    unit = parser.parse_args().unit
    signal, losses = simulate(), np.random.default_rng(1)
    with socket.socket(type=socket.SOCK_DGRAM) as stimulator:
        stimulator.bind(("127.0.0.1", 0))
        line = LOOP.format(unit=unit, port=stimulator.getsockname()[1])
        with gstdsp.Pipeline(line, channels=5, rate=RATE_HZ) as loop:
            start_s = time.monotonic()
            listener = threading.Thread(target=stimulate, args=(stimulator, start_s), daemon=True)
            listener.start()
            for first in range(0, len(signal), PACKET_FRAMES):
                time.sleep(max(start_s + (first + PACKET_FRAMES) / RATE_HZ - time.monotonic(), 0))
                if first == CHANGE_S * RATE_HZ:
                    loop.set("gate", veto_level=100)
                if losses.random() >= 1 / 500:
                    loop.push(signal[first : first + PACKET_FRAMES], frame=first)
        stimulator.sendto(b"", stimulator.getsockname())
        listener.join()


if __name__ == "__main__":
    main()
