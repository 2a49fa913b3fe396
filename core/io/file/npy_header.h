// The header of NumPy's .npy files: a Python dictionary that gives an array's type, order and shape.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/file/input_file.h"
#include "core/signal/sample_format.h"

namespace dsp {

/// A plain number type in NumPy's notation, little-endian: "<i2", "|u1", "<f8".
struct NpyType {
  char kind = 'f';  ///< 'i', 'u' or 'f'.
  std::size_t bytes = 4;

  /// Parses "<i2" or "int16". Nothing unless it is a plain number type.
  static std::optional<NpyType> named(std::string_view name);
  /// Nothing for 24 bits, which NumPy lacks.
  static std::optional<NpyType> of(SampleFormat format);
  [[nodiscard]] std::string name() const;
  /// Throws if no sample format has this type. `label` names the file in errors.
  [[nodiscard]] SampleFormat sample_format(const std::string& label) const;
  /// An element of an array of this type.
  [[nodiscard]] double number_at(const std::byte* array, std::size_t index) const;
  bool operator==(const NpyType&) const = default;

  /// Calls `use` with the number at `from`, in its own C++ type.
  template <class Use>
  auto visit(const std::byte* from, const Use& use) const {
    const auto as = [&]<class Number>(Number number) {
      std::copy_n(from, sizeof number, reinterpret_cast<std::byte*>(&number));
      return use(number);
    };
    const bool is_signed = kind == 'i';
    if (kind == 'f') return bytes == 4 ? as(float{}) : as(double{});
    if (bytes == 1) return is_signed ? as(std::int8_t{}) : as(std::uint8_t{});
    if (bytes == 2) return is_signed ? as(std::int16_t{}) : as(std::uint16_t{});
    if (bytes == 4) return is_signed ? as(std::int32_t{}) : as(std::uint32_t{});
    return is_signed ? as(std::int64_t{}) : as(std::uint64_t{});
  }
};

struct NpyHeader {
  NpyType type;
  bool is_fortran_order = false;
  /// As the header claims. Compare it with the file's size before allocating.
  std::vector<std::size_t> shape;
  std::uint64_t data_position = 0;
  /// The length of each string, in an array of text; else 0.
  std::size_t characters = 0;
  /// Whether the data is a pickle of Python objects.
  bool holds_objects = false;
  /// The fields of a structured array, in Python: "[('frame', '<i8')]". Empty for other arrays.
  std::string fields;
};

/// The string length of a NumPy Unicode type: 12 for "<U12". Each character takes four bytes. 0 for other
/// types.
std::size_t npy_characters(std::string_view type_name);

/// Throws unless the file holds an array of plain numbers, or of text, objects or records if that is allowed.
NpyHeader read_npy_header(const InputFile& file, bool allows_text = false, bool allows_records = false);

/// The header of a C-order array of `rows` by `row_shape`. Its length does not depend on `rows`, so it can be
/// rewritten as the array grows. `type` is Python: "'<f4'" or "[('frame', '<i8')]".
std::string npy_header(std::string_view type, std::uint64_t rows, std::span<const std::size_t> row_shape);

}  // namespace dsp
