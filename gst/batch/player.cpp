#include "gst/batch/player.h"

#include <set>
#include <utility>

#include "core/base/os/signals.h"
#include "core/run/progress.h"
#include "gst/dsp/owned.h"

namespace dsp::batch {
namespace {

using gst::own;
using gst::Owned;

class Pipeline {
 public:
  explicit Pipeline(Line line) {
    gst_init(nullptr, nullptr);
    if (!own(gst_element_factory_find("dspfilesrc")))
      fail(ErrorCode::not_found, "GStreamer does not find the plugin dsp; put its folder on GST_PLUGIN_PATH");
    // The parser takes only UTF-8, and a recording's path need not be that.
    const std::string location = line[0].get("location").value_or("");
    line[0].set("location", "");
    GError* problem = nullptr;
    GstElement* made =
        gst_parse_launch_full(text_of(line).c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &problem);
    if (made) pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(made)));
    if (const auto error = own(problem)) fail(ErrorCode::settings, "the line is wrong: {}", error->message);
    reader_.reset(gst_bin_get_by_name(GST_BIN(made), line[0].get("name").value_or("dspfilesrc0").c_str()));
    g_object_set(reader_.get(), "location", location.c_str(), nullptr);
  }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }

  void play(const Logger& logger) {
    const auto bus = own(gst_element_get_bus(pipeline_.get()));
    const bool has_started =
        gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
    constexpr auto wanted = static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR |
                                                        GST_MESSAGE_WARNING | GST_MESSAGE_INFO);
    for (bool is_ending = false;;) {
      const auto message = own(gst_bus_timed_pop_filtered(bus.get(), 100 * GST_MSECOND, wanted));
      if (message && GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS) return;
      if (message) pass_on(message.get(), logger);
      if (!message && !has_started) fail(ErrorCode::settings, "the pipeline does not start");
      if (os::is_asked_to_end() && !std::exchange(is_ending, true))
        gst_element_send_event(pipeline_.get(), gst_event_new_eos());
      show_progress(logger);
    }
  }

 private:
  void pass_on(GstMessage* message, const Logger& logger) {
    const GstMessageType type = GST_MESSAGE_TYPE(message);
    const auto parse = type == GST_MESSAGE_ERROR     ? gst_message_parse_error
                       : type == GST_MESSAGE_WARNING ? gst_message_parse_warning
                                                     : gst_message_parse_info;
    GError* content = nullptr;
    gchar* debug = nullptr;
    parse(message, &content, &debug);
    const auto notice = own(content);
    const auto details = own(debug);
    std::string words = fmt::format("{}: {}", GST_MESSAGE_SRC_NAME(message), notice->message);
    // GStreamer's own errors give their cause in the last line of the details.
    if (const std::string_view cause = details ? details.get() : "";
        type == GST_MESSAGE_ERROR && !cause.empty())
      words += fmt::format(" ({})", cause.substr(cause.rfind('\n') + 1));
    if (type == GST_MESSAGE_ERROR) fail(ErrorCode::settings, "{}", words);
    if (said_.insert(notice->message).second)
      (type == GST_MESSAGE_WARNING ? logger.warn : logger.inform)(words);
  }

  void show_progress(const Logger& logger) {
    gboolean is_wanted = false;
    gint64 position = 0, duration = 0;
    g_object_get(reader_.get(), "progress", &is_wanted, nullptr);
    if (!is_wanted || !gst_element_query_position(reader_.get(), GST_FORMAT_TIME, &position) ||
        !gst_element_query_duration(reader_.get(), GST_FORMAT_TIME, &duration) || duration <= position ||
        position == std::exchange(position_, position))
      return;
    if (!progress_) progress_.emplace(Rate(GST_SECOND, 1), FrameSpan{0, duration}, logger.inform);
    progress_->reach(position);
  }

  Owned<GstElement> pipeline_, reader_;
  std::set<std::string> said_;
  std::optional<Progress> progress_;
  gint64 position_ = -1;
};

}  // namespace

void check_line(const Line& line) { const Pipeline pipeline(line); }

void play_line(const Line& line, const Logger& logger) { Pipeline(line).play(logger); }

}  // namespace dsp::batch
