// The list of contacts into which every kind of probe file is read, and the reader for each kind.
#pragma once

#include <span>
#include <vector>

#include "core/base/logger.h"
#include "core/io/file/json.h"
#include "core/signal/channel_table.h"

namespace dsp {

struct Contact {
  Position position;
  std::optional<std::int32_t> group;
  /// A column of the recording; negative if the contact was not recorded, and absent if the file does not
  /// say.
  std::optional<std::int64_t> channel;
  bool usable = true;
};

struct Contacts {
  std::vector<Contact> all;
  /// The format's name for its wiring list. If this is not empty, a file without that list gets a warning.
  std::string wiring_name;
};

Contacts read_probeinterface(const Json& document);
Contacts read_kilosort_json(const Json& document);
Contacts read_kilosort_mat(const std::filesystem::path& path, const std::string& label);
/// A column of names is matched with those of `channels`.
Contacts read_positions_csv(const std::filesystem::path& path, const InputFile& file,
                            std::span<const Channel> channels);
Contacts read_imro(const InputFile& file);
Contacts read_prb(const InputFile& file);
Contacts read_positions_npy(const std::filesystem::path& path, const std::string& label);

/// Replaces the positions and groups. An electrode without a contact has neither, and is not usable.
void wire_contacts(Contacts contacts, const std::string& label, std::span<Channel> channels,
                   const Logger& logger);

/// Turns shank names into group numbers. Whole numbers are kept. Other names are numbered from 0 in natural
/// order, with "10" after "9".
std::vector<std::int32_t> number_groups(const std::vector<std::string>& names);

}  // namespace dsp
