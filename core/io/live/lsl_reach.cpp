#include "core/io/live/lsl_reach.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "core/base/error.h"
#include "core/base/os/c_locale.h"
#include "core/base/os/sockets.h"
#include "core/base/text.h"
#include "core/io/live/lsl_config.h"
#include "core/io/live/source.h"

namespace dsp::lsl {
namespace {

/// Null unless it is a stream's description.
Owned<Info> parse_description(const char* xml) {
  const os::CLocale locale;
  Owned<Info> stream(xml ? api().streaminfo_from_xml(xml) : nullptr);
  return stream && !field_of(stream.get(), "uid").empty() ? std::move(stream) : nullptr;
}

/// A copy of the description that sends inlets to the loopback address. They would otherwise connect to the
/// address from which the description reached them. liblsl takes an address only from XML.
Owned<Info> at_loopback(Info* stream) {
  const Owned<Info> copy(api().copy_streaminfo(stream));
  Xml* const root = api().parent(api().get_desc(copy.get()));
  const auto set = [&](const char* name, const char* value) {
    api().remove_child_n(root, name);
    api().append_child_value(root, name, value);
  };
  set("v4address", "127.0.0.1");
  set("v6address", "::1");
  // A new outlet fills these in, which fails if they were parsed from empty elements.
  for (const char* name : {"uid", "session_id", "hostname"}) {
    if (field_of(stream, name).empty()) set(name, "unknown");
  }
  const std::unique_ptr<char, void (*)(char*)> xml(api().get_xml(copy.get()), api().destroy_string);
  Owned<Info> parsed = parse_description(xml.get());
  if (!parsed || api().get_channel_count(parsed.get()) != api().get_channel_count(stream))
    fail(ErrorCode::settings, "LSL cannot describe a stream with the name '{}'", api().get_name(stream));
  return parsed;
}

std::vector<Owned<Info>> find_on_machine(const std::string& predicate, double wait_s) {
  std::error_code error;
  const os::LoopbackSocket socket(error);
  if (error) fail(ErrorCode::read, "LSL streams cannot be sought on 127.0.0.1: {}", error.message());
  // An answer is the query's ID on one line, and then the description.
  constexpr std::string_view id = "1";
  const std::string query = fmt::format("LSL:shortinfo\r\nsession_id='{}' and {}\r\n{} {}\r\n",
                                        config().session_id, predicate, socket.port(), id);
  socket.broadcast(config().query_port, query);
  // An outlet with a ListenAddress hears no broadcast.
  for (int index = 0; index < config().port_count; ++index) socket.send(config().first_port + index, query);

  std::vector<Owned<Info>> streams;
  for (const Stopwatch waited; waited.seconds() < wait_s;) {
    const std::string answer = socket.receive(wait_s - waited.seconds());
    std::string_view xml = answer;
    if (take_until(xml, "\n") != id) continue;
    const Owned<Info> stream = parse_description(std::string(xml).c_str());
    const auto is_same = [&](const Owned<Info>& known) {
      return field_of(known.get(), "uid") == field_of(stream.get(), "uid");
    };
    if (stream && api().get_channel_count(stream.get()) > 0 && std::ranges::none_of(streams, is_same))
      streams.push_back(at_loopback(stream.get()));
  }
  return streams;
}

[[noreturn]] void refuse(const std::string& reason) {
  fail(ErrorCode::write,
       "the LSL stream cannot be kept on this machine ({}); network=true opens it to others", reason);
}

/// Shuts other machines out of the outlet's sockets, which are known by their ports and by not being `older`.
void confine(Outlet* outlet, const std::vector<os::Socket>& older) {
  using Kind = os::Socket::Kind;
  const Owned<Info> stream(api().get_info(outlet));
  std::vector<os::Socket> sockets = os::open_sockets();
  const auto shut = [&](Kind kind, std::uint16_t port) {
    bool is_found = false;
    for (const os::Socket& socket : sockets) {
      if (socket.kind != kind || socket.port != port || std::ranges::count(older, socket) > 0) continue;
      if (const std::error_code error = os::shut_out_other_machines(socket)) refuse(error.message());
      is_found = true;
    }
    return is_found;
  };
  const auto shut_own = [&](Kind kind, const char* field) {
    const auto port = parse_number<std::uint16_t>(field_of(stream.get(), field));
    // The port is 0 if that version of IP is not in use.
    if (port != 0 && !(port && shut(kind, *port))) refuse(fmt::format("/proc does not list its {}", field));
    return *port;
  };
  const std::array data_ports{shut_own(Kind::tcp_listener, "v4data_port"),
                              shut_own(Kind::tcp_listener, "v6data_port")};
  shut_own(Kind::udp, "v4service_port");
  shut_own(Kind::udp, "v6service_port");
  shut(Kind::udp, config().query_port);
  // liblsl falls back to its defaults if it finds fault with the user's file.
  if (config().query_port != default_query_port) shut(Kind::udp, default_query_port);
  // Someone may have connected while the ports were open.
  sockets = os::open_sockets();
  for (const std::uint16_t port : data_ports) {
    if (port != 0) shut(Kind::tcp_connection, port);
  }
}

}  // namespace

Reach choose_reach(bool wants_network, const Logger& logger) {
  if (wants_network) return Reach::network;
  if (!config().asks_for_network) return Reach::machine;
  logger.inform(fmt::format("LSL uses the network, since {} asks for it", config().path));
  return Reach::network;
}

std::vector<Owned<Info>> find_outlets(const std::string& predicate, double wait_s, Reach reach) {
  if (reach == Reach::machine) return find_on_machine(predicate, wait_s);
  std::array<Info*, 8> found{};
  const int count = api().resolve_bypred(found.data(), found.size(), predicate.c_str(), 2, wait_s);
  return {found.begin(), found.begin() + std::max(count, 0)};
}

Owned<Outlet> offer(Info* stream, std::int32_t buffer_s, Reach reach) {
  const Owned<Info> local = reach == Reach::machine ? at_loopback(stream) : nullptr;
  // Outlets share the query port, so only one at a time may open sockets.
  static std::mutex opening;
  const std::scoped_lock lock(opening);
  const std::vector<os::Socket> older = os::open_sockets();
  Owned<Outlet> outlet(api().create_outlet(local ? local.get() : stream, 0, buffer_s));
  if (!outlet)
    fail(ErrorCode::write, "liblsl cannot offer stream-name={}: {}", api().get_name(stream),
         api().last_error());
  if (local) confine(outlet.get(), older);
  return outlet;
}

}  // namespace dsp::lsl
