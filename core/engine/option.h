// One option of a stage or an element: its name, type, range and help. GStreamer calls it a property.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/array.h"

namespace dsp {

/// A flag and a choice are numbers. An option of the type "array" holds a file's path, or the array itself.
using OptionValue = std::variant<double, std::string, std::shared_ptr<const Array>>;

/// One value for each option of a table, which is empty where the user has set none.
using OptionValues = std::vector<std::optional<OptionValue>>;

/// The latest GStreamer state in which a change takes effect at once. Later, it waits for the next start.
enum class When { null, ready, playing };

struct Range {
  double min, max;
};

/// One of the named values that an option may take.
struct Choice {
  template <class Enum>
  Choice(Enum enumerator, const char* word, const char* meaning)
      : value(static_cast<int>(enumerator)), name(word), help(meaning) {}

  int value;
  const char* name;
  const char* help;
};

struct Choices {
  /// Options that share this name share their values too. "Edge" becomes the GType GstDspEdge.
  const char* type_name = nullptr;
  std::vector<Choice> values;

  /// `value` must be among them.
  [[nodiscard]] const char* name_of(double value) const;
};

struct Option {
  enum class Type { flag, integer, real, choice, text, array };

  const char* name;
  const char* help;
  Type type;
  /// What the option reads as until it is set.
  OptionValue initial;
  /// For an integer or a real.
  Range range{};
  Choices choices;
  When when = When::ready;

  /// Throws unless the value has this option's type and lies within its range.
  void check(const OptionValue& value) const;
  /// Reads a value as gst-launch-1.0 does, and checks it.
  [[nodiscard]] OptionValue parse(std::string_view text) const;
};

}  // namespace dsp
