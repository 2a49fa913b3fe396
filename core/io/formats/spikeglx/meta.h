// The syntax of SpikeGLX's .meta files: lines of key=value, where a table reads "(header)(row)(row)".
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dsp::spikeglx {

/// Values separated by commas, colons, semicolons or spaces. A getter that finds no valid value throws an
/// error that names the key.
class Fields {
 public:
  Fields(std::string_view origin, std::string_view text) : origin_(origin), text_(text) {}

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::string_view text(std::size_t index) const;
  /// A whole number, no larger than the limit on channels.
  [[nodiscard]] std::size_t count(std::size_t index) const;
  [[nodiscard]] std::vector<std::size_t> counts() const;
  [[nodiscard]] double number(std::size_t index) const;
  [[nodiscard]] double positive(std::size_t index) const;

 private:
  [[noreturn]] void refuse(std::size_t index, std::string_view wanted) const;

  std::string_view origin_, text_;
};

struct Table {
  Fields header;
  std::vector<Fields> rows;
};

/// Both texts must outlive the result. `origin` names the table in errors.
Table parse_table(std::string_view origin, std::string_view text);

/// A parsed .meta file. Keys are given without the "~" that marks tables. Results point into this object.
class Meta {
 public:
  explicit Meta(const std::filesystem::path& path);

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] bool has(std::string_view key) const { return entries_.contains(key); }
  /// Empty if the key is absent.
  [[nodiscard]] std::string_view text(std::string_view key) const;
  /// The values of all keys that start with `prefix`.
  [[nodiscard]] std::vector<std::string_view> texts_from(std::string_view prefix) const;
  /// Throws unless the key has exactly that many values.
  [[nodiscard]] Fields fields(std::string_view key, std::size_t size = 1) const;
  /// Throws if the key is absent and there is no `otherwise`.
  [[nodiscard]] double positive(std::string_view key, std::optional<double> otherwise = {}) const;
  /// Nothing if the key is absent or the table has no rows. Throws if it has fewer than `min_rows`.
  [[nodiscard]] std::optional<Table> table(std::string_view key, std::size_t min_rows = 0) const;

  /// The number of saved channels of each of `kinds` kinds, checked against the width of a frame.
  [[nodiscard]] std::vector<std::size_t> saved_counts(std::string_view key, std::size_t kinds) const;
  /// For each column of the file, the channel's index among those acquired, as `key` lists them.
  [[nodiscard]] std::vector<std::size_t> saved_channels(std::string_view key = "snsSaveChanSubset") const;

 private:
  struct Entry {
    std::string origin, text;
  };

  std::string label_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace dsp::spikeglx
