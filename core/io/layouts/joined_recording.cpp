#include "core/io/layouts/joined_recording.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/base/error.h"

namespace dsp {
namespace {

class JoinedRecording final : public Recording {
 public:
  JoinedRecording(Signal signal, SampleFormat format, std::vector<Stretch> stretches)
      : Recording(std::move(signal), format, stretches.empty() ? 0 : stretches.back().frames.end),
        stretches_(std::move(stretches)) {}

  [[nodiscard]] std::vector<FrameSpan> runs() const override {
    std::vector<FrameSpan> runs;
    for (const Stretch& stretch : stretches_) {
      if (runs.empty() || runs.back().end != stretch.frames.first) runs.push_back(stretch.frames);
      runs.back().end = stretch.frames.end;
    }
    return runs;
  }

  [[nodiscard]] std::vector<RawStretch> raw_stretches() const override {
    std::vector<RawStretch> all, of_source;
    std::shared_ptr<const Recording> source;
    for (const Stretch& stretch : stretches_) {
      if (auto opened = stretch.open(); opened != source) {
        source = std::move(opened);
        of_source = source->raw_stretches();
      }
      if (of_source.empty()) return {};
      const std::int64_t shift = stretch.frames.first - stretch.source_frame;
      for (const RawStretch& whole : of_source) {
        const FrameSpan frames{std::max(whole.frames.first + shift, stretch.frames.first),
                               std::min(whole.frames.end + shift, stretch.frames.end)};
        if (frames.first >= frames.end) continue;
        all.push_back({whole.path, whole.header_bytes, whole.rows,
                       whole.first_row + frames.first - shift - whole.frames.first, frames});
      }
    }
    return all;
  }

  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override {
    for (std::int64_t frame = first_frame; !to.empty();) {
      const Stretch& stretch = stretch_at(frame);
      const std::size_t bytes =
          std::min<std::size_t>(to.size(), (stretch.frames.end - frame) * frame_bytes());
      source_of(stretch)->read_stored(frame - stretch.frames.first + stretch.source_frame, to.first(bytes));
      to = to.subspan(bytes);
      frame = stretch.frames.end;
    }
  }

  void prepare(FrameSpan wanted, Device& device) const override {
    const Stretch& stretch = stretch_at(wanted.first);
    const std::int64_t shift = stretch.source_frame - stretch.frames.first;
    std::erase_if(open_, [&](const auto& entry) { return entry.first != &stretch; });
    source_of(stretch)->prepare({wanted.first + shift, std::min(wanted.end, stretch.frames.end) + shift},
                                device);
  }

 private:
  static constexpr std::size_t max_open = 32;

  [[nodiscard]] const Stretch& stretch_at(std::int64_t frame) const {
    const auto stretch =
        std::ranges::upper_bound(stretches_, frame, {}, [](const Stretch& each) { return each.frames.end; });
    if (stretch == stretches_.end() || stretch->frames.first > frame) {
      fail(ErrorCode::read, "frame {} lies in a gap of the recording", frame);
    }
    return *stretch;
  }

  std::shared_ptr<const Recording> source_of(const Stretch& stretch) const {
    const std::scoped_lock locked(lock_);
    if (open_.size() > max_open) open_.clear();
    auto& source = open_[&stretch];
    if (!source) {
      auto opened = stretch.open();
      if (opened->frame_bytes() != frame_bytes() ||
          opened->frames() < stretch.source_frame + stretch.frames.end - stretch.frames.first) {
        fail(ErrorCode::read, "the file with frame {} changed while the recording was being read",
             stretch.frames.first);
      }
      source = std::move(opened);
    }
    return source;
  }

  std::vector<Stretch> stretches_;
  mutable std::mutex lock_;
  mutable std::map<const Stretch*, std::shared_ptr<const Recording>> open_;
};

}  // namespace

std::unique_ptr<Recording> join_stretches(Signal signal, SampleFormat format,
                                          std::vector<Stretch> stretches) {
  return std::make_unique<JoinedRecording>(std::move(signal), format, std::move(stretches));
}

}  // namespace dsp
