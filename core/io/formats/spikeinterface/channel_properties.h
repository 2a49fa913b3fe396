// SpikeInterface's channel properties: named arrays with one entry for each channel, the same in all its
// formats.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/io/file/npy_header.h"
#include "core/io/formats/spikeinterface/history.h"
#include "core/signal/channel_table.h"

namespace dsp {

/// Numbers or texts; neither if there is no such array.
struct ChannelProperty {
  std::vector<double> numbers;
  std::vector<std::string> texts;

  /// Decodes a NumPy array of numbers or, if `characters` is not 0, of strings of that length.
  static ChannelProperty from(std::span<const std::byte> array, NpyType type, std::size_t characters);

  [[nodiscard]] std::size_t size() const { return numbers.size() + texts.size(); }
  /// The entry as text; a number is formatted.
  [[nodiscard]] std::string text(std::size_t index) const;
};

using ChannelProperties = std::function<ChannelProperty(const std::string& name)>;

/// Copies the names, gains, groups, positions and delays that the properties have into `signal`. Returns
/// whether they had gains. `label` names the file in errors.
bool apply_channel_properties(const ChannelProperties& properties, const std::string& label, Signal& signal,
                              SavedHistory history = {});

}  // namespace dsp
