// Serialises a signal or events as packets. A reader may join the byte stream at any packet. docs/formats.md
// gives the layout.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/io/formats/stored_table.h"
#include "core/io/metadata.h"
#include "core/signal/events.h"
#include "core/signal/faults.h"

namespace dsp {

struct StreamDescription {
  Rate rate;
  StoredTable table;
  /// Its fields are empty for a signal.
  EventKind events;
  bool is_live = false;
  /// The part of the recording that the user asked for, without the source's margins, in nanoseconds.
  std::int64_t wanted_start = 0, wanted_stop = INT64_MAX;
  /// The names of the channels that were flat when they entered the pipeline.
  std::set<std::string> flat_channels;

  /// The size of a frame or an event.
  [[nodiscard]] std::size_t row_bytes() const;
};

/// What has happened to a stream before it was sent.
struct StreamHistory {
  struct Warning {
    std::string element, words;
    auto operator<=>(const Warning&) const = default;
  };

  /// As in `Origin`. With `is_watched`, the sender passes on all faults.
  bool is_watched = false;
  double latency_s = 0, settling_s = 0;
  bool is_cut_short = false;
  Metadata metadata;
  std::vector<Warning> warnings;
  /// As in `Origin`.
  std::uint64_t changes = 0;
  std::optional<Rate> source_rate;
};

/// Each method gives one packet.
class PacketWriter {
 public:
  explicit PacketWriter(const StreamDescription& description);

  [[nodiscard]] const std::string& description() const { return description_; }
  /// Throws if the rows are beyond the limit.
  [[nodiscard]] std::string data(std::int64_t first_frame, std::int64_t end_frame,
                                 std::span<const std::byte> rows) const;
  [[nodiscard]] std::string faults(const std::vector<Fault>& list) const;
  [[nodiscard]] static std::string history(const StreamHistory& history);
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
    /// Called only when the description has changed.
    virtual void describe(const StreamDescription& description) = 0;
    /// Called with all frames of [first_frame, end_frame), or with the events in that range.
    virtual void receive(std::int64_t first_frame, std::int64_t end_frame,
                         std::span<const std::byte> rows) = 0;
    /// Called only when the history has changed.
    virtual void recount(const StreamHistory& /*history*/) {}
    /// Called before the frames that the faults concern.
    virtual void note(const std::vector<Fault>& /*faults*/) {}
    virtual void end() = 0;
  };

  /// Accepts bytes in pieces of any size. Data packets are skipped until a description has arrived. Throws if
  /// a packet is damaged or too large. Memory grows with the bytes received, never with a size that a header
  /// claims.
  void read(std::span<const std::byte> bytes, Receiver& receiver);

 private:
  struct Header;
  static Header parse_header(std::span<const std::byte> bytes);
  void deliver(const Header& header, std::span<const std::byte> payload, Receiver& receiver);
  void check_rows(const Header& header, std::span<const std::byte> rows) const;

  std::vector<std::byte> unread_;
  std::optional<StreamDescription> description_;
  std::uint32_t description_check_ = 0;
  std::optional<std::uint32_t> history_check_;
  std::size_t row_bytes_ = 0;
};

}  // namespace dsp
