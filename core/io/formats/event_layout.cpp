#include "core/io/formats/event_layout.h"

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
    const auto type = NpyType::named(take_until(item, "["));
    require(is_identifier(name) && type && std::ranges::count(fields, name, &Field::name) == 0);
    Field& field = fields.emplace_back(Field{name, *type, {}, record_bytes});
    std::size_t bytes = type->bytes;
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

}  // namespace dsp
