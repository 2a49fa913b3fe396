// The commands gst-dsp-align, gst-dsp-info, gst-dsp-probe and gst-dsp-sort. They need no GStreamer, so the
// Python package has them too. Each takes the words after its name, and returns its exit status.
#pragma once

#include <algorithm>
#include <cstdio>
#include <span>
#include <string>

namespace dsp {
enum class Backend;
}

namespace dsp::programs {

using Arguments = std::span<const std::string>;

int align(Arguments arguments);
int info(Arguments arguments);
int probe(Arguments arguments);
int sort(Arguments arguments);

/// The part of `info` behind --latency. `source_words` are a path, and properties of dspfilesrc.
void print_latency(std::string_view line, Arguments source_words, bool is_json);

/// The part of `probe` behind --check. `named` is empty for all back ends. Returns whether all devices have
/// passed, and each named back end has one.
bool check_devices(std::span<const Backend> named, bool is_json);

/// Replaces control characters, so that a name from a file cannot send escape sequences to the terminal.
inline std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '?');
  return text;
}

}  // namespace dsp::programs
