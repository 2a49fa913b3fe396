// Reads the variables of a settings file that is written in Python, without running it.
//
// It knows assignments of numbers, strings, lists, tuples and dictionaries, with arithmetic, earlier
// variables, comprehensions, `range`, and conversions such as `list` and `np.float64`.
#pragma once

#include <string>
#include <vector>

#include "core/io/file/input_file.h"

namespace dsp {

struct PythonValue {
  enum class Kind { none, number, text, list, dictionary };

  Kind kind = Kind::none;
  double number = 0;
  /// A string, or a number formatted as one.
  std::string text;
  /// A dictionary has a key for each of its items.
  std::vector<PythonValue> items, keys;

  /// The item of a dictionary with that key, or null.
  [[nodiscard]] const PythonValue* find(std::string_view key) const;
};

/// A dictionary of the variables. Throws, with the line, at anything that it does not know.
PythonValue read_python_variables(const InputFile& file);

}  // namespace dsp
