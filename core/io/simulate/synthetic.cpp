#include "core/io/simulate/synthetic.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "core/base/error.h"
#include "core/io/formats/csv_writer.h"
#include "core/io/simulate/plain_units.h"
#include "core/signal/events.h"

namespace dsp {
namespace {

constexpr std::int64_t sine_frames = 30;

std::int64_t frames_of(const SyntheticRecording::Settings& settings) {
  if (!(settings.duration_s >= 0))
    fail(ErrorCode::settings, "duration={} is not 0 s or more", settings.duration_s);
  return Rate::from_hz(settings.rate_hz).frames(settings.duration_s);
}

}  // namespace

SyntheticRecording::SyntheticRecording(const Settings& settings, const TissueSettings& tissue)
    : Recording(simulated_signal(settings.probe, settings.channels, Rate::from_hz(settings.rate_hz)),
                SampleFormat::s16, frames_of(settings)),
      wave_(settings.wave),
      adcs_(settings.probe),
      noise_(Noise(settings.seed), adcs_, signal().channels()),
      drift_(Noise(settings.seed).branch(4), signal().table, tissue),
      sine_(adcs_.sampled(0, sine_frames, [](double time) {
        return test_counts * std::sin(2 * std::numbers::pi * time / sine_frames);
      })) {
  const Noise random(settings.seed);
  if (wave_ == Wave::spikes)
    source_ = std::make_unique<PlainUnits>(random.branch(3), signal(), adcs_, frames());
  if (wave_ != Wave::cells) return;
  source_ =
      std::make_unique<SimulatedCells>(random.branch(5), signal(), settings.probe, tissue, drift_, frames());
  if (tissue.coloured_noise_uv > 0)
    coloured_noise_.emplace(random.branch(6), signal().table, tissue.coloured_noise_uv);
}

std::vector<TrueSpike> SyntheticRecording::spikes(std::int64_t first_frame, std::int64_t end_frame) const {
  return source_ ? source_->spikes(first_frame, end_frame) : std::vector<TrueSpike>();
}

void SyntheticRecording::write_truth(const Destination& destination) const {
  static_assert(sizeof(TrueSpike) == sizeof(Event) + 8);
  CsvWriter writer(destination, EventLayout(fmt::format("{},unit:<i4,sigma:<f4", event_fields)),
                   signal().rate, {});
  constexpr std::int64_t stretch = 1 << 16;
  for (std::int64_t frame = 0; source_ && frame < frames(); frame += stretch) {
    const std::vector<TrueSpike> found = spikes(frame, frame + stretch);
    writer.write(std::as_bytes(std::span(found)));
  }
  writer.close();
}

void SyntheticRecording::read_stored(std::int64_t first_frame, std::span<std::byte> to) const {
  const std::size_t row_bytes = frame_bytes(), width = noise_.row_size();
  // Long enough that few spikes are cut by an end, and short enough for the cache.
  const std::size_t max_frames = std::clamp<std::size_t>((std::size_t{1} << 17) / width, 256, 1024);
  thread_local std::vector<float> samples;
  thread_local std::vector<std::int16_t> counts;
  counts.resize(width);
  for (std::int64_t frame = first_frame; to.size() >= row_bytes;) {
    samples.resize(std::min(to.size() / row_bytes, max_frames) * width);
    const CountRows rows{samples, width, frame};
    const std::int64_t end_frame = rows.end_frame();
    for (; frame < end_frame; ++frame) {
      if (wave_ == Wave::sine || wave_ == Wave::impulse) {
        fill_test_wave(frame, rows.row(frame));
      } else {
        noise_.fill(frame, rows.row(frame));
      }
    }
    if (coloured_noise_) coloured_noise_->add(rows);
    if (source_) source_->add(rows);
    for (frame = rows.first_frame; frame < end_frame; ++frame, to = to.subspan(row_bytes)) {
      // Unlike a call to round, this is vectorised for any processor.
      std::ranges::transform(rows.row(frame), counts.begin(), [](float value) {
        return static_cast<std::int16_t>(static_cast<std::int32_t>(value + std::copysign(0.5F, value)));
      });
      std::memcpy(to.data(), counts.data(), row_bytes);
    }
  }
}

void SyntheticRecording::fill_test_wave(std::int64_t frame, std::span<float> row) const {
  if (wave_ == Wave::impulse) {
    const std::int64_t period = std::max<std::int64_t>(signal().rate.frames(0.1), 2);
    std::ranges::fill(row, frame % period == period / 2 ? test_counts : 0);
    return;
  }
  for (std::size_t first = 0; first < row.size(); first += adcs_.size())
    std::copy_n(&sine_[frame % sine_frames * AdcPattern::max_size], adcs_.size(), &row[first]);
}

}  // namespace dsp
