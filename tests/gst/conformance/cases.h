// The cases of the conformance suite. The list of elements comes from the plugin, so that none is left out. A
// stage's settings come from its examples in the core's registry.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "core/engine/registry.h"
#include "tests/core/io/scratch.h"
#include "tests/gst/harness/on_each_context.h"
#include "tests/gst/harness/test_signal.h"

namespace dsp::gst::test {

/// An element with the settings of one example. In them, `{dir}` stands for a scratch folder, which holds the
/// test signal as input.dat, and the shapes of its spikes as templates.npy.
struct Case : Example {
  std::string element;
  bool has_input = false, has_output = false, takes_events = false, takes_markers = false;
  /// For an element that neither seeks through nor gives a signal or events: the tests that hold its
  /// promises.
  std::string tested_in;

  /// The sorter finds no unit in a tenth of a second, so only the frames of its output are compared here.
  /// test_sort.py compares its spikes.
  [[nodiscard]] bool finds_nothing() const { return element == "dspsort"; }
  /// The frames of output that a run of input gives.
  [[nodiscard]] FrameRange output(std::int64_t first, std::int64_t end) const {
    return {output_from(first), output_from(end - window + 1)};
  }
  /// The first frame of output that begins at that frame of input or later.
  [[nodiscard]] std::int64_t output_from(std::int64_t frame) const { return (frame * up + down - 1) / down; }
};

inline constexpr std::int64_t all = TestSignal::frames;
inline constexpr const char* short_source = "channels=6 duration=0.1 block-frames=500";
inline constexpr const char* short_detector = "calibration=0.03 threshold=3";

/// The plugin whose elements are the cases. Of another project's plugin, only the stages are.
std::string& tested_plugin();

enum class Role { any, stage, filter, source, sink, taker, registered };

/// A `stage` is any that is not tested apart, and a `taker` a filter or a sink. The core's
/// registry has those that are `registered`.
std::vector<Case> cases(Role role);

/// The properties that the element adds to its parent class.
std::vector<GParamSpec*> own_properties(const std::string& element);

using Trial = std::tuple<Backend, Case>;
std::string trial_name(const testing::TestParamInfo<Trial>& trial);
inline void PrintTo(const Case& test_case, std::ostream* out) {
  *out << test_case.element << ' ' << test_case.options;
}

class Conformance : public testing::TestWithParam<Trial> {
 protected:
  void SetUp() override;

  [[nodiscard]] static Backend backend() { return std::get<Backend>(GetParam()); }
  [[nodiscard]] static const Case& test_case() { return std::get<Case>(GetParam()); }
  [[nodiscard]] GstDspContext* context() const { return context_.get(); }
  [[nodiscard]] static FrameRange frames(std::int64_t first = 0, std::int64_t end = all) {
    return test_case().output(first, end);
  }
  [[nodiscard]] static testing::AssertionResult agree(const Recording& found, const Recording& expected) {
    if (!test_case().finds_nothing()) return test::agree(found, expected);
    return testing::AssertionResult(found.runs() == expected.runs() && found.bytes() == expected.bytes());
  }
  /// The element, named "it", with its properties.
  [[nodiscard]] std::string it() const;
  /// `it` in a pipeline that runs for a tenth of a second. What is not a sink leads to one named "end".
  [[nodiscard]] std::string in_pipeline(const std::string& more_properties = "") const;

  dsp::test::Scratch scratch_;

 private:
  Owned<GstDspContext> context_;
};

// Another project's plugin may have no case for a suite.
#define DSP_FOR_CASES(suite, list)                      \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite); \
  INSTANTIATE_TEST_SUITE_P(                             \
      , suite, testing::Combine(testing::ValuesIn(real_backends()), testing::ValuesIn(list)), trial_name)
#define DSP_FOR_EACH_CASE(suite, role) DSP_FOR_CASES(suite, cases(role))

}  // namespace dsp::gst::test
