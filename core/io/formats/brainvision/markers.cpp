// Reads BrainVision's marker file. Each marker has a type, a description, a row of the data file and a
// length. Their texts and codes are those of MNE.
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/events/event_readers.h"
#include "core/io/formats/brainvision/sections.h"
#include "core/io/formats/readers.h"

namespace dsp {
namespace brainvision {
namespace {

std::int64_t code_of(std::string_view text) {
  static const std::map<std::string_view, std::int64_t> numbered{
      {"Event/", 0}, {"Stimulus/S", 0}, {"Response/R", 1000}, {"Optic/O", 2000}};
  if (text == "New Segment/") return 99999;
  if (text == "SyncStatus/Sync On") return 99998;
  const std::size_t split = text.size() - std::min<std::size_t>(text.size(), 3);
  const auto first = numbered.find(text.substr(0, split));
  const auto number = parse_number<std::uint16_t>(trimmed(text.substr(split)));
  return first != numbered.end() && number ? first->second + *number : no_code;
}

/// Finds the frame of a row of the data file, which lacks the pauses.
class RowFrames {
 public:
  explicit RowFrames(const Spans& runs) {
    for (std::int64_t row = 0; const FrameSpan run : runs) {
      shifts_[row] = run.first - row;
      row += run.end - run.first;
    }
  }
  [[nodiscard]] std::int64_t operator()(std::int64_t row) const {
    return row + std::prev(shifts_.upper_bound(row))->second;
  }

 private:
  std::map<std::int64_t, std::int64_t> shifts_{{INT64_MIN, 0}};
};

std::filesystem::path marker_file_of(const std::filesystem::path& file) {
  if (extension_of(file) == ".vmrk") return file;
  const std::filesystem::path header = extension_of(file) == ".vhdr" ? file : sibling(file, ".vhdr");
  const Sections sections(InputFile("", header));
  std::filesystem::path markers = companion(header, sections, "MarkerFile", ".vmrk");
  if (sections.text("Common Infos", "MarkerFile").empty() && !exists_at(markers))
    throw NoEvents(ErrorCode::not_found, sections.label + " names no MarkerFile");
  return markers;
}

}  // namespace
}  // namespace brainvision

std::vector<FoundStream> signals_of_brainvision(const std::filesystem::path& file) {
  std::vector<FoundStream> streams = find_brainvision(file);
  if (!streams.empty() || extension_of(file) != ".vmrk") return streams;
  return find_brainvision(
      companion(file, brainvision::Sections(InputFile("location", file)), "DataFile", ".eeg"));
}

RecordedEvents read_brainvision_markers(const EventInput& input) {
  using namespace brainvision;
  const Sections file(InputFile("", marker_file_of(input.file)));
  input.require_rate();
  const RowFrames frame_of(input.signal ? input.signal->runs() : Spans());
  MarkerLists lists;
  lists.first_text_code = 10001;
  for (std::size_t count = 0; const std::vector<std::string>& fields : file.lines("Marker Infos", 4)) {
    const std::string text = fields[0] + "/" + fields[1];
    const auto position = whole_code(parse_number<double>(fields[2]).value_or(NAN)),
               size = fields[3].empty() ? 0 : whole_code(parse_number<double>(fields[3]).value_or(NAN));
    ++count;
    if (!position || !size)
      fail(ErrorCode::format,
           "{}: marker {} has the position \"{:.40}\" and the size \"{:.40}\", which must be whole numbers; "
           "a comma "
           "in a description is written \\1",
           file.label, count, fields[2], fields[3]);
    // This one only gives the date.
    if (count == 1 && *position <= 1 && fields[0] == "New Segment") continue;
    lists.markers.push_back({frame_of(*position - 1), lists.channel_of(fields[0]), 1, code_of(text),
                             input.rate().seconds(std::max<std::int64_t>(*size, 0)), text});
  }
  return input.pack(std::move(lists));
}

}  // namespace dsp
