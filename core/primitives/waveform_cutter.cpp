#include "core/primitives/waveform_cutter.h"

#include <cstring>

#include <algorithm>

#include "core/base/error.h"
#include "core/design/spatial/neighbourhoods.h"
#include "core/device/transfers.h"

namespace dsp {
namespace {

constexpr std::size_t largest_waveform = std::size_t{1} << 18;

}  // namespace

WaveformCutter::WaveformCutter(const OpContext& context, const WaveformSettings& settings)
    : stream_(context.stream),
      kernel_(stream_.device(), kernels::cut_waveforms),
      indices_(stream_.device()),
      waveforms_(stream_.device()) {
  const Neighbourhoods all = neighbours_within(context.input.table, settings.waveform_radius_um);
  std::size_t sites = 1;
  for (const auto& near : all) sites = std::max(sites, near.size());
  const std::size_t before = context.input.rate.frames(settings.before_s),
                    frames = before + context.input.rate.frames(settings.after_s);
  if (frames == 0 || frames > largest_waveform / sites) {
    fail(ErrorCode::settings,
         "before={} after={} on {} channels is outside the limit of 1 to {} samples a waveform",
         settings.before_s, settings.after_s, sites, largest_waveform);
  }
  for (const auto& near : all) {
    sites_.insert(sites_.end(), near.begin(), near.end());
    sites_.resize(sites_.size() + sites - near.size(), kernels::no_site);
  }
  neighbours_ = upload(stream_, sites_);
  arguments_ = {.channels = word(all.size()),
                .before = word(before),
                .frames = word(frames),
                .sites = word(sites),
                .aligns = settings.align};
}

std::string WaveformCutter::fields() const {
  return fmt::format("sites:<i4[{0}],{2}waveform:<f4[{1}x{0}]", arguments_.sites, arguments_.frames,
                     arguments_.aligns != 0 ? "shift:<f4," : "");
}

void WaveformCutter::erase_sites(Events& events,
                                 const std::function<bool(std::int32_t, std::int64_t)>& is_out) const {
  const std::size_t sites = arguments_.sites, first = sites + (arguments_.aligns != 0 ? 1 : 0),
                    words = first + arguments_.frames * sites;
  for (std::size_t index = 0; index < events.records.size(); ++index) {
    std::byte* const fields = events.more.data() + index * words * sizeof(float);
    for (std::size_t site = 0; site < sites; ++site) {
      std::int32_t channel = 0;
      std::memcpy(&channel, fields + site * sizeof channel, sizeof channel);
      if (channel < 0 || !is_out(channel, events.records[index].frame)) continue;
      for (std::size_t place = first + site; place < words; place += sites)
        std::memset(fields + place * sizeof(float), 0, sizeof(float));
    }
  }
}

void WaveformCutter::cut(const Block& window, std::span<const Event> events, std::vector<std::byte>& more) {
  const std::size_t size = std::size_t{arguments_.frames} * arguments_.sites,
                    max_events = divide_up(std::size_t{1} << 22, size);
  while (!events.empty()) {
    const auto batch = events.first(std::min(max_events, events.size()));
    events = events.subspan(batch.size());
    std::vector<std::uint32_t> indices;
    for (const Event& event : batch)
      indices.push_back(word((event.frame - window.first_frame) * window.channels + event.channel));
    const Buffer<std::uint32_t> listed = indices_.take<std::uint32_t>(indices.size());
    const Buffer<float> cuts = waveforms_.take<float>(batch.size() * (size + 1));
    write(stream_, indices, listed);
    Launch launch(stream_);
    arguments_.x = launch.in(window.samples);
    arguments_.indices = launch.in(listed);
    arguments_.neighbours = launch.in(neighbours_);
    arguments_.y = launch.out(cuts);
    arguments_.events = word(batch.size());
    launch.run(kernel_, arguments_,
               Grid::per_sample(batch.size(), size).costing(arguments_.aligns != 0 ? 200 : 16));

    const std::vector<float> values = download(stream_, cuts);
    for (std::size_t start = 0; const Event& event : batch) {
      const auto sites = std::as_bytes(
          std::span(sites_).subspan(std::size_t{arguments_.sites} * event.channel, arguments_.sites));
      const auto samples = std::as_bytes(std::span(values)
                                             .subspan(std::exchange(start, start + size + 1), size + 1)
                                             .last(size + arguments_.aligns));
      more.insert(more.end(), sites.begin(), sites.end());
      more.insert(more.end(), samples.begin(), samples.end());
    }
  }
}

}  // namespace dsp
