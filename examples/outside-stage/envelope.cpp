// The element `envelope`, in a plugin of its own. It matches scipy.ndimage.uniform_filter1d of abs(x).
#include "envelope.k"

#include <gst/dsp/unstable/stage.h>

using namespace dsp;

class Envelope final : public SlidingOp {
 public:
  struct Settings {
    std::size_t radius = 15;
  };

  Envelope(const OpContext& context, const Settings& settings)
      : SlidingOp(context), radius_(settings.radius), kernel_(device(), kernels::envelope) {
    slide_with({.before = radius_, .after = radius_}, "radius");
  }

 private:
  void slide(const Block& window, const Block& result) override {
    Launch launch(stream());
    launch.run(kernel_,
               {.x = launch.in(window.samples),
                .y = launch.out(result.samples),
                .count = word(result.samples.size()),
                .channels = word(result.channels),
                .width = word(2 * radius_ + 1)},
               Grid::per_element(result.samples.size()).costing(2 * radius_ + 1));
  }

  std::size_t radius_;
  KernelHandle<kernels::EnvelopeArgs> kernel_;
};

Stage<Envelope> describe_envelope() {
  return {{.name = "envelope", .title = "Envelope", .summary = "Rectifies each channel, and smooths it"},
          {number("radius", &Envelope::Settings::radius, {0, 1000}, "Frames to average on each side")
               .changeable(When::playing)}};
}

DSP_PLUGIN(emg, "Stages for electromyography", "1.0", "MIT/X11", "https://example.org", describe_envelope)
