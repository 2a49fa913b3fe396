#include "core/sort/live_sorter.h"

#include <fmt/format.h>

#include <chrono>

#include "core/base/error.h"
#include "core/device/backends.h"
#include "core/sort/live/hum_canceller.h"
#include "core/sort/live/learning_thread.h"
#include "core/sort/live/stream_matcher.h"

namespace dsp {

using namespace sorting;

namespace {

/// Another device of the same kind, with a share of the threads.
std::shared_ptr<Device> device_like(Device& device, int divisor) {
  return open_device(
      {device.info().backend, device.info().index, std::max(device.host_threads().count() / divisor, 1)});
}

double calibration_of(const SorterSetup& setup, const LiveSorter::Settings& settings) {
  const Signal& signal = setup.signal;
  if (settings.calibration_s) {
    check_held_frames(fmt::format("calibration={}", *settings.calibration_s),
                      *settings.calibration_s * signal.rate.hz(), signal.channels());
    return *settings.calibration_s;
  }
  const double second_bytes = signal.rate.hz() * static_cast<double>(signal.channels() * sizeof(float));
  return std::clamp(std::floor(0x1p30 / second_bytes), 2.0, setup.model.empty() ? 20.0 : 5.0);
}

std::size_t max_units_of(const Calibration& calibration, const LiveSorter::Settings& settings) {
  std::size_t sites = 0;
  for (const Shank& shank : calibration.shanks) sites += shank.channels.size();
  return std::max(calibration.used_numbers,
                  settings.max_units.value_or(calibration.used_numbers + 64 + 4 * sites));
}

}  // namespace

class LiveSorter::State {
 public:
  State(Stream& stream, const SorterSetup& setup, const Settings& settings, Calibration calibration,
        Receive receiver)
      : max_units(max_units_of(calibration, settings)),
        logger(setup.logger),
        receive(std::move(receiver)),
        for_scores(stream.device().info().is_asynchronous() ? nullptr : device_like(stream.device(), 4)),
        matcher(scoring_stream(stream), host->stream(), setup.signal, lost),
        stream_(stream),
        rate_(setup.signal.rate),
        calibration_s_(calibration_of(setup, settings)),
        own_(device_like(stream.device(), 2)),
        downloads_(stream.device(), Space::host),
        chunks_(*host),
        cleaned_(*host),
        hum_(rate_, setup.signal.table),
        learner_({own_->stream(), scoring_stream(stream), host->stream(1), calibration_s_,
                  settings.follows_drift, max_units},
                 std::move(calibration), setup.signal, setup.logger) {}

  void push(Block block, const Losses& losses);

  std::size_t max_units;
  Logger logger;
  Receive receive;
  std::shared_ptr<Device> host = open_device({Backend::cpu, 0, 1});
  /// On the CPU the scores leave cores to the learner, since a thread that lost its core would stall them.
  std::shared_ptr<Device> for_scores;
  LostSamples lost;
  StreamMatcher matcher;

 private:
  using Clock = std::chrono::steady_clock;

  /// A chunk lasts a second, unless the calibration ends before that.
  [[nodiscard]] std::int64_t chunk_frames() const {
    const std::int64_t to_calibrate = rate_.frames(calibration_s_) - handed_frames_;
    return to_calibrate > 0 ? std::min(to_calibrate, rate_.frames(1)) : rate_.frames(1);
  }
  [[nodiscard]] Stream& scoring_stream(Stream& stream) const {
    return for_scores ? for_scores->stream() : stream;
  }
  /// `on_host` is a copy of the block.
  [[nodiscard]] Buffer<float> without_hum(const Block& block, const Buffer<float>& on_host);
  void watch_hum(const Block& block, std::span<const float> samples);
  void keep(const Block& block, std::span<const float> samples, const Losses& losses);
  void hand_over();
  void take_model();

  Stream& stream_;
  Rate rate_;
  double calibration_s_;
  /// The learner's, which so shares no queue and no thread with the stream.
  std::shared_ptr<Device> own_;
  Pool downloads_, chunks_, cleaned_;
  HumCanceller hum_;
  Chunk chunk_;
  std::int64_t chunk_filled_ = 0, handed_frames_ = 0;
  /// The learner's time never goes back. This is added to the frames to make it so, and the sum has reached
  /// `kept_end_`.
  std::int64_t shift_ = 0, kept_end_ = INT64_MIN;
  /// When the stream began, put off by the time for which it has waited for the learner.
  std::optional<Clock::time_point> began_;
  Clock::time_point handed_at_;
  bool is_ahead_ = false;
  LearningThread learner_;
};

void LiveSorter::State::push(Block block, const Losses& losses) {
  if (!began_) began_ = Clock::now();
  for (const FrameSpan span : losses.within({block.first_frame, block.end_frame()}, rate_))
    lost.add(Fault::all_channels, span);
  lost.forget_before(block.first_frame - rate_.frames(Fault::longest_ringing_s));
  while (!block.empty()) {
    if (!is_ahead_) take_model();
    Block part =
        block.first(std::min<std::size_t>({block.frames(), StreamMatcher::max_frames, hum_.room(),
                                           static_cast<std::size_t>(chunk_frames() - chunk_filled_)}));
    block = block.after(part.frames());
    Buffer<float> on_host = to_host(stream_, part.samples, downloads_);
    if (hum_.mains_hz() > 0) part.samples = on_host = without_hum(part, on_host);
    if (matcher.model()) receive(matcher.push(part, on_host));
    watch_hum(part, on_host.on_host(Access::read));
    keep(part, on_host.on_host(Access::read), losses);
    if (chunk_filled_ == chunk_frames()) hand_over();
  }
}

Buffer<float> LiveSorter::State::without_hum(const Block& block, const Buffer<float>& on_host) {
  const Buffer<float> cleaned = cleaned_.take<float>(on_host.size());
  float* const samples = cleaned.on_host(Access::write).data();
  std::ranges::copy(on_host.on_host(Access::read), samples);
  hum_.cancel({samples, static_cast<Eigen::Index>(block.frames()), static_cast<Eigen::Index>(block.channels)},
              block.first_frame, lost);
  return cleaned;
}

void LiveSorter::State::watch_hum(const Block& block, std::span<const float> samples) {
  const double before_hz = hum_.mains_hz();
  if (hum_.watch({samples.data(), static_cast<Eigen::Index>(block.frames()),
                  static_cast<Eigen::Index>(block.channels)})) {
    // What got through must not become a unit.
    const std::int64_t now = block.end_frame() + shift_;
    chunk_.lost.add(Fault::all_channels, {now - rate_.frames(HumCanceller::finding_s),
                                          now + rate_.frames(HumCanceller::settling_s)});
  }
  if (hum_.mains_hz() == before_hz) return;
  const double time_s = rate_.seconds(block.end_frame());
  logger.inform(hum_.mains_hz() > 0
                    ? fmt::format("cancels hum of {} Hz from {:.1f} s on", hum_.mains_hz(), time_s)
                    : fmt::format("the hum has ended by {:.1f} s", time_s));
}

void LiveSorter::State::keep(const Block& block, std::span<const float> samples, const Losses& losses) {
  if (chunk_.samples.empty()) chunk_.samples = chunks_.take<float>(chunk_frames() * block.channels);
  if (block.first_frame + shift_ < kept_end_) shift_ = kept_end_ + 1 - block.first_frame;
  kept_end_ = block.end_frame() + shift_;
  for (const Block& sound : losses.sound_parts(block, rate_)) {
    Eigen::Map<Rows> kept(&chunk_.samples.on_host(Access::write)[chunk_filled_ * block.channels],
                          static_cast<Eigen::Index>(sound.frames()),
                          static_cast<Eigen::Index>(block.channels));
    std::copy_n(&samples[(sound.first_frame - block.first_frame) * block.channels], kept.size(), kept.data());
    lost.fill(kept, sound.first_frame, 0);
    lost.for_each({sound.first_frame, sound.end_frame()}, [&](std::int32_t channel, FrameSpan span) {
      chunk_.lost.add(channel, {span.first + shift_, span.end + shift_});
    });
    chunk_filled_ += static_cast<std::int64_t>(sound.frames());
    append_span(chunk_.spans, {sound.first_frame + shift_, sound.end_frame() + shift_});
  }
}

// A stream that comes much faster than real time is a recording being tried out. It waits for the learner,
// which would otherwise miss most of it, and its result then does not depend on the machine's speed.
void LiveSorter::State::hand_over() {
  handed_frames_ += std::exchange(chunk_filled_, 0);
  const Clock::time_point now = Clock::now();
  const auto since = [&](Clock::time_point then) {
    return std::chrono::duration<double>(now - then).count();
  };
  // A live stream may begin with a few seconds that have piled up. But then it slows down.
  constexpr double max_backlog_s = 10;
  const double lead_s = rate_.seconds(handed_frames_) - 1.5 * since(*began_);
  is_ahead_ = lead_s > max_backlog_s || (lead_s > 0.5 && since(handed_at_) < 1 / 1.5);
  if (is_ahead_) {
    learner_.catch_up();
    take_model();
    *began_ += Clock::now() - now;
  }
  handed_at_ = Clock::now();
  learner_.offer(std::exchange(chunk_, {}));
  // The pool must not keep all chunks of the calibration. But it keeps the last few, since new memory stalls
  // the stream.
  constexpr double kept_s = 8;
  if (rate_.seconds(handed_frames_) + kept_s < calibration_s_) chunks_ = Pool(*host);
}

void LiveSorter::State::take_model() {
  std::shared_ptr<const LiveModel> model = learner_.take_model();
  if (!model) return;
  if (!matcher.model())
    logger.inform(fmt::format("has calibrated; the first {:.3g} s were dropped because the stream is live",
                              rate_.seconds(handed_frames_ + chunk_filled_)));
  matcher.set_model(std::move(model));
}

LiveSorter::LiveSorter(Stream& stream, const SorterSetup& setup, const Settings& settings, Receive receive) {
  if (settings.max_units == 0 && setup.model.empty())
    fail(ErrorCode::settings, "max-units=0 allows no unit without a model; raise it, or give a model");
  Calibration calibration(setup, stream.device().arena());
  calibration.used_numbers = std::max(calibration.used_numbers, settings.used_numbers);
  state_ = std::make_unique<State>(stream, setup, settings, std::move(calibration), std::move(receive));
}

LiveSorter::~LiveSorter() = default;

std::size_t LiveSorter::latency_frames() const { return state_->matcher.latency_frames(); }

std::size_t LiveSorter::max_units() const { return state_->max_units; }

std::shared_ptr<const SortedUnits> LiveSorter::units() const {
  const LiveModel* const model = state_->matcher.model();
  return model ? model->edition->sorted : nullptr;
}

void LiveSorter::lose(std::int32_t channel, FrameSpan span) { state_->lost.add(channel, span); }

void LiveSorter::forget_losses() { state_->lost.clear(); }

void LiveSorter::push(const Block& block, const Losses& losses) { state_->push(block, losses); }

void LiveSorter::drain() {
  if (Events events = state_->matcher.drain(); events.end_frame > events.first_frame)
    state_->receive(std::move(events));
}

void LiveSorter::report() {
  if (!state_->matcher.model())
    state_->logger.warn("the live stream ended during the calibration, so none of it was sorted");
  state_->matcher.take_totals().warn_of_artefacts(state_->logger);
}

void LiveSorter::reset() {
  state_->matcher.drain();
  forget_losses();
}

}  // namespace dsp
