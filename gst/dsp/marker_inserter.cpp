#include "gst/dsp/marker_inserter.h"

#include "core/base/error.h"
#include "gst/dsp/errors.h"
#include "gst/dsp/gstdspevents.h"

namespace dsp::gst {

constexpr const char* marker_inserter_key = "gst-dsp-marker-inserter";

void set_marker_inserter(GstElement* element, MarkerInserter inserter) {
  g_object_set_data_full(G_OBJECT(element), marker_inserter_key, new MarkerInserter(std::move(inserter)),
                         [](gpointer dead) { delete static_cast<MarkerInserter*>(dead); });
}

}  // namespace dsp::gst

gboolean gst_dsp_insert_marker(GstElement* source, gint64 code, const gchar* text, gdouble duration,
                               gdouble time, GError** error) {
  using namespace dsp;
  using namespace dsp::gst;
  g_return_val_if_fail(GST_IS_ELEMENT(source), FALSE);
  return or_error(error, [&] {
    const auto* insert =
        static_cast<MarkerInserter*>(g_object_get_data(G_OBJECT(source), marker_inserter_key));
    if (!insert) fail(ErrorCode::settings, "{} is no dspmarkersrc", own(gst_element_get_name(source)).get());
    (*insert)({code != GST_DSP_CODE_FROM_TEXT ? std::optional(code) : std::nullopt, text ? text : "",
               duration, time != 0 ? std::optional(time) : std::nullopt});
    return true;
  });
}
