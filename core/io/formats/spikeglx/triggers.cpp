#include "core/io/formats/spikeglx/triggers.h"

#include <fmt/ranges.h>

#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/formats/spikeglx/reader.h"

namespace dsp::spikeglx {
namespace {

/// Removes a trailing `mark` and number from `name`, such as "_g12" for "_g".
std::optional<unsigned> take_counter(std::string& name, std::string_view mark) {
  const std::size_t start = name.rfind(mark);
  if (start == std::string::npos) return std::nullopt;
  const auto number = parse_number<unsigned>(name.substr(start + mark.size()));
  if (number) name.resize(start);
  return number;
}

/// CatGT reads "0,4" as a range, so that is refused where it would choose other files.
void refuse_catgt_range(std::string_view property, std::string_view list, const std::set<unsigned>& present) {
  std::string_view rest = list;
  const auto first = parse_number<unsigned>(take_until(rest, ",")),
             last = parse_number<unsigned>(trimmed(rest));
  if (!first || !last) return;
  if (const auto next = present.upper_bound(*first); next != present.end() && *next < *last) {
    fail(ErrorCode::settings,
         "{0}={1} is a range in CatGT and a list here; write {2}-{3} for the range, or {2}-{2},{3} for the "
         "two",
         property, list, *first, *last);
  }
}

void keep_listed(std::vector<std::filesystem::path>& files, std::string_view property, std::string_view list,
                 std::optional<unsigned> FileName::* counter) {
  if (list.empty()) return;
  std::set<unsigned> present, chosen;
  for (const auto& file : files) {
    if (const auto number = FileName(file).*counter) present.insert(*number);
  }
  if (present.empty()) {
    fail(ErrorCode::settings, "{} has no gate and trigger in its name; leave out {}={}", files.at(0).string(),
         property, list);
  }
  refuse_catgt_range(property, list, present);
  for (std::string_view rest = list; !rest.empty();) {
    const std::string_view item = take_until(rest, ",");
    const std::size_t dash = item.find_first_of("-:");
    const auto first = parse_number<unsigned>(trimmed(item.substr(0, dash)));
    const auto last =
        dash == std::string_view::npos ? first : parse_number<unsigned>(trimmed(item.substr(dash + 1)));
    if (!first || !last || *last < *first)
      fail(ErrorCode::settings, "{}={} is not a list such as 0 or 0-2,5", property, list);
    for (std::uint64_t number = *first; number <= *last; ++number) {
      if (!present.contains(number)) {
        fail(ErrorCode::settings, "{0}={1} includes {2}, but the {0} of {3} are {4}", property, list, number,
             stream_name(files[0]), fmt::join(present, ", "));
      }
      chosen.insert(number);
    }
  }
  std::erase_if(files, [&](const auto& file) {
    const auto number = FileName(file).*counter;
    return !number || !chosen.contains(*number);
  });
}

}  // namespace

FileName::FileName(const std::filesystem::path& file) : run(file.stem().string()) {
  run.resize(run.size() - std::min(run.size(), stream_name(file).size() + 1));
  trigger = take_counter(run, "_t");
  gate_folder = run;
  if (trigger) gate = take_counter(run, "_g");
}

std::vector<std::filesystem::path> chosen_files(std::vector<std::filesystem::path> files,
                                                std::string_view gates, std::string_view triggers) {
  keep_listed(files, "gates", gates, &FileName::gate);
  keep_listed(files, "triggers", triggers, &FileName::trigger);
  return files;
}

}  // namespace dsp::spikeglx
