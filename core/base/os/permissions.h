// Who may read and write a file, so that a file that replaces another can be given the same.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace dsp::os {

struct Permissions {
  std::filesystem::perms mode;
  std::uint32_t group;
};

/// Follows symbolic links. Nothing if there is no such file.
std::optional<Permissions> permissions_of(const std::filesystem::path& path);
/// Does what the file system allows. If the file cannot have that group, its own group gets no more rights
/// than everyone has.
void set_permissions(const std::filesystem::path& path, Permissions permissions);

}  // namespace dsp::os
