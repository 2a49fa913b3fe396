// Finds an element's neighbours in the pipeline, through its bins. Any thread may do so.
#pragma once

#include <string>
#include <vector>

#include "gst/dsp/owned.h"

namespace dsp::gst {

using Elements = std::vector<Owned<GstElement>>;

std::string name_of(gpointer object);

/// The outermost bin around `member`, or `member` itself.
Owned<GstElement> pipeline_of(GstElement* member);
/// All but the bins, `member` included.
Elements elements_in_pipeline(GstElement* member);
/// `last` and all elements that feed it, the nearest first.
Elements elements_up_from(GstElement* last);
/// Only those through which its frames have passed, and none that feeds a pad named "events" with markers.
Elements main_line_up_from(GstElement* last);

std::vector<Owned<GstPad>> pads_of(GstElement* element, GstPadDirection direction);
/// The pad of an element, past the pads of the bins in between. Null if there is none.
Owned<GstPad> real_peer(GstPad* pad);

/// The source pad that made the data of this sink pad: the first one upstream that does not belong to a
/// queue, a tee, a capsfilter or a dspcontext, since those pass all data on as it is.
Owned<GstPad> producer_of(GstPad* sink);

}  // namespace dsp::gst
