// Plays a file through a `Chain`, for in_process.py.
#include <algorithm>
#include <map>

#include "core/device/backends.h"
#include "core/engine/chain.h"
#include "core/engine/upstream/replay.h"
#include "core/io/live/recording_source.h"
#include "core/io/metadata.h"
#include "core/io/open_recording.h"
#include "tests/core/engine/results.h"

namespace dsp::test {

struct Request {
  const char *backend, *location, *select, *line;
  double rate_hz;
  std::int64_t block_frames;
  /// The stages take the stream as live, but it does not wait for the clock.
  bool is_live;
};

/// It is valid until the next call.
struct Reply {
  const char *error, *fields;
  const void* bytes;
  std::size_t size, channels;
};

namespace {

/// Each stays open, so that a GPU compiles a kernel only once.
Device& device_named(const std::string& backend) {
  static auto& opened = *new std::map<std::string, std::shared_ptr<Device>>;
  std::shared_ptr<Device>& device = opened[backend];
  if (!device) device = open_device({backend_named(backend).value()});
  return *device;
}

Reply play(const Request& request) {
  static std::optional<Results> results;
  Device& device = device_named(request.backend);
  const auto open = [&] { return open_recording(request.location, {.rate_hz = request.rate_hz}, {}); };
  const std::shared_ptr<const Recording> recording = open();
  RecordingSource source({device, {}, request.block_frames, request.is_live}, recording, {request.select});
  Chain chain(parse_launch_line(request.line), device.stream(), {}, results.emplace(device.stream()));
  chain.configure({source.traits().signal, source.traits().format, {}, request.is_live});
  chain.set_origin({std::make_shared<Replay>(*recording, open, request.select)});
  if (const auto& metadata = recording->metadata()) {
    const Selection selection(recording->signal(), request.select);
    chain.note({selection.signal().channels(), selection.chosen(metadata->losses)});
  }
  while (auto chunk = source.next({}))
    chain.push({.first_frame = chunk->first_frame, .bytes = std::move(chunk->bytes)});
  chain.end_segment(Ending::end_of_stream);
  return {nullptr, results->format.events.fields.c_str(), results->bytes.data(), results->bytes.size(),
          results->format.signal.channels()};
}

}  // namespace

/// Whether it is a stage, and gives events or floats.
extern "C" int is_plain_stage(const char* name) {
  return std::ranges::any_of(registered_stages(), [&](const StageInfo& stage) {
    return std::string_view(name) == stage.name && stage.ports.output != Port::stored_signal;
  });
}

extern "C" Reply run_chain(const Request* request) {
  static std::string message;
  try {
    return play(*request);
  } catch (const std::exception& error) {
    message = error.what();
    return {message.c_str()};
  }
}

}  // namespace dsp::test
