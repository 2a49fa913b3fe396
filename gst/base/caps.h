// Converts between a `StreamFormat` and what describes a stream in GStreamer: the caps and the channel table
// event. Also helps with caps negotiation.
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

/// All caps of a media type, in order of preference. `only` restricts a `host_signal` to one sample format.
Owned<GstCaps> caps_of(MediaType media, std::optional<SampleFormat> only = {});
/// The caps in which this stream can be sent as that media type, in order of preference.
Owned<GstCaps> caps_of(MediaType media, const StreamFormat& stream);
/// Gives `caps` the speaker positions of the signal on the pad `input`, if that has as many channels.
void copy_channel_mask(GstPad* input, std::size_t channels, GstCaps* caps);
/// The caps of dsppay's output.
Owned<GstCaps> caps_of_packets();
Owned<GstCaps> either(Owned<GstCaps> first, Owned<GstCaps> second);

/// What may differ between an element's input and its output.
struct Changes {
  bool channels = false, rate = false;
};

/// Answers a CAPS query with `ours`, restricted to the channel counts and rates that the element's other side
/// allows. To learn those, it asks the peer of `far_pad` which of `far_caps` it accepts. A count or rate that
/// the element `changes` is not restricted.
void answer_caps(GstQuery* query, GstCaps* ours, GstPad* far_pad, GstCaps* far_caps, Changes changes);
/// The channel count and rate that the peer of a source pad requires. If the peer accepts several values,
/// there is no constraint if `input` has one of them, and otherwise it is the nearest.
OutputConstraints constraints_of_peer(GstPad* pad, MediaType media, const Signal& input);

/// The first of `offered` that the peer of `pad` takes. Throws, with both sides' caps, if there is none.
Owned<GstCaps> agree_on_caps(GstPad* pad, GstCaps* offered);

/// Works out the format of the stream on a sink pad from its caps and channel table events.
class FormatTracker {
 public:
  /// Call it with every serialized event. Throws if a table cannot be read.
  void take(GstEvent* event);
  /// Returns the format if caps or a table have arrived since the last call, and the caps are known. A table
  /// follows its caps, so call this when a table or data arrives, and not on the caps themselves.
  std::optional<StreamFormat> take_change(const Logger& logger);

 private:
  std::string stream_id_;
  Owned<GstCaps> caps_;
  std::optional<StoredTable> table_;
  bool has_changed_ = false;
};

}  // namespace dsp::gst
