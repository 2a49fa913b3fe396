// dspupload: copies a signal to the device as floats. The runner does that for every stage, so the op itself
// passes blocks through.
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
  return {
      {.name = "dspupload",
       .title = "Signal uploader",
       .category = StageSummary::Category::converter,
       .summary =
           "Copies the signal to the device that computes, such as a GPU, as floats in physical units. Every "
           "element does this itself when needed. Put this one before a tee to copy once for all branches"}};
}

const Registration<describe_upload> upload_registration;

}  // namespace
}  // namespace dsp
