// Passes blocks on as they are. The runner has already brought them to the device, as floats.
#include "core/engine/stage.h"

namespace dsp {
namespace {

class Upload final : public Op {
 public:
  struct Settings {};

  Upload(const OpContext& context, const Settings& /*settings*/) : Op(context) {}
  void process(const Block& block, Output& output) override { output.put(block); }
};

Stage<Upload> describe_upload() {
  return {{.name = "dspupload",
           .title = "Signal uploader",
           .category = StageSummary::Category::converter,
           .summary = "Moves a signal to the device, as floats in physical units. Every element "
                      "does that by itself; before a "
                      "tee, this one does it once for all branches"}};
}

const Registration<describe_upload> upload_registration;

}  // namespace
}  // namespace dsp
