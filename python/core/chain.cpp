#include "python/core/chain.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/base/error.h"
#include "core/base/interruption.h"
#include "core/engine/chain.h"
#include "core/io/events/event_layout.h"
#include "core/run/sorting_run.h"
#include "python/core/collector.h"
#include "python/core/input.h"
#include "python/core/lost_frames.h"

namespace dsp::python {
namespace {

using Samples = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

std::span<const std::byte> bytes_of(const Samples& array) {
  return {static_cast<const std::byte*>(array.data()), array.nbytes()};
}

struct Stages {
  std::vector<StageSpec> list;
};

Playback playback_of(const Input& input, const Context& context, const Messages& messages,
                     bool shows_progress) {
  return {input.breaks, context.bridge_s, shows_progress ? messages.listener("show") : nullptr};
}

/// Most methods return the output since the last call: its bytes, its segments, and its channel count. With
/// the `allocate` of a `DeviceArray`, the bytes of a signal stay on the device.
class PythonChain {
 public:
  PythonChain(const Stages& stages, const Context& context)
      : context_(context),
        logger_(messages_.logger(context.is_strict)),
        collector_(*context.stream),
        chain_(stages.list, *context.stream, logger_, collector_) {
    chain_.set_origin({.bridge_s = context.bridge_s});
  }

  void configure(const StreamFormat& format) {
    run([&] { chain_.configure(input_ = format); });
  }

  nb::tuple push(const Samples& samples, std::int64_t first_frame, bool is_last) {
    return run([&] {
      push_blocks(samples.nbytes(), first_frame, is_last, [&](std::size_t first, std::size_t count) {
        return StoredBlock{.borrowed = bytes_of(samples).subspan(first, count)};
      });
    });
  }

  nb::tuple push_lent(const LentBytes& samples, std::int64_t first_frame, bool is_last,
                      const nb::object& allocate) {
    const auto block_of = [&](std::size_t first, std::size_t count) {
      return StoredBlock{.bytes = samples.bytes.view(first, count)};
    };
    return run([&] { push_blocks(samples.bytes.size(), first_frame, is_last, block_of); }, allocate);
  }

  /// All events of the stream.
  nb::tuple play_events(const Samples& records,
                        const std::vector<std::pair<std::int64_t, std::int64_t>>& searched,
                        const LostFrames& lost) {
    return run([&] {
      chain_.note(faults_of(lost, input_.signal.rate, input_.signal.channels()));
      Events events{INT64_MIN, INT64_MAX};
      events.unpack(bytes_of(records), EventLayout(input_.events.fields).record_bytes);
      for (const auto& [first, end] : searched) {
        if (!events.take_before(first).records.empty())
          fail(ErrorCode::settings, "an event lies before frame {}, where none was searched for", first);
        chain_.push(events.take_before(end));
      }
      chain_.end_segment(Ending::end_of_stream);
    });
  }

  /// Tells the stages of the faults that a file lists for these frames. `play` does that by itself.
  void note_faults(const Input& input, std::int64_t first, std::int64_t end) {
    const auto& metadata = input.recording->metadata();
    if (!metadata) return;
    const Rate rate = input_.signal.rate;
    std::vector<Fault> near;
    std::ranges::copy_if(metadata->losses, std::back_inserter(near), [&](const Fault& fault) {
      return fault.last_s >= rate.seconds(first) && fault.first_s <= rate.seconds(end);
    });
    if (!near.empty()) run([&] { chain_.note({input_.signal.channels(), input.selection.chosen(near)}); });
  }

  /// With `only_learns`, it stops at the first output.
  nb::tuple play(const Input& input, bool shows_progress, bool only_learns, const nb::object& allocate) {
    return run(
        [&] {
          OpenedSource opened = input.open({*context_.device, logger_});
          const Source::Traits& source = opened.source->traits();
          Playback playback = playback_of(input, context_, messages_, shows_progress);
          playback.has_enough = [&] { return only_learns && collector_.origin; };
          if (!only_learns) collector_.expect(source.signal.rate.seconds(source.recorded_frames));
          dsp::play(opened, chain_, playback);
        },
        allocate);
  }

  void set(const nb::list& step) {
    const StageSpec stage = stages_from(step).at(0);
    for (std::size_t index = 0; index < stage.values.size(); ++index) {
      const Option& option = stage.info->options[index];
      if (stage.values[index] && option.when != When::playing)
        fail(ErrorCode::settings, "{}: {} cannot change while the stream runs", stage.name, option.name);
    }
    for (std::size_t index = 0; index < stage.values.size(); ++index) {
      if (stage.values[index]) chain_.set(stage.name, stage.info->options[index].name, *stage.values[index]);
    }
  }

  [[nodiscard]] StreamFormat output() {
    return inspect([&] { return collector_.format; });
  }
  /// The losses that came with the latest output.
  [[nodiscard]] LostFrames losses() {
    return inspect([&] { return lost_frames_of(losses_.list(), collector_.format.signal.rate); });
  }
  [[nodiscard]] Stages learned() {
    return inspect([&] { return Stages{chain_.learned()}; });
  }
  [[nodiscard]] double latency_s() {
    return inspect([&] { return chain_.latency_s(); });
  }
  /// How long the stages ring, and how far they look ahead. It needs a first output.
  [[nodiscard]] std::pair<double, double> reach_s() {
    const Origin origin = inspect([&] { return collector_.origin.value_or(Origin{}); });
    return {origin.settling_s, origin.latency_s};
  }

 private:
  template <class Read>
  std::invoke_result_t<Read> inspect(const Read& read) {
    const nb::gil_scoped_release released;
    const std::scoped_lock locked(lock_);
    return read();
  }

  /// `block_of` gives the block of some of these bytes.
  void push_blocks(std::size_t bytes, std::int64_t first_frame, bool is_last, const auto& block_of) {
    const std::size_t frame_bytes = input_.frame_bytes(),
                      block_bytes = frame_bytes * frames_of_block(input_.signal.channels(),
                                                                  context_.device->limits().source_bytes);
    collector_.expect(input_.signal.rate.seconds(static_cast<std::int64_t>(bytes / frame_bytes)));
    for (std::size_t done = 0; done < bytes; done += block_bytes) {
      check_interruption();
      StoredBlock block = block_of(done, std::min(bytes - done, block_bytes));
      block.first_frame = first_frame + static_cast<std::int64_t>(done / frame_bytes);
      chain_.push(std::move(block));
    }
    if (is_last) chain_.end_segment(Ending::end_of_stream);
  }

  nb::tuple run(const std::function<void()>& work, const nb::object& allocate = nb::none()) {
    std::optional<DeviceArray> on_device;
    if (!allocate.is_none()) on_device.emplace(*context_.stream, allocate);
    Collector::Output output;
    std::size_t channels = 0;
    messages_.run([&] {
      const std::scoped_lock locked(lock_);
      if (std::exchange(is_broken_, true))
        fail(ErrorCode::settings, "the stream has failed or was interrupted before; make a new one");
      if (on_device) collector_.fill(*on_device);
      work();
      is_broken_ = false;
      output = collector_.take();
      losses_ = std::move(output.losses);
      channels = collector_.format.signal.channels();
    });
    return nb::make_tuple(
        output.on_device ? output.on_device->to_python() : std::move(output.bytes).to_numpy(),
        output.segments, channels);
  }

  Context context_;
  Messages messages_;
  Logger logger_;
  Collector collector_;
  Chain chain_;
  StreamFormat input_;
  Losses losses_;
  /// A warning's handler, which runs in the middle of `work`, may ask for the output.
  std::recursive_mutex lock_;
  bool is_broken_ = false;
};

void sort_input(const Input& input, const Stages& stages, const Context& context, const nb::bytes& folder,
                bool overwrite, bool shows_progress) {
  const Messages messages;
  const SortingJob job{.open = input.open,
                       .sources = {input.settings, context.settings},
                       .stages = stages.list,
                       .folder = folder.c_str(),
                       .overwrite = overwrite,
                       .playback = playback_of(input, context, messages, shows_progress)};
  Logger logger = messages.logger(context.is_strict);
  if (shows_progress) logger.inform = messages.listener("show");
  messages.run([&] {
    job.check();
    job.run(*context.stream, logger);
  });
}

}  // namespace

void bind_chain(nb::module_& module) {
  nb::class_<Stages>(module, "Stages").def("__init__", [](Stages* stages, const nb::list& steps) {
    new (stages) Stages{stages_from(steps)};
  });
  nb::class_<PythonChain>(module, "Chain")
      .def(nb::init<const Stages&, const Context&>())
      .def("configure", &PythonChain::configure)
      .def("push", &PythonChain::push)
      .def("push_lent", &PythonChain::push_lent)
      .def("play", &PythonChain::play, nb::arg(), nb::arg(), nb::arg(),
           nb::arg("allocate").none() = nb::none())
      .def("play_events", &PythonChain::play_events)
      .def("note_faults", &PythonChain::note_faults)
      .def("set", &PythonChain::set)
      .def_prop_ro("output", &PythonChain::output)
      .def_prop_ro("losses", &PythonChain::losses)
      .def_prop_ro("learned", &PythonChain::learned)
      .def_prop_ro("latency", &PythonChain::latency_s)
      .def_prop_ro("reach", &PythonChain::reach_s);
  module.def("sort", sort_input);
}

}  // namespace dsp::python
