// Reads groups, datasets and attributes of an HDF5 file.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/io/file/npy_header.h"

namespace dsp {

/// Hold this during every call of HDF5, most builds of which are not thread-safe.
inline std::recursive_mutex& hdf5_lock() {
  static std::recursive_mutex lock;
  return lock;
}

/// A group or a dataset, which keeps its file open. Any thread may use it, and every method may throw.
class Hdf5Object {
 public:
  /// The root group. `label` names the file in errors.
  static std::shared_ptr<const Hdf5Object> open(const std::filesystem::path& path, const std::string& label);
  virtual ~Hdf5Object() = default;

  /// "location=a.nwb: /acquisition/series", for messages.
  [[nodiscard]] virtual const std::string& label() const = 0;

  /// The names in a group; none for a dataset.
  [[nodiscard]] virtual std::vector<std::string> members() const = 0;
  /// Null if there is none.
  [[nodiscard]] virtual std::shared_ptr<const Hdf5Object> member(const std::string& path) const = 0;

  /// Nothing unless there is such an attribute of one number.
  [[nodiscard]] virtual std::optional<double> number_attribute(const char* name) const = 0;
  /// Empty unless there is such an attribute of one string.
  [[nodiscard]] virtual std::string text_attribute(const char* name) const = 0;

  // The remaining methods apply to datasets.
  [[nodiscard]] virtual std::vector<std::uint64_t> shape() const = 0;
  /// Empty unless it is stored in chunks.
  [[nodiscard]] virtual std::vector<std::uint64_t> chunk_shape() const = 0;
  /// The row and column of each chunk that was written, in a chunked dataset of one or two dimensions.
  /// Nothing if all were. Throws if it would have to look for more than `max_chunks`.
  [[nodiscard]] virtual std::optional<std::vector<std::array<std::uint64_t, 2>>> written_chunks(
      std::size_t max_chunks) const = 0;
  /// Nothing unless it holds plain numbers, in either byte order.
  [[nodiscard]] virtual std::optional<NpyType> type() const = 0;
  /// The file and byte offset of the values, if they are stored contiguously and as type `as`. It may be
  /// another file, reached through an external link.
  [[nodiscard]] virtual std::optional<std::pair<std::filesystem::path, std::uint64_t>> plain_place(
      NpyType as) const = 0;
  /// Whole rows from `first_row` on, converted to `as`.
  virtual void read(std::uint64_t first_row, NpyType as, std::span<std::byte> to) const = 0;
  /// The strings of a one-dimensional dataset. Empty if they are more than the limit on channels.
  [[nodiscard]] virtual std::vector<std::string> texts() const = 0;
};

}  // namespace dsp
