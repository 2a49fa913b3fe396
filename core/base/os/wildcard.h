// Matches text against a shell pattern.
#pragma once

#include <string>

namespace dsp::os {

/// Whether all of `text` matches `pattern`, in which `*`, `?` and `[a-z]` work as in a shell.
bool matches_wildcard(const std::string& pattern, const std::string& text);

}  // namespace dsp::os
