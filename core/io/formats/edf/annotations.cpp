// Reads the annotations of EDF+ and BDF+. In each record they form lists such as "+1.5\x15"
// "0.2\x14Tone\x14\0": an onset, perhaps a duration, and any number of texts. A record's first list gives the
// record's own time.
#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/text.h"
#include "core/io/events/event_readers.h"
#include "core/io/file/binary_reader.h"
#include "core/io/formats/edf/header.h"
#include "core/io/formats/readers.h"

namespace dsp {
namespace {

class AnnotationLists {
 public:
  explicit AnnotationLists(Rate rate) : rate_(rate) { lists.channel_of("annotations"); }

  void add_all(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view list = take_until(bytes, {"\0", 1});
      if (!list.empty() && !add(list)) ++damaged;
    }
  }

  MarkerLists lists;
  std::size_t damaged = 0;

 private:
  bool add(std::string_view list) {
    if (!list.ends_with('\x14')) return false;
    std::string_view times = take_until(list, "\x14");
    const std::optional<double> onset_s = number_in_cell(take_until(times, "\x15")),
                                duration_s = times.empty() ? 0 : number_in_cell(times);
    if (!onset_s || !duration_s || !std::isfinite(*onset_s + *duration_s) || *duration_s < 0) return false;
    // The header's start is a whole second, and the first record may begin after it.
    if (!start_s_) start_s_ = list.empty() || list.starts_with('\x14') ? *onset_s : 0;
    // Onsets have few decimals. Like MNE, this does not let their last ones decide a tie.
    const std::int64_t frame = nearest_frame(std::round((*onset_s - *start_s_) * 1e6) / 1e6, rate_);
    while (!list.empty()) {
      if (const std::string_view text = take_until(list, "\x14"); !text.empty())
        lists.markers.push_back({frame, 0, 1, no_code, *duration_s, std::string(text)});
    }
    return true;
  }

  Rate rate_;
  std::optional<double> start_s_;
};

}  // namespace

std::vector<FoundStream> signals_of_edf(const std::filesystem::path& file) {
  return read_edf_header({"location", file}).streams.empty() ? std::vector<FoundStream>() : find_edf(file);
}

RecordedEvents read_edf_annotations(const EventInput& input) {
  const InputFile file("location", input.file);
  EdfHeader header = read_edf_header(file);
  std::erase_if(header.annotations, [](const EdfSignal& signal) { return signal.samples == 0; });
  if (header.annotations.empty())
    throw NoEvents(
        ErrorCode::format,
        fmt::format(
            "{} has no annotations; for the codes on a channel such as Status use dspfilesrc select=Status ! "
            "dspcrossings",
            file.label()));
  const std::uint64_t records = (file.size() - header.bytes) / header.record_bytes;
  if (static_cast<double>(records) < header.claimed_records)
    input.logger.warn_of_loss(
        fmt::format("{} is cut short: it has {} of its {} records, so later annotations are missing",
                    file.label(), records, header.claimed_records));
  AnnotationLists found(input.rate());
  for (std::uint64_t record = 0; record < records; ++record) {
    for (const EdfSignal& signal : header.annotations) {
      BinaryReader reader(file, header.bytes + record * header.record_bytes + signal.start);
      found.add_all(reader.bytes(signal.samples * traits(header.format).bytes));
    }
  }
  if (found.damaged > 0)
    input.logger.warn_of_loss(
        fmt::format("{} has {} damaged annotations, which are left out", file.label(), found.damaged));
  return input.pack(std::move(found.lists));
}

}  // namespace dsp
