// Passes seeks and queries upstream through an element, in a unit that upstream understands.
//
// Downstream may ask in time, or in frames of the element's output. Upstream may count frames at another
// rate, or only time, or only bytes.
#pragma once

#include <mutex>

#include "gst/base/units.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

/// Whether the stream that reaches this sink pad is live.
bool is_upstream_live(GstPad* pad);

/// Any thread may use it.
class Upstream {
 public:
  struct Timing {
    Units input;
    Rate output_rate;
    bool counts_bytes = false;
    GstClockTime latency = 0;
  };

  /// `pad` is the filter's sink pad.
  explicit Upstream(GstPad* pad) : pad_(pad) {}

  /// While there is no timing, seeks and queries pass through untranslated.
  void set_timing(std::optional<Timing> timing);

  bool seek(Owned<GstEvent> event) const;
  /// Empty for a query that is not about time or position.
  [[nodiscard]] std::optional<bool> answer(GstQuery* query) const;

 private:
  [[nodiscard]] std::optional<Timing> timing() const;
  bool answer_latency(GstQuery* query, const Timing& timing) const;
  bool answer_seeking(GstQuery* query, const Timing& timing) const;

  GstPad* pad_;
  mutable std::mutex lock_;
  std::optional<Timing> timing_;
};

}  // namespace dsp::gst
