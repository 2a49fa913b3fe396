// Reads the fields of a binary header one after another. Numbers are little-endian.
#pragma once

#include <cstring>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/io/file/input_file.h"

namespace dsp {

class BinaryReader {
 public:
  explicit BinaryReader(const InputFile& file, std::uint64_t start = 0) : position(start), file_(file) {}

  [[nodiscard]] std::uint64_t left() const { return file_.size() - std::min(position, file_.size()); }
  template <class Plain>
  Plain next() {
    Plain value{};
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }
  std::string bytes(std::uint64_t count) {
    if (count > left())
      fail(ErrorCode::format, "{} ends within its header; it is cut short or damaged", file_.label());
    if (count > limits::parameter_file_bytes)
      fail(ErrorCode::format, "{} has a header beyond the limit of {} MiB", file_.label(),
           limits::parameter_file_bytes >> 20);
    std::string all(count, '\0');
    file_.read(std::exchange(position, position + count), std::as_writable_bytes(std::span(all)));
    return all;
  }
  /// A field of that size, up to its first byte of 0.
  std::string text(std::uint64_t count) {
    std::string all = bytes(count);
    return all.substr(0, all.find('\0'));
  }

  std::uint64_t position;

 private:
  const InputFile& file_;
};

}  // namespace dsp
