// Generates a random chain of our elements, and random actions to perform while it plays.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/engine/registry.h"

namespace dsp::gst::test {

struct RandomStage {
  /// What its error is relative to. What noise leaves undefined, such as principal axes, has no values to
  /// compare; what only carries its input has no error.
  enum class Scale { input_or_output, output, undefined, exact };

  /// In gst-launch's syntax, with that name on its last element.
  [[nodiscard]] std::string named(const std::string& name) const;

  /// `{0}` stands for the name.
  std::string line;
  Scale scale = Scale::input_or_output;
  /// A property that may change while playing, and a value for it.
  std::string live_property, live_value;
};

struct Incident {
  enum class Kind { change, pause, seek, restart };

  Kind kind;
  /// It happens once this many frames have left the source since the last one.
  std::int64_t after_frames;
  /// Where a seek goes.
  std::int64_t target_frame;
  /// Which stage a change is for.
  std::size_t stage;
};

struct RandomPlan {
  /// Most plans can run; some ask for what an element must refuse. Parameter files go into `folder`.
  /// With an example of a registered stage, the chain starts with that, on the kind of signal that it is for.
  RandomPlan(std::uint32_t seed, const std::filesystem::path& folder, const StageInfo* stage = nullptr,
             const Example* example = nullptr);

  std::string source;
  std::vector<RandomStage> stages;
  std::vector<Incident> incidents;
};

}  // namespace dsp::gst::test
