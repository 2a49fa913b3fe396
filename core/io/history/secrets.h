// Keeps logins, tokens and query strings out of sidecars, which are shared together with the data.
#pragma once

#include <string>
#include <string_view>

namespace dsp {

/// Whether a property of that name, on an element that is not ours, may say who the user is or prove it.
bool is_secret(std::string_view property);

/// "http://host/path" for "http://name:word@host/path?token=1". The scheme may be missing.
std::string public_address(std::string_view address);
/// Applies `public_address` to each word of `text` that has a scheme.
std::string with_public_addresses(std::string_view text);
/// Without the login of an address that has become part of a path, as in "/mnt/smb:/name:word@host/run".
std::string public_path(std::string path);

}  // namespace dsp
