// Finds and offers LSL streams, within this machine or on the network.
//
// liblsl cannot keep a stream on its machine. Its configuration limits only discovery, and an outlet's ports
// for samples and for the time are always bound to all interfaces. The configuration is also one for the
// whole process, which may use liblsl for other streams. So we leave it alone, shut other machines out of an
// outlet's sockets, and send an inlet's queries ourselves.
#pragma once

#include <string>
#include <vector>

#include "core/base/logger.h"
#include "core/io/live/lsl_library.h"

namespace dsp::lsl {

enum class Reach { machine, network };

/// The network if the element or the user's lsl_api.cfg asks for it.
Reach choose_reach(bool wants_network, const Logger& logger);

/// The streams that match an XPath predicate and answer within `wait_s`. It may stop at the second.
std::vector<Owned<Info>> find_outlets(const std::string& predicate, double wait_s, Reach reach);

/// Throws if the stream cannot be offered, or not be kept within `reach`.
Owned<Outlet> offer(Info* stream, std::int32_t buffer_s, Reach reach);

}  // namespace dsp::lsl
