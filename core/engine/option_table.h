// Ties options to the members of a `Settings` struct, whose initial values are the options' defaults.
//
//   OptionTable<Settings> table{number("order", &Settings::order, {1, 8}, "Order of the filter")};
#pragma once

#include <functional>

#include "core/base/error.h"
#include "core/engine/option.h"

namespace dsp {

template <class Settings>
struct BoundOption {
  Option option;
  std::function<void(Settings&, const OptionValue&)> apply;
  /// For an option that has an effect only with certain other settings: those settings in words, and a test.
  const char* condition = nullptr;
  std::function<bool(const Settings&)> holds;

  /// With `When::playing`, a new value goes to the op's method `update`. Without one, a new op fades in.
  [[nodiscard]] BoundOption changeable(When when) && {
    option.when = when;
    return std::move(*this);
  }

  /// Setting the option while the test fails is then an error, instead of being ignored.
  [[nodiscard]] BoundOption only_with(const char* words, std::function<bool(const Settings&)> test) && {
    condition = words;
    holds = std::move(test);
    return std::move(*this);
  }

  /// For a member of the type std::optional: what the option reads as while the member is empty.
  [[nodiscard]] BoundOption reads_as(auto value) && {
    option.initial = static_cast<double>(value);
    return std::move(*this);
  }

  template <std::derived_from<Settings> Derived>
  operator BoundOption<Derived>() const {
    return {option, apply, condition, holds};
  }
};

template <class Settings>
using OptionTable = std::vector<BoundOption<Settings>>;

/// A stage's own options, followed by shared ones.
template <class Settings>
OptionTable<Settings> join(std::type_identity_t<OptionTable<Settings>> own,
                           const OptionTable<Settings>& shared) {
  own.insert(own.end(), shared.begin(), shared.end());
  return own;
}

template <class Settings>
std::vector<Option> options_of(const OptionTable<Settings>& table) {
  std::vector<Option> options;
  for (const BoundOption<Settings>& bound : table) options.push_back(bound.option);
  return options;
}

/// The defaults, with the values that the user has set.
template <class Settings>
Settings settings_from(const OptionTable<Settings>& table, const OptionValues& values) {
  Settings settings{};
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index]) table[index].apply(settings, *values[index]);
  }
  return settings;
}

/// The same, but throws if an option was given a value that the other settings would ignore.
template <class Settings>
Settings checked_settings_from(const OptionTable<Settings>& table, const OptionValues& values) {
  Settings settings = settings_from(table, values);
  for (std::size_t index = 0; index < values.size(); ++index) {
    const BoundOption<Settings>& bound = table[index];
    if (bound.holds && values[index] && *values[index] != bound.option.initial && !bound.holds(settings))
      fail(ErrorCode::settings, "{} has no effect without {}; set that, or leave it out", bound.option.name,
           bound.condition);
  }
  return settings;
}

namespace option_binding {

template <class Member>
struct Plain {
  using Type = Member;
  static double number(Member member) { return static_cast<double>(member); }
};

/// An optional member stays empty until its option is set. Until then the option reads as 0.
template <class Member>
struct Plain<std::optional<Member>> {
  using Type = Member;
  static double number(const std::optional<Member>& /*member*/) { return 0; }
};

template <class Settings, class Member>
BoundOption<Settings> numeric(Option option, Member Settings::* member) {
  option.initial = Plain<Member>::number(Settings{}.*member);
  return {std::move(option), [member](Settings& settings, const OptionValue& value) {
            settings.*member = static_cast<typename Plain<Member>::Type>(std::get<double>(value));
          }};
}

}  // namespace option_binding

/// An integer or a real, by the member's type. Integers are exact up to 2^53.
template <class Settings, class Member>
BoundOption<Settings> number(const char* name, Member Settings::* member, Range range, const char* help) {
  constexpr bool is_real = std::is_floating_point_v<typename option_binding::Plain<Member>::Type>;
  return option_binding::numeric(
      {name, help, is_real ? Option::Type::real : Option::Type::integer, {}, range}, member);
}

template <class Settings>
BoundOption<Settings> flag(const char* name, bool Settings::* member, const char* help) {
  return option_binding::numeric({name, help, Option::Type::flag}, member);
}

template <class Settings, class Member>
BoundOption<Settings> choice(const char* name, Member Settings::* member, const Choices& choices,
                             const char* help) {
  return option_binding::numeric({name, help, Option::Type::choice, {}, {}, choices}, member);
}

/// For a string or a path.
template <class Settings, class Text>
BoundOption<Settings> text(const char* name, Text Settings::* member, const char* help) {
  return {{name, help, Option::Type::text, std::string(Settings{}.*member)},
          [member](Settings& settings, const OptionValue& value) {
            settings.*member = std::get<std::string>(value);
          }};
}

/// Takes a file's path or an array in memory.
template <class Settings>
BoundOption<Settings> array(const char* name, ArraySource Settings::* member, const char* help) {
  return {{name, help, Option::Type::array, std::string()},
          [member](Settings& settings, const OptionValue& value) {
            const auto* path = std::get_if<std::string>(&value);
            settings.*member =
                path ? ArraySource{*path} : ArraySource{{}, std::get<std::shared_ptr<const Array>>(value)};
          }};
}

}  // namespace dsp
