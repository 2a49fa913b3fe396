#include "tests/gst/harness/run_tests.h"

int main(int argc, char** argv) { return dsp::gst::test::run_tests(argc, argv); }
