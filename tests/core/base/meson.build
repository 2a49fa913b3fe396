sources += files('arena_test.cpp', 'quantiles_test.cpp')
