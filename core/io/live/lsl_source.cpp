#include "core/io/live/lsl_source.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/device/pool.h"
#include "core/io/live/lsl_channels.h"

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

class LslSource final : public Source {
 public:
  LslSource(const SourceContext& context, const LslQuery& query)
      : query_(query),
        predicate_(lsl_predicate(
            {{"name", query.stream_name}, {"type", query.stream_type}, {"source_id", query.source_id}})),
        logger_(context.logger),
        pool_(context.device, Space::host, 2) {
    for (const Stopwatch waited; !inlet_;) {
      if (auto found = connect()) traits_ = std::move(*found);
      if (!inlet_ && waited.seconds() > query_.timeout_s)
        fail(ErrorCode::not_found,
             "no LSL stream with {} answered within timeout={} s; start it, and check the firewall",
             predicate_, query_.timeout_s);
    }
    max_frames_ = context.block_frames_for(traits_.signal);
    frame_.resize(traits_.signal.channels() * dsp::traits(traits_.format).bytes);
  }

  std::optional<Chunk> next(const std::stop_token& stop) override {
    if (!await_frame(stop)) return std::nullopt;
    const Bytes bytes = pool_.take<std::byte>(max_frames_ * frame_.size());
    const std::span<std::byte> room = bytes.on_host(Access::write);
    const std::int64_t first = index_;
    const double first_stamp_s = *stamp_s_;
    std::int64_t count = 0;
    do {
      std::ranges::copy(frame_, &room[count++ * frame_.size()]);
      is_held_ = false;
    } while (count < max_frames_ && pull(0) && index_ == first + count);
    return Chunk{bytes.view(0, count * frame_.size()), first, first + count,
                 lsl::api().local_clock() - first_stamp_s};
  }

  [[nodiscard]] std::int64_t waiting_frames() override {
    return (inlet_ ? lsl::api().samples_available(inlet_.get()) : 0) + (is_held_ ? 1 : 0);
  }

  void skip(std::int64_t frames) override {
    for (; frames > 0 && (is_held_ || pull(0)); --frames) is_held_ = false;
  }

 private:
  /// Empty if no stream answers now.
  std::optional<Traits> connect() {
    const lsl::Api& api = lsl::api();
    std::array<lsl::Info*, 8> found{};
    const int count = api.resolve_bypred(found.data(), found.size(), predicate_.c_str(), 2, lsl_search_s);
    if (count <= 0) return std::nullopt;
    const std::vector<lsl::Owned<lsl::Info>> streams(found.begin(), found.begin() + count);
    if (count > 1) {
      std::vector<std::string> names;
      for (const auto& stream : streams)
        names.push_back(fmt::format("{} on {}", api.get_name(stream.get()), api.get_hostname(stream.get())));
      fail(ErrorCode::settings, "several LSL streams have {}: {}; choose with stream-name or source-id",
           predicate_, fmt::join(names, ", "));
    }
    Traits described{.format = lsl_sample_format(found[0])};
    if (!(api.get_nominal_srate(found[0]) > 0))
      fail(ErrorCode::format, "the LSL stream {} has no regular rate; choose one that is a signal",
           api.get_name(found[0]));
    check_channel_count(api.get_channel_count(found[0]));

    // liblsl itself reconnects to a stream that has a source ID.
    lsl::Owned<lsl::Inlet> inlet(api.create_inlet(found[0], lsl::buffer_s, 0, 1));
    if (!inlet)
      fail(ErrorCode::read, "liblsl cannot receive {}: {}", api.get_name(found[0]), api.last_error());
    constexpr double answer_s = 3;
    int error = 0;
    const lsl::Owned<lsl::Info> full(api.get_fullinfo(inlet.get(), answer_s, &error));
    // The first estimate of the clock offset takes most of a second. Getting it now keeps that delay off the
    // first frame.
    if (error == 0) api.time_correction(inlet.get(), answer_s, &error);
    if (error == 0) error = api.set_postprocessing(inlet.get(), lsl::clock_sync);
    if (error == 0) api.open_stream(inlet.get(), answer_s, &error);
    if (error != 0) return std::nullopt;
    described.signal = {Rate::from_hz(api.get_nominal_srate(full.get())),
                        lsl::channels_of(full.get(), logger_)};
    inlet_ = std::move(inlet);
    // Narrows the query, so that if this stream is lost no other takes its place, such as this pipeline's own
    // output.
    predicate_ = lsl_predicate({{"name", api.get_name(found[0])},
                                {"type", api.get_type(found[0])},
                                {"source_id", query_.source_id},
                                {"hostname", api.get_hostname(found[0])}});
    return described;
  }

  /// Receives the next frame into `frame_`.
  bool pull(double timeout_s) {
    if (!inlet_) return false;
    int error = 0;
    const double stamp_s = lsl::api().pull_sample_v(inlet_.get(), frame_.data(),
                                                    static_cast<int>(frame_.size()), timeout_s, &error);
    if (error != 0 && error != lsl::timed_out) inlet_.reset();
    if (error != 0 || stamp_s == 0) return false;
    const Rate rate = traits_.signal.rate;
    const double missing_s = stamp_s_ ? stamp_s - *stamp_s_ - rate.seconds(1) : 0;
    constexpr double year_s = 3e7;
    index_ += 1 + (missing_s > query_.gap_s ? rate.frames(std::min(missing_s, year_s)) : 0);
    if (std::isfinite(stamp_s) || !stamp_s_)
      stamp_s_ = std::isfinite(stamp_s) ? stamp_s : lsl::api().local_clock();
    return is_held_ = true;
  }

  bool await_frame(const std::stop_token& stop) {
    bool has_warned = false;
    for (const Stopwatch silent; !is_held_ && !pull(lsl_patience_s);) {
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
  Pool pool_;
  std::int64_t max_frames_ = 1;
  /// Null while the stream is lost.
  lsl::Owned<lsl::Inlet> inlet_;
  /// The latest frame, and whether it is still to be handed on.
  std::vector<std::byte> frame_;
  std::int64_t index_ = -1;
  std::optional<double> stamp_s_;
  bool is_held_ = false;
};

}  // namespace

std::unique_ptr<Source> open_lsl_source(const SourceContext& context, const LslQuery& query) {
  return std::make_unique<LslSource>(context, query);
}

}  // namespace dsp
