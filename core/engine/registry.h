// The list of all stages. A stage is an op with a description: its name, ports, options and examples.
//
// The plugin's elements, `Chain`, the conformance suite, the random pipelines, the benchmarks and
// docs/elements.md are all made from this list. `stage.h` says how a stage enters it.
#pragma once

#include <functional>
#include <map>

#include "core/engine/consumer.h"
#include "core/engine/option.h"

namespace dsp {

/// What goes into a stage, or comes out.
enum class Port {
  signal,
  events,
  /// Only as an output: a signal in host memory, in the sample format that the stage's settings choose.
  stored_signal,
  /// Only as an output: the stage's settings choose one of the two.
  signal_or_events,
};

struct Ports {
  Port input = Port::signal, output = Port::signal;
  /// Whether the output may have another channel count, or another rate, than the input.
  bool changes_channels = false, changes_rate = false;
  /// Whether the op is to be given `OpContext::faults`. They come only if some stage `wants_faults`.
  bool reads_faults = false;
  /// Whether it has a second input, for markers. Its events then stand for those, and no loss removes them.
  bool takes_markers = false;
};

/// Settings with which a stage has work to do on the tests' signal, which is 0.1 s of five electrodes and a
/// digital word at 30 kHz. The other members say what shape the output must then have.
struct Example {
  /// In gst-launch's syntax. `{dir}/templates.npy` holds the shapes of the signal's spikes.
  std::string options;
  /// Tells several examples of one stage apart.
  std::string label;
  /// Output frame k begins at input frame k * down / up, and covers `window` input frames.
  std::int64_t up = 1, down = 1, window = 1;
  /// The channels of the output, if they are not those of the input.
  std::size_t channels = 0;
  /// A second value for each text option that is set here and may change while playing.
  std::map<std::string, std::string> live_texts;
  /// Whether a file among the options suits only six channels.
  bool is_tied_to_shape = false;
  /// False where noise leaves the result open, as with the order and signs of principal axes.
  bool has_unique_result = true;
};

/// The part of a description that is plain data.
struct StageSummary {
  /// GStreamer lists an element under one of these.
  enum class Category { effect, analyzer, converter };

  /// The element's name, such as "dspiir".
  const char* name;
  const char* title;
  Category category = Category::effect;
  /// One or two sentences, without the last full stop.
  const char* summary;
  /// Typical options for a Neuropixels recording. The manual shows them, and the benchmarks time them.
  const char* usage = "";
  Ports ports;
  std::vector<Example> examples{{}};
};

struct StageInfo : StageSummary {
  std::vector<Option> options;
  /// Throws if the values do not suit each other, or the input.
  std::function<std::unique_ptr<Op>(const OpContext&, const OptionValues&)> make;
  /// One of these two applies values that have changed while playing. The first gives them to the running op.
  /// The second makes an op that fades in, and unlike `make` accepts options that have lost their effect.
  std::function<void(Op&, const OptionValues&)> update;
  std::function<std::unique_ptr<Op>(const OpContext&, const OptionValues&)> remake;
  /// Corrects the channel table of the input, before the samples are converted by its gains.
  std::function<void(ChannelTable&, const OptionValues&, const Logger&)> amend;
  /// The output for these values, which is never `signal_or_events`.
  std::function<Port(const OptionValues&)> output;
  /// Empty unless the output is a `stored_signal`.
  std::function<std::optional<Storage>(const OptionValues&)> storage;
  /// Whether the pipeline's first stage must look for faults on this one's behalf.
  std::function<bool(const OptionValues&)> wants_faults = [](const OptionValues&) { return false; };
};

/// Only before `main`, and so only for this project's stages. `describe` is called when the list is first
/// needed.
[[gnu::visibility("hidden")]] void register_stage(StageInfo (*describe)()) noexcept;

/// This project's stages, sorted by name.
const std::vector<StageInfo>& registered_stages();

/// Adds a stage of another project, at any time and from any thread. The result is valid until the program
/// ends. Throws if a stage has that name already.
const StageInfo& add_stage(StageInfo stage);

/// Searches this project's stages and those added. Null if none has that name.
const StageInfo* find_stage(std::string_view name);

/// The same, but throws, with the names that there are.
const StageInfo& stage_named(std::string_view name);

}  // namespace dsp
