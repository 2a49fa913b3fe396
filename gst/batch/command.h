// What the user asks of gst-dsp-run.
#pragma once

#include <filesystem>

#include "core/run/programs/programs.h"
#include "gst/batch/line.h"

namespace dsp::batch {

extern const char* const usage;

struct Command {
  /// Throws if the words are no command.
  explicit Command(programs::Arguments words);

  std::string recipe;
  std::vector<std::filesystem::path> inputs;
  /// The one that is not empty is --out or --to.
  std::filesystem::path folder, file;
  /// Each name may start with an element and a full stop.
  std::vector<Property> properties;
  /// The extension of the output, without its full stop.
  std::string format;
  std::size_t jobs = 1;
  bool splits_shanks = false, overwrite = false, is_dry_run = false;

 private:
  void check() const;
};

/// Prints a line at once, without control characters.
void print(std::FILE* to, const std::string& line);

}  // namespace dsp::batch
