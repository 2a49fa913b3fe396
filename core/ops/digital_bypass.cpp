#include "core/ops/digital_bypass.h"

#include "core/device/transfers.h"

namespace dsp {

DigitalBypass::DigitalBypass(Stream& stream, const ChannelTable& table)
    : stream_(stream), copy_columns_(stream.device(), kernels::copy_columns) {
  std::vector<std::uint32_t> columns;
  for (std::uint32_t index = 0; index < table.size(); ++index) {
    if (table[index].kind == ChannelKind::digital) columns.push_back(index);
  }
  if (!columns.empty()) columns_ = upload(stream, columns);
}

void DigitalBypass::restore(const Block& original, const Block& result) const {
  Launch launch(stream_);
  launch.run(copy_columns_,
             {.x = launch.in(original.samples),
              .y = launch.out(result.samples),
              .columns = launch.in(columns_),
              .frames = static_cast<std::uint32_t>(result.frames()),
              .channels = static_cast<std::uint32_t>(result.channels),
              .count = static_cast<std::uint32_t>(columns_.size())},
             Grid::per_sample(result.frames(), columns_.size()));
}

}  // namespace dsp
