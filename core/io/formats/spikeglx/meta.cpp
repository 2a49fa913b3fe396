#include "core/io/formats/spikeglx/meta.h"

#include <numeric>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/io/file/input_file.h"
#include "core/signal/channel_table.h"

namespace dsp::spikeglx {
namespace {

constexpr std::string_view separators = ",:; ";
/// Real files have under a hundred keys; the limit keeps a wrong file from filling memory.
constexpr std::size_t max_keys = 10000;

std::string_view take_field(std::string_view& text) {
  const std::string_view field = take_until(text, separators);
  text = trimmed(text);
  return field;
}

}  // namespace

std::size_t Fields::size() const {
  std::size_t size = 0;
  for (std::string_view rest = text_; !rest.empty(); take_field(rest)) ++size;
  return size;
}

std::string_view Fields::text(std::size_t index) const {
  std::string_view rest = text_;
  for (; index > 0; --index) take_field(rest);
  return take_field(rest);
}

std::size_t Fields::count(std::size_t index) const {
  const auto count = parse_number<std::size_t>(text(index));
  if (!count || *count > limits::channels)
    refuse(index, fmt::format("a whole number from 0 to {}", limits::channels));
  return *count;
}

std::vector<std::size_t> Fields::counts() const {
  std::vector<std::size_t> counts;
  for (std::string_view rest = text_; !rest.empty() && counts.size() < limits::channels;) {
    counts.push_back(Fields(origin_, take_field(rest)).count(0));
  }
  return counts;
}

double Fields::number(std::size_t index) const {
  const auto number = parse_number<double>(text(index));
  if (!number) refuse(index, "a number");
  return *number;
}

double Fields::positive(std::size_t index) const {
  if (number(index) <= 0) refuse(index, "above 0");
  return number(index);
}

void Fields::refuse(std::size_t index, std::string_view wanted) const {
  fail(ErrorCode::format, "{} has \"{:.60}\", where value {} must be {}", origin_, text_, index + 1, wanted);
}

Table parse_table(std::string_view origin, std::string_view text) {
  if (!text.starts_with('(') || !text.ends_with(')')) {
    fail(ErrorCode::format, "{} is cut short or damaged", origin);
  }
  std::string_view rest = text;
  const auto take_row = [&] { return Fields(origin, trimmed(take_until(rest, ")"), "( \t\r\n")); };
  Table table{take_row(), {}};
  // Rows beyond one for each possible channel would describe nothing.
  while (!rest.empty() && table.rows.size() < limits::channels) table.rows.push_back(take_row());
  return table;
}

Meta::Meta(const std::filesystem::path& path) : label_(path.string()) {
  const std::string content = InputFile("", path).text();
  for (std::string_view rest = content; !rest.empty();) {
    std::string_view value = take_until(rest, "\r\n");
    const std::string_view key = trimmed(take_until(value, "="), "~");
    value = trimmed(value);
    if (value.empty()) continue;
    entries_[std::string(key)] = {fmt::format("{}: {}", label_, key), std::string(value)};
    if (entries_.size() > max_keys)
      fail(ErrorCode::format, "{} has too many keys for a SpikeGLX header", label_);
  }
}

std::string_view Meta::text(std::string_view key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? std::string_view() : entry->second.text;
}

std::vector<std::string_view> Meta::texts_from(std::string_view prefix) const {
  std::vector<std::string_view> texts;
  for (const auto& [key, entry] : entries_) {
    if (key.starts_with(prefix)) texts.emplace_back(entry.text);
  }
  return texts;
}

Fields Meta::fields(std::string_view key, std::size_t size) const {
  const auto entry = entries_.find(key);
  if (entry == entries_.end())
    fail(ErrorCode::format, "{} lacks {}, which a SpikeGLX header has", label_, key);
  const Fields fields(entry->second.origin, entry->second.text);
  if (fields.size() != size) {
    fail(ErrorCode::format, "{}: {}={:.60} must be {}", label_, key, entry->second.text,
         size == 1 ? "one number, with a point before any decimals" : fmt::format("{} numbers", size));
  }
  return fields;
}

double Meta::positive(std::string_view key, std::optional<double> otherwise) const {
  return otherwise && !has(key) ? *otherwise : fields(key).positive(0);
}

std::optional<Table> Meta::table(std::string_view key, std::size_t min_rows) const {
  if (!has(key)) return std::nullopt;
  const Entry& entry = entries_.find(key)->second;
  Table table = parse_table(entry.origin, entry.text);
  if (table.rows.empty()) return std::nullopt;
  if (table.rows.size() < min_rows) {
    fail(ErrorCode::format, "{} has {} entries, but {} are needed", entry.origin, table.rows.size(),
         min_rows);
  }
  return table;
}

std::vector<std::size_t> Meta::saved_counts(std::string_view key, std::size_t kinds) const {
  std::vector<std::size_t> counts = fields(key, kinds).counts();
  if (std::reduce(counts.begin(), counts.end()) != fields("nSavedChans").count(0)) {
    fail(ErrorCode::format, "{}: {}={} does not add up to nSavedChans={}", label_, key, text(key),
         text("nSavedChans"));
  }
  return counts;
}

std::vector<std::size_t> Meta::saved_channels(std::string_view key) const {
  const std::size_t width = fields("nSavedChans").count(0);
  if (width == 0) fail(ErrorCode::format, "{}: nSavedChans=0 leaves nothing to read", label_);
  std::string list(text(key));
  if (list.empty() || list == "all" || list == "*") list = fmt::format("0-{}", width - 1);
  std::ranges::replace(list, ':', '-');
  auto saved = parse_channel_list(fmt::format("{}: {}", label_, key), list, limits::channels);
  // The file holds channels in order of acquisition, whatever the order of the list.
  std::ranges::sort(saved);
  saved.erase(std::unique(saved.begin(), saved.end()), saved.end());
  if (saved.size() != width) {
    fail(ErrorCode::format, "{}: {} lists {} channels, but nSavedChans={}", label_, key, saved.size(), width);
  }
  return saved;
}

}  // namespace dsp::spikeglx
