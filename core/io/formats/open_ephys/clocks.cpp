#include "core/io/formats/open_ephys/clocks.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/npy_header.h"

namespace dsp::open_ephys {
namespace {

template <class Value>
StoredClock<Value> clock_in(const std::filesystem::path& path) try {
  const auto file = std::make_shared<const InputFile>("", path);
  const NpyHeader header = read_npy_header(*file);
  if (header.type != NpyType{std::is_integral_v<Value> ? 'i' : 'f', 8}) return {};
  // After a crash the shape in the header is stale.
  return {file->label(), static_cast<std::int64_t>((file->size() - header.data_position) / 8),
          [file, start = header.data_position](std::int64_t first, std::span<Value> to) {
            file->read(start + 8 * first, std::as_writable_bytes(to));
          }};
} catch (const Error&) {
  return {};
}

}  // namespace

std::filesystem::path continuous_file(const std::filesystem::path& recording, const Json& stream) {
  return file_in(recording / "continuous" / trimmed(stream["folder_name"].text(), "/\\"), "continuous.dat");
}

StoredClock<std::int64_t> sample_numbers_in(const std::filesystem::path& folder) {
  // Before GUI 0.6 the sample numbers are in timestamps.npy.
  const bool is_old = !exists_at(folder / "sample_numbers.npy");
  return clock_in<std::int64_t>(folder / (is_old ? "timestamps.npy" : "sample_numbers.npy"));
}

StoredClock<double> times_in(const std::filesystem::path& folder, const char* name) {
  return clock_in<double>(folder / name);
}

}  // namespace dsp::open_ephys
