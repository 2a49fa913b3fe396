#include "core/stages/sort/peak_locator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>

#include "core/base/error.h"
#include "core/base/quantiles.h"
#include "core/design/sort/point_source.h"
#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "core/engine/history.h"
#include "core/engine/input_port.h"
#include "core/primitives/noise_levels.h"
#include "kernels/sort/site_energies.k"

namespace dsp {
namespace {

constexpr std::size_t max_located_sites = 32, located_batch = 1 << 16;
/// The window in which a spike is measured, before and after its peak.
constexpr double energy_before_s = 0.25e-3, energy_after_s = 0.35e-3;
/// After a small or a large peak, its channel passes no other of that class for this long.
constexpr std::array<double, 2> peak_dead_times_s{0.25, 0.1};
constexpr double large_peak_levels = 9;

/// Plays pieces of a recording as blocks of floats.
class BlockPlayer final : private InputPort::Receiver {
 public:
  BlockPlayer(const Signal& signal, std::function<void(const Block&)> on_block, std::function<void()> on_end)
      : channels_(signal.channels()), on_block_(std::move(on_block)), on_end_(std::move(on_end)) {}

  void play(const Replay& replay, Replay::Pieces pieces, const Origin& origin, Stream& stream) {
    InputPort port(stream, {}, *this);
    std::ignore = replay.play(pieces, origin, stream, port);
    port.end_segment(Ending::gap);
  }

 private:
  void begin(const OpContext& context) override {
    if (context.input.channels() != channels_)
      fail(ErrorCode::read, "the recording has changed while it was being read");
  }
  void process(const Block& block) override { on_block_(block); }
  void drain(Ending /*ending*/) override { on_end_(); }

  std::size_t channels_;
  std::function<void(const Block&)> on_block_;
  std::function<void()> on_end_;
};

/// Each channel's median noise level over those pieces of the recording in which it is not flat, or else 0.
std::vector<double> usual_noise(const Replay& replay, const Origin& origin, const Signal& signal,
                                Stream& stream) {
  constexpr std::size_t pieces = 21, piece_frames = 2048;
  FrameQueue frames(stream, signal.channels());
  frames.reserve(pieces * piece_frames);
  BlockPlayer(
      signal, [&](const Block& block) { frames.append(block); }, [] {})
      .play(replay, {pieces, signal.rate.seconds(piece_frames)}, origin, stream);
  const std::size_t count = frames.frames() / piece_frames;
  std::vector<double> levels(signal.channels());
  if (count == 0) return levels;
  const Block result{Buffer<float>(stream.device(), count * signal.channels()), signal.channels()};
  WindowRanks(stream, piece_frames).deviations(frames.all(), piece_frames, piece_frames, result);
  const std::vector<float> deviations = download(stream, result.samples);
  for (std::size_t channel = 0; channel < levels.size(); ++channel) {
    std::vector<double> sound;
    for (std::size_t index = channel; index < deviations.size(); index += levels.size()) {
      if (!is_flat(signal.table[channel], deviations[index])) sound.push_back(deviations[index]);
    }
    if (!sound.empty()) levels[channel] = upper_median(sound) / normal_deviation;
  }
  return levels;
}

class PeakLocator final : private Output {
 public:
  PeakLocator(const Signal& signal, const std::vector<Shank>& shanks, std::vector<double> noise,
              Stream& stream);

  void process(const Block& block);
  void end_segment();
  std::vector<std::vector<PeakBin>> finish();

 private:
  /// How a peak on one channel is located.
  struct Site {
    std::size_t shank = 0;
    /// Empty if its peaks are not used.
    std::vector<std::uint32_t> neighbours;
    std::array<std::int64_t, 2> next_frames{};
  };
  /// The recorded part of a whole second.
  struct Second {
    std::int64_t index, frames = 0;
    double frame_sum = 0;
  };

  void choose_neighbours(const Shank& shank, std::size_t index);
  void put(Block /*block*/) override {}
  void put(Events events) override;
  void measure(const History::Ready& ready);
  void locate_batch();
  [[nodiscard]] std::optional<LocatedPeak> locate(std::size_t channel, const float* energies) const;
  [[nodiscard]] std::int64_t second_of(std::int64_t frame) const { return frame / second_frames_; }

  const Signal& signal_;
  Stream& stream_;
  std::vector<double> noise_;
  std::int64_t second_frames_;
  std::vector<Site> sites_;
  std::size_t width_ = 1;
  std::unique_ptr<Op> detector_;
  KernelHandle<kernels::SiteEnergiesArgs> kernel_;
  Buffer<std::uint32_t> neighbours_;
  Pool indices_;
  /// The blocks whose events have not all come, and then the events whose frames have not all come.
  std::deque<Block> held_;
  History history_;
  std::deque<Event> chosen_;
  /// The events whose energies are on the device.
  std::vector<Event> batch_;
  Buffer<float> energies_;
  std::vector<Second> seconds_;
  std::vector<std::vector<PeakBin>> bins_;
};

PeakLocator::PeakLocator(const Signal& signal, const std::vector<Shank>& shanks, std::vector<double> noise,
                         Stream& stream)
    : signal_(signal),
      stream_(stream),
      noise_(std::move(noise)),
      second_frames_(signal.rate.rounded()),
      sites_(signal.channels()),
      kernel_(stream.device(), kernels::site_energies),
      indices_(stream.device()),
      history_(stream, signal.channels(),
               {static_cast<std::size_t>(signal.rate.frames(energy_before_s)),
                static_cast<std::size_t>(signal.rate.frames(energy_after_s))}),
      bins_(shanks.size()) {
  for (std::size_t index = 0; index < shanks.size(); ++index) {
    if (shanks[index].shows_drift) choose_neighbours(shanks[index], index);
  }
  std::vector<std::uint32_t> all;
  for (const Site& site : sites_) {
    all.insert(all.end(), site.neighbours.begin(), site.neighbours.end());
    all.resize(all.size() + width_ - site.neighbours.size());
  }
  neighbours_ = upload(stream, all);
  energies_ = Buffer<float>(stream.device(), located_batch * width_);

  StageSpec detect = parse_launch_line("dspdetect threshold=5 sign=both radius=80 exclude=0.0008").front();
  detect.set("noise-file", std::make_shared<const Array>(Array{{noise_.size()}, noise_}));
  detector_ = detect.info->make({stream, signal}, detect.values);
}

void PeakLocator::choose_neighbours(const Shank& shank, std::size_t index) {
  const auto place = [&](std::uint32_t channel) { return *signal_.table[channel].position; };
  const double low_um = place(shank.channels.front()).y_um, high_um = place(shank.channels.back()).y_um;
  for (const std::uint32_t channel : shank.channels) {
    // The end rows also see all the cells beyond them, and cannot tell how far those are.
    if (place(channel).y_um < low_um + 1 || place(channel).y_um > high_um - 1) continue;
    std::vector<std::pair<double, std::uint32_t>> near;
    for (const std::uint32_t other : shank.channels) {
      const double distance_um =
          std::hypot(place(other).x_um - place(channel).x_um, place(other).y_um - place(channel).y_um);
      if (distance_um < 100 && noise_[other] > 0) near.emplace_back(distance_um, other);
    }
    std::ranges::sort(near);
    // Sparse sites need the whole radius. Of dense ones, a selection within a smaller radius will do.
    while (near.size() > 7 && near.back().first > (near.size() > max_located_sites ? 45 : 76))
      near.pop_back();
    if (near.size() < 3) continue;
    Site& site = sites_[channel] = {index};
    const std::size_t count = std::min(near.size(), max_located_sites);
    for (std::size_t slot = 0; slot < count; ++slot)
      site.neighbours.push_back(near[slot * near.size() / count].second);
    width_ = std::max(width_, count);
  }
}

void PeakLocator::process(const Block& block) {
  for (std::int64_t frame = block.first_frame; frame < block.end_frame();) {
    const std::int64_t index = second_of(frame),
                       end = std::min((index + 1) * second_frames_, block.end_frame());
    if (seconds_.empty() || seconds_.back().index != index) {
      seconds_.push_back({index});
      for (std::vector<PeakBin>& bins : bins_) bins.emplace_back();
    }
    seconds_.back().frames += end - frame;
    seconds_.back().frame_sum += static_cast<double>(end - frame) * static_cast<double>(frame + end) / 2;
    frame = end;
  }
  held_.push_back(block);
  detector_->process(block, *this);
}

void PeakLocator::end_segment() {
  detector_->drain(Ending::gap, *this);
  measure(history_.drain());
}

void PeakLocator::put(Events events) {
  for (const Event& event : events.records) {
    Site& site = sites_[event.channel];
    const std::size_t is_large =
        std::abs(event.amplitude) >= large_peak_levels * noise_[event.channel] ? 1 : 0;
    if (site.neighbours.empty() || event.frame < site.next_frames[is_large]) continue;
    site.next_frames[is_large] = event.frame + signal_.rate.frames(peak_dead_times_s[is_large]);
    chosen_.push_back(event);
  }
  for (; !held_.empty() && held_.front().end_frame() <= events.end_frame; held_.pop_front())
    measure(history_.push(held_.front()));
}

void PeakLocator::measure(const History::Ready& ready) {
  for (const Block& window : ready.windows) {
    const Block inner = history_.inner(window);
    while (!chosen_.empty() && chosen_.front().frame < inner.end_frame()) {
      const std::size_t known = batch_.size();
      std::vector<std::uint32_t> indices;
      for (; !chosen_.empty() && chosen_.front().frame < inner.end_frame() && batch_.size() < located_batch;
           chosen_.pop_front()) {
        const Event& event = batch_.emplace_back(chosen_.front());
        indices.push_back(word((event.frame - inner.first_frame) * window.channels + event.channel));
      }
      const Buffer<std::uint32_t> listed = indices_.take<std::uint32_t>(indices.size());
      write(stream_, indices, listed);
      const std::size_t frames = history_.halo().frames() + 1;
      Launch launch(stream_);
      launch.run(kernel_,
                 {.x = launch.in(window.samples),
                  .indices = launch.in(listed),
                  .neighbours = launch.in(neighbours_),
                  .y = launch.out(energies_.view(known * width_, indices.size() * width_)),
                  .events = word(indices.size()),
                  .channels = word(window.channels),
                  .frames = word(frames),
                  .sites = word(width_)},
                 Grid::per_sample(indices.size(), width_).costing(4 * frames));
      if (batch_.size() == located_batch) locate_batch();
    }
  }
}

std::optional<LocatedPeak> PeakLocator::locate(std::size_t channel, const float* energies) const {
  std::array<SiteAmplitude, max_located_sites> amplitudes;
  std::size_t count = 0;
  double energy = 0, noise_energy = 0;
  for (const std::uint32_t other : sites_[channel].neighbours) {
    const Position& place = *signal_.table[other].position;
    const double noise = noise_[other] * noise_[other], own = energies[count] - noise;
    amplitudes[count++] = {static_cast<float>(place.x_um), static_cast<float>(place.y_um),
                           static_cast<float>(std::sqrt(std::max(own, 0.0)))};
    energy += own;
    noise_energy += noise;
  }
  const std::optional<PointSource> source = fit_point_source(std::span(amplitudes).first(count));
  if (!source || !(energy > 0)) return {};
  return LocatedPeak{source->x_um, source->y_um, static_cast<float>(std::log1p(energy / noise_energy) / 2)};
}

void PeakLocator::locate_batch() {
  if (batch_.empty()) return;
  const std::vector<float> energies = download(stream_, energies_.view(0, batch_.size() * width_));
  std::vector<std::optional<LocatedPeak>> peaks(batch_.size());
  stream_.device().arena().for_each(batch_.size(), [&](std::size_t index) {
    peaks[index] = locate(batch_[index].channel, &energies[index * width_]);
  });
  auto second = std::ranges::lower_bound(seconds_, second_of(batch_.front().frame), {}, &Second::index);
  for (std::size_t index = 0; index < batch_.size(); ++index) {
    while (second->index < second_of(batch_[index].frame)) ++second;
    if (peaks[index])
      bins_[sites_[batch_[index].channel].shank][second - seconds_.begin()].peaks.push_back(*peaks[index]);
  }
  batch_.clear();
}

std::vector<std::vector<PeakBin>> PeakLocator::finish() {
  locate_batch();
  for (std::vector<PeakBin>& bins : bins_) {
    for (std::size_t index = 0; const Second& second : seconds_)
      bins[index++].time_s = second.frame_sum / static_cast<double>(second.frames) / signal_.rate.hz();
  }
  return std::move(bins_);
}

}  // namespace

std::vector<std::vector<PeakBin>> locate_peaks(const Replay& filtered, const Origin& origin,
                                               const Signal& signal, const std::vector<Shank>& shanks,
                                               Stream& stream) {
  PeakLocator locator(signal, shanks, usual_noise(filtered, origin, signal, stream), stream);
  BlockPlayer(
      signal, [&](const Block& block) { locator.process(block); }, [&] { locator.end_segment(); })
      .play(filtered, {1, 2 * filtered.recorded_s()}, origin, stream);
  return locator.finish();
}

}  // namespace dsp
