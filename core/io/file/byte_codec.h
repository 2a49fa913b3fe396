// Encodes and decodes values as little-endian bytes. Enumerations and lengths take four bytes, and a bool
// one.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>

#include "core/base/error.h"

namespace dsp {

static_assert(std::endian::native == std::endian::little);

inline std::span<const std::byte> bytes_in(std::string_view text) { return std::as_bytes(std::span(text)); }

struct Encoder {
  std::string bytes;

  template <class Plain>
  void operator()(const Plain& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void operator()(const std::string& text) {
    (*this)(static_cast<std::uint32_t>(text.size()));
    bytes += text;
  }
  template <class Plain>
  void operator()(const std::optional<Plain>& value) {
    (*this)(value.has_value());
    if (value) (*this)(*value);
  }
};

struct Decoder {
  /// What the bytes are, for errors.
  const char* subject;
  std::span<const std::byte> rest;

  const char* take(std::size_t count) {
    if (count > rest.size()) fail(ErrorCode::format, "{} is cut short; send a whole one", subject);
    return reinterpret_cast<const char*>(std::exchange(rest, rest.subspan(count)).data());
  }
  template <class Plain>
  Plain next() {
    Plain value{};
    (*this)(value);
    return value;
  }

  template <class Plain>
  void operator()(Plain& value) {
    std::memcpy(&value, take(sizeof value), sizeof value);
  }
  void operator()(bool& value) { value = next<std::uint8_t>() != 0; }
  void operator()(std::string& text) {
    const auto size = next<std::uint32_t>();
    text.assign(take(size), size);
  }
  template <class Plain>
  void operator()(std::optional<Plain>& value) {
    if (next<bool>()) value = next<Plain>();
  }
};

}  // namespace dsp
