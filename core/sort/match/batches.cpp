#include "core/sort/match/batches.h"

#include "kernels/sort/peel.k"

namespace dsp::sorting {

namespace {

Halo batch_halo(Rate rate) {
  const std::size_t reach = 2 * BasisWindow(rate).length + (kernels::peel_edge_rows + 1) * kernels::peel_row;
  return {reach, reach, PadMode::zeros, static_cast<std::size_t>(rate.frames(1))};
}

}  // namespace

Batcher::Batcher(Stream& stream, const Signal& signal, Visit visit)
    : history_(stream, signal.channels(), batch_halo(signal.rate)), visit_(std::move(visit)) {}

void Batcher::pass_on(const History::Ready& ready) const {
  const Halo& halo = history_.halo();
  for (const Block& all : ready.windows) {
    for (std::size_t done = 0; done + halo.frames() < all.frames(); done += halo.batch) {
      const Block window = all.part(done, std::min(halo.batch + halo.frames(), all.frames() - done));
      visit_({window, history_.inner(window).first_frame, history_.inner(window).end_frame()});
    }
  }
}

}  // namespace dsp::sorting
