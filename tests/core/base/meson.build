sources += files('arena_test.cpp')
