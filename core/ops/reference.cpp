#include "core/ops/reference.h"

#include "core/device/transfers.h"

namespace dsp {

Reference::Reference(const Setup& setup, const Settings& settings)
    : Op(setup), settings_(settings), centres_(stream(), input().channels()) {
  std::vector<std::uint32_t> roles;
  for (const Channel& channel : input().table) {
    roles.push_back((channel.is_active() ? kernels::centre_counts : 0) |
                    (channel.kind == ChannelKind::electrode ? kernels::centre_changes : 0));
    counted_ += channel.is_active() ? 1 : 0;
  }
  roles_ = upload(stream(), roles);
  if (counted_ == 0) setup.notices.warn("no channel is a usable electrode, so the signal passes unchanged");
  if (counted_ == 1) setup.notices.warn("the only usable electrode is its own reference, and becomes 0");
}

void Reference::process(const Block& block, Output& output) {
  if (counted_ == 0) return output.put(block);
  Block result = new_block(block.first_frame, block.frames());
  centres_.subtract(block.samples, roles_, counted_, settings_.statistic == Statistic::mean, result.samples);
  output.put(std::move(result));
}

}  // namespace dsp
