"""LSL stays on its machine unless the user asks for the network. The other programs have liblsl's defaults."""

import json
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

import neighbour
from pipelines import eventually
from project import ROOT

pytestmark = pytest.mark.own_network
PROGRAM = [sys.executable, str(ROOT / "tests/peers/live/lsl_program.py")]
# In the test's own namespaces we are root, which users are not.
AS_A_USER = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", "gst-launch-1.0", "--no-fault"]
SOURCE = "dsptestsrc channels=2 rate=500 duration=3600 is-live=true max-lag=99"


@pytest.fixture(autouse=True)
def no_configuration(lsl, folder, monkeypatch):
    Path("lsl_api.cfg").unlink()
    monkeypatch.delenv("LSLAPICFG")
    monkeypatch.setenv("HOME", str(folder))
    if Path("/etc/lsl_api/lsl_api.cfg").exists():
        monkeypatch.setenv("LSLAPICFG", "/dev/null")


def run_program(*arguments, enter=()):
    done = subprocess.run([*enter, *PROGRAM, *map(str, arguments)], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@contextmanager
def offering(launch, *names, enter=(), environment=None):
    with launch.start("offer", *names, program=[*enter, *PROGRAM], environment=environment) as run:
        run.await_words("offered")
        yield


def open_ports(run):
    """Those of a running program that are not bound to 127.0.0.1, such as "tcp:16572"."""
    listing = subprocess.check_output(["ss", "-Hlntup"], text=True)
    rows = [line.split() for line in listing.splitlines() if f"pid={run.process.pid}," in line]
    return sorted({f"{row[0]}:{row[4].rpartition(':')[2]}" for row in rows if not row[4].startswith("127.0.0.1:")})


def has_frames(location):
    return lambda: Path(location).exists() and Path(location).stat().st_size > 128 and len(np.load(location)) > 0


def test_outlets_reach_programs_on_this_machine_and_no_other_unless_they_ask(launch_on_cpu):
    sinks = [f"t. ! queue ! dsplslsink stream-name={name}" for name in ("one", "two")]
    with neighbour.joined() as far, ExitStack() as stack:
        private = stack.enter_context(launch_on_cpu.start(SOURCE, "! tee name=t", *sinks, program=AS_A_USER))
        mixed = stack.enter_context(
            launch_on_cpu.start(
                f"{SOURCE} ! tee name=t ! queue ! dsplslsink stream-name=three",
                "t. ! queue ! dsplslsink stream-name=public network=true",
                program=AS_A_USER,
            )
        )
        stack.enter_context(offering(launch_on_cpu, "ordinary"))
        frames = run_program("receive", 5, 60)
        assert {name: len(frame) for name, frame in frames.items()} == {
            "one": 2,
            "two": 2,
            "three": 2,
            "public": 2,
            "ordinary": 1,
        }
        assert set(run_program("receive", 5, 2, enter=far.enter)) == {"public", "ordinary"}

        # Knowing the ports is of no use either. Each outlet has one for TCP and one for UDP, in IPv4 and IPv6.
        closed, half_open = ([port for port in open_ports(run) if port != "udp:16571"] for run in (private, mixed))
        assert (len(closed), len(half_open)) == (8, 8)
        answering = run_program("ask", *neighbour.OUR_ADDRESSES, ",".join(closed + half_open), enter=far.enter)
        assert len(answering) == 4
        assert set(answering) < set(half_open)


def test_inlets_find_streams_on_this_machine_and_send_nothing_to_others(launch_on_cpu):
    Path("listening.cfg").write_text("[multicast]\nListenAddress = 127.0.0.1\n[ports]\nIPv6 = disable\n")
    names = ["a", "b", "c"]
    with neighbour.joined() as far, offering(launch_on_cpu, "a", "remote", enter=far.enter), ExitStack() as stack:
        stack.enter_context(offering(launch_on_cpu, "a", "b"))
        stack.enter_context(offering(launch_on_cpu, "c", environment={"LSLAPICFG": "listening.cfg"}))
        assert "set network=true" in launch_on_cpu.refusal("dsplslsrc stream-name=remote timeout=0.1")
        chains = [f"dsplslsrc stream-name={name} timeout=60 ! dspfilesink location={name}.npy" for name in names]
        with launch_on_cpu.start("-e", *chains, program=AS_A_USER) as run:
            for name in names:
                eventually(has_frames(f"{name}.npy"))
            assert open_ports(run) == []
            # The other machine's stream of the same name and source ID is no substitute.
            stack.close()
            eventually(lambda: len(re.findall(r"WARNING.*has gone silent", run.said())) == len(names))
            run.process.send_signal(signal.SIGINT)
            run.finish()
        assert [set(np.load(f"{name}.npy").flat) for name in names] == [{7}] * len(names)
        assert far.udp_packets() == 0

        launch_on_cpu("dsplslsrc stream-name=remote network=true timeout=60 num-buffers=3 ! dspfilesink location=r.npy")
        assert set(np.load("r.npy").flat) == {7}
        assert far.udp_packets() > 0


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("lsl_api.cfg", "[multicast]\r\nResolveScope = link\r\n"),
        ("lsl_api/lsl_api.cfg", f"[lab]\nKnownPeers = {{localhost, {neighbour.ITS_ADDRESSES[0]}}}\n"),
    ],
    ids=["scope", "peers"],
)
def test_a_configuration_that_asks_for_the_network_gets_it(launch_on_cpu, path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    with (
        neighbour.joined() as far,
        offering(launch_on_cpu, "remote", enter=far.enter),
        launch_on_cpu.start("dsplslsrc stream-name=remote timeout=60 ! dsplslsink stream-name=echo"),
    ):
        assert run_program("receive", 2, 60, enter=far.enter) == {"remote": [7], "echo": [7]}


def test_a_configuration_about_other_things_is_followed_and_opens_nothing(launch_on_cpu):
    Path("lsl_api.cfg").write_text(
        "[ports]\nMulticastPort = 17000\nBasePort = 17001\n"
        "[multicast]\n; ResolveScope = site\n[lab]\nSessionID = rig 2\n"
    )
    with (
        neighbour.joined() as far,
        offering(launch_on_cpu, "local"),
        launch_on_cpu.start("dsplslsrc stream-name=local timeout=60 ! dsplslsink stream-name=echo"),
    ):
        assert run_program("receive", 2, 60) == {"local": [7], "echo": [7]}
        assert run_program("receive", 2, 1.5, enter=far.enter) == {"local": [7]}
