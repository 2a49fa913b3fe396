// libFuzzer's target: puts its input in the place of a sound file, and has that read. fuzz.py runs it.
//
//   fuzz-parsers [LIBFUZZER_OPTION...] --READER:FILE:LOCATION...
//
// The input's first byte chooses among the arguments. A refusal is a `dsp::Error`; any other exception, and
// all that a sanitizer sees, is a finding.
#include <zlib.h>

#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/io/events/event_layout.h"
#include "core/io/events/read_events.h"
#include "core/io/formats/packets.h"
#include "core/io/formats/templates/template_file.h"
#include "core/io/open_recording.h"
#include "core/io/probes/probe_file.h"
#include "core/signal/channel_choice.h"

namespace {

using namespace dsp;

Signal four_channels() {
  Signal signal{{30000, 1}, ChannelTable(4)};
  for (int index = 0; index < 4; ++index) signal.table[index].name = fmt::format("AP{}", index);
  return signal;
}

void read_recording(const std::string& location, const std::string& /*content*/) {
  for (const FoundStream& stream : find_streams(location)) {
    const auto recording = open_stream(stream, {.rate_hz = 1000}, {});
    const Selection all(recording->signal(), "all");
    const std::vector<FrameSpan> runs = recording->runs();
    if (runs.empty()) continue;
    for (const FrameSpan run : {runs.front(), runs.back()}) {
      const std::int64_t frames = std::min<std::int64_t>(run.end - run.first, 3);
      std::vector<std::byte> bytes(frames * recording->frame_bytes());
      if (frames == 0) continue;
      recording->read(run.first, all, bytes);
      recording->read(run.end - frames, all, bytes);
    }
    recording->report();
  }
}

void read_event_file(const std::string& location, const char* select) {
  const RecordedEvents recorded = read_events({location, "", 1000, select}, {});
  const Events& events = recorded.events;
  if (events.packed_bytes() != events.records.size() * EventLayout(recorded.kind.fields).record_bytes ||
      !std::ranges::is_sorted(events.records, {}, &Event::frame))
    std::abort();
}

/// Random changes would never get past the checks.
void mend_checks(std::string& stream) {
  constexpr std::size_t header_bytes = 40;
  const auto check_of = [&](std::size_t place, std::size_t size) {
    return static_cast<std::uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(stream.data() + place), size));
  };
  const auto put = [&](std::size_t place, std::uint32_t word) {
    std::memcpy(&stream[place], &word, sizeof word);
  };
  std::uint32_t description = 0, size = 0;
  for (std::size_t place = 0; place + header_bytes <= stream.size(); place += header_bytes + size) {
    std::memcpy(&size, &stream[place + 8], sizeof size);
    const std::uint32_t payload =
        check_of(place + header_bytes, std::min<std::size_t>(size, stream.size() - place - header_bytes));
    if (stream[place + 6] == 0) description = payload;
    if (stream[place + 6] == 1 || stream[place + 6] == 4) put(place + 12, description);
    put(place + 32, payload);
    put(place + 36, check_of(place, 36));
  }
}

void read_packets(const std::string& /*location*/, const std::string& content) {
  struct Receiver final : PacketReader::Receiver {
    void describe(const StreamDescription& description) override { row_bytes = description.row_bytes(); }
    void receive(std::int64_t first_frame, std::int64_t end_frame, std::span<const std::byte> rows) override {
      if (first_frame < 0 || end_frame < first_frame || rows.size() % row_bytes != 0) std::abort();
    }
    void end() override {}
    std::size_t row_bytes = 0;
  } receiver;
  std::string stream = content;
  mend_checks(stream);
  const auto bytes = std::as_bytes(std::span(stream));
  PacketReader reader;
  reader.read(bytes.first(bytes.size() / 3), receiver);
  reader.read(bytes.subspan(bytes.size() / 3), receiver);
}

using Reader = void (*)(const std::string& location, const std::string& content);
const std::map<std::string, Reader> readers{
    {"recording", read_recording},
    {"events", [](const std::string& location, const std::string&) { read_event_file(location, ""); }},
    {"spikes", [](const std::string& location, const std::string&) { read_event_file(location, "spikes"); }},
    {"packets", read_packets},
    {"probe",
     [](const std::string& location, const std::string&) {
       Signal signal = four_channels();
       apply_probe_file(location, signal.table, {});
     }},
    {"parameters",
     [](const std::string& location, const std::string&) { load_parameters("file", location); }},
    {"templates", [](const std::string& location,
                     const std::string&) { load_templates({location}, four_channels(), 1, {}); }},
    {"channels", [](const std::string&,
                    const std::string& text) { choose_channels("list", text, four_channels().table); }},
    {"numbers", [](const std::string&, const std::string& text) { parse_number_list("list", text); }},
    {"fields", [](const std::string&, const std::string& text) { static_cast<void>(EventLayout(text)); }},
};

struct Target {
  Reader reader;
  std::string file, location, sound_content;
};
std::vector<Target> targets;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    if (!argument.starts_with("--")) continue;
    std::istringstream words{std::string(argument.substr(2))};
    std::string reader, file, location;
    for (std::string* word : {&reader, &file, &location}) std::getline(words, *word, ':');
    const auto content = std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf();
    targets.push_back({readers.at(reader), file, location, content.str()});
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return -1;
  const Target& target = targets.at(data[0] % targets.size());
  const std::string content(data + 1, data + size);
  std::ofstream(target.file, std::ios::binary) << content;
  try {
    target.reader(target.location, content);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // That is what bad input should get.
  }
  std::ofstream(target.file, std::ios::binary) << target.sound_content;
  return 0;
}
