// A fixture that runs a test on each back end, with a GstDspContext on its device.
#pragma once

#include "gst/dsp/context.h"
#include "tests/core/device/on_each_backend.h"
#include "tests/gst/harness/pipeline.h"

namespace dsp::gst::test {

class OnEachContext : public OnEachBackend {
 protected:
  GstDspContext* context() {
    if (!context_) context_ = new_context(device().shared_from_this());
    return context_.get();
  }

 private:
  Owned<GstDspContext> context_;
};

}  // namespace dsp::gst::test
