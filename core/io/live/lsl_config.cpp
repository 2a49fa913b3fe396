#include "core/io/live/lsl_config.h"

#include <cstdlib>
#include <fstream>

#include "core/base/text.h"
#include "core/io/file/input_file.h"

namespace dsp::lsl {
namespace {

/// The first readable file, in the order in which liblsl looks.
std::string find_config() {
  const char* const chosen = std::getenv("LSLAPICFG");
  const char* const home = std::getenv("HOME");
  for (const std::string& path : std::initializer_list<std::string>{
           chosen ? chosen : "", "lsl_api.cfg", home ? std::string(home) + "/lsl_api/lsl_api.cfg" : "",
           "/etc/lsl_api/lsl_api.cfg"}) {
    if (std::ifstream(path).good()) return path;
  }
  return {};
}

/// `hosts` is like "{localhost, rig.example.org}".
bool names_another_machine(std::string_view hosts) {
  for (hosts = trimmed(hosts.substr(0, hosts.find('}')), "{"); !hosts.empty();) {
    const std::string host = lower_case(take_until(hosts, ","));
    if (!host.empty() && host != "localhost" && host != "::1" && !host.starts_with("127.")) return true;
  }
  return false;
}

Config read_config() {
  Config found{.path = find_config()};
  // An empty configuration is often spelled /dev/null.
  if (os::status_of(found.path).kind != os::FileStatus::Kind::regular) return found;
  const std::string text = InputFile("", found.path).text();
  std::string section;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = take_until(rest, "\n");
    if (line.starts_with('[')) section = line.substr(1, line.find(']') - 1);
    const std::string key = section + "." + std::string(take_until(line, "="));
    const std::string_view value = trimmed(line);
    const std::string_view uncommented = take_until(line, ";#");
    const auto number = parse_number<std::uint16_t>(uncommented);
    if (key == "multicast.ResolveScope") {
      for (const char* scope : {"link", "site", "organization", "global"})
        found.asks_for_network |= uncommented == scope;
    }
    if (key == "lab.KnownPeers") found.asks_for_network |= names_another_machine(value);
    if (key == "lab.SessionID") found.session_id = value;
    if (key == "ports.MulticastPort" && number) found.query_port = *number;
    if (key == "ports.BasePort" && number) found.first_port = *number;
    if (key == "ports.PortRange" && number) found.port_count = *number;
  }
  return found;
}

}  // namespace

const Config& config() {
  static const Config found = read_config();
  return found;
}

}  // namespace dsp::lsl
