/* The C library of the plugin `dsp`, for programs that embed it. Its pkg-config name is gstreamer-dsp-1.0. */
#pragma once

#include <gst/dsp/gstdspchanneltable.h>
#include <gst/dsp/gstdspcontext.h>
#include <gst/dsp/gstdspevents.h>
#include <gst/dsp/gstdspmemory.h>
