#include "tests/gst/harness/harness.h"

#include "tests/gst/harness/pipeline.h"

namespace dsp::gst::test {

Owned<GstBuffer> buffer_of(std::string_view bytes) {
  return own(bytes.empty() ? gst_buffer_new() : gst_buffer_new_memdup(bytes.data(), bytes.size()));
}

Harness::Harness(const std::string& description, GstDspContext* context) {
  const auto element = parse(description, [](const char* text, GError** error) {
    return gst_parse_bin_from_description_full(text, TRUE, nullptr, GST_PARSE_FLAG_NO_SINGLE_ELEMENT_BINS,
                                               error);
  });
  gst_element_set_bus(element.get(), bus_.bus());
  set_context(element.get(), context);
  const bool has_output = GST_ELEMENT(element.get())->numsrcpads > 0;
  const char* input = GST_ELEMENT(element.get())->numsinkpads > 0 ? "sink" : "sink_0";
  harness_ = gst_harness_new_with_element(element.get(), input, has_output ? "src" : nullptr);
  gst_harness_set_live(harness_, FALSE);
  gst_harness_set_drop_buffers(harness_, TRUE);
  if (has_output) output_.emplace(harness_->sinkpad);
}

Harness::~Harness() {
  output_.reset();
  gst_harness_teardown(harness_);
}

void Harness::announce(const std::string& caps) {
  push(own(gst_event_new_caps(own(gst_caps_from_string(caps.c_str())).get())));
  if (!std::exchange(has_segment_, true)) send_segment();
}

void Harness::announce(const TestSignal& input) {
  announce(input.caps());
  push(new_table_event(SampleFormat::f32, input.signal.table));
}

void Harness::push(const TestSignal& input, FrameRange range, std::int64_t block_frames, std::int64_t shift) {
  for (std::int64_t first = range.first; first < range.second; first += block_frames) {
    const std::int64_t end = std::min(first + block_frames, range.second);
    auto buffer = buffer_of(input.bytes(first, end));
    buffer->offset = first + shift;
    buffer->offset_end = end + shift;
    ASSERT_EQ(push(std::move(buffer)), GST_FLOW_OK) << testing::PrintToString(bus_.errors());
  }
}

void Harness::flush() {
  push(own(gst_event_new_flush_start()));
  push(own(gst_event_new_flush_stop(TRUE)));
  send_segment();
}

const Recording& Harness::end() {
  static const Recording nothing;
  push(own(gst_event_new_eos()));
  return output_ ? *output_ : nothing;
}

const Recording& Harness::run(const TestSignal& input, std::int64_t block_frames) {
  announce(input);
  push(input, {0, TestSignal::frames}, block_frames);
  return end();
}

void Harness::send_segment() {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  push(own(gst_event_new_segment(&segment)));
}

}  // namespace dsp::gst::test
