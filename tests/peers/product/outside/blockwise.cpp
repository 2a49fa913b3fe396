// A stage of another project that is wrong on purpose: its output depends on where the blocks begin.
// TRIAL_NAME renames it, and TRIAL_OPTION one of its options. With TRIAL_CHOICES, `layout` lacks its default.
#include "blockwise.k"

#include <gst/dsp/unstable/stage.h>

using namespace dsp;

class Blockwise final : public Op {
 public:
  enum class Layout { rows, columns, flat };
  struct Settings {
    Layout layout = Layout::rows;
    bool spare = false;
    std::string password;
  };

  Blockwise(const OpContext& context, const Settings& settings)
      : Op(context), layout_(settings.layout), kernel_(device(), kernels::envelope) {}

  void process(const Block& block, Output& output) override {
    const Block result = new_block(block.first_frame, block.frames());
    const std::size_t count = block.samples.size();
    const Grid samples = Grid::per_sample(block.frames(), block.channels);
    Launch launch(stream());
    launch.run(kernel_,
               {.x = launch.in(block.samples.as<std::byte>()),
                .y = launch.out(result.samples),
                .count = word(count),
                .channels = word(block.channels),
                .is_flat = layout_ == Layout::flat},
               // The CPU divides a costly grid of few rows by its columns.
               layout_ == Layout::flat ? Grid::flat(count)
                                       : samples.costing(layout_ == Layout::columns ? 1'000'000 : 1));
    output.put(result);
  }

 private:
  Layout layout_;
  KernelHandle<kernels::BlockwiseArgs> kernel_;
};

Stage<Blockwise> describe_blockwise() {
  using Settings = Blockwise::Settings;
  using enum Blockwise::Layout;
  // gst-dsp has choices of this name too.
  Choices layouts{"Edge", {{columns, "columns", "Columns"}, {flat, "flat", "Flat"}}};
  if (!std::getenv("TRIAL_CHOICES")) layouts.values.emplace_back(rows, "rows", "Rows");
  const char *name = std::getenv("TRIAL_NAME"), *option = std::getenv("TRIAL_OPTION");
  return {{.name = name ? name : "blockwise",
           .title = "Blockwise",
           .summary = "Subtracts each block's first frame"},
          {choice("layout", &Settings::layout, layouts, "The grid of the kernel's launch"),
           flag(option ? option : "spare", &Settings::spare, "A flag that has no effect")
               .changeable(When::playing),
           text("password", &Settings::password, "A text that no sidecar may show")}};
}

DSP_PLUGIN(trial, "Stages for tests", "2.5", "MIT/X11", "gst-dsp", describe_blockwise)
