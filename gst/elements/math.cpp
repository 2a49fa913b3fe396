#include "core/stages/filter/math.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct MathElement {
  using Op = Math;
  using Settings = Op::Settings;
  static constexpr About about{
      "dspmath", "Arithmetic", "Filter/Effect/Audio",
      "Applies a function to each sample, then multiplies by a factor and adds an offset"};
  static Properties<Settings> properties() {
    using enum Op::Operation;
    const GType operations =
        enumeration("GstDspOperation",
                    {{scale, "scale", "Only the factor and the offset"},
                     {clamp, "clamp", "Keeps within minimum and maximum"},
                     {abs, "abs", "The absolute value"},
                     {square, "square", "The square"},
                     {sqrt, "sqrt", "The square root"},
                     {log10, "log10", "The decimal logarithm, and at least -37"},
                     {teager, "teager", "x[n]^2 - x[n-1] * x[n+1]; the edge frames repeat"},
                     {zscore, "zscore", "Less the mean and over the standard deviation of the calibration"},
                     {demean, "demean", "Less the mean of the calibration"}});
    return join(
        {
            choice("operation", &Settings::operation, operations,
                   "The function; where it has no finite result, that is 0 and a warning counts it"),
            number("factor", &Settings::factor, {-1e30, 1e30}, "What every channel's result is multiplied by")
                .changeable(When::playing),
            number("offset", &Settings::offset, {-1e30, 1e30},
                   "What is added to every channel after the factor, in the result's unit")
                .changeable(When::playing),
            text("factors", &Settings::factors, "A further factor for each channel, as a list")
                .changeable(When::playing),
            text("offsets", &Settings::offsets, "A further offset for each channel, as a list")
                .changeable(When::playing),
            text("factors-file", &Settings::factors_file, "A .npy or text file in place of factors"),
            text("offsets-file", &Settings::offsets_file, "A .npy or text file in place of offsets"),
            number("minimum", &Settings::minimum, {-1e30, 1e30},
                   "The least that clamp leaves, in the signal's unit; none unless set")
                .changeable(When::playing),
            number("maximum", &Settings::maximum, {-1e30, 1e30},
                   "The most that clamp leaves, in the signal's unit; none unless set")
                .changeable(When::playing),
            text("moments-file", &Settings::moments_file,
                 "A .npy or text file with a row of means and one of standard deviations, to use "
                 "instead of learning"),
        },
        calibration_properties<Settings>(
            "A .npy file in which to save what zscore or demean learned, for moments-file"));
  }
};

const Registration<FilterOf<MathElement>> math_element;

}  // namespace
}  // namespace dsp::gst
