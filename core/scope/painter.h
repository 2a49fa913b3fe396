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
  double first_s, window_s;
  /// Pixel by pixel, lane by lane. Where no signal is, the least is above the most.
  std::vector<Extent> extents;
  std::vector<Mark> marks;
  /// Between two traces; the value of full colour in a heat map; the top of a spectrogram's decibels.
  double scale = 1;

  /// Takes each lane's mean off, as an oscilloscope's AC coupling does.
  void centre();
  [[nodiscard]] double fitting_scale() const;
};

/// Where the signal goes in a picture of that size.
Canvas::Box plot_box(int width, int height);

void paint(const Scene& scene, Canvas& canvas);

}  // namespace dsp
