#include "core/io/formats/phy/templates.h"

#include <cmath>
#include <numeric>

namespace dsp::phy {
namespace {

/// Kilosort 4's window, at any rate. Bombcell knows no other.
constexpr std::ptrdiff_t template_frames = 61, template_peak = 20;
/// phylib drops every axis of length 1, so a single unit gets an empty one beside it.
constexpr std::size_t min_rows = 2;

/// A unit's waveform as it is stored.
struct StoredTemplate {
  using Trace = std::array<float, template_frames>;
  /// By the channel's place in the folder.
  std::map<std::uint32_t, Trace> traces;
  float norm = 0;
};

StoredTemplate stored_template(const SortedUnits& sorted, const SortedUnits::Unit& unit,
                               const ChannelTable& table, const Channels& channels, const RawData& raw) {
  StoredTemplate stored;
  double squares = 0;
  for (std::size_t column = 0; column < unit.channels.size(); ++column) {
    const std::uint32_t place = channels.places.at(unit.channels[column]);
    if (place >= channels.size()) continue;
    StoredTemplate::Trace& trace = stored.traces[place];
    const double gain = raw.gain_of(table[unit.channels[column]]);
    for (std::ptrdiff_t frame = 0; frame < template_frames; ++frame) {
      const std::ptrdiff_t from = frame - template_peak + static_cast<std::ptrdiff_t>(sorted.peak_frame);
      if (from < 0 || from >= static_cast<std::ptrdiff_t>(sorted.frames)) continue;
      trace[frame] = static_cast<float>(unit.waveform.at(from * unit.channels.size() + column) / gain);
      squares += static_cast<double>(trace[frame]) * trace[frame];
    }
  }
  stored.norm = static_cast<float>(std::sqrt(squares));
  return stored;
}

/// The largest correlation over lags of up to 4 frames.
float similarity(const StoredTemplate& one, const StoredTemplate& other) {
  constexpr std::ptrdiff_t max_lag = 4;
  if (one.norm == 0 || other.norm == 0 || one.traces.begin()->first > other.traces.rbegin()->first ||
      other.traces.begin()->first > one.traces.rbegin()->first)
    return 0;
  // The frames are summed last, so that the compiler can use vectors.
  std::array<StoredTemplate::Trace, 2 * max_lag + 1> products{};
  for (const auto& [place, trace] : one.traces) {
    const auto found = other.traces.find(place);
    if (found == other.traces.end()) continue;
    std::array<float, template_frames + 2 * max_lag> padded{};
    std::ranges::copy(found->second, padded.begin() + max_lag);
    for (std::size_t lag = 0; lag < products.size(); ++lag) {
      for (std::size_t frame = 0; frame < trace.size(); ++frame)
        products[lag][frame] += trace[frame] * padded[frame + lag];
    }
  }
  float best = 0;
  for (const auto& at_lag : products)
    best = std::max(best, std::accumulate(at_lag.begin(), at_lag.end(), 0.0F));
  return best / one.norm / other.norm;
}

void write_similarities(const StagedFolder& folder, const std::vector<StoredTemplate>& templates,
                        const Arena& arena) {
  const std::size_t count = templates.size();
  std::vector<float> similarities(count * count);
  arena.for_each(count, [&](std::size_t one) {
    for (std::size_t other = 0; other <= one; ++other)
      similarities[one * count + other] = similarities[other * count + one] =
          similarity(templates[one], templates[other]);
  });
  folder.write_array("similar_templates.npy", similarities, {count});
}

/// A short list is filled up with other channels, since phylib would let a repeated one erase the features.
void write_feature_channels(const StagedFolder& folder, const SortedUnits& sorted, const Channels& channels) {
  const std::size_t width = feature_channel_count(sorted);
  std::vector<std::uint32_t> all;
  for (std::size_t unit = 0; unit < std::max(sorted.units.size(), min_rows); ++unit) {
    std::vector<std::uint32_t> places;
    if (unit < sorted.units.size()) {
      for (const std::uint32_t channel : sorted.units[unit].feature_channels)
        places.push_back(channels.places.at(channel));
    }
    for (std::uint32_t place = 0; places.size() < width; ++place) {
      if (std::ranges::count(places, place) == 0) places.push_back(place);
    }
    all.insert(all.end(), places.begin(), places.end());
  }
  folder.write_array("pc_feature_ind.npy", all, {width});
}

}  // namespace

std::size_t feature_channel_count(const SortedUnits& sorted) {
  std::size_t count = 1;
  for (const SortedUnits::Shank& shank : sorted.shanks)
    count = std::max(count, std::min(shank.channels.size(), spike_feature_channels));
  return count;
}

void write_channels(const StagedFolder& folder, const Channels& channels, const RawData& raw) {
  std::vector<float> positions, identity(channels.size() * channels.size());
  std::vector<std::int32_t> shanks;
  for (const Channels::Site& site : channels.sites) {
    identity[shanks.size() * (channels.size() + 1)] = 1;
    positions.insert(positions.end(), {static_cast<float>(site.x_um), static_cast<float>(site.y_um)});
    shanks.push_back(site.shank);
  }
  folder.write_array("channel_map.npy", raw.columns());
  folder.write_array("channel_positions.npy", positions, {2});
  folder.write_array("channel_shanks.npy", shanks);
  folder.write_array("whitening_mat.npy", identity, {channels.size()});
  folder.write_array("whitening_mat_inv.npy", identity, {channels.size()});
}

std::vector<float> write_templates(const StagedFolder& folder, const SortedUnits& sorted,
                                   const ChannelTable& table, const Channels& channels, const RawData& raw,
                                   const Arena& arena) {
  std::vector<StoredTemplate> templates(std::max(sorted.units.size(), min_rows));
  arena.for_each(sorted.units.size(), [&](std::size_t unit) {
    templates[unit] = stored_template(sorted, sorted.units[unit], table, channels, raw);
  });
  NpyWriter writer(folder.file("templates.npy"), npy_type_of<float>,
                   std::vector<std::size_t>{template_frames, channels.size()});
  std::vector<float> norms, dense;
  for (const StoredTemplate& stored : templates) {
    dense.assign(template_frames * channels.size(), 0);
    for (const auto& [place, trace] : stored.traces) {
      for (std::size_t frame = 0; frame < trace.size(); ++frame)
        dense[frame * channels.size() + place] = trace[frame];
    }
    writer.write(std::as_bytes(std::span(dense)));
    norms.push_back(stored.norm);
  }
  writer.close();
  write_similarities(folder, templates, arena);
  write_feature_channels(folder, sorted, channels);
  return norms;
}

}  // namespace dsp::phy
