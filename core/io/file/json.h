// Reads JSON with errors that name the file and the key, and keeps its heavy parser out of other files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/file/input_file.h"

namespace dsp {

/// A value of a document, or the absence of one. Each getter throws unless it can answer.
class Json {
 public:
  /// Python's NaN and Infinity read as null.
  explicit Json(const InputFile& file);

  /// "location=a.json: probes[0].ndim", for messages.
  [[nodiscard]] std::string label() const;

  /// False if it is absent or null.
  explicit operator bool() const;
  [[nodiscard]] bool is_number() const;
  [[nodiscard]] bool is_text() const;
  [[nodiscard]] bool is_list() const;

  /// Absent unless this is an object with that key.
  Json operator[](std::string_view key) const;
  /// Absent unless this is a list that long.
  [[nodiscard]] Json at(std::size_t index) const;
  /// Of a list.
  [[nodiscard]] std::size_t size() const;

  /// True and false count as 1 and 0.
  [[nodiscard]] double number() const;
  [[nodiscard]] double number(double otherwise) const { return *this ? number() : otherwise; }
  [[nodiscard]] double positive() const;
  [[nodiscard]] std::int64_t whole(std::int64_t minimum = 0,
                                   std::int64_t maximum = std::int64_t{1} << 53) const;
  [[nodiscard]] std::vector<double> numbers() const;
  /// A number is spelt out.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string text(const std::string& otherwise) const { return *this ? text() : otherwise; }

  /// Throws "... must be `wanted`".
  [[noreturn]] void refuse(std::string_view wanted) const;

 private:
  struct Document;
  Json(std::shared_ptr<const Document> document, const void* value, std::string path);

  std::shared_ptr<const Document> document_;
  /// One of the parser's values, or null.
  const void* value_ = nullptr;
  std::string path_;
};

/// In quotes, and as valid UTF-8.
std::string json_string(std::string_view text);
/// The shortest digits that read back the same; null unless it is finite.
std::string json_number(double number);

}  // namespace dsp
