// Records everything that has passed a pad since its last flush.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "core/signal/events.h"
#include "gst/dsp/table_event.h"

namespace dsp::gst::test {

/// One buffer.
struct Piece {
  std::int64_t first_frame, end_frame;
  GstClockTime time, duration;
  bool is_discont;
  std::string bytes;
};

using FrameRange = std::pair<std::int64_t, std::int64_t>;

struct Recording {
  std::vector<Piece> pieces;
  /// The latest of each.
  std::string caps, fields;
  std::optional<StoredTable> table;
  GstSegment segment{};
  int gaps = 0;
  bool has_ended = false;

  void add(GstBuffer* buffer);
  void add(GstEvent* event);

  [[nodiscard]] bool holds_events() const { return caps.starts_with("application/x-dsp-events"); }
  [[nodiscard]] std::string bytes() const;
  template <class T>
  [[nodiscard]] std::vector<T> values() const {
    const std::string all = bytes();
    std::vector<T> result(all.size() / sizeof(T));
    if (!result.empty()) std::memcpy(result.data(), all.data(), result.size() * sizeof(T));
    return result;
  }
  /// Without the fields that follow those of an `Event`.
  [[nodiscard]] std::vector<Event> events() const;
  /// One field of every event.
  [[nodiscard]] std::vector<double> field(std::string_view name) const;
  /// The runs of consecutive frames that the pieces cover.
  [[nodiscard]] std::vector<FrameRange> runs() const;
  /// Without the pieces that end by that frame.
  [[nodiscard]] Recording after(std::int64_t frame) const;
};

/// The same frames, with the same samples or events to within 1e-5 of the peak. Two empty recordings fail.
testing::AssertionResult agree(const Recording& found, const Recording& expected);

/// Read it only while nothing flows.
class Recorder : public Recording {
 public:
  explicit Recorder(GstPad* pad);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { gst_pad_remove_probe(pad_.get(), probe_); }

 private:
  Owned<GstPad> pad_;
  gulong probe_;
};

}  // namespace dsp::gst::test
