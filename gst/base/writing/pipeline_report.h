// Gathers for a sink's sidecar what the elements upstream know: their warnings, the recording's metadata, and
// whether the stream was cut short.
#pragma once

#include "core/io/writer.h"
#include "core/run/journal.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

/// Notes the warnings and errors of the elements that are not ours, and Ctrl-C in gst-launch-1.0. It leaves
/// the bus's messages to the program.
class BusWatch {
 public:
  explicit BusWatch(GstElement* member);
  BusWatch(const BusWatch&) = delete;
  BusWatch& operator=(const BusWatch&) = delete;
  ~BusWatch();

  [[nodiscard]] const std::shared_ptr<Journal>& journal() const { return journal_; }
  /// It says that the stream was cut short once Ctrl-C has been pressed.
  [[nodiscard]] const std::shared_ptr<Journal>& interruption() const { return interruption_; }

 private:
  std::shared_ptr<Journal> journal_ = std::make_shared<Journal>(),
                           interruption_ = std::make_shared<Journal>();
  Owned<GstBus> bus_;
  gulong handler_ = 0;
};

/// Gives the stock elements upstream of a sink that is stopping a moment to finish posting an error.
void await_errors(GstElement* sink);

class PipelineReport final : public RunReport {
 public:
  PipelineReport(GstElement* sink, const BusWatch& watch);

  /// Says that the sink has been given EOS.
  void reach_end() { has_reached_end_ = true; }

  [[nodiscard]] std::size_t warning_count() const override;
  /// Each once, under the name of the element furthest upstream that gave it.
  [[nodiscard]] std::vector<Journal::Warning> entries() const;
  /// The same, each as one text.
  [[nodiscard]] std::vector<std::string> warnings() const override;
  [[nodiscard]] bool is_complete() const override;

 private:
  std::vector<std::shared_ptr<const Journal>> journals_;
  bool has_reached_end_ = false;
};

/// That of the recording which feeds `sink`. Of several sources, only the warnings are kept.
Metadata metadata_at(GstElement* sink);
/// Gives the latest units of the nearest sorter upstream, or null if there is none.
std::function<std::shared_ptr<const SortedUnits>()> sorted_units_at(GstElement* sink);

}  // namespace dsp::gst
