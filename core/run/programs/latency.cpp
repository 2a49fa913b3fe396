// gst-dsp-info --latency: prints what each stage of a line adds to the delay of a live stream.
#include <fmt/format.h>

#include <cmath>

#include "core/engine/chain.h"
#include "core/io/formats/sidecar.h"
#include "core/io/simulate/synthetic.h"
#include "core/run/device_options.h"
#include "core/run/file_source.h"
#include "core/run/programs/programs.h"
#include "core/run/provenance.h"

namespace dsp::programs {
namespace {

struct NoResults final : Consumer {
  void configure(const StreamFormat& /*format*/) override {}
  void push(StoredBlock /*block*/) override {}
  void push(const Events& /*events*/) override {}
};

/// The elements that a whole pipeline has besides its source and its stages. They do not look ahead.
bool adds_no_delay(std::string_view factory) {
  return factory.ends_with("sink") || factory == "queue" || factory == "dspcontext" || factory == "dspgate" ||
         factory == "dsppay";
}

/// The signal of the file that `source` names, or else a probe's with its number of channels and its rate.
StreamFormat live_format(const ElementSettings& source, const SourceContext& context) {
  FileSettings settings = settings_from(file_options(), source.values);
  if (!settings.location.empty()) {
    settings.follows = false;
    const Source::Traits traits = open_file(settings, context).source->traits();
    return {traits.signal, traits.format, {}, true};
  }
  SyntheticRecording::Settings probe{.wave = Wave::noise};
  if (settings.channels > 0) probe.channels = settings.channels;
  if (settings.rate_hz > 0) probe.rate_hz = settings.rate_hz;
  const SyntheticRecording recording(probe);
  return {recording.signal(), recording.format(), {}, true};
}

void print_as_json(const Signal& signal, const std::vector<Chain::Delay>& delays) {
  JsonList stages;
  for (const Chain::Delay& delay : delays) {
    stages.emplace_back(JsonObject{{"name", delay.stage},
                                   {"look_ahead", delay.look_ahead_s},
                                   {"window", delay.window_s},
                                   {"group_delay", delay.group_delay_s}});
  }
  const JsonObject all{{"channels", static_cast<std::int64_t>(signal.channels())},
                       {"rate", signal.rate.hz()},
                       {"stages", stages}};
  fmt::print("{}", JsonValue(all).document());
}

void print_as_table(const Signal& signal, const std::vector<Chain::Delay>& delays) {
  constexpr std::string_view row = "{:<18}  {:>15}  {:>12}  {:>16}\n";
  const auto in_ms = [](double seconds) {
    return fmt::format("{:.3f}", std::round(seconds * 1e6) / 1e3 + 0.0);
  };
  fmt::print("A live stream of {} channels at {} Hz:\n", signal.channels(), signal.rate.hz());
  fmt::print(row, "stage", "look-ahead (ms)", "window (ms)", "group delay (ms)");
  double look_ahead_s = 0, group_delay_s = 0;
  for (const Chain::Delay& delay : delays) {
    fmt::print(row, printable(delay.stage), in_ms(delay.look_ahead_s),
               delay.window_s > 0 ? in_ms(delay.window_s) : "-", in_ms(delay.group_delay_s));
    look_ahead_s += delay.look_ahead_s;
    group_delay_s += delay.group_delay_s;
  }
  fmt::print(row, "total", in_ms(look_ahead_s), "", in_ms(group_delay_s));
  fmt::print("From the input to the result: {} ms, plus the wait for a block and the time to compute.\n",
             in_ms(look_ahead_s + group_delay_s));
}

}  // namespace

void print_latency(std::string_view line, Arguments source_words, bool is_json) {
  ElementSettings source{"dspfilesrc", options_of(file_options())};
  std::vector<StageSpec> stages;
  for (const WrittenElement& element : split_launch_line(line)) {
    if (element.factory.ends_with("src")) {
      for (const auto& [name, text] : element.properties) {
        if (element.factory == source.factory || name == "channels" || name == "rate")
          source.set_if_known(name, text);
      }
    } else if (!adds_no_delay(element.factory)) {
      stages.push_back(element.as_stage());
    }
  }
  for (const std::string& word : source_words) {
    const std::size_t sign = word.find('=');
    if (sign == std::string::npos) {
      source.set_if_known("location", word);
    } else if (!source.set_if_known(word.substr(0, sign), word.substr(sign + 1))) {
      fail(ErrorCode::settings, "{} is no property of dspfilesrc", word.substr(0, sign));
    }
  }

  const std::shared_ptr<Device> device = open_device({.backend = Backend::cpu});
  const auto complain = [](const std::string& words) {
    fmt::print(stderr, "gst-dsp-info: {}\n", printable(words));
  };
  const StreamFormat format = live_format(source, {*device, {complain}});
  NoResults results;
  Chain chain(stages, device->stream(0), {}, results);
  chain.configure(format);
  (is_json ? print_as_json : print_as_table)(format.signal, chain.delays());
}

}  // namespace dsp::programs
