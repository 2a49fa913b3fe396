// SpikeGLX: interleaved int16 in a .bin, described by the .meta of the same name.

#include <array>

#include "core/error.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/readers/formats.h"
#include "core/io/readers/spikeglx_imec.h"
#include "core/io/text.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;
using spikeglx::Meta;

/// A National Instruments card: multiplexed neural and analog inputs, plain analog inputs, words of digital
/// lines.
Signal nidq_signal(const Meta& meta) {
  const double step_v = meta.positive("niAiRangeMax") / meta.positive("niMaxInt", 32768);
  const std::array<Channel, 4> kinds{{
      {"MN", ChannelKind::electrode, 1e6 * step_v / meta.positive("niMNGain", 1), 0, "uV"},
      {"MA", ChannelKind::analog, step_v / meta.positive("niMAGain", 1), 0, "V"},
      {"XA", ChannelKind::analog, step_v, 0, "V"},
      {"XD", ChannelKind::digital},
  }};
  const std::vector<std::size_t> counts = meta.saved_counts("snsMnMaXaDw", kinds.size());
  const auto names = meta.table("snsChanMap", meta.saved_channels().size());
  Signal signal{Rate::from_hz(meta.positive("niSampRate")), {}};
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    for (std::size_t index = 0; index < counts[kind]; ++index) {
      Channel channel = kinds[kind];
      channel.name = names ? names->rows[signal.channels()].text(0) : channel.name + std::to_string(index);
      signal.table.push_back(std::move(channel));
    }
  }
  return signal;
}

std::unique_ptr<Recording> open_spikeglx(InputFile file, const Meta& meta, const Notices& notices) {
  if (!meta.has("imSampRate") && !meta.has("niSampRate")) {
    fail(Fault::format,
         "{} has neither imSampRate nor niSampRate, so it is no SpikeGLX header of a probe or a NI card",
         meta.label());
  }
  Interleaving layout{meta.has("imSampRate") ? spikeglx::imec_signal(meta, notices) : nidq_signal(meta)};
  const std::string_view claim = meta.text("fileSizeBytes");
  if (parse_number<std::uint64_t>(claim) != file.size()) {
    layout.disagreement = claim.empty()
                              ? "its .meta gives no size, as after a crash"
                              : fmt::format("its .meta gives {:.30} bytes, not {}", claim, file.size());
  }
  return open_interleaved(std::move(file), std::move(layout), notices);
}

/// The file of the same name with another extension: in upper case if only that exists.
fs::path sibling(const fs::path& path, const char* lower, const char* upper) {
  const fs::path usual = fs::path(path).replace_extension(lower),
                 shouted = fs::path(path).replace_extension(upper);
  std::error_code ignored;
  return !fs::exists(usual, ignored) && fs::exists(shouted, ignored) ? shouted : usual;
}

}  // namespace

std::vector<FoundStream> find_spikeglx(const fs::path& location) {
  const bool is_meta = extension_of(location) == ".meta";
  const fs::path meta = is_meta ? location : sibling(location, ".meta", ".META");
  std::error_code ignored;
  if (!is_meta && extension_of(location) == ".cbin") {
    fail(Fault::format, "{} is compressed; unpack it with mtsdecomp", file_label("location", location));
  }
  if (!is_meta && (extension_of(location) != ".bin" || !fs::exists(meta, ignored))) return {};

  // "run_g0_t0.imec0.ap.bin" is the stream "imec0.ap".
  const std::string stem = location.stem().string();
  const std::size_t probe = stem.rfind(".imec");
  return {{stem.substr((probe == std::string::npos ? stem.rfind('.') : probe) + 1),
           [=](const OpenOptions& /*options*/, const Notices& notices) {
             const Meta header(meta);
             return open_spikeglx(
                 is_meta ? InputFile("", sibling(meta, ".bin", ".BIN")) : InputFile("location", location),
                 header, notices);
           }}};
}

}  // namespace dsp
