// Labels the spikes of a live signal as soon as it can.
//
// A spike's score is known 1 ms after its peak. But the front of a large spike gives other units scores up to
// 1 ms earlier, so a decision waits a little longer than that. Every 8 frames, the latest scores are searched
// anew, and the spikes that have waited long enough become final. They are subtracted from the scores for
// good.
//
// That subtracts a template's tail before the signal has shown it. If the tail does not come, its negative
// may be fitted in turn, and so on without end. So a fit is discarded if, with the fits around it, it leaves
// more than the signal had.
//
// The stream's device computes the scores. The search runs on the host, since it is small and has many steps.
#pragma once

#include "core/engine/frame_queue.h"
#include "core/sort/live/jump_watch.h"
#include "core/sort/live/live_model.h"
#include "core/sort/model/lost_samples.h"
#include "core/sort/model/similarity.h"

namespace dsp::sorting {

/// The block's samples in host memory, where they may still be on their way.
Buffer<float> to_host(Stream& stream, const Buffer<float>& samples, Pool& pinned);

class StreamMatcher {
 public:
  /// The most frames in one call of `push`.
  static constexpr std::size_t max_frames = 512;

  /// `host` is a stream of the CPU. No spike is labelled that rests on a sample in `lost`.
  StreamMatcher(Stream& stream, Stream& host, const Signal& signal, const LostSamples& lost);

  /// The most frames by which its events trail the signal.
  [[nodiscard]] std::size_t latency_frames() const;
  [[nodiscard]] const LiveModel* model() const { return model_.get(); }
  /// It must come before the first block. All models have the same sites and basis.
  void set_model(std::shared_ptr<const LiveModel> model);

  /// `on_host` is a copy of the block, which may be on another device.
  Events push(const Block& block, const Buffer<float>& on_host);
  /// Ends a segment.
  Events drain();
  SpikeTotals take_totals() { return std::exchange(totals_, {}); }

 private:
  struct Found {
    /// Its `start` holds only the phase.
    Spike spike;
    /// The frame of the recording at which its template starts.
    std::int64_t first_frame;
    /// Whether it has been judged to be no spike of its unit.
    bool is_foreign = false;
  };

  /// The row of a frame in a ring, whose number of rows is a power of two.
  static auto row_of(auto& ring, std::int64_t frame) { return ring.row(frame & (ring.rows() - 1)); }

  void begin_segment(std::int64_t first_frame);
  void append_silence(std::int64_t first_frame, std::int64_t frames);
  /// Starts the scores of as many whole steps as the signal allows.
  [[nodiscard]] Buffer<float> start_scores();
  /// Searches after each step of these scores.
  void take_scores(const Buffer<float>& fresh, bool searches);
  /// Computes the scores from the signal again, for another model.
  void rescore();
  void search();
  void subtract(const Found& found);
  void report(Found& found, const Waveform& residual, const Misfit& misfit, std::span<const Found> open);
  /// Whether it, or an overlapping fit of like size or more, is foreign or as large as a fit can be. An
  /// artefact that is too large for one template is shared among several, and each of these may leave little.
  [[nodiscard]] bool is_in_artefact(const Found& found, SiteRange sites, std::span<const Found> open) const;
  /// Whether most sites far from the unit, on its shank or on the whole probe, have a good part of the peak.
  [[nodiscard]] bool is_widespread(std::uint32_t unit, std::int64_t frame) const;
  /// What these fits leave of the signal at a spike.
  [[nodiscard]] Waveform residual_at(const Found& found, SiteRange sites,
                                     std::initializer_list<std::span<const Found>> fits) const;
  Events events_before(std::int64_t frame);

  Stream& stream_;
  const LostSamples& lost_;
  Rate rate_;
  BasisWindow window_;
  /// How long a decision waits after the score. Then the frames of scores that are searched, and those that
  /// are kept.
  std::int64_t wait_, searched_, kept_;
  Scoring scoring_;
  Peeler peeler_;
  Pool downloads_, copies_;
  std::shared_ptr<const LiveModel> model_;
  /// For each phase.
  std::vector<TimeBasis::Columns> shapes_, filters_;

  /// The latest frames on the device, and in a ring on the host. It is empty between segments.
  FrameQueue signal_;
  Rows samples_;
  /// A ring. Beyond `scored_end_`, it has only what the final spikes subtract.
  Rows scores_;
  std::int64_t scored_end_ = 0;
  /// The final spikes that still overlap those frames.
  std::vector<Found> settled_;
  /// All events before `decided_end_` are known, and those before `reported_end_` have left.
  std::int64_t decided_end_ = 0, reported_end_ = 0;
  /// For each shank.
  std::vector<JumpWatch> jumps_;
  std::vector<SortedSpike> labelled_;
  SpikeTotals totals_;
};

}  // namespace dsp::sorting
