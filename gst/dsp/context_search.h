// How the elements of a pipeline agree on a context, and so on a device and a stream.
//
// A dspcontext element offers its context during the change to READY. Other elements search during the change
// to PAUSED, when all offers exist. Searching earlier would fail: GStreamer changes the state of downstream
// elements first, and they would create a default.
#pragma once

#include <vector>

#include "core/base/logger.h"
#include "gst/dsp/gstdspcontext.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

/// Returns the first that exists of: the nearest offer upstream, the nearest downstream, the application's
/// context, and one from a bin or a bus handler. Otherwise creates a default, which the pipeline then shares.
Owned<GstDspContext> find_context(GstElement* element, const Logger& logger);

/// The persistent context that was set on the element or on a bin around it, or null.
Owned<GstDspContext> application_context(GstElement* element);

/// Makes `element` offer `context` to its neighbours. Null withdraws the offer.
void offer_context(GstElement* element, GstDspContext* context);
/// Answers a context query with the element's offer. False if it has none, or the query is for something
/// else.
bool answer_with_offer(GstElement* element, GstQuery* query);

struct Offer {
  Owned<GstElement> element;
  Owned<GstDspContext> context;
};

std::vector<Offer> offers_in_pipeline(GstElement* member);

}  // namespace dsp::gst
