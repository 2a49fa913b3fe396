// The sticky event that carries `OpContext::entered_flat` from element to element.
#pragma once

#include <optional>

#include "core/engine/op.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

inline constexpr const char* flat_event_name = "dsp-flat-channels";

inline Owned<GstEvent> new_flat_event(const Names& names) {
  std::vector<const char*> list;
  for (const std::string& name : names) list.push_back(name.c_str());
  list.push_back(nullptr);
  return own(
      gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM_STICKY,
                           gst_structure_new(flat_event_name, "names", G_TYPE_STRV, list.data(), nullptr)));
}

/// Empty for any other event.
inline std::optional<Names> parse_flat_event(GstEvent* event) {
  const GValue* value = gst_event_has_name(event, flat_event_name)
                            ? gst_structure_get_value(gst_event_get_structure(event), "names")
                            : nullptr;
  if (!value || !G_VALUE_HOLDS(value, G_TYPE_STRV) || !g_value_get_boxed(value)) return std::nullopt;
  auto** list = static_cast<gchar**>(g_value_get_boxed(value));
  return Names(list, list + g_strv_length(list));
}

}  // namespace dsp::gst
