#include "tests/gst/harness/pipeline.h"

#include <stdexcept>

namespace dsp::gst::test {
namespace {

bool settles(GstElement* pipeline) {
  const GstStateChangeReturn result =
      gst_element_get_state(pipeline, nullptr, nullptr, patience.count() * GST_SECOND);
  return result == GST_STATE_CHANGE_SUCCESS || result == GST_STATE_CHANGE_NO_PREROLL;
}

}  // namespace

Owned<GstElement> parse(const std::string& description, GstElement* (*parser)(const char*, GError**)) {
  GError* error = nullptr;
  GstElement* floating = parser(description.c_str(), &error);
  auto element = own(floating ? GST_ELEMENT(gst_object_ref_sink(floating)) : nullptr);
  if (error) throw std::invalid_argument(fmt::format("{}: {}", description, own(error)->message));
  return element;
}

void set_context(GstElement* element, GstDspContext* context) {
  if (context) gst_element_set_context(element, own(gst_dsp_context_to_context(context)).get());
}

std::uint64_t count_of(GstDspContext* context, const char* field) {
  guint64 count = 0;
  EXPECT_TRUE(gst_structure_get_uint64(own(gst_dsp_context_get_counts(context)).get(), field, &count))
      << field;
  return count;
}

Pipeline::Pipeline(const std::string& description, GstDspContext* context)
    : pipeline_(parse(description)), bus_(own(gst_element_get_bus(get()))) {
  set_context(get(), context);
}

GstElement* Pipeline::operator[](const std::string& name) const {
  GstElement* element = gst_bin_get_by_name(GST_BIN(get()), name.c_str());
  if (!element) throw std::invalid_argument("no element is named " + name);
  // The pipeline keeps it alive.
  gst_object_unref(element);
  return element;
}

const Recording& Pipeline::record(const std::string& name, const char* pad) {
  return recorders_.emplace_back(own(gst_element_get_static_pad((*this)[name], pad)).get());
}

testing::AssertionResult Pipeline::set_state(GstState state) {
  if (gst_element_set_state(get(), state) == GST_STATE_CHANGE_FAILURE || !settles(get())) return failure();
  if (state <= GST_STATE_READY) bus_.forget_ends();
  return testing::AssertionSuccess();
}

testing::AssertionResult Pipeline::play(std::chrono::seconds limit) {
  const bool has_started = gst_element_set_state(get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  return bus_.wait_for_end(limit) && has_started ? testing::AssertionSuccess() : failure();
}

std::string Pipeline::error() { return play() || bus_.errors().empty() ? "" : bus_.errors().front(); }

bool Pipeline::seek(GstFormat unit, std::int64_t start, std::int64_t stop) {
  bus_.forget_ends();
  constexpr auto flags = static_cast<GstSeekFlags>(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE);
  return gst_element_seek(get(), 1, unit, flags, GST_SEEK_TYPE_SET, start, GST_SEEK_TYPE_SET, stop) &&
         settles(get());
}

testing::AssertionResult Pipeline::failure() const {
  return testing::AssertionFailure() << "errors: " << testing::PrintToString(bus_.errors());
}

}  // namespace dsp::gst::test
