// Caps and the channel table, which together say what a stream is.
#pragma once

#include <optional>
#include <string>

#include "core/engine/consumer.h"
#include "gst/dsp/table_event.h"

namespace dsp::gst {

/// What a pad can carry.
enum class MediaType {
  any_signal,    ///< A signal on the device, or on the host in any format.
  float_signal,  ///< A signal in physical units: on the device, or else as F32 on the host.
  host_signal,   ///< A signal on the host.
  events,
};

/// All that the medium can carry, best first. `only` narrows a `host_signal` to one format.
Owned<GstCaps> caps_of(MediaType media, std::optional<SampleFormat> only = {});
/// The ways in which the medium can carry this stream, best first.
Owned<GstCaps> caps_of(MediaType media, const StreamFormat& stream);
/// Of dsppay's output.
Owned<GstCaps> caps_of_packets();
Owned<GstCaps> either(Owned<GstCaps> first, Owned<GstCaps> second);

/// What may differ between an element's input and its output.
struct Changes {
  bool channels = false, rate = false;
};

/// Answers with `ours`, narrowed to the channel counts and rates that the peer of the pad on the far side
/// takes of `far_caps`, as far as those pass unchanged.
void answer_caps(GstQuery* query, GstCaps* ours, GstPad* far_pad, GstCaps* far_caps, Changes changes);
/// What the peer of a source pad insists on. Of several rates or counts it is the nearest to those of
/// `input`, unless those will do.
OutputConstraints constraints_of_peer(GstPad* pad, MediaType media, const Signal& input);

/// The first of `offered` that the peer of `pad` takes. Throws, with both sides' caps, if there is none.
Owned<GstCaps> agree_on_caps(GstPad* pad, GstCaps* offered);

/// Follows the events that say what arrives on a sink pad.
class FormatTracker {
 public:
  /// For every serialized event. Throws if a table cannot be read.
  void take(GstEvent* event);
  /// The format, if there are caps, and caps or a table have come since the last call. A table follows its
  /// caps, so call this when a table or data arrives.
  std::optional<StreamFormat> take_news(const Logger& logger);

 private:
  std::string stream_id_;
  Owned<GstCaps> caps_;
  std::optional<StoredTable> table_;
  bool has_news_ = false;
};

}  // namespace dsp::gst
