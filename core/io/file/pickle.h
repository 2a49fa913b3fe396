// Reads the strings and numbers of a pickled NumPy array of objects, as pandas' columns of text are saved.
// Nothing that the pickle names is run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dsp {

/// The array's items as text; None is empty. Throws for any other kind of pickle. `label` names the file.
std::vector<std::string> unpickle_items(std::string_view pickle, const std::string& label);

}  // namespace dsp
