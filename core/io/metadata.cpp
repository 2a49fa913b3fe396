#include "core/io/metadata.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace dsp {

std::vector<std::string> Metadata::ids_of(const ChannelTable& table) const {
  if (ids.size() != names.size()) return {};
  if (std::ranges::equal(names, table, {}, {}, &Channel::name)) return ids;
  std::multimap<std::string_view, std::size_t> unused;
  for (std::size_t index = 0; index < names.size(); ++index) unused.emplace(names[index], index);
  std::vector<std::string> found;
  for (const Channel& channel : table) {
    if (unused.count(channel.name) != 1) return {};
    found.push_back(ids[unused.extract(channel.name).mapped()]);
  }
  return found;
}

std::unique_ptr<Recording> with_metadata(std::unique_ptr<Recording> recording, Metadata metadata) {
  if (metadata.start_s && !std::isfinite(*metadata.start_s)) metadata.start_s.reset();
  metadata.names.clear();
  for (const Channel& channel : recording->signal().table) metadata.names.push_back(channel.name);
  metadata.has_integer_ids =
      metadata.has_integer_ids && std::ranges::all_of(metadata.ids, [](const std::string& id) {
        return parse_number<std::int64_t>(id).has_value();
      });
  recording->set_metadata(std::make_shared<const Metadata>(std::move(metadata)));
  return recording;
}

void add_files(Recording& recording, std::span<const std::filesystem::path> files) {
  auto metadata = std::make_shared<Metadata>(recording.metadata() ? *recording.metadata() : Metadata{});
  std::error_code ignored;
  // A program may change its directory before it writes.
  for (const std::filesystem::path& file : files)
    metadata->files.push_back(std::filesystem::absolute(file, ignored));
  recording.set_metadata(std::move(metadata));
}

std::shared_ptr<const Metadata> metadata_with_files(const Recording& recording) {
  RawFiles files{recording.signal(), recording.format(), recording.raw_stretches()};
  if (files.stretches.empty()) return recording.metadata();
  auto metadata = std::make_shared<Metadata>(recording.metadata() ? *recording.metadata() : Metadata{});
  for (const RawStretch& stretch : files.stretches) metadata->files.emplace_back(stretch.path);
  metadata->raw_files = std::make_shared<const RawFiles>(std::move(files));
  return metadata;
}

}  // namespace dsp
