sources += files('butterworth_test.cpp', 'fractional_delay_test.cpp', 'neighbourhoods_test.cpp', 'whitening_test.cpp')
