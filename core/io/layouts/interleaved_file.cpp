#include "core/io/layouts/interleaved_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "core/base/error.h"

namespace dsp {
namespace {

/// Converts the integers at the start of `samples` in place. It works backwards, since they grow.
void widen_to_float64(std::span<std::byte> samples, std::size_t integer_bytes) {
  const std::size_t spare_bits = 64 - 8 * integer_bytes;
  for (std::size_t index = samples.size() / 8; index-- > 0;) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &samples[index * integer_bytes], integer_bytes);
    const auto value = static_cast<double>(static_cast<std::int64_t>(bits << spare_bits) >> spare_bits);
    std::memcpy(&samples[index * 8], &value, sizeof value);
  }
}

class InterleavedFile final : public Recording {
 public:
  InterleavedFile(InputFile file, Interleaving layout, std::int64_t frames)
      : Recording(std::move(layout.signal), layout.format, frames),
        file_(std::move(file)),
        header_bytes_(layout.header_bytes),
        wide_bytes_(layout.wide_integer_bytes) {}

 private:
  [[nodiscard]] std::vector<RawStretch> raw_stretches() const override {
    if (wide_bytes_ > 0) return {};
    return {{file_.absolute_path(), header_bytes_, frames(), 0, {0, frames()}}};
  }

  // Reads rather than maps: a mapping would count as resident memory, and would crash if the file shrank.
  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override {
    if (wide_bytes_ == 0) return file_.read(header_bytes_ + first_frame * frame_bytes(), to);
    file_.read(header_bytes_ + first_frame * signal().channels() * wide_bytes_,
               to.first(to.size() / 8 * wide_bytes_));
    widen_to_float64(to, wide_bytes_);
  }

  InputFile file_;
  std::uint64_t header_bytes_;
  std::size_t wide_bytes_;
};

class AbsentFile final : public Recording {
 public:
  AbsentFile(std::filesystem::path path, Signal signal, SampleFormat format, std::int64_t frames)
      : Recording(std::move(signal), format, frames), path_(std::move(path)) {}

 private:
  void read_stored(std::int64_t /*first_frame*/, std::span<std::byte> /*to*/) const override {
    fail(ErrorCode::not_found, "{} does not exist", path_.string());
  }

  std::filesystem::path path_;
};

}  // namespace

std::unique_ptr<Recording> describe_absent(const std::filesystem::path& data, Signal signal,
                                           SampleFormat format, std::int64_t claimed_frames,
                                           const Logger& logger) {
  logger.warn(
      fmt::format("{} does not exist; {}", data.string(),
                  claimed_frames > 0 ? "the length is what its header claims" : "its length is unknown"));
  return std::make_unique<AbsentFile>(data, std::move(signal), format, claimed_frames);
}

std::unique_ptr<Recording> open_interleaved(InputFile file, Interleaving layout, const Logger& logger) {
  const std::size_t frame_bytes = layout.frame_bytes();
  const std::uint64_t data_bytes = layout.data_bytes.value_or(file.size() - layout.header_bytes);
  const auto frames = static_cast<std::int64_t>(data_bytes / frame_bytes);
  std::vector<std::string> doubts;
  if (const std::uint64_t rest = data_bytes % frame_bytes; rest != 0) {
    doubts.push_back(fmt::format("it ends {} bytes into a frame of {} channels of {}", rest,
                                 layout.signal.channels(), traits(layout.format).name));
  }
  if (!layout.disagreement.empty()) doubts.push_back(layout.disagreement);
  if (!doubts.empty() && !logger.expects_growth) {
    logger.warn_of_loss(
        fmt::format("{}: {}; reading {} whole frames", file.label(), fmt::join(doubts, ", and "), frames));
  }
  return std::make_unique<InterleavedFile>(std::move(file), std::move(layout), frames);
}

}  // namespace dsp
