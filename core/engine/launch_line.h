// Reads a linear line of stages in gst-launch's syntax: "dspiir highpass=300 ! dspdetect threshold=4".
//
// A value that has spaces or an exclamation mark stands in double or single quotes, and a backslash takes the
// next character as it is. `name=` gives a stage a name of its own.
#pragma once

#include "core/engine/registry.h"

namespace dsp {

/// A stage, with the values that were given to its options.
struct StageSpec {
  const StageInfo* info;
  /// Starts its messages. Unless the line gives one, it is numbered as in GStreamer: dspiir0, dspiir1.
  std::string name;
  OptionValues values;
  /// For a stage that copies one in a running pipeline, see `OpContext::model`.
  std::optional<std::any> model;
  OutputConstraints constraints;

  /// Throws if the stage has no such option, or if the value does not suit the option.
  void set(std::string_view option, const OptionValue& value);
};

/// An element of a line as it was written. It need not be a stage.
struct WrittenElement {
  std::string factory, name;
  std::vector<std::pair<std::string, std::string>> properties;

  /// Throws unless it is a stage, and all its options are valid.
  [[nodiscard]] StageSpec as_stage() const;
};

/// Throws unless the line has at least one element, and its syntax is right.
std::vector<WrittenElement> split_launch_line(std::string_view line);

/// Throws unless the line has at least one stage, and all its options are valid.
std::vector<StageSpec> parse_launch_line(std::string_view line);

/// The text as a value in such a line, in quotes if it needs them.
std::string quoted_for_launch(std::string_view text);

/// The op of a line with a single stage, for code that needs another stage's arithmetic.
std::unique_ptr<Op> make_op(std::string_view line, const OpContext& context);

}  // namespace dsp
