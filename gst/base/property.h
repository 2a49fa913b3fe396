// Describes an element's properties: each is a name, a member of its `Settings` and a sentence with the unit.
#pragma once

#include <functional>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gst/dsp/owned.h"

namespace dsp::gst {

/// The highest state in which a change takes effect at once. Otherwise it does so at the next start.
enum class When { null, ready, playing };

struct Range {
  double minimum, maximum;
};

/// A GValue that can be copied.
class Value {
 public:
  explicit Value(const GValue& value);
  /// `number` as a boolean, an enumeration or any type of number.
  Value(GType type, double number);
  explicit Value(const std::string& text);
  Value(const Value& other) : Value(other.value_) {}
  Value& operator=(const Value& other);
  ~Value() { g_value_unset(&value_); }

  [[nodiscard]] const GValue* get() const { return &value_; }
  [[nodiscard]] double number() const;
  [[nodiscard]] std::string text() const;

 private:
  GValue value_{};
};

/// A property, apart from where its value goes.
struct PropertyInfo {
  const char* name;
  const char* blurb;
  Value initial;
  std::optional<Range> range;
  When when = When::ready;

  [[nodiscard]] GParamSpec* new_spec() const;
  /// Throws if the value is out of range.
  void check(const Value& value) const;
};

template <class Settings>
struct Property {
  PropertyInfo info;
  std::function<void(Settings&, const Value&)> apply;
  /// Where the property has an effect only in some settings: those in words, and their test.
  const char* condition = nullptr;
  std::function<bool(const Settings&)> holds;

  /// With `When::playing` the op needs `update`.
  [[nodiscard]] Property changeable(When when) && {
    info.when = when;
    return std::move(*this);
  }

  /// Setting it without the condition is refused, rather than ignored.
  [[nodiscard]] Property only_with(const char* words, std::function<bool(const Settings&)> test) && {
    condition = words;
    holds = std::move(test);
    return std::move(*this);
  }

  template <std::derived_from<Settings> Derived>
  operator Property<Derived>() const {
    return {info, apply, condition, holds};
  }
};

template <class Settings>
using Properties = std::vector<Property<Settings>>;

/// An element's own properties, followed by shared ones.
template <class Settings>
Properties<Settings> join(std::type_identity_t<Properties<Settings>> own,
                          const Properties<Settings>& shared) {
  own.insert(own.end(), shared.begin(), shared.end());
  return own;
}

template <class Plain, class Settings, class Member>
Property<Settings> numeric_property(PropertyInfo info, Member Settings::* member) {
  return {std::move(info), [member](Settings& settings, const Value& value) {
            settings.*member = static_cast<Plain>(value.number());
          }};
}

template <class Number>
GType number_type(Range range) {
  if (std::is_floating_point_v<Number>) return G_TYPE_DOUBLE;
  return range.minimum >= G_MININT && range.maximum <= G_MAXINT ? G_TYPE_INT : G_TYPE_INT64;
}

/// The default is the member's. Whole numbers are exact up to 2^53.
template <class Settings, class Number>
Property<Settings> number(const char* name, Number Settings::* member, Range range, const char* blurb) {
  const Value initial(number_type<Number>(range), static_cast<double>(Settings{}.*member));
  return numeric_property<Number>({name, blurb, initial, range}, member);
}

/// The member stays empty until the property is set. Until then it reads as 0, which the range must include.
template <class Settings, class Number>
Property<Settings> number(const char* name, std::optional<Number> Settings::* member, Range range,
                          const char* blurb) {
  return numeric_property<Number>({name, blurb, Value(number_type<Number>(range), 0), range}, member);
}

template <class Settings>
Property<Settings> flag(const char* name, bool Settings::* member, const char* blurb) {
  return numeric_property<bool>({name, blurb, Value(G_TYPE_BOOLEAN, Settings{}.*member)}, member);
}

/// For a string or a path. An empty one reads as NULL.
template <class Settings, class Text>
Property<Settings> text(const char* name, Text Settings::* member, const char* blurb) {
  return {{name, blurb, Value(std::string(Settings{}.*member))},
          [member](Settings& settings, const Value& value) { settings.*member = value.text(); }};
}

template <class Settings, class Enum>
Property<Settings> choice(const char* name, Enum Settings::* member, GType enumeration, const char* blurb) {
  return numeric_property<Enum>({name, blurb, Value(enumeration, static_cast<int>(Settings{}.*member))},
                                member);
}

/// The member stays empty until the property is set. Until then it reads as the value 0.
template <class Settings, class Enum>
Property<Settings> choice(const char* name, std::optional<Enum> Settings::* member, GType enumeration,
                          const char* blurb) {
  return numeric_property<Enum>({name, blurb, Value(enumeration, 0)}, member);
}

/// One value of an enumeration. The strings must be static.
struct Option : GEnumValue {
  template <class Enum>
  Option(Enum option, const char* nick, const char* meaning)
      : GEnumValue{static_cast<int>(option), meaning, nick} {}
};

/// The type of that name, which is registered on first use.
GType enumeration(const char* type_name, const std::vector<Option>& options);

/// What the user has set on one element. Any thread may use it.
class PropertyValues {
 public:
  /// One for each property; empty where it has its default.
  using Values = std::vector<std::optional<Value>>;

  void describe(const std::vector<PropertyInfo>& properties);
  [[nodiscard]] Value get(std::size_t index) const;
  /// Throws if the element is running and cannot take the value now.
  void set(std::size_t index, const Value& value);

  /// Fixes the values that cannot change while the element runs. Throws if one is out of range.
  void start();
  void stop();
  /// The values that the element runs with, or would.
  [[nodiscard]] Values current() const;
  /// Whether `current` has changed since the last call, or since the start.
  bool take_change();

 private:
  mutable std::mutex lock_;
  const std::vector<PropertyInfo>* properties_ = nullptr;
  Values wanted_;
  std::optional<Values> running_;
  bool has_changed_ = false;
};

}  // namespace dsp::gst
