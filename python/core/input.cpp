#include "python/core/input.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "core/engine/upstream/replay.h"
#include "core/io/events/read_events.h"
#include "core/io/formats/spikeinterface/history.h"
#include "core/io/metadata.h"
#include "core/run/device_source.h"
#include "core/run/file_source.h"
#include "core/run/sorting_run.h"
#include "python/core/device_array.h"
#include "python/core/host_array.h"
#include "python/core/lost_frames.h"

namespace dsp::python {
namespace {

using Spans = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// Its frames come from a Python function of (first, end), which returns an array in C order.
class PythonRecording final : public Recording {
 public:
  struct Description {
    std::shared_ptr<const nb::object> read;
    StreamFormat format;
    std::vector<FrameSpan> segments;
    std::vector<RawStretch> stretches;
  };

  explicit PythonRecording(const Description& described)
      : Recording(described.format.signal, described.format.format,
                  described.segments.empty() ? 0 : described.segments.back().end),
        described_(described) {}

  [[nodiscard]] std::vector<FrameSpan> runs() const override { return described_.segments; }
  [[nodiscard]] std::vector<RawStretch> raw_stretches() const override { return described_.stretches; }

  // A call into another package may cost as much as thousands of frames, so blocks share one.
  void prepare(FrameSpan wanted, Device& /*device*/) const override {
    constexpr std::size_t bytes_per_call = std::size_t{16} << 20;
    if (prepared_.holds(wanted)) return;
    const auto segment = std::ranges::upper_bound(described_.segments, wanted.first, {}, &FrameSpan::end);
    const auto frames = static_cast<std::int64_t>(bytes_per_call / frame_bytes());
    prepared_ = fetch({wanted.first, std::clamp(wanted.first + frames, wanted.end, segment->end)});
  }

  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override {
    const FrameSpan wanted{first_frame, first_frame + static_cast<std::int64_t>(to.size() / frame_bytes())};
    const Fetched fetched = prepared_.holds(wanted) ? prepared_ : fetch(wanted);
    std::memcpy(to.data(), fetched.bytes + (first_frame - fetched.frames.first) * frame_bytes(), to.size());
  }

 private:
  struct Fetched {
    FrameSpan frames;
    std::shared_ptr<const nb::object> owner;
    const std::byte* bytes = nullptr;

    [[nodiscard]] bool holds(FrameSpan span) const {
      return span.first >= frames.first && span.end <= frames.end;
    }
  };

  [[nodiscard]] Fetched fetch(FrameSpan frames) const {
    const nb::gil_scoped_acquire held;
    nb::object samples = (*described_.read)(frames.first, frames.end);
    const auto array = nb::cast<nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>(samples, false);
    if (array.nbytes() != (frames.end - frames.first) * frame_bytes())
      throw nb::value_error("the recording gave another number of samples than it was asked for");
    return {frames, share(std::move(samples)), static_cast<const std::byte*>(array.data())};
  }

  Description described_;
  mutable Fetched prepared_;
};

/// `files` is empty, or has for each segment the raw file that holds it and nothing else.
Input from_function(nb::callable read, const StreamFormat& format, const Spans& segments,
                    const std::vector<nb::bytes>& files, std::uint64_t header_bytes) {
  check_channel_count(std::ssize(format.signal.table));
  PythonRecording::Description described{share(std::move(read)), format};
  std::vector<std::int64_t> breaks;
  for (std::size_t index = 0; const auto& [first, end] : segments) {
    if (!files.empty())
      described.stretches.push_back({files.at(index++).c_str(), header_bytes, end - first, 0, {first, end}});
    if (first == end) continue;
    if (!described.segments.empty()) breaks.push_back(first);
    described.segments.push_back({first, end});
  }
  const auto reopen = [described] { return std::make_shared<PythonRecording>(described); };
  const auto open = [reopen](const SourceContext& context) {
    const auto recording = reopen();
    return OpenedSource{.source = std::make_unique<RecordingSource>(context, recording, Excerpt{}),
                        .replay = std::make_shared<Replay>(*recording, reopen, "all"),
                        .metadata = metadata_with_files(*recording)};
  };
  return {open, breaks, {"appsrc"}, reopen(), {format.signal, "all"}};
}

Input from_file(const nb::dict& options, bool is_strict) {
  ElementSettings settings{"dspfilesrc", options_of(file_options())};
  settings.values = values_from(settings.options, options);
  const FileSettings file = checked_settings_from(file_options(), settings.values);
  const Messages messages;
  std::shared_ptr<const Recording> recording;
  messages.run([&] { recording = open_recording(file.location, file, messages.logger(is_strict)); });
  return {std::bind_front(open_file, file),   {},      settings, recording,
          {recording->signal(), file.select}, messages};
}

Input from_device(const LentBytes& samples, const StreamFormat& format) {
  check_channel_count(std::ssize(format.signal.table));
  return {std::bind_front(open_device_samples, samples.bytes, format),
          {},
          {"appsrc"},
          nullptr,
          {format.signal, "all"}};
}

StreamFormat format_of(const Input& input) { return {input.selection.signal(), input.recording->format()}; }

/// The frames must lie in one segment.
nb::object read_frames(const Input& input, std::int64_t first, std::int64_t end) {
  HostArray samples;
  input.messages.run([&] {
    const std::size_t frame_bytes =
        input.selection.signal().channels() * traits(input.recording->format()).bytes;
    input.recording->read(first, input.selection, samples.grow((end - first) * frame_bytes));
    input.recording->report();
  });
  return std::move(samples).to_numpy();
}

/// The packed records, their format, the searched spans, the losses, and the time of frame 0.
nb::tuple read_event_file(const nb::dict& texts, double rate_hz, bool is_strict) {
  const auto text = [&](const char* name) { return std::string(nb::cast<nb::bytes>(texts[name]).c_str()); };
  const EventQuery query{text("location"),        text("stream_name"), rate_hz,
                         text("select"),          text("time_column"), text("frame_column"),
                         text("duration_column"), text("code_column"), text("text_column")};
  RecordedEvents recorded;
  HostArray packed;
  const Messages messages;
  messages.run([&] {
    recorded = read_events(query, messages.logger(is_strict));
    recorded.events.pack(packed.grow(recorded.events.packed_bytes()));
  });
  Spans searched;
  for (const FrameSpan span : recorded.searched) searched.emplace_back(span.first, span.end);
  return nb::make_tuple(
      std::move(packed).to_numpy(), StreamFormat{recorded.signal, SampleFormat::f32, recorded.kind}, searched,
      recorded.metadata ? lost_frames_of(recorded.metadata->losses, recorded.signal.rate) : LostFrames{},
      recorded.metadata ? recorded.metadata->start_s : std::nullopt);
}

}  // namespace

void bind_input(nb::module_& module) {
  module.def("spike_band_of", [](const nb::bytes& path) { return to_str(spike_band_of(path.c_str())); });
  module.def("read_events", read_event_file);
  module.def("was_saved_shifted",
             [](const nb::bytes& folder) { return read_saved_history(folder.c_str(), {}).is_aligned; });
  module.def("backend_of_array", backend_of_array);
  nb::class_<LentBytes>(module, "LentBytes").def(nb::init<const nb::capsule&, const Context&>());
  nb::class_<Input>(module, "Input")
      .def_static("from_device", from_device)
      .def_static("from_file", from_file)
      .def_static("from_function", from_function)
      .def("read", read_frames)
      .def_prop_ro("format", format_of)
      .def_prop_ro("segments",
                   [](const Input& input) {
                     Spans segments;
                     for (const FrameSpan run : input.recording->runs())
                       segments.emplace_back(run.first, run.end);
                     return segments;
                   })
      .def_prop_ro("start_time", [](const Input& input) {
        // An array on a device has no recording.
        return input.recording && input.recording->metadata() ? input.recording->metadata()->start_s
                                                              : std::nullopt;
      });
}

}  // namespace dsp::python
