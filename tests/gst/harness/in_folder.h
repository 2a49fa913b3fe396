// Runs pipelines whose files are in a scratch folder. "{dir}" in a pipeline's description stands for that
// folder.
#pragma once

#include "tests/core/io/scratch.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {

class InFolder : public OnEachContext {
 protected:
  [[nodiscard]] std::string expand(const std::string& line) const {
    return fmt::format(fmt::runtime(line), fmt::arg("dir", (scratch / "").string()));
  }

  testing::AssertionResult play(const std::string& line) { return Pipeline(expand(line), context()).play(); }
  std::string error(const std::string& line) { return Pipeline(expand(line), context()).error(); }

  /// What comes out of a line that has no sink.
  Recording run(const std::string& line) {
    Pipeline pipeline(expand(line) + " ! fakesink name=end", context());
    const Recording& output = pipeline.record("end");
    EXPECT_TRUE(pipeline.play());
    warnings = pipeline.bus().warnings();
    return output;
  }

  dsp::test::Scratch scratch;
  /// Of the last `run`.
  std::vector<std::string> warnings;
};

}  // namespace dsp::gst::test
