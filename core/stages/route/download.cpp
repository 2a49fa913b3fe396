// Passes blocks on as they are. The runner then stores them in host memory, in the chosen format.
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
             "The type of the samples; integers are rounded to nearest and clipped"),
      stored_gain_option<Settings>(),
  };
}

Stage<Download> describe_download() {
  return {{.name = "dspdownload",
           .title = "Signal downloader",
           .category = StageSummary::Category::converter,
           .summary = "Brings a signal to host memory, in a chosen sample format",
           .usage = "format=S16LE",
           .ports = {.output = Port::stored_signal}},
          download_options()};
}

const Registration<describe_download> download_registration;

}  // namespace
}  // namespace dsp
