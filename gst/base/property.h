// Exposes the core's options as GObject properties.
#pragma once

#include "core/engine/option.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

/// A GValue that frees itself.
class Value {
 public:
  explicit Value(const GValue& value) { gst_value_init_and_copy(&value_, &value); }
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;
  ~Value() { g_value_unset(&value_); }

  [[nodiscard]] const GValue* get() const { return &value_; }

 private:
  GValue value_{};
};

GParamSpec* new_param_spec(const Option& option);

/// `value` has the property's type. For a text without a default, NULL means that the option is not set.
std::optional<OptionValue> to_option_value(const Option& option, const GValue& value);
/// The reverse. `to` already has the property's type.
void copy_option_value(const Option& option, const std::optional<OptionValue>& value, GValue* to);

}  // namespace dsp::gst
