// A whole pipeline, written as for gst-launch.
#pragma once

#include <list>

#include "gst/dsp/gstdspcontext.h"
#include "tests/gst/harness/bus_log.h"
#include "tests/gst/harness/recorder.h"

namespace dsp::gst::test {

/// Throws if the description is wrong.
Owned<GstElement> parse(const std::string& description,
                        GstElement* (*parser)(const char*, GError**) = gst_parse_launch);
/// As an application does. Null sets none.
void set_context(GstElement* element, GstDspContext* context);
/// A field of `gst_dsp_context_get_counts`.
std::uint64_t count_of(GstDspContext* context, const char* field);

class Pipeline {
 public:
  explicit Pipeline(const std::string& description, GstDspContext* context = nullptr);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { gst_element_set_state(get(), GST_STATE_NULL); }

  [[nodiscard]] GstElement* get() const { return pipeline_.get(); }
  /// The element of that name, which the pipeline keeps alive.
  [[nodiscard]] GstElement* operator[](const std::string& name) const;
  [[nodiscard]] BusLog& bus() { return bus_; }
  /// What enters the element of that name, or leaves it by `pad`.
  const Recording& record(const std::string& name, const char* pad = "sink");

  /// Waits until the state is reached.
  testing::AssertionResult set_state(GstState state);
  /// To the end of the stream. The failure quotes the errors.
  testing::AssertionResult play(std::chrono::seconds limit = patience);
  /// The first error that playing ends in; empty if there is none.
  std::string error();
  /// A flushing seek, which is waited for. `stop` is -1 for the end.
  bool seek(GstFormat unit, std::int64_t start, std::int64_t stop = -1);

 private:
  [[nodiscard]] testing::AssertionResult failure() const;

  Owned<GstElement> pipeline_;
  BusLog bus_;
  std::list<Recorder> recorders_;
};

}  // namespace dsp::gst::test
