// The plugin's elements, as the conformance suite tries them. The list comes from the registry, so that no
// element can miss the suite.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "tests/core/io/scratch.h"
#include "tests/gst/rig/on_each_context.h"

namespace dsp::gst::test {

struct Specimen {
  std::string element;
  /// In gst-launch's syntax. `{dir}` stands for a scratch folder, which holds the test signal as input.dat.
  std::string properties;
  /// Tells several specimens of one element apart.
  std::string label;
  bool has_input = false, has_output = false;
  bool takes_events = false;
};

enum class Role { any, filter, source, sink, taker };

/// A `taker` is a filter or a sink.
std::vector<Specimen> specimens(Role role);

/// The properties that the element adds to its parent class.
std::vector<GParamSpec*> own_properties(const std::string& element);

using Trial = std::tuple<Backend, Specimen>;
std::string trial_name(const testing::TestParamInfo<Trial>& trial);
inline void PrintTo(const Specimen& specimen, std::ostream* out) {
  *out << specimen.element << ' ' << specimen.properties;
}

class Conformance : public testing::TestWithParam<Trial> {
 protected:
  void SetUp() override;

  [[nodiscard]] static Backend backend() { return std::get<Backend>(GetParam()); }
  [[nodiscard]] static const Specimen& specimen() { return std::get<Specimen>(GetParam()); }
  [[nodiscard]] GstDspContext* context() const { return context_.get(); }
  /// The element, named "it", with its properties.
  [[nodiscard]] std::string it() const;
  /// `it` in a pipeline that runs for a tenth of a second. What is not a sink leads to one named "end".
  [[nodiscard]] std::string in_pipeline(const std::string& more_properties = "") const;

  dsp::test::Scratch scratch_;

 private:
  Owned<GstDspContext> context_;
};

#define DSP_FOR_EACH_SPECIMEN(suite, role)                                                        \
  INSTANTIATE_TEST_SUITE_P(                                                                       \
      , suite, testing::Combine(testing::ValuesIn(real_backends), testing::ValuesIn(specimens(role))), \
      trial_name)

}  // namespace dsp::gst::test
