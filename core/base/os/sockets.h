// Keeps the traffic of sockets within this machine.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace dsp::os {

/// A socket of IPv4 or IPv6 that some code in this process owns.
struct Socket {
  enum class Kind { udp, tcp_listener, tcp_connection };

  int descriptor = -1;
  /// Tells it from an earlier socket that had the same descriptor.
  std::uint64_t inode = 0;
  Kind kind = Kind::udp;
  std::uint16_t port = 0;

  bool operator==(const Socket&) const = default;
};

std::vector<Socket> open_sockets();

/// Makes a socket deaf to other machines, even if it is bound to all interfaces. UDP still receives what this
/// machine sends to any of its addresses or multicast groups. TCP must be reached at 127.0.0.1 or ::1, and a
/// connection to another address is ended. Needs no privileges.
[[nodiscard]] std::error_code shut_out_other_machines(const Socket& socket);

/// A UDP socket on 127.0.0.1.
class LoopbackSocket {
 public:
  /// Check `error` before any other use.
  explicit LoopbackSocket(std::error_code& error);
  LoopbackSocket(const LoopbackSocket&) = delete;
  LoopbackSocket& operator=(const LoopbackSocket&) = delete;
  ~LoopbackSocket();

  [[nodiscard]] std::uint16_t port() const;
  /// Reaches one of the sockets on that port.
  void send(std::uint16_t port, std::string_view message) const;
  /// Reaches every socket that has that port on all interfaces.
  void broadcast(std::uint16_t port, std::string_view message) const;
  /// The next message. Empty if none comes in time.
  [[nodiscard]] std::string receive(double timeout_s) const;

 private:
  int descriptor_;
};

}  // namespace dsp::os
