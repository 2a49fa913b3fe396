"""Runs a file through a line of stages in this process, with the core's Chain. in_process.cpp is the other half."""

import ctypes
import functools
import logging
import re

import numpy as np

from pipelines import LIBRARY_COMPLAINT, Launcher

SOURCE = re.compile(
    r"dspfilesrc location=(?P<location>\S+)(?: select=(?P<select>\S+))?(?: rate=(?P<rate>\S+))?"
    r"(?: block-frames=(?P<block>\d+))?(?P<live> is-live=true)?"
)


class Request(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_char_p) for name in ("backend", "location", "select", "line")),
        ("rate_hz", ctypes.c_double),
        ("block_frames", ctypes.c_int64),
        ("is_live", ctypes.c_bool),
    ]


class Reply(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_char_p) for name in ("error", "fields")),
        ("bytes", ctypes.c_void_p),
        *((name, ctypes.c_size_t) for name in ("size", "channels")),
    ]


@functools.cache
def load(path):
    library = ctypes.CDLL(path)
    library.run_chain.restype = Reply
    return library


def record_type(fields):
    """From "frame:<i8,waveform:<f4[60x12]"."""
    found = re.findall(r"(\w+):(<\w+)(?:\[(.*?)\])?", fields)
    return np.dtype([(name, kind, tuple(map(int, re.findall(r"\d+", shape)))) for name, kind, shape in found])


class InProcessLauncher(Launcher):
    """Anything but plain chains, such as a line with caps or a stock element, still goes to gst-launch-1.0."""

    def __init__(self, backend, library, capfd):
        super().__init__(backend)
        self.library, self.capfd = load(library), capfd

    def _collect(self, chains, sink):
        requests = [self._request(chain) for chain in chains]
        if not all(requests):
            return super()._collect(chains, sink)
        results = [self._run(request) for request in requests]
        said = "".join(self.capfd.readouterr())
        print(said)
        assert not LIBRARY_COMPLAINT.search(said)
        return results

    def _request(self, chain):
        source, *stages = (part.strip() for part in chain.split("!"))
        file = SOURCE.fullmatch(source)
        if not file or not all(stage and self.library.is_plain_stage(stage.split()[0].encode()) for stage in stages):
            return None
        texts = self.backend, file["location"], file["select"] or "electrodes", " ! ".join(stages) or "dspupload"
        return Request(
            *(text.encode() for text in texts), float(file["rate"] or 0), int(file["block"] or 0), bool(file["live"])
        )

    def _run(self, request):
        logging.info("in process, on %s: %s ! %s", self.backend, request.location, request.line)
        reply = self.library.run_chain(ctypes.byref(request))
        assert not reply.error, reply.error
        data = bytearray(ctypes.string_at(reply.bytes, reply.size))
        if reply.fields:
            return np.frombuffer(data, record_type(reply.fields.decode()))
        return np.frombuffer(data, "<f4").reshape(-1, reply.channels)
