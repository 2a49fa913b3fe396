#include "core/io/live/lsl_markers.h"

#include <thread>

#include "core/base/error.h"
#include "core/io/live/lsl_channels.h"

namespace dsp::lsl {
namespace {

constexpr double marker_patience_s = 0.05;

struct MarkerSample {
  /// 0 if none came.
  double stamp_s = 0;
  std::vector<std::string> texts;
  int error = 0;
};

MarkerSample pull_texts(Inlet* inlet, int channels) {
  MarkerSample sample;
  std::vector<char*> texts(channels);
  std::vector<std::uint32_t> lengths(channels);
  sample.stamp_s =
      api().pull_sample_buf(inlet, texts.data(), lengths.data(), channels, marker_patience_s, &sample.error);
  // liblsl allocates the texts even if no sample came.
  for (int channel = 0; sample.error == 0 && channel < channels; ++channel) {
    sample.texts.emplace_back(texts[channel], lengths[channel]);
    api().destroy_string(texts[channel]);
  }
  return sample;
}

template <class Number>
MarkerSample pull_numbers(Inlet* inlet, int channels) {
  MarkerSample sample;
  std::vector<Number> numbers(channels);
  sample.stamp_s = api().pull_sample_v(inlet, numbers.data(), channels * static_cast<int>(sizeof(Number)),
                                       marker_patience_s, &sample.error);
  for (const Number number : numbers)
    sample.texts.push_back(number != 0 ? fmt::to_string(number) : channels > 1 ? "" : "0");
  return sample;
}

auto puller_for(Info* stream) {
  switch (api().get_channel_format(stream)) {
    case Format::text:
      return pull_texts;
    case Format::float32:
      return pull_numbers<float>;
    case Format::float64:
      return pull_numbers<double>;
    case Format::int8:
      return pull_numbers<std::int8_t>;
    case Format::int16:
      return pull_numbers<std::int16_t>;
    case Format::int32:
      return pull_numbers<std::int32_t>;
    case Format::int64:
      return pull_numbers<std::int64_t>;
  }
  fail(ErrorCode::format, "the LSL stream {} holds neither text nor numbers", api().get_name(stream));
}

/// Only the names say anything of markers.
ChannelTable marker_channels(Info* stream, const Logger& logger) {
  ChannelTable table;
  for (const Channel& channel : channels_of(stream, logger))
    table.push_back({channel.name, ChannelKind::digital});
  return table;
}

class LslMarkers final : public MarkerSource {
 public:
  LslMarkers(Finder finder, Finder::Connection connection, const MarkerSettings& settings, double start_s,
             const Logger& logger)
      : MarkerSource(settings, marker_channels(connection.info.get(), logger), start_s, logger),
        finder_(std::move(finder)),
        connection_(std::move(connection)),
        thread_([this](const std::stop_token& stop) {
          try {
            while (!stop.stop_requested()) connection_ ? listen(*connection_, stop) : reconnect();
          } catch (...) {
            fail_with(std::current_exception());
          }
        }) {}

 private:
  /// Returns once the sender has gone. It takes each sample at once, since liblsl then discards its queue.
  void listen(const Finder::Connection& connection, const std::stop_token& stop) {
    const auto pull = puller_for(connection.info.get());
    const auto channels = static_cast<int>(traits().signal.channels());
    for (double offset_s = 0; !stop.stop_requested();) {
      MarkerSample sample = pull(connection.inlet.get(), channels);
      if (sample.error != 0 && sample.error != timed_out) {
        connection_.reset();
        return logger().warn(
            fmt::format("the LSL stream with {} has closed; waiting for it to return", finder_.predicate()));
      }
      if (sample.error != 0 || sample.stamp_s == 0) continue;
      if (finder_.compares_clocks()) offset_s = clock_offset_s(connection.inlet.get(), offset_s);
      for (int channel = 0; channel < channels; ++channel) {
        if (channels == 1 || !sample.texts[channel].empty())
          receive({.text = std::move(sample.texts[channel]),
                   .time_s = sample.stamp_s + offset_s,
                   .channel = channel});
      }
    }
  }

  void reconnect() {
    connection_ = finder_.connect();
    if (!connection_) return;
    Info* const stream = connection_->info.get();
    if (!holds_markers(stream) ||
        std::cmp_not_equal(api().get_channel_count(stream), traits().signal.channels()))
      fail(ErrorCode::format, "the LSL stream with {} has returned with other channels or as a signal",
           finder_.predicate());
    logger().inform("the LSL stream has returned");
  }

  Finder finder_;
  /// Empty while the stream is lost.
  std::optional<Finder::Connection> connection_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<MarkerSource> receive_markers(Finder finder, Finder::Connection connection,
                                              const MarkerSettings& settings, double start_s,
                                              const Logger& logger) {
  return std::make_unique<LslMarkers>(std::move(finder), std::move(connection), settings, start_s, logger);
}

}  // namespace dsp::lsl
