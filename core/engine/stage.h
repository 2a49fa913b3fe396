// Makes a stage of an op. A stage's file ends like this:
//
//   Stage<Median> describe_median() {
//     return {{.name = "dspmedian", .title = ..., .summary = ...}, {number("width-frames", ...), ...}};
//   }
//   const Registration<describe_median> median_registration;
//
// The op has a struct `Settings` and a constructor `(const OpContext&, const Settings&)`. It may also have:
//
//   void update(const Settings&);  // takes changed options at once; without it, a new op fades in
//   static std::unique_ptr<Op> make(const OpContext&, const Settings&);  // chooses among several ops
//   static void amend(ChannelTable&, const Settings&, const Logger&);  // see `StageInfo::amend`
//   static Port output_port(const Settings&);  // for `Port::signal_or_events`
//   static bool wants_faults(const Settings&);  // see `StageInfo::wants_faults`
//
// With `Port::stored_signal`, its settings derive from `Storage`.
#pragma once

#include "core/engine/option_table.h"
#include "core/engine/registry.h"

namespace dsp {

template <class Concrete>
struct Stage {
  using Settings = typename Concrete::Settings;

  StageSummary summary;
  OptionTable<Settings> options;

  static std::unique_ptr<Op> op_for(const OpContext& context, const Settings& settings) {
    if constexpr (requires { &Concrete::make; }) {
      return Concrete::make(context, settings);
    } else {
      return std::make_unique<Concrete>(context, settings);
    }
  }

  [[nodiscard]] StageInfo info() && {
    const auto table = std::make_shared<const OptionTable<Settings>>(std::move(options));
    const Port port = summary.ports.output;
    StageInfo stage{std::move(summary), options_of(*table)};
    stage.make = [table](const OpContext& context, const OptionValues& values) {
      return op_for(context, checked_settings_from(*table, values));
    };
    stage.amend = [](ChannelTable&, const OptionValues&, const Logger&) {};
    stage.output = [port](const OptionValues&) { return port; };
    stage.storage = [](const OptionValues&) { return std::optional<Storage>(); };
    if constexpr (requires { &Concrete::update; }) {
      stage.update = [table](Op& op, const OptionValues& values) {
        static_cast<Concrete&>(op).update(settings_from(*table, values));
      };
    } else {
      stage.remake = [table](const OpContext& context, const OptionValues& values) {
        return op_for(context, settings_from(*table, values));
      };
    }
    if constexpr (requires { &Concrete::amend; }) {
      stage.amend = [table](ChannelTable& stored, const OptionValues& values, const Logger& logger) {
        Concrete::amend(stored, settings_from(*table, values), logger);
      };
    }
    if constexpr (requires { &Concrete::output_port; })
      stage.output = [table](const OptionValues& values) {
        return Concrete::output_port(settings_from(*table, values));
      };
    if constexpr (requires { &Concrete::wants_faults; })
      stage.wants_faults = [table](const OptionValues& values) {
        return Concrete::wants_faults(settings_from(*table, values));
      };
    if constexpr (std::derived_from<Settings, Storage>)
      stage.storage = [table](const OptionValues& values) {
        return std::optional<Storage>(settings_from(*table, values));
      };
    return stage;
  }
};

/// One of these at namespace scope adds a stage to the registry.
template <auto describe>
struct Registration {
  Registration() noexcept {
    register_stage([] { return describe().info(); });
  }
};

}  // namespace dsp
