#pragma once

#include <functional>

namespace dsp::gst::test {

/// The body of a test program's `main`. `prepare` is called once GStreamer has started, and before the tests
/// are listed. If it returns false, none runs.
int run_tests(int argc, char** argv, const std::function<bool()>& prepare = {});

}  // namespace dsp::gst::test
