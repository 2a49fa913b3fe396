#include "core/io/formats/mtscomp.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/io/file/npy_header.h"
#include "core/io/formats/readers.h"
#include "core/io/layouts/chunked_recording.h"
#include "core/io/layouts/differences.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/layouts/transpose.h"
#include "core/io/libraries/compression.h"

namespace dsp {
namespace {

struct ChunkIndex {
  /// Where each chunk starts, and then where the last ends.
  std::vector<std::int64_t> frames, bytes;
  bool is_planar = true, differs_in_time = true, differs_in_space = false;
};

std::vector<std::int64_t> rising_from_zero(const Json& list) {
  if (list.size() == 0) list.refuse("a list that starts with 0");
  std::vector<std::int64_t> values{list.at(0).whole(0, 0)};
  while (values.size() < list.size()) values.push_back(list.at(values.size()).whole(values.back() + 1));
  return values;
}

ChunkIndex read_chunk_index(const Json& header, std::size_t frame_bytes) {
  if (header["algorithm"].text("zlib") != "zlib") header["algorithm"].refuse("zlib");
  const std::string order = header["chunk_order"].text("F");
  if (order != "F" && order != "C") header["chunk_order"].refuse("F or C");
  ChunkIndex index{rising_from_zero(header["chunk_bounds"]), rising_from_zero(header["chunk_offsets"]),
                   order == "F", header["do_time_diff"].number() != 0,
                   header["do_spatial_diff"].number() != 0};
  if (index.bytes.size() != index.frames.size()) header["chunk_offsets"].refuse("as long as chunk_bounds");
  for (std::size_t chunk = 1; chunk < index.frames.size(); ++chunk) {
    const auto frames = static_cast<double>(index.frames[chunk] - index.frames[chunk - 1]);
    ChunkedRecording::check_chunk(header.label(),
                                  std::max(frames * static_cast<double>(frame_bytes),
                                           static_cast<double>(index.bytes[chunk] - index.bytes[chunk - 1])));
  }
  return index;
}

class MtscompFile final : public ChunkedRecording {
 public:
  MtscompFile(InputFile file, Signal signal, SampleFormat format, ChunkIndex index)
      : ChunkedRecording(std::move(signal), format, index.frames.back()),
        file_(std::move(file)),
        index_(std::move(index)) {}

 private:
  [[nodiscard]] std::vector<RawStretch> raw_stretches() const override {
    return {{file_.absolute_path(), 0, frames(), 0, {0, frames()}}};
  }

  [[nodiscard]] std::size_t chunk_at(std::int64_t frame) const {
    return std::ranges::upper_bound(index_.frames, frame) - index_.frames.begin() - 1;
  }

  [[nodiscard]] FrameSpan slab_at(std::int64_t frame) const override {
    return {index_.frames[chunk_at(frame)], index_.frames[chunk_at(frame) + 1]};
  }

  void unpack(FrameSpan slab, std::size_t /*part*/, std::span<std::byte> to,
              Workspace& workspace) const override {
    const std::size_t chunk = chunk_at(slab.first), frames = slab.end - slab.first;
    const std::size_t channels = signal().channels(), sample_bytes = traits(format()).bytes;
    const auto packed = workspace.one.take(index_.bytes[chunk + 1] - index_.bytes[chunk]);
    file_.read(index_.bytes[chunk], packed);
    const auto stored = index_.is_planar ? workspace.other.take(to.size()) : to;
    if (!decompress(Compression::zlib, packed, stored)) {
      fail(ErrorCode::format, "{} is damaged in frames {} to {}, or does not belong to its .ch",
           file_.label(), slab.first, slab.end - 1);
    }
    if (index_.is_planar) {
      interleave({stored.data(), sample_bytes, frames * sample_bytes}, to.data(), frame_bytes(), frames,
                 channels, sample_bytes);
    }
    for (std::size_t frame = 0; index_.differs_in_space && frame < frames; ++frame) {
      sum_differences(to.subspan(frame * frame_bytes(), frame_bytes()), format(), 1);
    }
    if (index_.differs_in_time) sum_differences(to, format(), channels);
  }

  InputFile file_;
  ChunkIndex index_;
};

}  // namespace

std::unique_ptr<Recording> open_mtscomp(const std::filesystem::path& data, std::optional<Signal> signal,
                                        const OpenOptions& options, const Logger& logger) {
  const Json header(InputFile("", sibling(data, ".ch")));
  const auto type = NpyType::named(header["dtype"].text());
  if (!type) header["dtype"].refuse("a type such as int16");
  const SampleFormat format = type->sample_format(header.label());
  const std::size_t channels = checked_channels(header.label(), header["n_channels"].whole());
  if (signal && (signal->channels() != channels || format != SampleFormat::s16)) {
    fail(ErrorCode::format, "{} describes {} channels of {}, but its .meta {} of int16", header.label(),
         channels, header["dtype"].text(), signal->channels());
  }
  if (!signal) {
    signal = signal_from_options(header.label(), options, static_cast<std::int64_t>(channels), format,
                                 header["sample_rate"].positive());
    if (!options.gain) {
      logger.warn(
          fmt::format("{} has no .meta beside it, so all channels are electrodes of 1 µV a count; "
                      "restore that, or set gain",
                      data.string()));
    }
  }
  ChunkIndex index = read_chunk_index(header, channels * type->bytes);
  if (!options.needs_data && !exists_at(data)) {
    return describe_absent(data, std::move(*signal), format, index.frames.back(), logger);
  }

  InputFile file("", data);
  if (options.needs_data) check_available(Compression::zlib, file.label());
  if (std::cmp_not_equal(index.bytes.back(), file.size())) {
    index.frames.resize(std::ranges::upper_bound(index.bytes, static_cast<std::int64_t>(file.size())) -
                        index.bytes.begin());
    logger.warn_of_loss(
        fmt::format("{}: its .ch gives {} bytes, not {}; reading the {} frames of its whole chunks",
                    file.label(), index.bytes.back(), file.size(), index.frames.back()));
  }
  return std::make_unique<MtscompFile>(std::move(file), std::move(*signal), format, std::move(index));
}

std::vector<FoundStream> find_mtscomp(const std::filesystem::path& location) {
  const std::string extension = extension_of(location);
  if (extension != ".cbin" && extension != ".cdat" && extension != ".ch") return {};
  const bool is_dat = extension == ".cdat" || (extension == ".ch" && exists_at(sibling(location, ".cdat")));
  const std::filesystem::path data = sibling(location, is_dat ? ".cdat" : ".cbin");
  return {{"", data, {data, sibling(data, ".ch")}, [data](const OpenOptions& options, const Logger& logger) {
             return open_mtscomp(data, std::nullopt, options, logger);
           }}};
}

}  // namespace dsp
