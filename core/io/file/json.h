// Reads and writes JSON with nlohmann-json. Its header is slow to compile, so only json.cpp includes it.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/io/file/input_file.h"

namespace dsp {

/// A value read from a JSON file, or the absence of one. A getter that finds the wrong type throws an error
/// that names the file and the key.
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
  /// The length of a list.
  [[nodiscard]] std::size_t size() const;

  /// True and false count as 1 and 0.
  [[nodiscard]] double number() const;
  [[nodiscard]] double number(double otherwise) const { return *this ? number() : otherwise; }
  [[nodiscard]] double positive() const;
  [[nodiscard]] std::int64_t whole(std::int64_t minimum = 0,
                                   std::int64_t maximum = std::int64_t{1} << 53) const;
  [[nodiscard]] std::vector<double> numbers() const;
  /// A string, or a number formatted as one.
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

class JsonValue;
using JsonList = std::vector<JsonValue>;
/// Members are written in this order.
using JsonObject = std::vector<std::pair<std::string, JsonValue>>;

/// An immutable value to be written as JSON: `JsonValue(JsonObject{{"rate", 30000}, {"unit", "uV"}}).line()`.
class JsonValue {
 public:
  // The constructors are implicit, so that code that builds a document reads like JSON.
  JsonValue(std::nullptr_t = nullptr);
  JsonValue(bool truth);
  JsonValue(std::int64_t number);
  JsonValue(std::integral auto number) : JsonValue(static_cast<std::int64_t>(number)) {}
  /// A whole number is written without a decimal point. NaN and infinity become null.
  JsonValue(double number);
  /// Text that is not UTF-8 is read as Latin-1.
  JsonValue(std::string_view text);
  JsonValue(const std::string& text) : JsonValue(std::string_view(text)) {}
  JsonValue(const char* text) : JsonValue(std::string_view(text)) {}
  JsonValue(const JsonList& items);
  JsonValue(const JsonObject& members);
  template <class Item>
  JsonValue(const std::vector<Item>& items) : JsonValue(JsonList(items.begin(), items.end())) {}
  template <class Item>
  JsonValue(const std::optional<Item>& item) : JsonValue(item ? JsonValue(*item) : JsonValue()) {}

  /// A number that keeps its decimal point when whole, so that Python reads a float.
  static JsonValue real(double number);
  /// `text` must be valid JSON.
  static JsonValue parse(std::string_view text);

  /// The value on one line, spaced like Python's `json.dumps`.
  [[nodiscard]] std::string line() const;
  /// The text of a file, with a final newline. Each outermost member gets a line, and so does each record of
  /// a list, such as a channel.
  [[nodiscard]] std::string document() const;

 private:
  struct Tree;
  explicit JsonValue(Tree tree);

  std::shared_ptr<const Tree> tree_;
};

/// `text` in quotes, escaped and as valid UTF-8, for use in a message.
std::string json_string(std::string_view text);

}  // namespace dsp
