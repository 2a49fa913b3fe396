// dspdownload: copies a signal to host memory in a chosen sample format. The runner does that work, so the op
// itself passes blocks through.
#include "core/stages/base/shared_options.h"

namespace dsp {
namespace {

class Download final : public Op {
 public:
  using Settings = Storage;

  Download(const OpContext& context, const Settings& /*settings*/) : Op(context) {}
  void process(const Block& block, Output& output) override { output.put(block); }
};

OptionTable<Download::Settings> download_options() {
  using Settings = Download::Settings;
  return {
      choice("format", &Settings::format, sample_format_choices(),
             "Sample type of the output. For integer types, values are rounded to the "
             "nearest integer and clipped"),
      stored_gain_option<Settings>(),
  };
}

Stage<Download> describe_download() {
  return {{.name = "dspdownload",
           .title = "Signal downloader",
           .category = StageSummary::Category::converter,
           .summary = "Copies the signal to the computer's main memory, in the sample type that you choose",
           .usage = "format=S16LE",
           .ports = {.output = Port::stored_signal}},
          download_options()};
}

const Registration<describe_download> download_registration;

}  // namespace
}  // namespace dsp
