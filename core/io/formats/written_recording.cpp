#include "core/io/formats/written_recording.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/io/formats/sidecar.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

/// A Zarr folder has a copy of its sidecar among its attributes, and so can be moved without the file beside
/// it.
std::optional<Sidecar> sidecar_in_zarr(const fs::path& folder) {
  if (!exists_at(folder / ".zattrs")) return std::nullopt;
  const Json inner = Json(InputFile("", folder / ".zattrs"))["gst-dsp"];
  if (!inner) return std::nullopt;
  Sidecar sidecar = read_sidecar(inner);
  if (inner["complete"]) return sidecar;
  // Without that key, the copy dates from before the first frame was written.
  sidecar.is_complete = true;
  return has_sidecar(folder) ? read_sidecar(Json(InputFile("", sidecar_path(folder)))) : sidecar;
}

/// The segments as far as the file reaches. Those that go back in time are moved behind the ones before.
std::vector<StoredSegment> readable_segments(const std::vector<StoredSegment>& listed, std::int64_t frames,
                                             const fs::path& data, const Logger& logger) {
  if (listed.empty()) return {{{0, frames}}};
  std::vector<StoredSegment> segments;
  std::int64_t end = 0, shift = 0;
  for (const auto& [span, stored_frame] : listed) {
    const std::int64_t count = std::min(span.end - span.first, frames - stored_frame);
    if (count <= 0) continue;
    shift = std::max(shift, end - span.first);
    end = span.first + shift + count;
    segments.push_back({{end - count, end}, stored_frame});
  }
  if (shift > 0) {
    logger.warn(
        fmt::format("{} was written from a stream that went back in time; the frames after that are read as "
                    "if they followed those before",
                    data.string()));
  }
  return segments;
}

}  // namespace

std::unique_ptr<Recording> as_written(std::unique_ptr<Recording> stored, const fs::path& data,
                                      const Logger& logger) {
  const bool is_zarr = data.filename() == "traces_seg0";
  const fs::path output = is_zarr ? data.parent_path() : data;
  std::optional<Sidecar> sidecar;
  if (is_zarr) {
    sidecar = sidecar_in_zarr(output);
  } else if (has_sidecar(data)) {
    sidecar = read_sidecar(Json(InputFile("", sidecar_path(data))));
  }
  if (!sidecar || sidecar->signal != stored->signal() || sidecar->format != stored->format()) return stored;

  const std::int64_t frames = stored->frames();
  // The readers of the other formats compare the length themselves.
  const bool has_shrunk = is_zarr && sidecar->frames > frames;
  if ((!sidecar->is_complete || has_shrunk) && !logger.expects_growth) {
    logger.warn_of_loss(fmt::format("{} is incomplete: {}; reading {} whole frames", output.string(),
                                    has_shrunk
                                        ? fmt::format("it was written with {} frames", *sidecar->frames)
                                    : sidecar->frames ? "the run that wrote it was cut short"
                                                      : "it was never closed, as after a crash",
                                    frames));
  }
  const auto segments = readable_segments(sidecar->segments, frames, output, logger);
  for (std::string& warning : sidecar->metadata.warnings)
    warning = fmt::format("{}: {}", output.filename().string(), warning);
  return with_metadata(place_segments(std::move(stored), segments), std::move(sidecar->metadata));
}

}  // namespace dsp
