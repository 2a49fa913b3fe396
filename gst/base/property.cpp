#include "gst/base/property.h"

namespace dsp::gst {
namespace {

/// GLib answers a number out of range with a line on standard error, and the pipeline then runs on the
/// default. A specification of this type shows its range but lets the value through, so that the element can
/// refuse it.
template <class Spec, class Number>
GParamSpec* new_number_spec(GType parent, const PropertyInfo& property, const char* blurb,
                            GParamFlags flags) {
  static const GType type = g_type_register_static_simple(
      parent, fmt::format("GstDsp{}", g_type_name(parent)).c_str(), sizeof(GParamSpecClass),
      [](gpointer spec_class, gpointer) {
        G_PARAM_SPEC_CLASS(spec_class)->value_validate = nullptr;
#if GLIB_CHECK_VERSION(2, 74, 0)
        G_PARAM_SPEC_CLASS(spec_class)->value_is_valid = nullptr;
#endif
      },
      sizeof(Spec), nullptr, {});
  auto* spec = static_cast<Spec*>(g_param_spec_internal(type, property.name, property.name, blurb, flags));
  spec->minimum = static_cast<Number>(property.range->minimum);
  spec->maximum = static_cast<Number>(property.range->maximum);
  spec->default_value = static_cast<Number>(property.initial.number());
  return G_PARAM_SPEC(spec);
}

}  // namespace

Value::Value(const GValue& value) { gst_value_init_and_copy(&value_, &value); }

Value::Value(GType type, double number) {
  g_value_init(&value_, type);
  if (G_TYPE_IS_ENUM(type)) {
    g_value_set_enum(&value_, static_cast<int>(number));
  } else if (type == G_TYPE_BOOLEAN) {
    g_value_set_boolean(&value_, number != 0);
  } else {
    GValue real{};
    g_value_set_double(g_value_init(&real, G_TYPE_DOUBLE), number);
    g_value_transform(&real, &value_);
  }
}

Value::Value(const std::string& text) {
  g_value_set_string(g_value_init(&value_, G_TYPE_STRING), text.empty() ? nullptr : text.c_str());
}

Value& Value::operator=(const Value& other) {
  Value copy(other);
  std::swap(value_, copy.value_);
  return *this;
}

double Value::number() const {
  if (G_VALUE_HOLDS_ENUM(&value_)) return g_value_get_enum(&value_);
  if (G_VALUE_HOLDS_BOOLEAN(&value_)) return g_value_get_boolean(&value_);
  GValue real{};
  g_value_transform(&value_, g_value_init(&real, G_TYPE_DOUBLE));
  return g_value_get_double(&real);
}

std::string Value::text() const {
  const char* text = g_value_get_string(&value_);
  return text ? text : "";
}

GParamSpec* PropertyInfo::new_spec() const {
  int bits = G_PARAM_READWRITE;
  if (when == When::ready) bits |= GST_PARAM_MUTABLE_READY;
  if (when == When::playing) bits |= GST_PARAM_MUTABLE_PLAYING;
  if (when == When::playing && !G_VALUE_HOLDS_STRING(initial.get())) bits |= GST_PARAM_CONTROLLABLE;
  const auto flags = static_cast<GParamFlags>(bits);
  // GStreamer has no flag for this case.
  const std::string words =
      when == When::null ? fmt::format("{} (changeable only in NULL state)", blurb) : blurb;

  const GType type = G_VALUE_TYPE(initial.get());
  switch (G_TYPE_FUNDAMENTAL(type)) {
    case G_TYPE_DOUBLE:
      return new_number_spec<GParamSpecDouble, gdouble>(G_TYPE_PARAM_DOUBLE, *this, words.c_str(), flags);
    case G_TYPE_INT:
      return new_number_spec<GParamSpecInt, gint>(G_TYPE_PARAM_INT, *this, words.c_str(), flags);
    case G_TYPE_INT64:
      return new_number_spec<GParamSpecInt64, gint64>(G_TYPE_PARAM_INT64, *this, words.c_str(), flags);
    case G_TYPE_BOOLEAN:
      return g_param_spec_boolean(name, name, words.c_str(), g_value_get_boolean(initial.get()), flags);
    case G_TYPE_ENUM:
      return g_param_spec_enum(name, name, words.c_str(), type, g_value_get_enum(initial.get()), flags);
    default:
      return g_param_spec_string(name, name, words.c_str(), g_value_get_string(initial.get()), flags);
  }
}

void PropertyInfo::check(const Value& value) const {
  if (range && !(value.number() >= range->minimum && value.number() <= range->maximum)) {
    fail(ErrorCode::settings, "{}={} is outside the range of {} to {}", name, value.number(), range->minimum,
         range->maximum);
  }
}

GType enumeration(const char* type_name, const std::vector<Option>& options) {
  if (const GType known = g_type_from_name(type_name)) return known;
  auto* values = g_new0(GEnumValue, options.size() + 1);
  std::ranges::copy(options, values);
  return g_enum_register_static(type_name, values);
}

void PropertyValues::describe(const std::vector<PropertyInfo>& properties) {
  properties_ = &properties;
  wanted_.resize(properties.size());
}

Value PropertyValues::get(std::size_t index) const {
  const std::scoped_lock lock(lock_);
  return wanted_[index].value_or((*properties_)[index].initial);
}

void PropertyValues::set(std::size_t index, const Value& value) {
  const PropertyInfo& property = (*properties_)[index];
  const std::scoped_lock lock(lock_);
  if (running_) property.check(value);
  wanted_[index] = value;
  if (!running_) return;
  if (property.when != When::playing) {
    fail(ErrorCode::settings, "{} cannot change while the element runs; it takes effect after the {} state",
         property.name, property.when == When::null ? "NULL" : "READY");
  }
  (*running_)[index] = value;
  has_changed_ = true;
}

void PropertyValues::start() {
  const std::scoped_lock lock(lock_);
  for (std::size_t index = 0; index < wanted_.size(); ++index) {
    if (wanted_[index]) (*properties_)[index].check(*wanted_[index]);
  }
  running_ = wanted_;
  has_changed_ = false;
}

void PropertyValues::stop() {
  const std::scoped_lock lock(lock_);
  running_.reset();
}

PropertyValues::Values PropertyValues::current() const {
  const std::scoped_lock lock(lock_);
  return running_.value_or(wanted_);
}

bool PropertyValues::take_change() {
  const std::scoped_lock lock(lock_);
  return std::exchange(has_changed_, false);
}

}  // namespace dsp::gst
