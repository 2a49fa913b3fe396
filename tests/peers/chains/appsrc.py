"""An application that feeds a pipeline's `appsrc name=feed` from a file, with neither offsets nor timestamps.

    python appsrc.py FILE FRAME_BYTES PIPELINE...

Its blocks have random numbers of frames. It calls GStreamer through ctypes, so it needs no build and no bindings.
"""

import ctypes
import random
import sys
from ctypes import c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

PLAYING, NULL = 4, 1
EOS_OR_ERROR = 1 | 2
FOREVER = c_uint64(-1)
library = ctypes.CDLL("libgstapp-1.0.so.0")


def call(name, *arguments, returns=c_void_p):
    function = getattr(library, name)
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


def main(location, frame_bytes, *description):
    call("gst_init", None, None, returns=None)
    pipeline = call("gst_parse_launch", " ".join(description).encode(), None)
    feed = call("gst_bin_get_by_name", pipeline, b"feed")
    call("gst_element_set_state", pipeline, PLAYING, returns=c_int)

    sizes = random.Random(0)
    with Path(location).open("rb") as file:
        while block := file.read(sizes.randint(1, 500) * int(frame_bytes)):
            buffer = call("gst_buffer_new_memdup", block, c_size_t(len(block)))
            call("gst_app_src_push_buffer", feed, buffer, returns=c_int)
    call("gst_app_src_end_of_stream", feed, returns=c_int)

    message = call("gst_bus_timed_pop_filtered", call("gst_element_get_bus", pipeline), FOREVER, EOS_OR_ERROR)
    call("gst_element_set_state", pipeline, NULL, returns=c_int)
    # An EOS message has no structure.
    if error := call("gst_message_get_structure", message):
        sys.exit(call("gst_structure_to_string", error, returns=c_char_p).decode())


if __name__ == "__main__":
    main(*sys.argv[1:])
