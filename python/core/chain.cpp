#include "python/core/chain.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/base/error.h"
#include "core/base/interruption.h"
#include "core/engine/chain.h"
#include "core/io/formats/event_layout.h"
#include "core/run/sorting_run.h"
#include "python/core/collector.h"
#include "python/core/input.h"

namespace dsp::python {
namespace {

using Samples = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

std::span<const std::byte> bytes_of(const Samples& array) {
  return {static_cast<const std::byte*>(array.data()), array.nbytes()};
}

struct Stages {
  std::vector<StageSpec> list;
};

Playback playback_of(const Input& input, const Messages& messages, bool shows_progress) {
  return {input.breaks, shows_progress ? messages.listener("show") : nullptr};
}

/// Most methods return the output since the last call: its bytes, its segments, and its channel count.
class PythonChain {
 public:
  PythonChain(const Stages& stages, const Context& context)
      : context_(context),
        logger_(messages_.logger(context.is_strict)),
        collector_(*context.stream),
        chain_(stages.list, *context.stream, logger_, collector_) {}

  void configure(const StreamFormat& format) {
    run([&] { chain_.configure(input_ = format); });
  }

  nb::tuple push(const Samples& samples, std::int64_t first_frame, bool is_last) {
    return run([&] {
      const std::size_t frame_bytes = input_.frame_bytes(),
                        block_frames =
                            frames_of_block(input_.signal.channels(), context_.device->limits().source_bytes);
      std::span<const std::byte> rest = bytes_of(samples);
      collector_.expect(input_.signal.rate.seconds(static_cast<std::int64_t>(rest.size() / frame_bytes)));
      for (std::int64_t frame = first_frame; !rest.empty();
           frame += static_cast<std::int64_t>(block_frames)) {
        check_interruption();
        const auto block = rest.first(std::min(rest.size(), block_frames * frame_bytes));
        chain_.push({.first_frame = frame, .borrowed = block});
        rest = rest.subspan(block.size());
      }
      if (is_last) chain_.end_segment(Ending::end_of_stream);
    });
  }

  /// All events of the stream.
  nb::tuple play_events(const Samples& records, std::int64_t frames) {
    return run([&] {
      Events events{0, frames};
      events.unpack(bytes_of(records), EventLayout(input_.events.fields).record_bytes);
      chain_.push(events);
      chain_.end_segment(Ending::end_of_stream);
    });
  }

  /// With `only_learns`, it stops at the first output.
  nb::tuple play(const Input& input, bool shows_progress, bool only_learns) {
    return run([&] {
      OpenedSource opened = input.open({*context_.device, logger_});
      const Source::Traits& source = opened.source->traits();
      Playback playback = playback_of(input, messages_, shows_progress);
      playback.has_enough = [&] { return only_learns && collector_.origin; };
      if (!only_learns) collector_.expect(source.signal.rate.seconds(source.recorded_frames));
      dsp::play(opened, chain_, playback);
    });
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

  nb::tuple run(const std::function<void()>& work) {
    Collector::Output output;
    std::size_t channels = 0;
    messages_.run([&] {
      const std::scoped_lock locked(lock_);
      if (std::exchange(is_broken_, true))
        fail(ErrorCode::settings, "the stream has failed or was interrupted before; make a new one");
      work();
      is_broken_ = false;
      output = collector_.take();
      channels = collector_.format.signal.channels();
    });
    return nb::make_tuple(std::move(output.bytes).to_numpy(), output.segments, channels);
  }

  Context context_;
  Messages messages_;
  Logger logger_;
  Collector collector_;
  Chain chain_;
  StreamFormat input_;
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
                       .playback = playback_of(input, messages, shows_progress)};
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
      .def("play", &PythonChain::play)
      .def("play_events", &PythonChain::play_events)
      .def("set", &PythonChain::set)
      .def_prop_ro("output", &PythonChain::output)
      .def_prop_ro("learned", &PythonChain::learned)
      .def_prop_ro("latency", &PythonChain::latency_s)
      .def_prop_ro("reach", &PythonChain::reach_s);
  module.def("sort", sort_input);
}

}  // namespace dsp::python
