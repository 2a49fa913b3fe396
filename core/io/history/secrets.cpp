#include "core/io/history/secrets.h"

#include <algorithm>
#include <array>

namespace dsp {

bool is_secret(std::string_view property) {
  constexpr std::array words{"pass",    "pw",      "secret",   "token",    "user",     "login",
                             "auth",    "cred",    "key",      "cookie",   "header",   "query",
                             "session", "account", "proxy-id", "streamid", "signature"};
  return std::ranges::any_of(words,
                             [&](const char* word) { return property.find(word) != std::string_view::npos; });
}

std::string public_address(std::string_view address) {
  constexpr std::size_t none = std::string_view::npos;
  const std::size_t scheme = address.find("://"), start = scheme == none ? 0 : scheme + 3;
  std::string_view rest = address.substr(start);
  // A password may hold any letter. After a host or a port, though, an @ belongs to the path or the query.
  const std::string_view first = rest.substr(0, rest.find_first_of("/?#"));
  const std::size_t colon = first.rfind(':');
  const bool is_cut_password = first.find('@') == none && colon != none && !first.starts_with('[') &&
                               first.find_first_not_of("0123456789", colon + 1) != none;
  const std::size_t at = is_cut_password ? rest.find('@') : first.rfind('@');
  if (at != none) rest.remove_prefix(at + 1);
  // librtmp takes its options after a space.
  return std::string(address.substr(0, start)).append(rest.substr(0, rest.find_first_of("?#; ")));
}

std::string with_public_addresses(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, std::max<std::size_t>(text.find(' '), 1));
    result += word.find("://") == std::string_view::npos ? std::string(word) : public_address(word);
    text.remove_prefix(word.size());
  }
  return result;
}

std::string public_path(std::string path) {
  for (std::size_t start = 0; (start = path.find(":/", start)) != std::string::npos;) {
    start = std::min(path.find_first_not_of('/', start + 1), path.size());
    const std::size_t at = std::string_view(path).substr(start, path.find('/', start) - start).rfind('@');
    if (at != std::string_view::npos) path.erase(start, at + 1);
  }
  return path;
}

}  // namespace dsp
