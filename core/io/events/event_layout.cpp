#include "core/io/events/event_layout.h"

#include <cstring>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"

namespace dsp {
namespace {

/// Such a name needs no quoting in CSV or in a .npy header.
bool is_identifier(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '_';
  });
}

}  // namespace

EventLayout::EventLayout(std::string_view text) {
  const auto require = [&](bool condition) {
    if (!condition)
      fail(ErrorCode::format, "fields={} is not a layout such as frame:<i8,waveform:<f4[60x12]", text);
  };
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view item = take_until(rest, ",");
    const std::string name(take_until(item, ":"));
    const std::string_view type_name = take_until(item, "[");
    const std::size_t characters = npy_characters(type_name);
    const auto type = characters > 0 && item.empty() ? NpyType{'u', 4} : NpyType::named(type_name);
    require(is_identifier(name) && type && std::ranges::count(fields, name, &Field::name) == 0);
    Field& field = fields.emplace_back(Field{name, *type, {}, record_bytes});
    field.is_text = characters > 0;
    if (field.is_text) field.shape = {characters};
    std::size_t bytes = type->bytes * std::max<std::size_t>(characters, 1);
    while (!item.empty()) {
      const std::size_t size = parse_number<std::size_t>(take_until(item, "x]")).value_or(0);
      require(size > 0 && size <= limits::buffer_elements / bytes);
      field.shape.push_back(size);
      bytes *= size;
    }
    record_bytes += bytes;
  }
  require(!fields.empty() && fields[0].name == "frame" && fields[0].type == NpyType{'i', 8} &&
          fields[0].shape.empty());
}

const EventLayout::Field* EventLayout::find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found != fields.end() ? &*found : nullptr;
}

std::string EventLayout::Field::text_in(const std::byte* record) const {
  std::u32string points(shape.at(0), 0);
  std::memcpy(points.data(), record + offset, points.size() * sizeof(char32_t));
  points.resize(points.find_last_not_of(U'\0') + 1);
  return utf8(points);
}

std::string EventLayout::Field::type_name() const {
  return is_text ? fmt::format("<U{}", shape.at(0)) : type.name();
}

}  // namespace dsp
