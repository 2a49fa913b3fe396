core_sources += files('channel_choice.cpp', 'channel_table.cpp', 'events.cpp', 'fault_spans.cpp',
  'frame_span.cpp', 'losses.cpp', 'motion.cpp', 'rate.cpp', 'sample_format.cpp', 'spoiled_times.cpp')
