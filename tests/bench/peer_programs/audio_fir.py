"""Runs a pipeline with an audiofirfilter named fir, whose taps gst-launch-1.0 cannot set, and prints its seconds.

usage: audio_fir.py PIPELINE TAPS_AS_JSON

engines.py runs it with the system's Python, which has PyGObject.
"""

import json
import sys
import time

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
pipeline = Gst.parse_launch(sys.argv[1])
pipeline.get_by_name("fir").set_property("kernel", json.loads(sys.argv[2]))
pipeline.set_state(Gst.State.PAUSED)
pipeline.get_state(Gst.CLOCK_TIME_NONE)
start = time.perf_counter()
pipeline.set_state(Gst.State.PLAYING)
end = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR)
seconds = time.perf_counter() - start
pipeline.set_state(Gst.State.NULL)
if end.type == Gst.MessageType.ERROR:
    sys.exit(end.parse_error()[0].message)
print(seconds)
