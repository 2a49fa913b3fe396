// Finds an element's neighbours in the pipeline.
#pragma once

#include "gst/dsp/owned.h"

namespace dsp::gst {

/// The pad of an element, past the pads of the bins in between. Null if there is none.
Owned<GstPad> real_peer(GstPad* pad);

/// The source pad that made the data of this sink pad: the first one upstream that does not belong to a
/// queue, a tee, a capsfilter or a dspcontext, since those pass all data on as it is.
Owned<GstPad> producer_of(GstPad* sink);

}  // namespace dsp::gst
