// Ties a folder for Phy to the raw files: params.py, the channels' columns, and the row of each frame.
//
// Phy reads its files one after another, and knows no pauses. If it cannot show the recording, the folder
// names no file, and has the recording's frames and physical units.
#pragma once

#include "core/io/formats/phy/channels.h"
#include "core/io/metadata.h"

namespace dsp::phy {

class RawData {
 public:
  /// `files` may be null. `signal` is the sorter's input.
  RawData(const RawFiles* files, const Signal& signal, const Channels& channels);

  /// Empty if Phy cannot show the recording.
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }
  /// The column of each of the channels.
  [[nodiscard]] const std::vector<std::int32_t>& columns() const { return columns_; }
  /// What 1 in a template stands for, in the signal's unit. Templates are in counts if the file is.
  [[nodiscard]] double gain_of(const Channel& channel) const;
  [[nodiscard]] std::int64_t row_of(std::int64_t frame) const;
  [[nodiscard]] std::string params_text() const;

 private:
  /// From `first_frame` on, rows are frames plus `shift`.
  struct Shift {
    std::int64_t first_frame, shift;
  };

  /// Each returns whether Phy can read the files that way.
  bool find_columns(const ChannelTable& stored, const ChannelTable& table, const Channels& channels);
  bool find_rows(const std::vector<RawStretch>& stretches);

  Rate rate_;
  SampleFormat format_ = SampleFormat::f32;
  std::size_t file_channels_;
  std::uint64_t header_bytes_ = 0;
  std::vector<std::string> paths_;
  std::vector<std::int32_t> columns_;
  std::vector<Shift> shifts_;
};

}  // namespace dsp::phy
