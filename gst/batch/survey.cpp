#include "gst/batch/survey.h"

#include <fmt/ranges.h>

#include <bit>

#include "core/base/quantiles.h"
#include "core/engine/chain.h"
#include "core/engine/upstream/replay.h"
#include "core/io/events/event_layout.h"
#include "core/run/check/choose_device.h"
#include "core/signal/channel_choice.h"

namespace dsp::batch {
namespace {

using Health = Survey::Health;

/// An electrode is dead or noisy if its noise differs from the median electrode's by this factor.
constexpr double abnormal_noise = 4;
/// Fewer electrodes give no common reference, and IBL's method cannot judge them.
constexpr std::size_t min_probe_sites = 16;

std::string index_list(const std::vector<std::size_t>& channels) {
  return fmt::format("index:{}", fmt::join(channels, ",index:"));
}

/// Hands each frame or event of a chain's output to a function.
struct Results final : Consumer {
  void configure(const StreamFormat& given) override { format = given; }
  void push(StoredBlock block) override {
    std::span<const float> values = block.bytes.as<float>().on_host(Access::read);
    const std::size_t width = format.signal.channels();
    for (std::int64_t frame = block.first_frame; !values.empty(); values = values.subspan(width))
      take_frame(format.signal.rate.seconds(frame++), values.first(width));
  }
  void push(const Events& events) override {
    const EventLayout layout(format.events.fields);
    const EventLayout::Field* depth = layout.find("y");
    std::vector<std::byte> packed(events.packed_bytes());
    events.pack(packed);
    for (std::size_t index = 0; index < events.records.size(); ++index)
      take_spike(events.records[index], depth ? depth->number_in(&packed[index * layout.record_bytes]) : 0);
  }

  StreamFormat format;
  std::function<void(double time_s, std::span<const float>)> take_frame = [](double, auto) {};
  std::function<void(const Event&, double depth_um)> take_spike;
};

class Surveyor {
 public:
  Surveyor(const std::shared_ptr<const Recording>& recording, const std::string& electrodes,
           const DeviceChoice& choice)
      : device_(choose_device(choice, {})),
        replay_(std::make_shared<Replay>(
            *recording, [recording] { return recording; }, electrodes)),
        rate_(recording->signal().rate),
        segments_(replay_->segments_at(rate_)) {
    survey.signal = Selection(recording->signal(), electrodes).signal();
    survey.recorded_s = replay_->recorded_s();
    survey.has_pauses = segments_.size() > 1;
    survey.shows_spikes = rate_.hz() >= 10000;
    survey.highpass_hz = survey.shows_spikes ? 300 : std::min(1.0, rate_.hz() / 20);
    highpass_ = fmt::format("dspiir highpass={} order=3", survey.highpass_hz);
    for (std::int64_t before = 0; const FrameSpan segment : segments_) {
      frames_before_.push_back(std::exchange(before, before + segment.end - segment.first));
      longest_frames_ = std::max(longest_frames_, segment.end - segment.first);
    }
    if (longest_frames_ < 64) fail(ErrorCode::format, "the recording is too short");

    // 3% of the recording, but from 10 s to 2 minutes of a Neuropixels probe, or as many samples of another.
    const double probes = static_cast<double>(survey.signal.channels()) * rate_.hz() / (384 * 30000.0);
    survey.sampled_s =
        std::min(survey.recorded_s, std::clamp(0.03 * survey.recorded_s, 10 / probes, 120 / probes));
    const double shortest_s = survey.shows_spikes ? 0.05 : 2 / survey.highpass_hz;
    survey.pieces = static_cast<std::size_t>(std::clamp(survey.sampled_s / shortest_s, 1.0, 400.0));
    piece_s_ = survey.sampled_s / static_cast<double>(survey.pieces);
  }

  /// The median over time. For a slow signal, the course of the noise stands in for the spikes.
  void measure_noise() {
    const Replay::Pieces pieces =
        survey.shows_spikes ? Replay::Pieces{10, 0.1} : Replay::Pieces{survey.pieces, piece_s_};
    std::vector<std::vector<float>> levels(survey.signal.channels());
    Results results;
    results.take_frame = [&](double time_s, std::span<const float> values) {
      for (std::int32_t channel = 0; const float level : values) {
        levels[channel].push_back(level);
        if (!survey.shows_spikes) survey.marks.push_back({share_at(rate_.frames(time_s)), channel, 0, level});
        ++channel;
      }
    };
    // The windows lie on a fixed grid, and only a piece of twice their length is sure to hold one.
    const double window_s = std::min(pieces.each_s, rate_.seconds(longest_frames_)) / 2;
    play(fmt::format("{} ! dspstats measure=noise window={} ! dspdownload", highpass_, window_s), pieces,
         results);
    if (levels[0].empty()) fail(ErrorCode::format, "no stretch of the recording is long enough");
    for (std::vector<float>& level : levels) survey.noise.push_back(median_of(level));
  }

  void judge_channels() {
    const ChannelTable& table = survey.signal.table;
    survey.health.resize(table.size());
    const bool is_probe = table.size() >= min_probe_sites && rate_.hz() >= 2000 && has_positions();
    const auto note_labels = [&](const Report& labels) {
      std::ranges::transform(labels.values, survey.health.begin(),
                             [](double label) { return static_cast<Health>(label); });
    };
    try {
      Results unused;
      if (is_probe) play("dspbadchannels ! dspdownload", {1, 0.01}, unused, {.report = note_labels});
    } catch (const Error&) {
      // It finds every electrode bad if the gain is unknown. The noise still tells them apart.
      std::ranges::fill(survey.health, Health::good);
    }
    std::vector<double> living;
    std::ranges::copy_if(survey.noise, std::back_inserter(living), [](double level) { return level > 0; });
    const double usual = living.empty() ? 0 : median_of(living);
    for (std::size_t channel = 0; channel < table.size(); ++channel) {
      Health& health = survey.health[channel];
      if (health == Health::good && survey.noise[channel] <= usual / abnormal_noise) health = Health::dead;
      if (health == Health::good && survey.noise[channel] > usual * abnormal_noise) health = Health::noisy;
      if (!table[channel].usable) health = Health::unused;
      (health == Health::good ? good_ : bad_).push_back(channel);
    }
  }

  void measure_spectrum() {
    constexpr std::size_t max_channels = 48;
    const std::vector<std::size_t>& all = good_.empty() ? bad_ : good_;
    std::vector<std::size_t> chosen(std::min(all.size(), max_channels));
    for (std::size_t index = 0; index < chosen.size(); ++index)
      chosen[index] = all[index * all.size() / chosen.size()];
    const auto frames = std::bit_floor<std::uint64_t>(
        std::min(std::clamp<std::int64_t>(rate_.frames(8), 64, 16384), longest_frames_ / 2));
    const double window_s = rate_.seconds(static_cast<std::int64_t>(frames));
    std::vector<double> sums;
    double windows = 0;
    Results results;
    results.take_frame = [&](double /*time_s*/, std::span<const float> values) {
      sums.resize(values.size());
      std::ranges::transform(sums, values, sums.begin(), std::plus());
      ++windows;
    };
    play(fmt::format("dspselect keep={} ! dspspectrum window={} ! dspdownload", index_list(chosen), window_s),
         {survey.shows_spikes ? 5U : 20U, 2 * window_s}, results);
    survey.bin_hz = 1 / window_s;
    const std::size_t bins = sums.size() / chosen.size();
    std::vector<double> densities(chosen.size());
    // The last bin, at half the rate, has only half the power.
    for (std::size_t bin = 1; bin + 1 < bins; ++bin) {
      for (std::size_t index = 0; index < chosen.size(); ++index)
        densities[index] = sums[index * bins + bin] / windows;
      survey.spectrum.push_back(
          {quantile_of(densities, 0.1), median_of(densities), quantile_of(densities, 0.9)});
    }
  }

  void find_spikes() {
    if (!survey.shows_spikes || good_.empty()) return;
    // The pieces' places within their shares of the time say nothing, so each is stretched to fill its share.
    const auto pieces = static_cast<float>(survey.pieces);
    const std::int64_t piece_frames = std::max<std::int64_t>(rate_.frames(piece_s_), 1);
    Results results;
    results.take_spike = [&](const Event& spike, double depth_um) {
      const float within = static_cast<float>(spike.frame % piece_frames) / static_cast<float>(piece_frames);
      const float time = share_at(spike.frame);
      survey.marks.push_back(
          {survey.sampled_s < survey.recorded_s ? (std::floor(time * pieces) + within) / pieces : time,
           spike.channel, static_cast<float>(depth_um), std::abs(spike.amplitude)});
    };
    play(fmt::format("{}{}{} ! dspdetect threshold=5{}",
                     bad_.empty() ? "" : "dspchannels unusable=" + index_list(bad_) + " ! ", highpass_,
                     good_.size() >= min_probe_sites ? " ! dspreference" : "",
                     has_positions() ? " before=0.0003 after=0.0007 waveform-radius=60 ! dsplocalize" : ""),
         {survey.pieces, piece_s_}, results);
  }

  Survey survey;

 private:
  [[nodiscard]] bool has_positions() const {
    return std::ranges::all_of(survey.signal.table,
                               [](const Channel& channel) { return channel.position.has_value(); });
  }

  /// The share of the recorded frames that lie before this one.
  [[nodiscard]] float share_at(std::int64_t frame) const {
    const std::size_t index = std::max<std::ptrdiff_t>(
        std::ranges::upper_bound(segments_, frame, {}, &FrameSpan::first) - segments_.begin() - 1, 0);
    return static_cast<float>(rate_.seconds(frames_before_[index] + frame - segments_[index].first) /
                              survey.recorded_s);
  }

  void play(const std::string& line, Replay::Pieces pieces, Results& results,
            const Logger& logger = {}) const {
    Stream& stream = device_->stream(0);
    Chain chain(parse_launch_line(line), stream, logger, results);
    chain.set_origin({.replay = replay_});
    static_cast<void>(replay_->play(pieces, {}, stream, chain));
    chain.end_segment(Ending::end_of_stream);
  }

  std::shared_ptr<Device> device_;
  std::shared_ptr<const Replay> replay_;
  Rate rate_;
  Spans segments_;
  std::vector<std::int64_t> frames_before_;
  std::int64_t longest_frames_ = 0;
  double piece_s_ = 0;
  std::string highpass_;
  std::vector<std::size_t> good_, bad_;
};

}  // namespace

std::optional<Survey> survey_of(const FileSettings& reading, const DeviceChoice& device) {
  const std::shared_ptr<const Recording> recording = open_recording(reading.location, reading, {});
  const ChannelTable& table = recording->signal().table;
  std::vector<std::size_t> electrodes = choose_channels("select", reading.select, table);
  std::erase_if(electrodes, [&](std::size_t channel) { return !table[channel].is_electrode(); });
  if (electrodes.empty()) return std::nullopt;
  Surveyor surveyor(recording, index_list(electrodes), device);
  surveyor.measure_noise();
  surveyor.judge_channels();
  surveyor.measure_spectrum();
  surveyor.find_spikes();
  return std::move(surveyor.survey);
}

}  // namespace dsp::batch
