#include "core/io/live/followed_source.h"

#include <set>
#include <thread>

#include "core/base/error.h"
#include "core/io/file/input_file.h"

namespace dsp {
namespace {

constexpr std::chrono::milliseconds between_looks{2}, between_attempts{50};
/// How often the folder is searched. A new file of the recording does not change the size of those already
/// known.
constexpr double between_searches_s = 0.5;

Logger expecting_growth(Logger logger) {
  logger.expects_growth = true;
  return logger;
}

class FollowedSource final : public RecordingSource {
 public:
  FollowedSource(const SourceContext& context, Following following,
                 std::shared_ptr<const Recording> recording, const Excerpt& excerpt)
      // Whatever has been written so far is delivered as one block, live or not.
      : RecordingSource({context.device, context.logger, context.block_frames}, std::move(recording),
                        excerpt),
        following_(std::move(following)),
        logger_(context.logger),
        stop_frame_(excerpt.frames.end) {
    traits_.frames.end = INT64_MAX;
    traits_.block_frames = 1;
  }

  std::optional<Chunk> next(const std::stop_token& stop) override {
    while (reader_->is_at_end()) {
      if (stop.stop_requested() || is_closed_ || reader_->next_frame() >= stop_frame_) return std::nullopt;
      look();
      if (!reader_->is_at_end()) break;
      if (still_.seconds() > following_.timeout_s) return give_up();
      std::this_thread::sleep_for(between_looks);
    }
    return RecordingSource::next(stop);
  }

  [[nodiscard]] std::int64_t waiting_frames() override {
    look();
    return recording_->recorded_frames({reader_->next_frame(), stop_frame_});
  }

 private:
  /// The sum of the files' sizes, which changes when any of them grows.
  [[nodiscard]] std::uintmax_t total_size() const {
    std::uintmax_t total = 0;
    std::error_code ignored;
    for (const auto& file : files_) total += std::filesystem::file_size(file, ignored);
    return total;
  }

  void look() {
    const std::uintmax_t size = total_size();
    if (is_closed_ ||
        (std::exchange(size_, size) == size && searched_.seconds() < between_searches_s && !files_.empty()))
      return;
    searched_.restart();
    std::shared_ptr<const Recording> longer;
    try {
      const auto streams = find_streams(following_.location);
      const FoundStream& stream = choose_stream(streams, following_.location, following_.options.stream_name);
      files_ = stream.files;
      // Checked before opening, so that if the recorder has finished, the opened recording is complete.
      const bool is_closed = stream.is_closed();
      longer = open_stream(stream, following_.options,
                           expecting_growth({.warn = pass_on_when_open(), .is_strict = logger_.is_strict}));
      *is_open_ = true;
      is_closed_ = is_closed;
      failure_ = nullptr;
    } catch (const Error&) {
      // A recorder may be in the middle of rewriting its header.
      failure_ = std::current_exception();
      return;
    }
    take(std::move(longer));
  }

  /// A listener that drops the warnings from reopening, which the user has already seen, and passes on those
  /// from reading, such as lost frames.
  Logger::Listener pass_on_when_open() {
    is_open_ = std::make_shared<bool>(false);
    return [is_open = is_open_, warn = logger_.warn](const std::string& words) {
      if (*is_open) warn(words);
    };
  }

  void take(std::shared_ptr<const Recording> longer) {
    if (longer->frames() < recording_->frames() || longer->signal() != recording_->signal() ||
        longer->format() != recording_->format())
      fail(ErrorCode::read,
           "{} has shrunk or changed its channels, so it is no longer the recording that was followed",
           following_.location.string());
    if (longer->frames() == recording_->frames()) return;
    still_.restart();
    const std::int64_t next_frame = reader_->next_frame();
    reader_->extend(longer);
    report();
    recording_ = std::move(longer);
    seek({next_frame, stop_frame_});
  }

  std::nullopt_t give_up() {
    if (failure_) std::rethrow_exception(failure_);
    logger_.warn(fmt::format("{} has not grown for timeout={} s, so it counts as ended after {} frames",
                             following_.location.string(), following_.timeout_s, recording_->frames()));
    is_closed_ = true;
    // The recording is complete, so a length that disagrees with its header now deserves a warning.
    std::set<std::string> known;
    open_recording(following_.location, following_.options,
                   expecting_growth({.warn = [&](const std::string& words) { known.insert(words); }}));
    const auto warn_if_new = [&](const std::string& words) {
      if (!known.contains(words)) logger_.warn(words);
    };
    open_recording(following_.location, following_.options,
                   {.warn = warn_if_new, .is_strict = logger_.is_strict});
    return std::nullopt;
  }

  Following following_;
  Logger logger_;
  std::int64_t stop_frame_;
  std::vector<std::filesystem::path> files_;
  std::uintmax_t size_ = 0;
  Stopwatch still_, searched_;
  std::exception_ptr failure_;
  std::shared_ptr<bool> is_open_;
  bool is_closed_ = false;
};

}  // namespace

std::shared_ptr<const Recording> await_recording(const Following& following, const Logger& logger) {
  if (following.options.layout == SampleLayout::planar)
    fail(ErrorCode::settings,
         "a file with layout=non-interleaved does not grow at its end, and cannot be followed");
  if (!following.options.probe_file.empty())
    InputFile("probe-file", following.options.probe_file).check_small();
  for (const Stopwatch waited;; std::this_thread::sleep_for(between_attempts)) {
    try {
      return open_recording(following.location, following.options, expecting_growth(logger));
    } catch (const Error&) {
      if (waited.seconds() > following.timeout_s) throw;
    }
  }
}

std::unique_ptr<Source> follow(const SourceContext& context, const Following& following,
                               std::shared_ptr<const Recording> recording, const Excerpt& excerpt) {
  return std::make_unique<FollowedSource>(context, following, std::move(recording), excerpt);
}

}  // namespace dsp
