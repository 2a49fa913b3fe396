"""A second machine for a test that is marked `own_network`: another network namespace, at the end of a veth pair."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from own_network import MARK
from pipelines import eventually

OUR_ADDRESSES = ["192.0.2.1", "2001:db8::1"]
ITS_ADDRESSES = ["192.0.2.2", "2001:db8::2"]


@dataclass
class Neighbour:
    pid: int

    @property
    def enter(self):
        """Runs the rest of a command there."""
        return ["nsenter", f"--net=/proc/{self.pid}/ns/net"]

    def udp_packets(self):
        """How many have reached it, whether or not anything listened."""
        net = Path(f"/proc/{self.pid}/net")
        names, counts = (line.split() for line in (net / "snmp").read_text().splitlines() if line.startswith("Udp:"))
        counters = dict(zip(names, counts, strict=True)) | dict(
            map(str.split, (net / "snmp6").read_text().splitlines())
        )
        kinds = ("InDatagrams", "NoPorts", "IgnoredMulti")
        return sum(int(counters[version + kind]) for version in ("", "Udp6") for kind in kinds)


def bring_up(enter, device, addresses):
    # Without the check for duplicates, IPv6 addresses can be used at once.
    script = f"""echo 0 > /proc/sys/net/ipv6/conf/{device}/accept_dad
        ip address add {addresses[0]}/24 dev {device}
        ip address add {addresses[1]}/64 dev {device} nodad
        ip link set lo up
        ip link set {device} up"""
    subprocess.run([*enter, "sh", "-ec", script], check=True)


@contextmanager
def joined():
    own = os.readlink("/proc/self/ns/net")
    assert own != os.environ[MARK]
    # It lives until its input is closed.
    with subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE) as holder:
        eventually(lambda: os.readlink(f"/proc/{holder.pid}/ns/net") != own)
        pair = f"ip link add name ours type veth peer name theirs netns {holder.pid}"
        if (made := subprocess.run(pair.split(), capture_output=True, text=True)).returncode != 0:
            pytest.skip(f"no veth pair can be made here: {made.stderr.strip()}")
        neighbour = Neighbour(holder.pid)
        bring_up([], "ours", OUR_ADDRESSES)
        bring_up(neighbour.enter, "theirs", ITS_ADDRESSES)
        yield neighbour
