#include "core/ops/reference.h"

#include "gst/elements/base/filter.h"

namespace dsp::gst {
namespace {

struct ReferenceElement {
  using Op = Reference;
  using Settings = Op::Settings;
  static constexpr About about{"dspreference", "Common reference", "Filter/Effect/Audio",
                               "Subtracts what the usable electrodes have in common from each frame"};
  static Properties<Settings> properties() {
    const GType statistics =
        enumeration("GstDspStatistic",
                    {{Op::Statistic::median, "median", "The middle value, or the mean of the middle two"},
                     {Op::Statistic::mean, "mean", "The average"}});
    const GType scopes = enumeration("GstDspScope", {{Op::Scope::global, "global", "All usable electrodes"}});
    return {
        choice("statistic", &Settings::statistic, statistics, "How the common signal is estimated")
            .changeable(When::playing),
        choice("scope", &Settings::scope, scopes, "Which channels enter the estimate"),
    };
  }
};

const Registration<FilterOf<ReferenceElement>> reference_element;

}  // namespace
}  // namespace dsp::gst
