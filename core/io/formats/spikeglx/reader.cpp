// Reads SpikeGLX: interleaved int16 in a .bin, or compressed by mtscomp, described by the .meta of the same
// name.

#include "core/io/formats/spikeglx/reader.h"

#include <map>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/formats/mtscomp.h"
#include "core/io/formats/readers.h"
#include "core/io/formats/spikeglx/imec.h"
#include "core/io/formats/spikeglx/triggers.h"
#include "core/io/layouts/interleaved_file.h"
#include "core/io/layouts/joined_recording.h"
#include "core/io/layouts/segments.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;
using spikeglx::Meta;
using Bank = std::optional<spikeglx::SurveyedBank>;

/// `kinds` are the channels that `counts_key` counts, in the order of the file.
Signal card_signal(const Meta& meta, std::string_view rate_key, std::string_view counts_key,
                   const std::vector<Channel>& kinds, double largest_count) {
  const std::vector<std::size_t> counts = meta.saved_counts(counts_key, kinds.size());
  const auto names = meta.table("snsChanMap", meta.saved_channels().size());
  Signal signal{Rate::from_hz(meta.positive(rate_key)), {}};
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    for (std::size_t index = 0; index < counts[kind]; ++index) {
      Channel channel = kinds[kind];
      channel.name = names ? names->rows[signal.channels()].text(0) : channel.name + std::to_string(index);
      if (channel.kind != ChannelKind::digital && largest_count < 32768)
        channel.adc_limit = static_cast<std::int32_t>(largest_count);
      signal.table.push_back(std::move(channel));
    }
  }
  return signal;
}

Signal spikeglx_signal(const Meta& meta, const Bank& bank, const Logger& logger) {
  using enum ChannelKind;
  if (meta.has("imSampRate")) return spikeglx::imec_signal(meta, bank, logger);
  if (meta.has("obSampRate")) {
    // A OneBox: analog inputs, a word of digital lines, and a sync word.
    const double largest_count = meta.positive("obMaxInt", 32768),
                 step_v = meta.positive("obAiRangeMax") / largest_count;
    return card_signal(meta, "obSampRate", "snsXaDwSy",
                       {{"XA", analog, step_v, 0, "V"}, {"XD", digital}, {"SY", digital}}, largest_count);
  }
  if (!meta.has("niSampRate")) {
    fail(ErrorCode::format,
         "{} has none of imSampRate, niSampRate and obSampRate, so it is no SpikeGLX header", meta.label());
  }
  // A National Instruments card: multiplexed neural and analog inputs, plain analog inputs, digital words.
  const double largest_count = meta.positive("niMaxInt", 32768),
               step_v = meta.positive("niAiRangeMax") / largest_count;
  return card_signal(meta, "niSampRate", "snsMnMaXaDw",
                     {{"MN", electrode, 1e6 * step_v / meta.positive("niMNGain", 1), 0, "uV"},
                      {"MA", analog, step_v / meta.positive("niMAGain", 1), 0, "V"},
                      {"XA", analog, step_v, 0, "V"},
                      {"XD", digital}},
                     largest_count);
}

/// The sync words that can mark frames as lost. That of a OneBox covers its analog inputs and digital lines.
std::vector<spikeglx::SyncWord> sync_words(const Meta& meta) {
  if (!meta.has("obSampRate")) return spikeglx::imec_sync_words(meta);
  const std::vector<std::size_t> counts = meta.saved_counts("snsXaDwSy", 3);
  const std::size_t inputs = counts[0] + counts[1];
  if (inputs == 0 || counts[2] == 0) return {};
  return {{inputs, 0, inputs}};
}

/// The data beside a header, or the one that the user named.
fs::path spikeglx_data(const fs::path& file) {
  const std::string extension = extension_of(file);
  const bool is_packed = extension == ".cbin" || extension == ".ch" ||
                         (!exists_at(sibling(file, ".bin")) && exists_at(sibling(file, ".cbin")));
  return sibling(file, is_packed ? ".cbin" : ".bin");
}

std::unique_ptr<Recording> open_spikeglx_file(const fs::path& data, const Meta& meta,
                                              const OpenOptions& options, const Logger& logger,
                                              const Bank& bank = {}) {
  Interleaving layout{spikeglx_signal(meta, bank, logger)};
  if (extension_of(data) == ".cbin") return open_mtscomp(data, std::move(layout.signal), options, logger);
  const std::string_view claim = meta.text("fileSizeBytes");
  const auto claimed_bytes = parse_number<std::uint64_t>(claim);
  if (!options.needs_data && !exists_at(data)) {
    const auto frames = static_cast<std::int64_t>(claimed_bytes.value_or(0) / (2 * layout.signal.channels()));
    return describe_absent(data, std::move(layout.signal), layout.format, frames, logger);
  }
  InputFile file("", data);
  if (claimed_bytes != file.size()) {
    layout.disagreement = claim.empty()
                              ? "its .meta gives no size, as after a crash"
                              : fmt::format("its .meta gives {:.30} bytes, not {}", claim, file.size());
  }
  return open_interleaved(std::move(file), std::move(layout), logger);
}

/// Joins files on one time axis, each at its firstSample. Where files overlap the earlier one wins, as in
/// CatGT.
std::unique_ptr<Recording> join_spikeglx_files(const std::vector<fs::path>& files, const OpenOptions& options,
                                               const Logger& logger) {
  std::optional<Signal> signal;
  std::vector<Stretch> stretches;
  std::int64_t end = 0, last_start = 0;
  std::optional<std::int64_t> last_sample;
  for (const fs::path& data : files) {
    const Meta meta(sibling(data, ".meta"));
    const auto recording = open_spikeglx_file(data, meta, options, logger);
    if (signal && *signal != recording->signal()) {
      fail(ErrorCode::format,
           "{} differs from {} in its rate, channels, gains or sites; name one file at a time", data.string(),
           files[0].filename().string());
    }
    auto sample = parse_number<std::int64_t>(meta.text("firstSample"));
    if (sample < 0 || sample > std::int64_t{1} << 48) sample.reset();
    const bool is_placed = last_sample && sample >= last_sample;
    if (signal && !is_placed) {
      logger.warn(fmt::format("{}: firstSample does not place it after the file before, so it is appended",
                              meta.label()));
    }
    signal = recording->signal();
    last_start = is_placed ? last_start + *sample - *last_sample : end;
    last_sample = sample;
    const FrameSpan frames{std::max(last_start, end), last_start + recording->frames()};
    if (frames.first >= frames.end) continue;
    end = frames.end;
    stretches.push_back({frames, frames.first - last_start, [data, options] {
                           return open_spikeglx_file(data, Meta(sibling(data, ".meta")), options, {});
                         }});
  }
  return join_stretches(std::move(*signal), SampleFormat::s16, std::move(stretches));
}

Metadata spikeglx_metadata(const Meta& meta, Rate rate) {
  Metadata metadata;
  if (const auto sample = parse_number<std::int64_t>(meta.text("firstSample")))
    metadata.start_s = rate.seconds(*sample);
  for (const char* key : lasting_spikeglx_keys) {
    if (meta.has(key)) metadata.spikeglx[key] = meta.text(key);
  }
  // CatGT gives its output the time of its own run.
  if (meta.has("fileCreateTime_original"))
    metadata.spikeglx["fileCreateTime"] = meta.text("fileCreateTime_original");
  return metadata;
}

std::unique_ptr<Recording> open_spikeglx(const std::vector<fs::path>& data, const Bank& bank,
                                         const OpenOptions& options, const Logger& logger) {
  const Meta meta(sibling(data[0], ".meta"));
  if (!bank && !spikeglx::surveyed_banks(meta).empty())
    fail(ErrorCode::format, "{} is of a survey; name one file at a time", meta.label());
  auto stored = data.size() == 1 ? open_spikeglx_file(data[0], meta, options, logger, bank)
                                 : join_spikeglx_files(data, options, logger);
  if (bank) stored = place_segments(std::move(stored), {{bank->frames, bank->frames.first}});
  const Metadata metadata = spikeglx_metadata(meta, stored->signal().rate);
  return with_metadata(
      spikeglx::watch_for_lost_frames(std::move(stored), sync_words(meta), options.fills_lost, logger),
      metadata);
}

/// None for a damaged header, which is reported when its stream is opened.
std::vector<spikeglx::SurveyedBank> banks_of(const fs::path& data) try {
  return spikeglx::surveyed_banks(Meta(sibling(data, ".meta")));
} catch (const Error&) {
  return {};
}

/// The files form one stream. In a survey each bank is a stream, since it has other sites.
std::vector<FoundStream> streams_in(const std::vector<fs::path>& data, const fs::path& place) {
  FoundStream whole{spikeglx::stream_name(data[0]), place, {}, std::bind_front(open_spikeglx, data, Bank())};
  for (const fs::path& file : data) {
    whole.files.insert(whole.files.end(), {file, sibling(file, ".meta"), sibling(file, ".ch")});
  }
  whole.with_triggers = [data, place](const OpenOptions& options) {
    const auto parts = streams_in(spikeglx::chosen_files(data, options.gates, options.triggers), place);
    if (parts.size() > 1)
      fail(ErrorCode::format, "{} is of a survey; name one file at a time", place.string());
    return parts[0];
  };
  if (data.size() > 1) return {whole};
  std::vector<FoundStream> streams;
  for (const spikeglx::SurveyedBank& bank : banks_of(data[0])) {
    streams.push_back({fmt::format("{}.shank{}-bank{}", whole.name, bank.shank, bank.bank), place,
                       whole.files, std::bind_front(open_spikeglx, data, Bank(bank))});
  }
  return streams.empty() ? std::vector{whole} : streams;
}

/// "data/run" for "data/run_g0/run_g0_imec0/run_g0_t1.imec0.ap.meta". CatGT's "run_g0_tcat" is a run of its
/// own.
fs::path run_of(const fs::path& header) {
  const spikeglx::FileName name(header);
  fs::path folder = header.parent_path();
  if (!name.trigger) return folder / (name.run.empty() ? header.stem().string() : name.run);
  if (folder.filename().string().starts_with(name.gate_folder + "_imec")) folder = folder.parent_path();
  return (folder.filename() == name.gate_folder ? folder.parent_path() : folder) / name.run;
}

}  // namespace

std::string spikeglx::stream_name(const fs::path& file) {
  const std::string stem = file.stem().string();
  const std::size_t last_dot = stem.rfind('.');
  const std::size_t device = stem.rfind(stem.ends_with(".obx") ? ".obx" : ".imec", last_dot - 1);
  return stem.substr((device == std::string::npos ? last_dot : device) + 1);
}

std::vector<FoundStream> find_spikeglx(const fs::path& location) {
  const std::string extension = extension_of(location);
  const bool is_of_the_kind =
      extension == ".meta" || extension == ".bin" || extension == ".cbin" || extension == ".ch";
  if (!is_of_the_kind || !exists_at(sibling(location, ".meta"))) return {};
  const fs::path data = spikeglx_data(location);
  std::vector<FoundStream> streams = streams_in({data}, location);
  for (FoundStream& stream : streams) {
    stream.is_closed = [data] {
      return parse_number<std::uint64_t>(Meta(sibling(data, ".meta")).text("fileSizeBytes")) ==
             InputFile("", data).size();
    };
  }
  return streams;
}

std::vector<FoundStream> spikeglx_streams(const std::vector<fs::path>& headers) {
  std::map<std::pair<fs::path, std::string>, std::vector<fs::path>> runs;
  for (const fs::path& header : headers) {
    runs[{run_of(header), spikeglx::stream_name(header)}].push_back(spikeglx_data(header));
  }
  std::vector<FoundStream> streams;
  for (auto& [run, files] : runs) {
    std::ranges::sort(files, is_naturally_before,
                      [](const fs::path& file) { return file.filename().string(); });
    std::ranges::move(streams_in(files, run.first), std::back_inserter(streams));
  }
  return streams;
}

}  // namespace dsp
