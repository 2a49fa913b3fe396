// Opens recordings in a scratch folder, and keeps what they had to say.
#pragma once

#include "core/io/open_recording.h"
#include "tests/core/io/scratch.h"

namespace dsp::test {

template <class T = std::int16_t>
std::vector<T> samples(const Recording& recording, std::string_view select = "all", std::int64_t first = 0,
                       std::int64_t count = -1) {
  const Selection selection(recording.signal(), select);
  std::vector<T> values((count < 0 ? recording.frames() - first : count) * selection.signal().channels());
  recording.read(first, selection, std::as_writable_bytes(std::span(values)));
  return values;
}

/// One member of every channel.
template <class T>
std::vector<T> each(const Recording& recording, T Channel::* member) {
  std::vector<T> values;
  for (const Channel& channel : recording.signal().table) values.push_back(channel.*member);
  return values;
}

class Recordings : public testing::Test {
 protected:
  std::unique_ptr<Recording> open(const std::string& name, const OpenOptions& options = {}) {
    warnings.clear();
    return open_recording(scratch / name, options,
                          {.warn = [&](const std::string& text) { warnings.push_back(text); }});
  }

  Scratch scratch;
  std::vector<std::string> warnings;
};

}  // namespace dsp::test
