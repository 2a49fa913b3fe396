// A signal or events as a stream of bytes that can be joined at any packet. docs/formats.md has the layout.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/io/formats/stored_table.h"
#include "core/signal/events.h"

namespace dsp {

struct StreamDescription {
  Rate rate;
  StoredTable table;
  /// Its fields are empty for a signal.
  EventKind events;
  bool is_live = false;
  /// The nanoseconds of the recording that lie between a source's margins.
  std::int64_t wanted_start = 0, wanted_stop = INT64_MAX;
  /// The names of the channels that were flat where they entered.
  std::set<std::string> flat_channels;

  /// The size of a frame or an event.
  [[nodiscard]] std::size_t row_bytes() const;
};

/// Each method gives one packet.
class PacketWriter {
 public:
  explicit PacketWriter(const StreamDescription& description);

  [[nodiscard]] const std::string& description() const { return description_; }
  /// Throws if the rows are beyond the limit.
  [[nodiscard]] std::string data(std::int64_t first_frame, std::int64_t end_frame,
                                 std::span<const std::byte> rows) const;
  [[nodiscard]] static std::string end();

 private:
  std::string description_;
  std::uint32_t description_check_;
};

class PacketReader {
 public:
  class Receiver {
   public:
    virtual ~Receiver() = default;
    /// Only when it differs from the last.
    virtual void describe(const StreamDescription& description) = 0;
    /// Whole frames, as many as the indices say, or whole events of those frames.
    virtual void receive(std::int64_t first_frame, std::int64_t end_frame,
                         std::span<const std::byte> rows) = 0;
    virtual void end() = 0;
  };

  /// Takes bytes in pieces of any size. Data is passed over until its description has come. Throws if a
  /// packet is damaged or too large; memory grows only with the bytes that arrive.
  void read(std::span<const std::byte> bytes, Receiver& receiver);

 private:
  struct Header;
  static Header parse_header(std::span<const std::byte> bytes);
  void deliver(const Header& header, std::span<const std::byte> payload, Receiver& receiver);
  void check_rows(const Header& header, std::span<const std::byte> rows) const;

  std::vector<std::byte> unread_;
  std::optional<StreamDescription> description_;
  std::uint32_t description_check_ = 0;
  std::size_t row_bytes_ = 0;
};

}  // namespace dsp
