#include "core/io/live/lsl_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/device/pool.h"
#include "core/io/live/lsl_channels.h"
#include "core/io/live/lsl_markers.h"
#include "core/io/live/lsl_numbering.h"

namespace dsp {
namespace {

/// The longest wait between two checks for a stop request.
constexpr double lsl_patience_s = 0.05;
constexpr double lsl_silence_s = 1;

SampleFormat lsl_sample_format(lsl::Info* stream) {
  switch (lsl::api().get_channel_format(stream)) {
    case lsl::Format::float32:
      return SampleFormat::f32;
    case lsl::Format::float64:
      return SampleFormat::f64;
    case lsl::Format::int32:
      return SampleFormat::s32;
    case lsl::Format::int16:
      return SampleFormat::s16;
    case lsl::Format::int8:
      return SampleFormat::s8;
    default:
      fail(ErrorCode::format, "the LSL stream {} is a signal of 64-bit integers; have it sent as floats",
           lsl::api().get_name(stream));
  }
}

class LslSource final : public Source {
 public:
  LslSource(const SourceContext& context, const LslQuery& query, lsl::Finder finder,
            lsl::Finder::Connection connection)
      : query_(query),
        finder_(std::move(finder)),
        logger_(context.logger),
        pool_(context.device, Space::host, 2) {
    traits_ = describe(connection.info.get());
    receive(std::move(connection.inlet));
    numbering_.emplace(traits_.signal.rate, query_.gap_s);
    max_frames_ = context.block_frames_for(traits_.signal);
  }

  std::optional<Chunk> next(const std::stop_token& stop) override {
    if (!await_frame(stop)) return std::nullopt;
    const std::size_t frame_bytes = held_->frame.bytes.size();
    const Bytes bytes = pool_.take<std::byte>(max_frames_ * frame_bytes);
    const std::span<std::byte> room = bytes.on_host(Access::write);
    const std::int64_t first = held_->index;
    const double first_stamp_s = held_->frame.stamp_s + held_->frame.clock_offset_s;
    std::int64_t count = 0;
    do {
      std::ranges::copy(held_->frame.bytes, &room[count++ * frame_bytes]);
      held_.reset();
    } while (count < max_frames_ && pull(0) && held_->index == first + count);
    return Chunk{bytes.view(0, count * frame_bytes), first, first + count,
                 lsl::api().local_clock() - first_stamp_s};
  }

  [[nodiscard]] std::int64_t waiting_frames() override {
    return (inlet_ ? inlet_->size() : 0) + static_cast<std::int64_t>(numbering_->size()) + (held_ ? 1 : 0);
  }

  void skip(std::int64_t frames) override {
    for (; frames > 0 && (held_ || pull(0)); --frames) held_.reset();
  }

 private:
  [[nodiscard]] Traits describe(lsl::Info* stream) const {
    return {{Rate::from_hz(lsl::nominal_rate_hz(stream)), lsl::channels_of(stream, logger_)},
            lsl_sample_format(stream)};
  }

  void receive(lsl::Owned<lsl::Inlet> inlet) {
    const Rate rate = traits_.signal.rate;
    const std::size_t frame_bytes = traits_.signal.channels() * dsp::traits(traits_.format).bytes;
    inlet_.emplace(std::move(inlet), frame_bytes, rate.frames(lsl::buffer_s(rate.hz(), frame_bytes)) + 1,
                   finder_.compares_clocks());
  }

  void reconnect() {
    auto connection = finder_.connect();
    if (!connection) return;
    const Traits again =
        lsl::holds_markers(connection->info.get()) ? Traits{} : describe(connection->info.get());
    if (again.signal != traits_.signal || again.format != traits_.format)
      fail(ErrorCode::format, "the LSL stream with {} has returned with other channels or another rate",
           finder_.predicate());
    receive(std::move(connection->inlet));
  }

  /// Receives the next frame into `held_`.
  bool pull(double timeout_s) {
    for (held_ = numbering_->take(); !held_; held_ = numbering_->take()) {
      auto frame = inlet_ ? inlet_->take(timeout_s) : std::nullopt;
      if (frame) {
        numbering_->push(std::move(*frame), lsl::api().local_clock());
        continue;
      }
      numbering_->idle(lsl::api().local_clock());
      if (inlet_ && inlet_->has_ended()) {
        inlet_.reset();
        numbering_->reconnect();
      }
      held_ = numbering_->take();
      break;
    }
    return held_.has_value();
  }

  bool await_frame(const std::stop_token& stop) {
    bool has_warned = false;
    for (const Stopwatch silent; !held_ && !pull(lsl_patience_s);) {
      if (stop.stop_requested()) return false;
      if (silent.seconds() > query_.timeout_s)
        fail(ErrorCode::read, "the LSL stream with {} has sent nothing for timeout={} s", finder_.predicate(),
             query_.timeout_s);
      const bool is_overdue = silent.seconds() > lsl_silence_s + traits_.signal.rate.seconds(2);
      if ((is_overdue || !inlet_) && !std::exchange(has_warned, true))
        logger_.warn(fmt::format("the LSL stream with {} has gone silent; waiting for it to return",
                                 finder_.predicate()));
      if (!inlet_) reconnect();
    }
    if (has_warned) logger_.inform("the LSL stream has returned");
    return true;
  }

  LslQuery query_;
  lsl::Finder finder_;
  Logger logger_;
  Pool pool_;
  std::int64_t max_frames_ = 1;
  /// Empty while the stream is lost.
  std::optional<lsl::InletQueue> inlet_;
  std::optional<lsl::Numbering> numbering_;
  /// The next frame to be handed on.
  std::optional<lsl::Numbering::Numbered> held_;
};

}  // namespace

std::unique_ptr<Source> open_lsl_source(const SourceContext& context, const LslQuery& query) {
  const double start_s = monotonic_s();
  lsl::Finder finder(query, context.logger);
  lsl::Finder::Connection connection = finder.await(query.timeout_s);
  if (lsl::holds_markers(connection.info.get()))
    return lsl::receive_markers(std::move(finder), std::move(connection), query, start_s, context.logger);
  return std::make_unique<LslSource>(context, query, std::move(finder), std::move(connection));
}

}  // namespace dsp
