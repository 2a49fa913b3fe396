#include "core/base/os/permissions.h"

#include <sys/stat.h>
#include <unistd.h>

namespace dsp::os {

std::optional<Permissions> permissions_of(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return Permissions{static_cast<std::filesystem::perms>(status.st_mode & 0777), status.st_gid};
}

void set_permissions(const std::filesystem::path& path, Permissions permissions) {
  auto mode = static_cast<mode_t>(permissions.mode);
  if (::chown(path.c_str(), static_cast<uid_t>(-1), permissions.group) != 0) mode &= 0707 | (mode & 07) << 3;
  ::chmod(path.c_str(), mode);
}

}  // namespace dsp::os
