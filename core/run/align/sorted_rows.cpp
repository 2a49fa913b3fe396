#include "core/run/align/sorted_rows.h"

#include "core/base/text.h"
#include "core/io/formats/sidecar.h"
#include "core/io/formats/templates/sorter_folder.h"

namespace dsp {
namespace {

/// Whether it is an output of ours whose first row is not its recording's first frame.
bool starts_late(const std::filesystem::path& file) {
  if (!has_sidecar(file)) return false;
  const Sidecar sidecar = read_sidecar(Json(InputFile("", sidecar_path(file))));
  return !sidecar.segments.empty() && sidecar.segments[0].frames.first != 0;
}

}  // namespace

std::vector<std::filesystem::path> sorted_files(const std::filesystem::path& folder) {
  // The line is a string or a list of them. Kilosort leaves the backslashes of Windows as they are.
  const SorterFolder sorter(folder);
  std::string line = sorter.setting("dat_path");
  std::ranges::replace(line, '\\', '/');
  std::vector<std::filesystem::path> files;
  for (std::string_view rest = line; take_until(rest, "'\""), !rest.empty();)
    files.push_back(sorter.path() / take_until(rest, "'\""));
  return files;
}

SyncedStream& sorted_stream(const std::filesystem::path& folder, Aligner& aligner,
                            const StreamSettings& settings) {
  const std::vector<std::filesystem::path> files = sorted_files(folder);
  const bool can_be_opened = files.size() == 1 && exists_at(files[0]) &&
                             (exists_at(sibling(files[0], ".meta")) || has_sidecar(files[0]));
  const auto is_its_stream = [&](const SyncedStream& stream) {
    return std::ranges::any_of(stream.found.files, [&](const std::filesystem::path& file) {
      std::error_code ignored;
      return std::filesystem::equivalent(file, files[0], ignored);
    });
  };
  const auto checked = [&](SyncedStream& stream) -> SyncedStream& {
    const auto late = std::ranges::find_if(files, starts_late);
    if (late == files.end() || has_sidecar(stream.found.files[0])) return stream;
    fail(ErrorCode::settings,
         "{} counts the rows of {}, which starts later than {}; put from=FILE before it, with the file that "
         "was sorted",
         folder.string(), late->string(), stream.label);
  };
  if (!settings.location.empty()) return checked(aligner.stream_named(settings));
  // A processed copy, or another animal's run, may have the name of one of the recording's files.
  SyncedStream* namesake = files.empty() ? nullptr : aligner.stream_with(files[0], settings);
  if (namesake && (!can_be_opened || is_its_stream(*namesake))) return checked(*namesake);
  if (!can_be_opened) {
    fail(ErrorCode::settings,
         "the params.py of {} names no recording that can be found; put from=FILE before it, with the file "
         "that was sorted",
         folder.string());
  }
  StreamSettings named = settings;
  named.location = files[0];
  return aligner.stream_named(named);
}

SortedRows::SortedRows(const SyncedStream& stream, const std::vector<std::filesystem::path>& files,
                       std::string label)
    : label_(std::move(label)), stream_label_(stream.label) {
  const std::vector<RawStretch> stretches = stream.recording->raw_stretches();
  const auto add = [&](const std::filesystem::path& file, bool is_own_path) {
    const std::int64_t start = rows_;
    for (const RawStretch& stretch : stretches) {
      std::error_code ignored;
      const bool is_it = is_own_path ? file == stretch.path
                                     : file.stem() == std::filesystem::path(stretch.path).stem() ||
                                           std::filesystem::equivalent(file, stretch.path, ignored);
      if (!is_it) continue;
      parts_.push_back({start + stretch.first_row, stretch.frames});
      rows_ = start + stretch.rows;
    }
    return rows_ > start;
  };
  if (!files.empty() && std::ranges::all_of(files, [&](const auto& file) { return add(file, false); }))
    return;
  parts_.clear();
  rows_ = 0;
  const Spans runs = stream.recording->runs();
  if (!stretches.empty() && stretches.front().path == stretches.back().path) {
    add(stretches[0].path, true);
  } else if (runs.size() == 1) {
    parts_ = {{0, runs[0]}};
    rows_ = frames_in(runs);
  } else {
    fail(ErrorCode::settings,
         "{} counts the rows of a file, which may have the pauses of {} or not; put from=FILE before it, "
         "with the file that was sorted",
         label_, stream_label_);
  }
}

std::int64_t SortedRows::frame_of(std::int64_t row) const {
  // Kilosort pads its last batch, and may find a spike there.
  constexpr std::int64_t padding = 256;
  if (row >= rows_ + padding) {
    fail(ErrorCode::format,
         "{} has a spike at frame {}, but what was sorted of {} has only {}; put from=FILE before it, with "
         "the file that was sorted",
         label_, row, stream_label_, rows_);
  }
  const auto next = std::ranges::upper_bound(parts_, row, {}, &Part::first_row);
  const Part& part = next == parts_.begin() ? *next : *std::prev(next);
  return part.frames.first + row - part.first_row;
}

Spans SortedRows::frames() const {
  Spans spans;
  for (const Part& part : parts_) spans.push_back(part.frames);
  std::ranges::sort(spans, {}, &FrameSpan::first);
  return spans;
}

}  // namespace dsp
