#include "core/io/live/lsl_source.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/device/pool.h"
#include "core/io/live/lsl_channels.h"
#include "core/io/live/lsl_numbering.h"
#include "core/io/live/lsl_reach.h"

namespace dsp {
namespace {

/// The longest wait between two checks for a stop request.
constexpr double lsl_patience_s = 0.05;
/// One round of discovery.
constexpr double lsl_search_s = 0.6;
constexpr double lsl_silence_s = 1;

/// Builds an XPath predicate. XPath has no escapes for quotes. An empty value matches any stream.
std::string lsl_predicate(const std::vector<std::pair<const char*, std::string>>& wanted) {
  std::vector<std::string> terms;
  for (const auto& [key, value] : wanted) {
    const char quote = value.find('\'') == std::string::npos ? '\'' : '"';
    if (value.find_first_of({quote, '\n', '\r'}) != std::string::npos)
      fail(ErrorCode::settings, "LSL cannot search for {}, which has a line break or both kinds of quotes",
           value);
    if (!value.empty()) terms.push_back(fmt::format("{}={}{}{}", key, quote, value, quote));
  }
  if (terms.empty())
    fail(ErrorCode::settings, "set stream-name, stream-type or source-id to choose a stream");
  return fmt::to_string(fmt::join(terms, " and "));
}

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
      fail(ErrorCode::format, "the LSL stream {} holds text or 64-bit integers; choose one that is a signal",
           lsl::api().get_name(stream));
  }
}

/// Read from the text, since liblsl drops the fraction in a locale with a decimal comma.
Rate lsl_rate(lsl::Info* stream) {
  const double rate_hz = parse_number<double>(trimmed(lsl::field_of(stream, "nominal_srate"))).value_or(0);
  if (rate_hz <= 0)
    fail(ErrorCode::format, "the LSL stream {} has no regular rate; choose one that is a signal",
         lsl::api().get_name(stream));
  return Rate::from_hz(rate_hz);
}

class LslSource final : public Source {
 public:
  LslSource(const SourceContext& context, const LslQuery& query)
      : query_(query),
        predicate_(lsl_predicate(
            {{"name", query.stream_name}, {"type", query.stream_type}, {"source_id", query.source_id}})),
        logger_(context.logger),
        reach_(lsl::choose_reach(query.wants_network, logger_)),
        pool_(context.device, Space::host, 2) {
    lsl::api();
    for (const Stopwatch waited; !inlet_;) {
      if (auto found = connect()) traits_ = std::move(*found);
      if (!inlet_ && waited.seconds() > query_.timeout_s)
        fail(ErrorCode::not_found, "no LSL stream with {} answered within timeout={} s; start it, {}",
             predicate_, query_.timeout_s,
             reach_ == lsl::Reach::machine ? "or set network=true if it is on another machine"
                                           : "and check the firewall");
    }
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
  /// Empty if no stream answers now.
  std::optional<Traits> connect() {
    const lsl::Api& api = lsl::api();
    const auto streams = lsl::find_outlets(predicate_, lsl_search_s, reach_);
    if (streams.empty()) return std::nullopt;
    if (streams.size() > 1) {
      std::vector<std::string> names;
      for (const auto& stream : streams)
        names.push_back(fmt::format("{} on {}", api.get_name(stream.get()), api.get_hostname(stream.get())));
      fail(ErrorCode::settings, "several LSL streams have {}: {}; choose with stream-name or source-id",
           predicate_, fmt::join(names, ", "));
    }
    lsl::Info* const found = streams[0].get();
    Traits described{.format = lsl_sample_format(found)};
    const Rate rate = lsl_rate(found);
    check_channel_count(api.get_channel_count(found));

    // liblsl could reconnect by itself, but would search the network, take a stream with other channels or
    // another rate, and block for seconds.
    const bool uses_network = reach_ == lsl::Reach::network;
    const std::size_t frame_bytes = api.get_channel_count(found) * dsp::traits(described.format).bytes;
    const std::int32_t buffer_s = lsl::buffer_s(rate.hz(), frame_bytes);
    lsl::Owned<lsl::Inlet> inlet(api.create_inlet(found, buffer_s, 0, 0));
    if (!inlet) fail(ErrorCode::read, "liblsl cannot receive {}: {}", api.get_name(found), api.last_error());
    constexpr double answer_s = 3;
    int error = 0;
    const lsl::Owned<lsl::Info> full(api.get_fullinfo(inlet.get(), answer_s, &error));
    // Within a machine there is one clock, and comparing it would open a port on all interfaces. Elsewhere
    // the first estimate of the offset takes most of a second. Getting it now keeps that delay off the first
    // frame.
    if (error == 0 && uses_network) api.time_correction(inlet.get(), answer_s, &error);
    if (error == 0) api.open_stream(inlet.get(), answer_s, &error);
    if (error != 0) return std::nullopt;
    described.signal = {rate, lsl::channels_of(full.get(), logger_)};
    inlet_.emplace(std::move(inlet), frame_bytes, rate.frames(buffer_s) + 1, uses_network);
    // Narrows the query, so that if this stream is lost no other takes its place, such as this pipeline's own
    // output.
    predicate_ = lsl_predicate({{"name", api.get_name(found)},
                                {"type", api.get_type(found)},
                                {"source_id", std::string(lsl::field_of(found, "source_id"))},
                                {"hostname", api.get_hostname(found)}});
    return described;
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
        fail(ErrorCode::read, "the LSL stream with {} has sent nothing for timeout={} s", predicate_,
             query_.timeout_s);
      const bool is_overdue = silent.seconds() > lsl_silence_s + traits_.signal.rate.seconds(2);
      if ((is_overdue || !inlet_) && !std::exchange(has_warned, true))
        logger_.warn(
            fmt::format("the LSL stream with {} has gone silent; waiting for it to return", predicate_));
      if (const auto again = inlet_ ? std::nullopt : connect();
          again && (again->signal != traits_.signal || again->format != traits_.format))
        fail(ErrorCode::format, "the LSL stream with {} has returned with other channels or another rate",
             predicate_);
    }
    if (has_warned) logger_.inform("the LSL stream has returned");
    return true;
  }

  LslQuery query_;
  std::string predicate_;
  Logger logger_;
  lsl::Reach reach_;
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
  return std::make_unique<LslSource>(context, query);
}

}  // namespace dsp
