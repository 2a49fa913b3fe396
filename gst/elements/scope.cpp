#include "gst/base/scope_element.h"

namespace dsp::gst {
namespace {

struct ScopeDescription {
  using Settings = Scope::Settings;
  static constexpr About about{
      "dspscope", "Scope", "Visualization",
      "Draws a signal as traces, a heat map or a spectrogram, with the events of its second pad on top"};
  static Properties<Settings> properties() {
    const GType views = enumeration(
        "GstDspView",
        {{View::traces, "traces", "Stacked traces, each about its mean"},
         {View::heat_map, "heat-map", "A row of colours for each channel, by shank and depth"},
         {View::spectrogram, "spectrogram", "The power density over time, averaged over the channels"}});
    const auto is_spectrogram = [](const Lanes::Settings& settings) {
      return settings.view == View::spectrogram;
    };
    return {
        choice("view", &Settings::view, views, "How the signal is drawn"),
        number("window", &Settings::window_s, {0, 1e6}, "Time that one picture shows, in seconds"),
        number(
            "hop", &Settings::hop_s, {0, 1e6},
            "Time from one picture to the next, in seconds; 0 for the window, or for at most 0.04 when live"),
        number(
            "scale", &Settings::scale, {-1e30, 1e30},
            "Distance between traces, or the value of a heat map's full colour, in the signal's unit; or a "
            "spectrogram's top, in decibels. Unless set, what suits the first window")
            .changeable(When::playing),
        number("width", &Settings::width, {256, 8192}, "Width of the pictures, in pixels"),
        number("height", &Settings::height, {128, 8192}, "Height of the pictures, in pixels"),
        number("segment", &Settings::segment_s, {0, 1e6},
               "Length of each spectrum, in seconds; 0 for about a thirtieth of the window")
            .only_with("view=spectrogram", is_spectrogram),
        number("max-frequency", &Settings::max_frequency_hz, {0, 1e9},
               "Highest frequency shown, in hertz; 0 for half the rate")
            .only_with("view=spectrogram", is_spectrogram),
    };
  }
};

struct DescribedScope final : Described<ScopeElement, ScopeDescription> {
  explicit DescribedScope(GstElement* element) : Described(element) {}

  [[nodiscard]] Settings scope_settings() const override {
    Settings chosen = settings();
    check_conditions(chosen);
    return chosen;
  }
};

const Registration<DescribedScope> scope_element;

}  // namespace
}  // namespace dsp::gst
