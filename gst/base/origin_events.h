// The events that carry an `Origin` and `Faults` from element to element, and the query that asks whether
// faults are wanted. They hold C++ objects, and so never leave the process.
#pragma once

#include <optional>

#include "core/engine/upstream/origin.h"
#include "core/signal/faults.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

/// It is sticky. `sender` is the source pad that will push it.
Owned<GstEvent> new_origin_event(const Origin& origin, GstPad* sender);
/// Empty for any other event. The replay is left out if an element between the sender and `receiver` may
/// have changed the data.
std::optional<Origin> parse_origin_event(GstEvent* event, GstPad* receiver);

Owned<GstEvent> new_faults_event(const Faults& faults);
/// Null for any other event. The result lives as long as the event.
const Faults* parse_faults_event(GstEvent* event);

/// Whether it is one of these two. An element does not forward them, but sends its own.
bool is_origin_or_faults(GstEvent* event);

enum class FaultUse { screening, listing };

/// Whether an element downstream of this source pad answers the query.
bool are_faults_wanted(GstPad* source, FaultUse use = FaultUse::screening);
bool asks_if_faults_are_wanted(GstQuery* query, FaultUse use = FaultUse::screening);

}  // namespace dsp::gst
