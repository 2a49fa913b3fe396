// Kilosort's channel maps: lists with one entry a contact. MATLAB's count channels from 1, and JSON's from 0.

#include <array>
#include <cmath>

#include "core/base/error.h"
#include "core/io/libraries/mat_file.h"
#include "core/io/probes/contacts.h"

namespace dsp {
namespace {

using Lists = std::map<std::string, std::vector<double>>;

Contacts kilosort_contacts(Lists lists, const std::string& label, const char* x, const char* y,
                           int first_channel) {
  for (const char* name : {"chanMap", x, y}) {
    if (!lists.contains(name)) {
      fail(ErrorCode::format, "{} lacks {}, which a Kilosort channel map has, or is cut short", label, name);
    }
  }
  const std::size_t count = lists["chanMap"].size();
  for (const auto& [name, list] : lists) {
    if (list.size() != count)
      fail(ErrorCode::format, "{} has {} {} for {} of chanMap", label, list.size(), name, count);
  }
  const auto whole = [&](const char* name, std::size_t index, int minimum) {
    const double number = lists[name][index];
    if (!(number >= minimum && number < 0x1p31 && number == std::floor(number))) {
      fail(ErrorCode::format, "{} has {} in {}, which holds whole numbers from {} on", label, number, name,
           minimum);
    }
    return static_cast<std::int32_t>(number);
  };
  const char* shanks = lists.contains("kcoords")    ? "kcoords"
                       : lists.contains("shankInd") ? "shankInd"
                                                    : nullptr;
  Contacts contacts;
  for (std::size_t index = 0; index < count; ++index) {
    Contact& contact = contacts.all.emplace_back(Contact{.position = {lists[x][index], lists[y][index]}});
    contact.channel = whole("chanMap", index, first_channel) - first_channel;
    contact.usable = !lists.contains("connected") || lists["connected"][index] != 0;
    // The numbers of a channel that is not connected may be NaN.
    contact.group = shanks && (contact.usable || lists[shanks][index] >= 0) ? whole(shanks, index, 0) : 0;
  }
  return contacts;
}

}  // namespace

Contacts read_kilosort_json(const Json& document) {
  Lists lists;
  for (const char* name : {"chanMap", "xc", "yc", "kcoords", "connected"}) {
    if (document[name]) lists[name] = document[name].numbers();
  }
  return kilosort_contacts(std::move(lists), document.label(), "xc", "yc", 0);
}

Contacts read_kilosort_mat(const std::filesystem::path& path, const std::string& label) {
  constexpr std::array names{"chanMap", "xcoords", "ycoords", "kcoords", "shankInd", "connected"};
  return kilosort_contacts(read_mat_file(path, label, names), label, "xcoords", "ycoords", 1);
}

}  // namespace dsp
