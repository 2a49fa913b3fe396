#include "core/primitives/column_copier.h"

#include "core/device/transfers.h"

namespace dsp {

void ColumnCopier::set(const std::vector<Column>& columns) {
  std::vector<std::uint32_t> words;
  for (const Column& column : columns) words.insert(words.end(), {column.channel, column.frames_skipped});
  rewrite(stream_, words, columns_);
}

void ColumnCopier::copy(const Block& from, const Block& to, Ratio ratio, std::size_t start) const {
  Launch launch(stream_);
  launch.run(kernel_,
             {.x = launch.in(from.samples),
              .y = launch.out(to.samples),
              .columns = launch.in(columns_),
              .frames = word(to.frames()),
              .channels = word(to.channels),
              .count = word(columns_.size() / 2),
              .up = word(ratio.up),
              .down = word(ratio.down),
              .start = word(start)},
             Grid::per_sample(to.frames(), columns_.size() / 2).costing(8));
}

DigitalBypass::DigitalBypass(Stream& stream, const ChannelTable& table) : ColumnCopier(stream) {
  std::vector<Column> columns;
  for (std::uint32_t index = 0; index < table.size(); ++index) {
    if (table[index].kind == ChannelKind::digital) columns.push_back({index});
  }
  set(columns);
}

void DigitalBypass::restore(const Block& original, const Block& result, Ratio ratio) const {
  const bool is_resampled = ratio.up != ratio.down;
  copy(original, result, ratio,
       is_resampled ? result.first_frame * ratio.down - original.first_frame * ratio.up : 0);
}

}  // namespace dsp
