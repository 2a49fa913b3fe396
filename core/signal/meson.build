core_sources += files('channel_table.cpp', 'rate.cpp', 'sample_format.cpp')
