#include "core/base/os/sockets.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <net/if_arp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "core/base/text.h"

namespace dsp::os {
namespace {

constexpr std::uint32_t loopback_broadcast = 0x7fffffff;

std::error_code socket_error_unless(bool has_worked) {
  return has_worked ? std::error_code() : std::error_code(errno, std::generic_category());
}

union Address {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;

  static Address of(std::uint32_t host, std::uint16_t port) {
    return {.v4 = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(host)}}};
  }
  /// `ask` is getsockname or getpeername. The family is AF_UNSPEC if it fails.
  static Address from(decltype(getsockname) ask, int descriptor) {
    Address address{};
    socklen_t size = sizeof address;
    return ask(descriptor, &address.any, &size) == 0 ? address : Address{};
  }

  [[nodiscard]] bool is_internet() const { return any.sa_family == AF_INET || any.sa_family == AF_INET6; }
  [[nodiscard]] std::uint16_t port() const {
    return ntohs(any.sa_family == AF_INET ? v4.sin_port : v6.sin6_port);
  }
  [[nodiscard]] bool is_loopback() const {
    if (any.sa_family == AF_INET) return ntohl(v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr) ||
           (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr) && v6.sin6_addr.s6_addr[12] == IN_LOOPBACKNET);
  }
};

int socket_option(int descriptor, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(descriptor, SOL_SOCKET, name, &value, &size) == 0 ? value : 0;
}

/// A packet is this machine's own if it came through the loopback device, or is the copy that the kernel
/// keeps of an outgoing multicast or broadcast. Unlike a source address, neither can be forged from outside.
bool accept_only_own_packets(int descriptor) {
  constexpr auto about_packet = static_cast<std::uint32_t>(SKF_AD_OFF);
  std::array<sock_filter, 6> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, about_packet + SKF_AD_HATYPE),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARPHRD_LOOPBACK, 3, 0),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, about_packet + SKF_AD_PKTTYPE),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_LOOPBACK, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, 0),
      BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
  }};
  const sock_fprog program{steps.size(), steps.data()};
  return setsockopt(descriptor, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0;
}

void send_to(int descriptor, const Address& address, std::string_view message) {
  sendto(descriptor, message.data(), message.size(), 0, &address.any, sizeof address.v4);
}

}  // namespace

std::vector<Socket> open_sockets() {
  std::vector<Socket> sockets;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int descriptor = parse_number<int>(entry.path().filename().string()).value_or(-1);
    const Address address = Address::from(getsockname, descriptor);
    struct stat status{};
    if (!address.is_internet() || fstat(descriptor, &status) != 0) continue;
    const Socket::Kind kind = socket_option(descriptor, SO_TYPE) == SOCK_DGRAM ? Socket::Kind::udp
                              : socket_option(descriptor, SO_ACCEPTCONN) != 0  ? Socket::Kind::tcp_listener
                                                                               : Socket::Kind::tcp_connection;
    sockets.push_back({descriptor, status.st_ino, kind, address.port()});
  }
  return sockets;
}

std::error_code shut_out_other_machines(const Socket& socket) {
  const int descriptor = socket.descriptor;
  if (socket.kind == Socket::Kind::tcp_connection) {
    const Address peer = Address::from(getpeername, descriptor);
    if (peer.is_internet() && !peer.is_loopback()) shutdown(descriptor, SHUT_RDWR);
    return {};
  }
  // Recent kernels reserve filters on TCP for privileged users, and those before 5.7 binding to a device.
  constexpr std::string_view device = "lo";
  const bool is_bound =
      socket.kind == Socket::Kind::tcp_listener &&
      setsockopt(descriptor, SOL_SOCKET, SO_BINDTODEVICE, device.data(), device.size()) == 0;
  return socket_error_unless(is_bound || accept_only_own_packets(descriptor));
}

LoopbackSocket::LoopbackSocket(std::error_code& error)
    : descriptor_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  const Address address = Address::of(INADDR_LOOPBACK, 0);
  const int yes = 1;
  error = socket_error_unless(descriptor_ >= 0 && bind(descriptor_, &address.any, sizeof address.v4) == 0 &&
                              setsockopt(descriptor_, SOL_SOCKET, SO_BROADCAST, &yes, sizeof yes) == 0);
}

LoopbackSocket::~LoopbackSocket() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::uint16_t LoopbackSocket::port() const { return Address::from(getsockname, descriptor_).port(); }

void LoopbackSocket::send(std::uint16_t port, std::string_view message) const {
  send_to(descriptor_, Address::of(INADDR_LOOPBACK, port), message);
}

void LoopbackSocket::broadcast(std::uint16_t port, std::string_view message) const {
  send_to(descriptor_, Address::of(loopback_broadcast, port), message);
}

std::string LoopbackSocket::receive(double timeout_s) const {
  pollfd wanted{.fd = descriptor_, .events = POLLIN};
  if (poll(&wanted, 1, static_cast<int>(std::ceil(std::max(timeout_s, 0.0) * 1000))) <= 0) return {};
  std::string message(UINT16_MAX, '\0');
  message.resize(std::max<ssize_t>(recv(descriptor_, message.data(), message.size(), MSG_DONTWAIT), 0));
  return message;
}

}  // namespace dsp::os
