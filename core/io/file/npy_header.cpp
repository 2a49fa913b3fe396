#include "core/io/file/npy_header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {
namespace {

static_assert(std::endian::native == std::endian::little, "files and streams are little-endian");

constexpr std::string_view magic = "\x93NUMPY";
/// The most that version 1 can state, and far more than an array of plain numbers needs.
constexpr std::size_t longest_header = 65535;

/// What follows "'key':", to the dictionary's end. Empty if the key is absent.
std::string_view after_key(std::string_view dictionary, std::string_view key) {
  std::string_view rest = dictionary.substr(std::min(dictionary.find(key), dictionary.size()));
  take_until(rest, ":");
  return trimmed(rest);
}

std::optional<std::vector<std::size_t>> parse_shape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos) return std::nullopt;
  std::vector<std::size_t> shape;
  for (std::string_view sizes = trimmed(text.substr(1, text.find(')') - 1)); !sizes.empty();) {
    // Python 2 wrote "384L".
    const auto size = parse_number<std::size_t>(trimmed(take_until(sizes, ","), "L"));
    if (!size) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

}  // namespace

std::optional<NpyType> NpyType::named(std::string_view name) {
  for (const std::string_view word : {"int", "uint", "float"}) {
    if (!name.starts_with(word)) continue;
    const std::size_t bits = parse_number<std::size_t>(name.substr(word.size())).value_or(0);
    return bits % 8 == 0 ? named(NpyType{word[0], bits / 8}.name()) : std::nullopt;
  }
  if (name.size() != 3 || std::string_view("<|=").find(name[0]) == std::string_view::npos)
    return std::nullopt;
  const std::string_view sizes = name[1] == 'f' ? "48" : name[1] == 'i' || name[1] == 'u' ? "1248" : "";
  if (sizes.find(name[2]) == std::string_view::npos) return std::nullopt;
  return NpyType{name[1], static_cast<std::size_t>(name[2] - '0')};
}

std::optional<NpyType> NpyType::of(SampleFormat format) {
  const SampleTraits& sample = traits(format);
  return named(NpyType{sample.is_float ? 'f' : sample.is_signed ? 'i' : 'u', sample.bytes}.name());
}

std::string NpyType::name() const { return fmt::format("{}{}{}", bytes == 1 ? '|' : '<', kind, bytes); }

SampleFormat NpyType::sample_format(const std::string& label) const {
  for (const SampleFormat format : sample_formats) {
    if (of(format) == *this) return format;
  }
  fail(ErrorCode::format, "{} holds {}, which is not a sample format; save array.astype('<f4')", label,
       name());
}

double NpyType::number_at(const std::byte* array, std::size_t index) const {
  return visit(array + index * bytes, [](auto number) { return static_cast<double>(number); });
}

std::size_t npy_characters(std::string_view type_name) {
  return type_name.starts_with("<U") ? parse_number<std::uint16_t>(type_name.substr(2)).value_or(0) : 0;
}

NpyHeader read_npy_header(const InputFile& file, bool allows_text, bool allows_records) {
  std::array<char, 12> start{};
  if (file.size() >= start.size()) file.read(0, std::as_writable_bytes(std::span(start)));
  if (!std::string_view(start.data(), start.size()).starts_with(magic)) {
    fail(ErrorCode::format, "{} is not a .npy file; write it with numpy.save", file.label());
  }
  const std::size_t length_position = magic.size() + 2, length_bytes = start[magic.size()] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::copy_n(&start[length_position], length_bytes, reinterpret_cast<char*>(&length));
  const std::uint64_t data_position = length_position + length_bytes + length;
  if (length > longest_header || data_position > file.size()) {
    fail(ErrorCode::format, "{} has {} bytes and claims a .npy header of {}; it is damaged", file.label(),
         file.size(), length);
  }
  std::string dictionary(length, '\0');
  file.read(data_position - length, std::as_writable_bytes(std::span(dictionary)));

  std::string_view type_text = after_key(dictionary, "descr");
  const std::string_view order = after_key(dictionary, "fortran_order");
  const auto shape = parse_shape(after_key(dictionary, "shape"));
  if (!shape || type_text.empty() || !(order.starts_with("True") || order.starts_with("False"))) {
    fail(ErrorCode::format, "{} has a damaged .npy header", file.label());
  }
  if (allows_records && type_text.starts_with('[')) {
    return {.shape = *shape,
            .data_position = data_position,
            .fields = std::string(type_text.substr(0, type_text.rfind(']') + 1))};
  }
  type_text = type_text.starts_with('[') ? "records" : trimmed(take_until(type_text, ",}"), "'\"");
  if (const std::size_t characters = npy_characters(type_text); allows_text && characters > 0) {
    return {{'u', 4}, false, *shape, data_position, characters};
  }
  if (const std::size_t bytes = trailing_number(type_text).value_or(0);
      allows_text && type_text.starts_with("|S") && bytes > 0 && bytes <= UINT16_MAX) {
    return {{'u', 1}, false, *shape, data_position, bytes};
  }
  if (allows_text && type_text == "|O")
    return {.shape = *shape, .data_position = data_position, .holds_objects = true};
  if (type_text.starts_with("<c") || type_text.starts_with(">c")) {
    fail(ErrorCode::format,
         "{} holds {}, which is complex; save the part that you mean, or both with "
         "numpy.column_stack([array.real, array.imag])",
         file.label(), type_text);
  }
  const auto type = NpyType::named(type_text);
  if (!type) {
    fail(ErrorCode::format, "{} holds {}, not little-endian integers or floats; save array.astype('<f4')",
         file.label(), type_text);
  }
  return {*type, order.starts_with("True"), *shape, data_position};
}

std::string npy_header(std::string_view type, std::uint64_t rows, std::span<const std::size_t> row_shape) {
  constexpr std::size_t row_digits = 20, alignment = 64, prefix = magic.size() + 4;
  std::string dictionary = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({},{}{}), }}", type,
                                       rows, row_shape.empty() ? "" : " ", fmt::join(row_shape, ", "));
  const std::size_t longest = prefix + dictionary.size() - fmt::formatted_size("{}", rows) + row_digits;
  const std::size_t length = (longest / alignment + 1) * alignment - prefix;
  if (length > longest_header) fail(ErrorCode::format, "the type {} is too long for a .npy header", type);
  dictionary.resize(length - 1, ' ');
  return fmt::format("{}\1{}{}{}{}\n", magic, '\0', static_cast<char>(length), static_cast<char>(length >> 8),
                     dictionary);
}

}  // namespace dsp
