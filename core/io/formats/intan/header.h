// The header of Intan's RHD and RHS files.
#pragma once

#include <map>

#include "core/io/file/input_file.h"
#include "core/signal/channel_table.h"

namespace dsp::intan {

/// In the order in which a block of a file holds them.
enum class Kind {
  amplifier,
  dc,
  stimulation,
  auxiliary,
  supply,
  temperature,
  analog_in,
  analog_out,
  digital_in,
  digital_out
};

struct Input {
  /// The name of its pin, such as "A-000", and the user's.
  std::string native_name, name;
  /// For a digital line, its bit in the word.
  int bit = 0;
  /// For an electrode, the index of its port.
  int port = 0;

  bool operator==(const Input&) const = default;
};

struct Header {
  explicit Header(const InputFile& file);

  /// The samples of a kind in one block, for each channel. All digital lines of a kind are one channel.
  [[nodiscard]] std::int64_t block_samples(Kind kind) const;
  [[nodiscard]] std::size_t channels(Kind kind) const;
  /// Where a kind begins in a block, which starts with the sample numbers.
  [[nodiscard]] std::uint64_t block_offset(Kind kind) const;
  [[nodiscard]] std::uint64_t block_bytes() const;
  /// The channels of a kind, for unsigned samples. Those of `stimulation` must have been decoded to int16.
  [[nodiscard]] ChannelTable table(Kind kind) const;

  std::uint64_t bytes = 0;
  double rate_hz = 0, stimulation_step_a = 0;
  std::int64_t block_frames = 128;
  int board_mode = 0;
  /// Only those that were recorded.
  std::map<Kind, std::vector<Input>> inputs;
};

}  // namespace dsp::intan
