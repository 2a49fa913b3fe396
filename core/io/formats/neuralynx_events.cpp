// Reads Neuralynx's Events.nev: a header of text, and then records with a time, a TTL word and a text.
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/events/event_readers.h"
#include "core/io/file/binary_reader.h"
#include "core/io/formats/readers.h"

namespace dsp {
namespace {

#pragma pack(push, 1)
struct NeuralynxEvent {
  std::int16_t reserved, system, size;
  std::uint64_t time_us;
  std::int16_t id;
  std::uint16_t word;
  char unused[38];
  char text[128];
};
#pragma pack(pop)
static_assert(sizeof(NeuralynxEvent) == 184);

std::vector<std::filesystem::path> files_beside(const std::filesystem::path& file,
                                                std::string_view extension) {
  constexpr std::size_t max_entries = 100000;
  std::vector<std::filesystem::path> files =
      folder_entries(std::filesystem::absolute(file).parent_path(), max_entries);
  std::erase_if(files, [&](const std::filesystem::path& path) {
    return extension_of(path) != extension || path.filename().string().starts_with('.');
  });
  return files;
}

/// A text such as "TTL Input on AcqSystem1_0 board 0 port 1 value (0x0004)." names its port. Its code is its
/// word.
void add_neuralynx_events(const EventInput& input, const InputFile& file, MarkerLists& lists) {
  constexpr std::size_t header_bytes = 16384;
  BinaryReader reader(file);
  if (!reader.bytes(header_bytes).starts_with("########"))
    fail(ErrorCode::format, "{} is an event file of neither Blackrock nor Neuralynx", file.label());
  while (reader.left() >= sizeof(NeuralynxEvent)) {
    const auto event = reader.next<NeuralynxEvent>();
    const std::string text(trimmed({event.text, std::ranges::find(event.text, '\0')}));
    const std::size_t value = text.find(" value (");
    const bool is_word = event.word != 0 || text.starts_with("TTL ") || text.starts_with("RecID");
    const std::string list = !is_word                     ? "messages"
                             : value == std::string::npos ? "TTL"
                                                          : text.substr(0, value);
    lists.markers.push_back({input.frame_at(1e-6 * static_cast<double>(event.time_us)),
                             lists.channel_of(list), 1, is_word ? std::int64_t{event.word} : no_code, 0,
                             text});
  }
  if (reader.left() > 0) input.logger.warn_of_loss(fmt::format("{} ends within an event", file.label()));
}

}  // namespace

std::vector<FoundStream> signals_of_neuralynx(const std::filesystem::path& file) {
  return extension_of(file) == ".ncs" ? find_neuralynx(file) : neuralynx_streams(files_beside(file, ".ncs"));
}

RecordedEvents read_neuralynx_events(const EventInput& input) {
  const std::vector<std::filesystem::path> files =
      extension_of(input.file) == ".nev" ? std::vector{input.file} : files_beside(input.file, ".nev");
  if (files.empty())
    throw NoEvents(ErrorCode::not_found, input.label + " has no .nev file of events beside it");
  MarkerLists lists;
  for (const std::filesystem::path& path : files) add_neuralynx_events(input, {"", path}, lists);
  if (input.signal || lists.markers.empty()) return input.pack(std::move(lists));
  // The clock may count from 1970, so without a signal the first event is frame 0.
  const std::int64_t first = std::ranges::min(lists.markers, {}, &Marker::frame).frame;
  for (Marker& marker : lists.markers) marker.frame -= first;
  RecordedEvents recorded = input.pack(std::move(lists));
  recorded.metadata = std::make_shared<Metadata>(Metadata{input.rate().seconds(first)});
  return recorded;
}

}  // namespace dsp
