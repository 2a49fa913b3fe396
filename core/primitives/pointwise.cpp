#include "core/primitives/pointwise.h"

#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"

namespace dsp {

Pointwise::Pointwise(const OpContext& context, std::uint32_t function, std::size_t channels)
    : stream_(context.stream),
      kernel_(stream_.device(), kernels::pointwise),
      arguments_{.channels = word(channels), .function = function},
      lost_(context, "had no finite result, and became 0") {
  set(std::vector<Line>(channels));
}

void Pointwise::set(const std::vector<Line>& lines) {
  const auto entry = [&](std::size_t row, std::size_t channel) {
    const auto [centre, factor, offset, passes] = lines[channel];
    // The error of rounding the centre to float32 is folded into the offset.
    const double rounded = static_cast<float>(centre);
    return std::array{rounded, factor, offset + (rounded - centre) * factor, passes ? 1.0 : 0.0}.at(row);
  };
  rewrite(stream_, per_channel_constants(4, lines.size(), entry), tables_);
}

void Pointwise::set_limits(float minimum, float maximum) {
  arguments_.minimum = minimum;
  arguments_.maximum = maximum;
}

void Pointwise::run(const Block& x, const Block& result, const Block& other, const Block& third) {
  Launch launch(stream_);
  arguments_.x = launch.in(x.samples);
  arguments_.other = launch.in(other.samples);
  arguments_.third = launch.in(third.samples);
  arguments_.y = launch.out(result.samples);
  arguments_.tables = launch.in(tables_);
  arguments_.lost = launch.out(lost_.counter());
  arguments_.count = word(result.samples.size());
  launch.run(kernel_, arguments_, Grid::flat(arguments_.count).costing(8));
  lost_.poll();
}

}  // namespace dsp
