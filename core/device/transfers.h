// Moves typed data to, from and within a device, in stream order. To move a part, pass a view.
#pragma once

#include <bit>
#include <cstring>
#include <span>
#include <vector>

#include "core/device/stream.h"

namespace dsp {

/// A plain copy, shared among the device's host threads if it is large.
void copy_on_host(Device& device, std::span<const std::byte> from, std::span<std::byte> to);

/// Copies host bytes to the start of `to`, and leaves the rest of `to` unchanged. Returns once `from` may be
/// reused.
void write_bytes(Stream& stream, std::span<const std::byte> from, const Bytes& to);
/// Copies to the host, and waits until the bytes are there. Only the bytes asked for are transferred.
void read_bytes(Stream& stream, const Bytes& from, std::span<std::byte> to);

template <class T>
void write(Stream& stream, std::span<const std::type_identity_t<T>> from, const Buffer<T>& to) {
  write_bytes(stream, std::as_bytes(from), to.template as<std::byte>());
}

/// Copies between buffers. From `Space::host` this uploads without a staging copy. The caller may release
/// `from` at once.
template <class T>
void copy(Stream& stream, const Buffer<T>& from, const Buffer<T>& to) {
  stream.copy(from.template as<std::byte>(), to.template as<std::byte>());
}

template <class T>
  requires(sizeof(T) == sizeof(std::uint32_t))
void fill(Stream& stream, const Buffer<T>& to, std::type_identity_t<T> value) {
  stream.fill(to.template as<std::uint32_t>(), std::bit_cast<std::uint32_t>(value));
}

template <class T>
  requires(sizeof(T) % sizeof(std::uint32_t) == 0)
Buffer<T> zeros(Stream& stream, std::size_t size) {
  Buffer<T> buffer(stream.device(), size);
  stream.fill(buffer.template as<std::uint32_t>(), 0);
  return buffer;
}

template <class T>
Buffer<T> upload(Stream& stream, const std::vector<T>& values) {
  Buffer<T> buffer(stream.device(), values.size());
  write(stream, values, buffer);
  return buffer;
}

/// Makes `to` hold exactly `values`. If it already has that size it is overwritten in stream order; otherwise
/// it is replaced.
template <class T>
void rewrite(Stream& stream, const std::vector<T>& values, Buffer<T>& to) {
  if (to.size() != values.size()) to = Buffer<T>(stream.device(), values.size());
  write(stream, values, to);
}

template <class T>
std::vector<T> download(Stream& stream, const Buffer<T>& from) {
  std::vector<T> values(from.size());
  read_bytes(stream, from.template as<std::byte>(), std::as_writable_bytes(std::span(values)));
  return values;
}

}  // namespace dsp
