#include "core/stages/filter/median.h"

#include "core/base/error.h"

namespace dsp {
namespace {

std::size_t checked_width(int width) {
  if (width < 1 || width > Median::widest || width % 2 == 0)
    fail(ErrorCode::settings, "width-frames={} is not an odd number from 1 to {}", width, Median::widest);
  return width;
}

}  // namespace

Median::Median(const OpContext& context, const Settings& settings)
    : SlidingOp(context),
      settings_(settings),
      kernel_(device(), kernels::median, variant_for(kernels::median, checked_width(settings.width_frames))) {
  const std::size_t half = settings.width_frames / 2;
  slide_with({half, half, settings.edge}, fmt::format("width-frames={}", settings.width_frames));
}

void Median::slide(const Block& window, const Block& result) {
  // Each run first has to fill its window.
  const std::size_t width = settings_.width_frames,
                    run = width <= 9 ? kernels::running_median_short_run : 4 * (width - 1);
  Launch launch(stream());
  launch.run(kernel_,
             {.x = launch.in(window.samples),
              .y = launch.out(result.samples),
              .inputs = word(window.samples.size()),
              .count = word(result.samples.size()),
              .channels = word(result.channels),
              .width = word(width),
              .run = word(run),
              .subtracts = settings_.subtract},
             Grid::per_sample(result.frames(), result.channels, run).costing(4 * width));
}

}  // namespace dsp
