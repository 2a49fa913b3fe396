// How the elements of a pipeline agree on a context.
//
// A dspcontext makes its offer on the way to READY. The others search on the way to PAUSED, when every offer
// stands; a step earlier, those downstream would come first and make a default of their own.
#pragma once

#include <vector>

#include "core/base/logger.h"
#include "gst/dsp/gstdspcontext.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

/// The nearest offer upstream, else downstream; else the application's context; else the one that a bin or a
/// bus handler gives; else a new default, which the pipeline then shares.
Owned<GstDspContext> find_context(GstElement* element, const Logger& logger);

/// The persistent context that was set on the element or on a bin around it, or null.
Owned<GstDspContext> application_context(GstElement* element);

/// Null withdraws the offer.
void offer_context(GstElement* element, GstDspContext* context);
/// False unless the query asks for our context and the element has an offer.
bool answer_with_offer(GstElement* element, GstQuery* query);

struct Offer {
  Owned<GstElement> element;
  Owned<GstDspContext> context;
};

std::vector<Offer> offers_in_pipeline(GstElement* member);

}  // namespace dsp::gst
