#include "gst/base/property.h"

#include "gst/dsp/gstdspcontext.h"

namespace dsp::gst {
namespace {

/// Makes a numeric GParamSpec that shows its range but does not enforce it, so that the element can refuse a
/// bad value with an error. GLib's own would only print a warning, and the pipeline would run with the
/// default.
template <class Spec, class Number>
GParamSpec* new_number_spec(GType parent, const Option& option, const char* blurb, GParamFlags flags) {
  static const GType type = g_type_register_static_simple(
      parent, fmt::format("GstDsp{}", g_type_name(parent)).c_str(), sizeof(GParamSpecClass),
      [](gpointer spec_class, gpointer) {
        G_PARAM_SPEC_CLASS(spec_class)->value_validate = nullptr;
#if GLIB_CHECK_VERSION(2, 74, 0)
        G_PARAM_SPEC_CLASS(spec_class)->value_is_valid = nullptr;
#endif
      },
      sizeof(Spec), nullptr, {});
  auto* spec = static_cast<Spec*>(g_param_spec_internal(type, option.name, option.name, blurb, flags));
  spec->minimum = static_cast<Number>(option.range.min);
  spec->maximum = static_cast<Number>(option.range.max);
  spec->default_value = static_cast<Number>(std::get<double>(option.initial));
  return G_PARAM_SPEC(spec);
}

/// Returns the GEnum type for these choices, and registers it on first use.
GType enum_type_of(const Choices& choices) {
  // The C library defines GstDspBackend. Register it first, so that the lookup below finds it.
  g_type_ensure(GST_TYPE_DSP_BACKEND);
  const std::string name = fmt::format("GstDsp{}", choices.type_name);
  if (const GType known = g_type_from_name(name.c_str())) return known;
  auto* values = g_new0(GEnumValue, choices.values.size() + 1);
  for (GEnumValue* next = values; const Choice& choice : choices.values)
    *next++ = {choice.value, choice.help, choice.name};
  return g_enum_register_static(name.c_str(), values);
}

GParamFlags flags_of(const Option& option) {
  int bits = G_PARAM_READWRITE;
  if (option.when == When::ready) bits |= GST_PARAM_MUTABLE_READY;
  if (option.when == When::playing) bits |= GST_PARAM_MUTABLE_PLAYING;
  if (option.when == When::playing && std::holds_alternative<double>(option.initial))
    bits |= GST_PARAM_CONTROLLABLE;
  return static_cast<GParamFlags>(bits);
}

}  // namespace

GParamSpec* new_param_spec(const Option& option) {
  const GParamFlags flags = flags_of(option);
  // GStreamer has no flag for "changeable only in NULL", so the help says it.
  const std::string help =
      fmt::format("{}{}", option.help, option.when == When::null ? " (changeable only in NULL state)" : "");
  const char *name = option.name, *blurb = help.c_str();
  switch (option.type) {
    case Option::Type::real:
      return new_number_spec<GParamSpecDouble, gdouble>(G_TYPE_PARAM_DOUBLE, option, blurb, flags);
    case Option::Type::integer:
      return option.range.min >= G_MININT && option.range.max <= G_MAXINT
                 ? new_number_spec<GParamSpecInt, gint>(G_TYPE_PARAM_INT, option, blurb, flags)
                 : new_number_spec<GParamSpecInt64, gint64>(G_TYPE_PARAM_INT64, option, blurb, flags);
    case Option::Type::flag:
      return g_param_spec_boolean(name, name, blurb, std::get<double>(option.initial) != 0, flags);
    case Option::Type::choice:
      return g_param_spec_enum(name, name, blurb, enum_type_of(option.choices),
                               static_cast<gint>(std::get<double>(option.initial)), flags);
    case Option::Type::text:
    case Option::Type::array:
      break;
  }
  const auto& initial = std::get<std::string>(option.initial);
  return g_param_spec_string(name, name, blurb, initial.empty() ? nullptr : initial.c_str(), flags);
}

std::optional<OptionValue> to_option_value(const Option& option, const GValue& value) {
  switch (G_TYPE_FUNDAMENTAL(G_VALUE_TYPE(&value))) {
    case G_TYPE_STRING:
      if (const char* text = g_value_get_string(&value)) return std::string(text);
      if (std::get<std::string>(option.initial).empty()) return std::nullopt;
      return std::string();
    case G_TYPE_BOOLEAN:
      return g_value_get_boolean(&value) ? 1.0 : 0.0;
    case G_TYPE_ENUM:
      return static_cast<double>(g_value_get_enum(&value));
    default:
      GValue real{};
      g_value_transform(&value, g_value_init(&real, G_TYPE_DOUBLE));
      return g_value_get_double(&real);
  }
}

void copy_option_value(const Option& option, const std::optional<OptionValue>& value, GValue* to) {
  const OptionValue& from = value ? *value : option.initial;
  if (const auto* text = std::get_if<std::string>(&from))
    return g_value_set_string(to, !value && text->empty() ? nullptr : text->c_str());
  const double number = std::get<double>(from);
  if (G_VALUE_HOLDS_BOOLEAN(to)) return g_value_set_boolean(to, number != 0);
  if (G_VALUE_HOLDS_ENUM(to)) return g_value_set_enum(to, static_cast<gint>(number));
  GValue real{};
  g_value_set_double(g_value_init(&real, G_TYPE_DOUBLE), number);
  g_value_transform(&real, to);
}

}  // namespace dsp::gst
