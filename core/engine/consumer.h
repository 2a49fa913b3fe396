// The interface by which a stream passes from one stage to the next, in GStreamer or outside it.
#pragma once

#include <span>

#include "core/engine/op.h"

namespace dsp {

/// How a signal is stored in host memory.
struct Storage {
  SampleFormat format = SampleFormat::f32;
  /// Units per count. With 0, floats are in physical units, and integers take each channel's `resolution`
  /// or, where that is unknown, have full scale at 1.0.
  double gain = 0;
};

/// All that describes a stream.
struct StreamFormat {
  /// Its gains and offsets apply to samples in `format`. For events, it is the signal that they refer to.
  Signal signal;
  SampleFormat format = SampleFormat::f32;
  /// Its fields are empty for a signal.
  EventKind events;
  /// Whether the stream arrives as it is recorded, so that results are wanted early rather than cheaply.
  bool is_live = false;

  [[nodiscard]] bool holds_events() const { return !events.fields.empty(); }
  [[nodiscard]] std::size_t frame_bytes() const { return signal.channels() * traits(format).bytes; }
  bool operator==(const StreamFormat&) const = default;
};

/// At least one whole frame, interleaved, in the stream's sample format.
struct StoredBlock {
  std::int64_t first_frame = 0;
  /// The samples in memory of the consumer's device, which nobody writes again. Or else:
  Bytes bytes;
  /// The samples in the caller's memory, which it may reuse once the call returns.
  std::span<const std::byte> borrowed;
  /// Whether `bytes` were a `Block`, and so are finite floats in device space.
  bool was_block = false;

  [[nodiscard]] std::size_t size_bytes() const { return bytes.size() + borrowed.size(); }
};

/// One thread at a time uses it. Once a method has thrown, the consumer is in no known state.
class Consumer {
 public:
  virtual ~Consumer() = default;

  /// The channel count and rate that this consumer insists on, for a stage that is given `input`.
  [[nodiscard]] virtual OutputConstraints constraints(const Signal& /*input*/) const { return {}; }
  /// Whether this consumer, or one after it, has a use for `note`.
  [[nodiscard]] virtual bool wants_faults() const { return false; }
  /// Whether one writes the signal to a file, which lists the faults.
  [[nodiscard]] virtual bool lists_faults() const { return false; }

  /// Comes before the first data, and again whenever the format changes.
  virtual void configure(const StreamFormat& format) = 0;
  /// Data that does not begin where the last ended starts a new segment, after a gap, unless the loss is
  /// short enough to be bridged.
  virtual void push(StoredBlock block) = 0;
  virtual void push(const Events& events) = 0;
  /// Announces such a gap before its data is pushed, and returns whether it will be bridged instead. A
  /// producer may leave this call out.
  virtual bool jump(std::int64_t /*expected_frame*/, std::int64_t /*next_frame*/) { return false; }
  /// Comes before the first data, if the producer knows it.
  virtual void set_origin(const Origin& /*origin*/) {}
  /// Faults come before the frames that they concern, and after the format.
  virtual void note(const Faults& /*faults*/) {}
  /// Has all that is held back put out. The next data may begin at any frame.
  virtual void end_segment(Ending /*ending*/) {}
  /// Drops all that is held back, as for a seek. What was learned stays.
  virtual void flush() {}
};

}  // namespace dsp
