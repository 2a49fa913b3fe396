// Draws one picture of a scope: the lanes, the events on top, the axes and the scale.
#pragma once

#include "core/scope/canvas.h"
#include "core/scope/lanes.h"

namespace dsp {

struct Mark {
  double time_s;
  /// Empty for an event on a channel that is not shown.
  std::optional<std::size_t> lane;
};

/// What one picture shows.
struct Scene {
  const Lanes& lanes;
  View view;
  Quantity quantity;
  double first_s, window_s;
  /// Shape [pixel columns][lanes]. Where there is no signal, minimum > maximum.
  std::vector<Extent> extents;
  std::vector<Mark> marks;
  /// For traces, the signal difference that spans one lane. For a heat map, the value of full colour. For a
  /// spectrogram, the top of the colour scale in decibels.
  double scale = 1;

  /// Subtracts each lane's mean, as an oscilloscope's AC coupling does.
  void centre();
  [[nodiscard]] double fitting_scale() const;
};

/// Where the signal goes in a picture of that size.
Canvas::Box plot_box(int width, int height);

void paint(const Scene& scene, Canvas& canvas);

}  // namespace dsp
