// Arrays with one entry a channel, under the names that SpikeInterface gives them in all that it writes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/io/file/npy_header.h"
#include "core/signal/channel_table.h"

namespace dsp {

/// Numbers or texts; neither if there is no such array.
struct ChannelProperty {
  std::vector<double> numbers;
  std::vector<std::string> texts;

  /// Of NumPy's numbers or, if `characters` is not 0, of its strings of that length.
  static ChannelProperty from(std::span<const std::byte> array, NpyType type, std::size_t characters);

  [[nodiscard]] std::size_t size() const { return numbers.size() + texts.size(); }
  /// A number is spelt out.
  [[nodiscard]] std::string text(std::size_t index) const;
};

using ChannelProperties = std::function<ChannelProperty(const std::string& name)>;

/// Sets what the properties know of names, gains, groups, positions and delays. Returns whether they gave
/// gains. `label` names the file in errors.
bool apply_channel_properties(const ChannelProperties& properties, const std::string& label, Signal& signal);

}  // namespace dsp
