"""Filters channel0.f32, channel1.f32 and so on in one GNU Radio flow graph, and prints the seconds that it ran.

usage: gnu_radio.py CHANNELS BLOCK ARGUMENTS_AS_JSON [OUTPUT_OF_CHANNEL_0]
"""

import json
import sys
import time

from gnuradio import blocks, gr
from gnuradio import filter as filters

channels, block, arguments, *output = sys.argv[1:]
graph = gr.top_block()
for channel in range(int(channels)):
    sink = blocks.file_sink(4, output[0]) if output and channel == 0 else blocks.null_sink(4)
    graph.connect(blocks.file_source(4, f"channel{channel}.f32"), getattr(filters, block)(*json.loads(arguments)), sink)
start = time.perf_counter()
graph.run()
print(time.perf_counter() - start)
