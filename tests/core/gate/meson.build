sources += files('gate_test.cpp')
