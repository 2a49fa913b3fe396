// dspmedian: a running median over a centred window, on each channel. It matches scipy.ndimage.median_filter.
#include "kernels/filter/median.k"
#include "core/stages/base/shared_options.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {
namespace {

class Median final : public SlidingOp {
 public:
  static constexpr int widest = 255;

  struct Settings {
    int width_frames = 3;
    PadMode edge = PadMode::nearest;
    bool subtract = false;
  };

  Median(const OpContext& context, const Settings& settings);

 private:
  void slide(const Block& window, const Block& result) override;

  Settings settings_;
  KernelHandle<kernels::MedianArgs> kernel_;
};

std::size_t checked_width(int width) {
  if (width < 1 || width > Median::widest || width % 2 == 0)
    fail(ErrorCode::settings, "width-frames={} is not an odd number from 1 to {}", width, Median::widest);
  return width;
}

Median::Median(const OpContext& context, const Settings& settings)
    : SlidingOp(context),
      settings_(settings),
      kernel_(device(), kernels::median, variant_for(kernels::median, checked_width(settings.width_frames))) {
  const std::size_t half = settings.width_frames / 2;
  slide_with({half, half, settings.edge}, fmt::format("width-frames={}", settings.width_frames));
}

void Median::slide(const Block& window, const Block& result) {
  // Each thread computes `run` consecutive frames. It first has to fill its window, so a wider window gets a
  // longer run.
  const std::size_t width = settings_.width_frames,
                    run = width <= 9 ? kernels::median_short_run : 4 * (width - 1);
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

OptionTable<Median::Settings> median_options() {
  using Settings = Median::Settings;
  return {
      number("width-frames", &Settings::width_frames, {1, Median::widest},
             "Length of the median's window, in frames. It must be odd"),
      flag("subtract", &Settings::subtract,
           "Whether to output the signal minus its running median, which removes the baseline, instead of "
           "the median itself"),
      edge_option<Settings>(),
  };
}

Stage<Median> describe_median() {
  return {{.name = "dspmedian",
           .title = "Running median",
           .summary = "Replaces each sample by the median of a window around it in time, or subtracts that "
                      "median to remove the baseline",
           .usage = "width-frames=9",
           .examples = {{"width-frames=9 subtract=true edge=odd"}}},
          median_options()};
}

const Registration<describe_median> median_registration;

}  // namespace
}  // namespace dsp
