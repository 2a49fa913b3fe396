// A live source of markers, which any thread may insert.
//
// Its frames are microseconds on the monotonic clock. A marker is handed on as soon as its time has come.
// Between markers, empty chunks tell how far time has passed, and they trail the clock by `max_delay_s`, so
// that a marker may arrive that late. One that is later still keeps its time: the stream goes back for it.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <unordered_map>

#include "core/io/events/markers.h"
#include "core/io/live/source.h"

namespace dsp {

struct MarkerSettings {
  double max_delay_s = 0.2;
  std::int64_t max_characters = 1024;
};

/// Seconds on the clock of LSL and of Python's `time.monotonic`.
double monotonic_s();

struct LiveMarker {
  /// Without one, the text decides: a whole number is its own code, and others count down from -1.
  std::optional<std::int64_t> code;
  std::string text;
  double duration_s = 0;
  /// On the clock of `monotonic_s`. Without one, it is now.
  std::optional<double> time_s;
  std::int32_t channel = 0;
};

class MarkerSource : public Source {
 public:
  /// Frame 0 is at `start_s`, on the clock of `monotonic_s`.
  MarkerSource(const MarkerSettings& settings, ChannelTable table, double start_s, Logger logger);

  /// Any thread may call these two. `insert` throws unless the marker will be handed on. After `close`, the
  /// stream ends with the markers that still wait.
  void insert(LiveMarker marker);
  void close();

  /// Keeps the frames that are older than this apart from later ones, since a timestamp cannot be negative.
  void set_pipeline_age(double age_s) { pipeline_start_ = frame_at(monotonic_s() - age_s); }
  std::optional<Chunk> next(const std::stop_token& stop) final;
  [[nodiscard]] std::int64_t waiting_frames() final { return 0; }
  void skip(std::int64_t /*frames*/) final {}
  void report() final;

 protected:
  /// Like `insert`, for a sender to whom no error can go back. What is wrong becomes a warning.
  void receive(LiveMarker marker);
  /// Has `next` throw this.
  void fail_with(std::exception_ptr failure);
  [[nodiscard]] const Logger& logger() const { return logger_; }

 private:
  enum class Trouble { cut, early, mistimed, dropped, late };
  struct Count {
    std::int64_t markers = 0, told = 0;
  };

  [[nodiscard]] std::int64_t frame_at(double time_s) const {
    return traits_.signal.rate.frames(time_s - start_s_);
  }
  [[nodiscard]] bool is_plausible(double time_s) const;
  /// These need the lock.
  void add(LiveMarker marker);
  std::int64_t code_of(const std::string& text);
  [[nodiscard]] FrameSpan next_span(std::int64_t now) const;
  Events take(FrameSpan frames);
  /// Warns of the first marker with each trouble, or of their totals.
  void tell(bool of_totals);

  MarkerSettings settings_;
  double start_s_;
  Logger logger_;
  std::int64_t pipeline_start_ = 0;

  std::mutex lock_;
  std::condition_variable changed_;
  /// By frame.
  std::multimap<std::int64_t, Marker> waiting_;
  /// The end of the frames that have been handed on.
  std::int64_t end_frame_ = 0;
  /// The frame at which `close` was called.
  std::optional<std::int64_t> closed_at_;
  /// By the text's hash, since a sender may never repeat a text.
  std::unordered_map<std::size_t, std::int64_t> codes_;
  std::map<Trouble, Count> troubles_;
  std::exception_ptr failure_;
};

}  // namespace dsp
