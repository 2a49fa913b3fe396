// Makes a stage of an op. A stage's file ends like this:
//
//   Stage<Median> describe_median() {
//     return {{.name = "dspmedian", .title = ..., .summary = ...}, {number("width-frames", ...), ...}};
//   }
//   const Registration<describe_median> median_registration;
//
// The op has a struct `Settings` and a constructor `(const OpContext&, const Settings&)`. It may also have:
//
//   void update(const Settings&);  // for options that may change while playing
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

  [[nodiscard]] StageInfo info() && {
    const auto table = std::make_shared<const OptionTable<Settings>>(std::move(options));
    const Port port = summary.ports.output;
    StageInfo stage{std::move(summary),
                    options_of(*table),
                    [table](const OpContext& context, const OptionValues& values) -> std::unique_ptr<Op> {
                      return std::make_unique<Concrete>(context, checked_settings_from(*table, values));
                    },
                    [](Op&, const OptionValues&) {},
                    [](ChannelTable&, const OptionValues&, const Logger&) {},
                    [port](const OptionValues&) { return port; },
                    [](const OptionValues&) { return std::optional<Storage>(); }};
    if constexpr (requires { &Concrete::update; }) {
      stage.update = [table](Op& op, const OptionValues& values) {
        static_cast<Concrete&>(op).update(settings_from(*table, values));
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
