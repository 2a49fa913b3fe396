// Other sorters count the rows of the file that they were given, and know nothing of pauses or of other
// triggers.
#pragma once

#include "core/io/recording.h"
#include "core/run/align/aligner.h"

namespace dsp {

/// The files that `dat_path` names in the params.py of a sorter's folder.
std::vector<std::filesystem::path> sorted_files(const std::filesystem::path& folder);

/// The stream of those files. Throws if it cannot be found.
SyncedStream& sorted_stream(const std::filesystem::path& folder, Aligner& aligner,
                            const StreamSettings& settings);

class SortedRows {
 public:
  /// The rows are those of `files`, one after another, if they are the stream's own. Otherwise they are all
  /// of the stream's. `label` names the input in errors.
  SortedRows(const SyncedStream& stream, const std::vector<std::filesystem::path>& files, std::string label);

  /// Throws if the row lies beyond the end.
  [[nodiscard]] std::int64_t frame_of(std::int64_t row) const;
  [[nodiscard]] Spans frames() const;

 private:
  struct Part {
    std::int64_t first_row;
    FrameSpan frames;
  };

  std::string label_, stream_label_;
  std::vector<Part> parts_;
  std::int64_t rows_ = 0;
};

}  // namespace dsp
