// Draws a recording's picture for quality control.
#pragma once

#include "gst/batch/survey.h"

namespace dsp::batch {

/// The text of an SVG file.
std::string picture_of(const Survey& survey, const std::string& title);

}  // namespace dsp::batch
