// The user's lsl_api.cfg. liblsl follows that file, but has no function that tells what it says.
#pragma once

#include <cstdint>
#include <string>

namespace dsp::lsl {

inline constexpr std::uint16_t default_query_port = 16571;

/// The defaults are those of liblsl.
struct Config {
  /// Empty if the user has no such file.
  std::string path;
  /// Whether it sets a ResolveScope beyond `machine`, or has KnownPeers other than this machine.
  bool asks_for_network = false;
  std::string session_id = "default";
  /// All outlets of a machine share `query_port`. Each also takes ports of its own, from `first_port` on.
  std::uint16_t query_port = default_query_port, first_port = 16572, port_count = 32;
};

/// Read once in a process, as by liblsl.
const Config& config();

}  // namespace dsp::lsl
