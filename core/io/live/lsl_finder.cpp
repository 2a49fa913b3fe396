#include "core/io/live/lsl_finder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/live/source.h"

namespace dsp::lsl {
namespace {

constexpr double lsl_search_s = 0.6, lsl_answer_s = 3;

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

}  // namespace

Finder::Finder(const Query& query, const Logger& logger)
    : predicate_(lsl_predicate(
          {{"name", query.stream_name}, {"type", query.stream_type}, {"source_id", query.source_id}})),
      reach_(choose_reach(query.wants_network, logger)) {
  api();
}

std::optional<Finder::Connection> Finder::connect() {
  const auto streams = find_outlets(predicate_, lsl_search_s, reach_);
  if (streams.empty()) return std::nullopt;
  if (streams.size() > 1) {
    std::vector<std::string> names;
    for (const auto& stream : streams)
      names.push_back(
          fmt::format("{} on {}", api().get_name(stream.get()), api().get_hostname(stream.get())));
    fail(ErrorCode::settings, "several LSL streams have {}: {}; choose with stream-name or source-id",
         predicate_, fmt::join(names, ", "));
  }
  Info* const found = streams[0].get();
  check_channel_count(api().get_channel_count(found));

  // liblsl could reconnect by itself, but would search the network, take a stream with other channels or
  // another rate, and block for seconds.
  Owned<Inlet> inlet(
      api().create_inlet(found, buffer_s(nominal_rate_hz(found), api().get_sample_bytes(found)), 0, 0));
  if (!inlet)
    fail(ErrorCode::read, "liblsl cannot receive {}: {}", api().get_name(found), api().last_error());
  int error = 0;
  Owned<Info> full(api().get_fullinfo(inlet.get(), lsl_answer_s, &error));
  // The first estimate of the clocks' offset takes most of a second. Getting it now keeps that delay off the
  // first frame.
  if (error == 0 && compares_clocks()) api().time_correction(inlet.get(), lsl_answer_s, &error);
  if (error == 0) api().open_stream(inlet.get(), lsl_answer_s, &error);
  if (error != 0) return std::nullopt;
  // Narrows the query, so that if this stream is lost no other takes its place, such as this pipeline's own
  // output.
  predicate_ = lsl_predicate({{"name", api().get_name(found)},
                              {"type", api().get_type(found)},
                              {"source_id", std::string(field_of(found, "source_id"))},
                              {"hostname", api().get_hostname(found)}});
  return Connection{std::move(inlet), std::move(full)};
}

Finder::Connection Finder::await(double timeout_s) {
  for (const Stopwatch waited;;) {
    if (auto connection = connect()) return std::move(*connection);
    if (waited.seconds() > timeout_s) {
      fail(ErrorCode::not_found, "no LSL stream with {} answered within timeout={} s; start it, {}",
           predicate_, timeout_s,
           reach_ == Reach::machine ? "or set network=true if it is on another machine"
                                    : "and check the firewall");
    }
  }
}

// Read from the text, since liblsl drops the fraction in a locale with a decimal comma.
double nominal_rate_hz(Info* stream) {
  return std::max(parse_number<double>(trimmed(field_of(stream, "nominal_srate"))).value_or(0), 0.0);
}

bool holds_markers(Info* stream) {
  return api().get_channel_format(stream) == Format::text || nominal_rate_hz(stream) == 0;
}

}  // namespace dsp::lsl
