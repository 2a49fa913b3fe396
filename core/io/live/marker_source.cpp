#include "core/io/live/marker_source.h"

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {
namespace {

constexpr std::int32_t marker_rate_hz = 1'000'000;
/// In frames: the time between two empty chunks, and the most by which a marker is moved to keep the stream
/// in order, as markers with one time stamp need. That is less than live streams are aligned to.
constexpr std::int64_t marker_beat = 20'000, marker_slack = 100;
/// A time that is further ahead, or further before the start, is from another clock.
constexpr double marker_reach_s = 60;
constexpr std::size_t max_waiting_markers = 100'000, marker_chunk_bytes = std::size_t{4} << 20;

}  // namespace

double monotonic_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

MarkerSource::MarkerSource(const MarkerSettings& settings, ChannelTable table, double start_s, Logger logger)
    : settings_(settings), start_s_(start_s), logger_(std::move(logger)) {
  traits_.signal = {Rate(marker_rate_hz, 1), std::move(table)};
  traits_.events.fields = marker_fields(settings.max_characters);
}

bool MarkerSource::is_plausible(double time_s) const {
  return time_s >= start_s_ - marker_reach_s && time_s <= monotonic_s() + marker_reach_s;
}

void MarkerSource::insert(LiveMarker marker) {
  if (!std::isfinite(marker.duration_s) || marker.duration_s < 0)
    fail(ErrorCode::settings, "a marker's duration must be 0 or more seconds, not {}", marker.duration_s);
  if (marker.time_s && !is_plausible(*marker.time_s)) {
    fail(ErrorCode::settings,
         "a marker's time of {} s is more than {} s ahead or before the start; give it on the monotonic "
         "clock, "
         "which is at {:.3f} s",
         *marker.time_s, marker_reach_s, monotonic_s());
  }
  const std::scoped_lock lock(lock_);
  if (closed_at_) fail(ErrorCode::settings, "the stream has ended, and takes no more markers");
  if (waiting_.size() >= max_waiting_markers)
    fail(ErrorCode::write, "{} markers are waiting, which is the limit; is the pipeline playing?",
         max_waiting_markers);
  add(std::move(marker));
}

void MarkerSource::receive(LiveMarker marker) {
  const std::scoped_lock lock(lock_);
  if (closed_at_) return;
  if (waiting_.size() >= max_waiting_markers) {
    ++troubles_[Trouble::dropped].markers;
    return;
  }
  if (marker.time_s && !is_plausible(*marker.time_s)) {
    ++troubles_[Trouble::mistimed].markers;
    marker.time_s.reset();
  }
  add(std::move(marker));
}

void MarkerSource::add(LiveMarker marker) {
  const std::int64_t frame = frame_at(marker.time_s.value_or(monotonic_s()));
  if (frame < 0) ++troubles_[Trouble::early].markers;
  Marker added{.frame = std::max<std::int64_t>(frame, 0),
               .channel = marker.channel,
               .code = marker.code ? *marker.code : code_of(marker.text),
               .duration_s = marker.duration_s};
  const std::u32string points = code_points(marker.text);
  if (std::ssize(points) > settings_.max_characters) ++troubles_[Trouble::cut].markers;
  added.text = utf8(std::u32string_view(points).substr(0, settings_.max_characters));
  waiting_.emplace(added.frame, std::move(added));
  changed_.notify_one();
}

std::int64_t MarkerSource::code_of(const std::string& text) {
  if (const auto whole = parse_number<std::int64_t>(trimmed(text))) return *whole;
  return codes_.try_emplace(std::hash<std::string>{}(text), -1 - std::ssize(codes_)).first->second;
}

void MarkerSource::close() {
  const std::scoped_lock lock(lock_);
  if (!closed_at_) closed_at_ = frame_at(monotonic_s());
  changed_.notify_one();
}

void MarkerSource::fail_with(std::exception_ptr failure) {
  const std::scoped_lock lock(lock_);
  failure_ = std::move(failure);
  changed_.notify_one();
}

FrameSpan MarkerSource::next_span(std::int64_t now) const {
  const auto end_of_markers_before = [&](std::int64_t frame) {
    const auto after = waiting_.lower_bound(frame);
    return after == waiting_.begin() ? 0 : std::prev(after)->first + 1;
  };
  FrameSpan span{end_frame_, end_frame_};
  if (const std::int64_t late_end = end_of_markers_before(end_frame_ - marker_slack); late_end > 0) {
    span = {waiting_.begin()->first, late_end};
  } else if (const std::int64_t due_end = end_of_markers_before(closed_at_ ? INT64_MAX : now + 1);
             due_end > 0) {
    span.end = std::max(due_end, end_frame_ + 1);
  } else if (const std::int64_t past = now - traits_.signal.rate.frames(settings_.max_delay_s);
             closed_at_ || past >= end_frame_ + marker_beat) {
    span.end = std::max(closed_at_.value_or(past), end_frame_);
  }
  if (span.first < pipeline_start_) span.end = std::min(span.end, pipeline_start_ + marker_slack);
  const std::size_t most = marker_chunk_bytes / (sizeof(char32_t) * settings_.max_characters);
  if (waiting_.size() > most && span.end > span.first)
    span.end = std::clamp(std::next(waiting_.begin(), static_cast<std::ptrdiff_t>(most))->first,
                          span.first + 1, span.end);
  return span;
}

Events MarkerSource::take(FrameSpan frames) {
  std::vector<Marker> markers;
  while (!waiting_.empty() && waiting_.begin()->first < frames.end) {
    Marker& marker = markers.emplace_back(std::move(waiting_.extract(waiting_.begin()).mapped()));
    marker.frame = std::max(marker.frame, frames.first);
  }
  std::ranges::stable_sort(markers, {}, [](const Marker& one) { return std::pair(one.frame, one.channel); });
  Events events{frames.first, frames.end};
  for (const Marker& marker : markers) append_marker(events, marker, settings_.max_characters);
  if (frames.first < end_frame_) troubles_[Trouble::late].markers += std::ssize(markers);
  end_frame_ = std::max(end_frame_, frames.end);
  return events;
}

std::optional<Source::Chunk> MarkerSource::next(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] {
    const std::scoped_lock lock(lock_);
    changed_.notify_one();
  });
  std::unique_lock lock(lock_);
  FrameSpan span;
  while (true) {
    if (failure_) std::rethrow_exception(failure_);
    if (stop.stop_requested()) return std::nullopt;
    const std::int64_t now = frame_at(monotonic_s());
    span = next_span(now);
    if (span.end > span.first) break;
    if (closed_at_) return std::nullopt;
    std::int64_t due = end_frame_ + marker_beat + traits_.signal.rate.frames(settings_.max_delay_s);
    if (!waiting_.empty()) due = std::min(due, waiting_.begin()->first);
    changed_.wait_for(lock, std::chrono::duration<double>(traits_.signal.rate.seconds(due - now)));
  }
  const Events events = take(span);
  lock.unlock();
  tell(false);
  Chunk chunk{.first_frame = span.first,
              .end_frame = span.end,
              .records = std::vector<std::byte>(events.packed_bytes())};
  events.pack(chunk.records);
  chunk.age_s = monotonic_s() - start_s_ - traits_.signal.rate.seconds(span.first);
  return chunk;
}

void MarkerSource::report() { tell(true); }

void MarkerSource::tell(bool of_totals) {
  std::map<Trouble, std::int64_t> news;
  {
    const std::scoped_lock lock(lock_);
    for (auto& [trouble, count] : troubles_) {
      if (count.markers > count.told && (of_totals || count.told == 0))
        news[trouble] = count.told = count.markers;
    }
  }
  for (const auto& [trouble, count] : news) {
    const std::string markers = count == 1 ? "1 marker" : fmt::format("{} markers", count);
    switch (trouble) {
      case Trouble::cut:
        logger_.warn_of_loss(fmt::format("the text of {} was cut to max-characters={}; raise that", markers,
                                         settings_.max_characters));
        break;
      case Trouble::early:
        logger_.warn_of_loss(fmt::format("{} from before the source started got the frame 0", markers));
        break;
      case Trouble::mistimed:
        logger_.warn_of_loss(
            fmt::format("{} got the time of arrival, for a time stamp that is more than {} s ahead or before "
                        "the start; the "
                        "sender must use LSL's local_clock",
                        markers, marker_reach_s));
        break;
      case Trouble::dropped:
        logger_.warn_of_loss(
            fmt::format("{} had to be dropped, since {} were waiting", markers, max_waiting_markers));
        break;
      case Trouble::late:
        logger_.warn(
            fmt::format("{} came after a later one, or more than max-delay={} s late; the time is kept, so "
                        "the stream goes "
                        "back",
                        markers, settings_.max_delay_s));
    }
  }
}

}  // namespace dsp
