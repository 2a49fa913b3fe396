core_sources += files('control.cpp', 'gate.cpp')
