// Makes a folder for Phy appear whole or not at all, and never at the cost of somebody's curation.
//
// The files are written to a hidden folder inside it, and moved up at the end. An earlier sorting stays until
// then. params.py, without which no program opens the folder, is the first to go and the last to come.
#pragma once

#include "core/io/formats/npy_writer.h"

namespace dsp::phy {

/// Throws unless a `StagedFolder` could be made there. Touches nothing.
void check_destination(const Destination& folder);

template <class Number>
inline constexpr NpyType npy_type_of{std::is_floating_point_v<Number> ? 'f'
                                     : std::is_signed_v<Number>       ? 'i'
                                                                      : 'u',
                                     sizeof(Number)};

class StagedFolder {
 public:
  explicit StagedFolder(Destination folder);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  /// Removes all that it has made, unless `commit` was called.
  ~StagedFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return folder_.path; }
  /// Where to write the file that will have this name, which may start with "model/".
  [[nodiscard]] Destination file(const std::string& name) const;
  void write_text(const std::string& name, std::string_view text) const;
  template <class Number>
  void write_array(const std::string& name, const std::vector<Number>& values,
                   const std::vector<std::size_t>& row_shape = {}) const {
    NpyWriter writer(file(name), npy_type_of<Number>, row_shape);
    writer.write(std::as_bytes(std::span(values)));
    writer.close();
  }

  /// Replaces the earlier sorting, if there is one. All files must be closed.
  void commit();

 private:
  void discard() noexcept;

  Destination folder_;
  std::filesystem::path stage_;
  bool has_made_folder_ = false;
};

}  // namespace dsp::phy
