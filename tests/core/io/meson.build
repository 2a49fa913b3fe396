sources += files('output_file_test.cpp', 'parameter_file_test.cpp')
