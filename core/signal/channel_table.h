// The channel table: each channel's name, kind, scale, position and ADC delay.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/limits.h"
#include "core/signal/rate.h"
#include "core/signal/sample_format.h"

namespace dsp {

enum class ChannelKind {
  electrode,  ///< Processed by every stage.
  analog,     ///< Filtered in time, but left out of detection and of stages that mix channels.
  digital,    ///< An unsigned word of up to 24 bits, which passes unchanged.
};

struct Position {
  double x_um = 0, y_um = 0, z_um = 0;
  bool operator==(const Position&) const = default;
};

struct Channel {
  std::string name;
  ChannelKind kind = ChannelKind::electrode;
  /// A sample's physical value is `count * gain + offset`, in `unit`.
  double gain = 1;
  double offset = 0;
  /// "uV" for electrodes, "V" for analog inputs, empty where there is none.
  std::string unit;
  std::optional<Position> position;
  /// A shank or a tetrode.
  std::optional<std::int32_t> group;
  /// How long after the frame's time the ADC sampled this channel.
  double delay_s = 0;
  bool usable = true;
  /// The gain to use when float samples are stored as integers again. 0 if unknown.
  double resolution = 0;
  /// Channels with the same slot were sampled at the same moment. Unlike `delay_s`, it survives the
  /// correction of delays.
  std::optional<std::int32_t> adc_slot;
  /// Marks an electrode that works, but is unusable because it lies outside the brain.
  bool is_outside = false;
  /// The ADC's rails, where it saturates, are the stored counts -adc_limit and adc_limit - 1. With 0, they
  /// are the ends of the sample format's range. It is 0 once the samples have been converted.
  std::int32_t adc_limit = 0;
  /// The number of channels whose median has been subtracted from this one, or 0. It is negative for a ring
  /// of neighbours, which leaves this one out. Such a reference leaves noise that is not Gaussian, and
  /// whitening changes its shape again.
  std::int32_t median_size = 0;
  bool is_whitened = false;

  [[nodiscard]] bool is_electrode() const { return kind == ChannelKind::electrode; }
  /// Whether the channel enters estimates across channels, and may fire events.
  [[nodiscard]] bool is_active() const { return is_electrode() && usable; }
  bool operator==(const Channel&) const = default;
};

/// Kilosort's scale for whitened data as int16. It suits any channel with a variance of 1.
inline constexpr double normalised_resolution = 1.0 / 200;

/// Whether a channel that moves by this much is as good as constant: by at most 0.01 counts.
bool is_flat(const Channel& channel, double movement);

/// "uV^2", or "(uV^2)^2".
std::string squared_unit(const std::string& unit);

using ChannelTable = std::vector<Channel>;

/// A stream's rate and channels: its whole description except the sample format.
struct Signal {
  Rate rate;
  ChannelTable table;

  [[nodiscard]] std::size_t channels() const { return table.size(); }
  bool operator==(const Signal&) const = default;
};

/// Throws unless there are 1 to `maximum`.
void check_channel_count(std::int64_t channels, std::size_t maximum = limits::channels);

/// The default table for plain audio: electrodes named by their index, with full scale at 1.0.
ChannelTable audio_table(std::size_t channels, SampleFormat format);

/// The table after samples stored as `format` have become floats in physical units.
ChannelTable physical_table(ChannelTable stored, SampleFormat format);

/// Parses "0-95,100", in the order given. `property` names the list in errors.
std::vector<std::size_t> parse_channel_list(std::string_view property, std::string_view list,
                                            std::size_t channels);

}  // namespace dsp
