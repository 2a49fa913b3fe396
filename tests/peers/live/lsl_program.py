"""An ordinary LSL program, to be run on either machine of a test. Its last line of output is JSON.

offer NAME...        sends the value 7 on each of these streams, until it is killed
receive COUNT WAIT   looks for COUNT streams for WAIT seconds, and gives a frame of each by name
ask ADDRESS... PORTS gives those of PORTS, such as "tcp:16572,udp:16571", at which an outlet answers
"""

import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor


def offer(*names):
    import pylsl

    outlets = [pylsl.StreamOutlet(pylsl.StreamInfo(name, "EEG", 1, 100, "float32", name)) for name in names]
    print("offered", flush=True)
    while True:
        time.sleep(0.01)
        for outlet in outlets:
            outlet.push_sample([7])


def receive(count, wait_s):
    import pylsl

    streams = pylsl.resolve_byprop("type", "EEG", int(count), float(wait_s))
    return {stream.name(): pylsl.StreamInlet(stream).pull_sample(60)[0] for stream in streams}


def answers(address, port):
    protocol, number = port.split(":")
    kind = socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM
    with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind) as line:
        line.settimeout(1)
        try:
            line.connect((address, int(number)))
            line.send(f"LSL:shortinfo\r\ntype='EEG'\r\n{line.getsockname()[1]} 1\r\n".encode())
            return b"<info>" in line.recv(65535)
        except OSError:
            return False


def ask(*arguments):
    *addresses, ports = arguments
    pairs = [(address, port) for address in addresses for port in ports.split(",")]
    with ThreadPoolExecutor(len(pairs)) as pool:
        return sorted(
            {port for (_, port), yes in zip(pairs, pool.map(answers, *zip(*pairs, strict=True)), strict=True) if yes}
        )


if __name__ == "__main__":
    print(json.dumps({"offer": offer, "receive": receive, "ask": ask}[sys.argv[1]](*sys.argv[2:])))
