#include "core/stages/spatial/reference.h"

#include "gst/base/filter.h"

namespace dsp::gst {
namespace {

struct ReferenceElement {
  using Op = Reference;
  using Settings = Op::Settings;
  static constexpr About about{"dspreference", "Common reference", "Filter/Effect/Audio",
                               "Subtracts what the usable electrodes have in common from each frame"};
  static Properties<Settings> properties() {
    const GType statistics =
        enumeration("GstDspStatistic", {{Op::Statistic::median, "median", "The middle value"},
                                        {Op::Statistic::mean, "mean", "The average"}});
    const GType scopes = enumeration(
        "GstDspScope", {{Settings::Scope::global, "global", "All usable electrodes"},
                        {Settings::Scope::group, "group", "Those of the same shank or tetrode"},
                        {Settings::Scope::adc, "adc", "Those that were digitised at the same moment"},
                        {Settings::Scope::local, "local", "Those of the same group from inner to outer"}});
    const GType evens = enumeration("GstDspEven", {{Op::Even::mean, "mean", "Their mean, as in NumPy"},
                                                   {Op::Even::lower, "lower", "The lower, as in PyTorch"},
                                                   {Op::Even::upper, "upper", "The upper"}});
    return {
        choice("statistic", &Settings::statistic, statistics, "How the common signal is estimated")
            .changeable(When::playing),
        choice("scope", &Settings::scope, scopes, "Which channels enter an electrode's estimate"),
        number("inner", &Settings::inner_um, {0, 1e9},
               "Distance up to which a local reference leaves channels out, in micrometres")
            .only_with("scope=local", [](const auto& set) { return set.scope == Settings::Scope::local; }),
        number("outer", &Settings::outer_um, {0, 1e9},
               "Distance up to which a local reference takes channels in, in micrometres")
            .only_with("scope=local", [](const auto& set) { return set.scope == Settings::Scope::local; }),
        text("reference-channels", &Settings::reference_channels,
             "A list of channels: only these enter an estimate, such as M1,M2"),
        choice("even", &Settings::even, evens,
               "Which of its two middle values the median of an even count is"),
    };
  }
};

const Registration<FilterOf<ReferenceElement>> reference_element;

}  // namespace
}  // namespace dsp::gst
