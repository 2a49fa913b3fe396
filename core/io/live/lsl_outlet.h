// Sends a signal, or events as markers, over the Lab Streaming Layer.
#pragma once

#include <span>

#include "core/base/logger.h"
#include "core/io/events/event_layout.h"
#include "core/io/live/lsl_library.h"
#include "core/signal/channel_table.h"
#include "core/signal/events.h"

namespace dsp {

class LslOutlet {
 public:
  struct Settings {
    std::string stream_name = "gst-dsp";
    /// If empty, "EEG" for a signal and "Markers" for events.
    std::string stream_type;
    /// If empty, the stream's name.
    std::string source_id;
    bool wants_network = false;
  };

  /// `fields` are empty for a signal, which goes as floats in physical units.
  LslOutlet(const Settings& settings, Signal signal, const std::string& fields, const Logger& logger);

  /// Waits up to `timeout_s` for a consumer, and returns whether there is one.
  bool await_consumer(double timeout_s);
  /// `origin_age_s` says how long ago frame 0 was sampled.
  void send(std::span<const float> samples, std::int64_t first_frame, double origin_age_s);
  /// Each marker is a JSON object with the event's fields that are single numbers or text, and its channel's
  /// name. If the source had another rate, it also has the frame there.
  void send(const Events& events, double origin_age_s, std::optional<Rate> source_rate);
  /// Waits briefly for queued data to be sent, since liblsl discards it when the outlet is destroyed.
  void linger();

 private:
  [[nodiscard]] std::string marker(const Event& event, const std::byte* record,
                                   std::optional<Rate> source_rate) const;

  Signal signal_;
  std::optional<EventLayout> layout_;
  lsl::Owned<lsl::Outlet> outlet_;
};

}  // namespace dsp
