// dspmarkersrc: the markers that a program inserts.
#include "gst/base/source_element.h"
#include "gst/dsp/gstdspevents.h"
#include "gst/dsp/marker_inserter.h"

namespace dsp::gst {
namespace {

struct MarkerSourceDescription {
  struct Settings : SourceSettings, MarkerSettings {
    Settings() { is_live = true; }
  };

  static constexpr About about{
      "dspmarkersrc", "Marker source", "Source",
      "Outputs the markers that a program inserts, such as the times of its stimuli, as live events"};

  static Owned<GstCaps> caps() { return caps_of(MediaType::events); }
  static OptionTable<Settings> options() { return marker_options<Settings>(); }

  static OpenedSource open(const Settings& settings, const SourceContext& context) {
    return {std::make_unique<MarkerSource>(settings, ChannelTable{{"markers", ChannelKind::digital}},
                                           monotonic_s(), context.logger)};
  }
};

class MarkerSourceElement final : public SourceOf<MarkerSourceDescription> {
 public:
  static void init_class(GstElementClass* type) {
    SourceOf::init_class(type);
    g_signal_new_class_handler("insert-marker", G_TYPE_FROM_CLASS(type),
                               static_cast<GSignalFlags>(G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION),
                               G_CALLBACK(on_signal), nullptr, nullptr, nullptr, G_TYPE_BOOLEAN, 4,
                               G_TYPE_INT64, G_TYPE_STRING, G_TYPE_DOUBLE, G_TYPE_DOUBLE);
  }

  explicit MarkerSourceElement(GstElement* element) : SourceOf(element) {
    set_marker_inserter(element, [this](const LiveMarker& marker) {
      if (!with_markers([&](MarkerSource& source) { source.insert(marker); }))
        fail(ErrorCode::settings, "the pipeline is not running; set it to PLAYING before inserting a marker");
    });
  }

 private:
  /// A signal cannot give an error back, so it becomes a warning.
  static gboolean on_signal(GstElement* element, gint64 code, const gchar* text, gdouble duration_s,
                            gdouble time_s) {
    GError* error = nullptr;
    if (gst_dsp_insert_marker(element, code, text, duration_s, time_s, &error)) return TRUE;
    of(element)->logger().warn(own(error)->message);
    return FALSE;
  }
};

const ElementRegistration<MarkerSourceElement> marker_source_element;

}  // namespace
}  // namespace dsp::gst
