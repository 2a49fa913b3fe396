#include "core/io/time_axis.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/error.h"

namespace dsp {
namespace {

/// A sidecar with more would be too large to read.
constexpr std::size_t max_written_segments = 400'000;

class PlacingWriter : public Writer {
 public:
  void close() override { output_->close(); }

 protected:
  PlacingWriter(std::unique_ptr<Writer> output, Segments segments)
      : Writer(output->row_bytes()), output_(std::move(output)), segments_(std::move(segments)) {}

  /// How far `frames` start after the last ones ended.
  [[nodiscard]] std::int64_t gap_before(FrameSpan frames) const {
    return frames.first - segments_->back().frames.end;
  }

  /// The file holds `filled` frames between the last ones and these.
  void note(FrameSpan frames, std::int64_t filled) {
    const auto [last, stored_frame] = segments_->back();
    if (frames.first != last.end) {
      if (segments_->size() >= max_written_segments)
        fail(ErrorCode::write, "the stream has more than {} gaps, the limit for one file",
             max_written_segments);
      segments_->push_back({frames, stored_frame + last.end - last.first + filled});
    }
    segments_->back().frames.end = frames.end;
  }

  std::unique_ptr<Writer> output_;

 private:
  Segments segments_;
};

double sample_at(const std::byte* from, SampleFormat format) {
  if (const auto type = NpyType::of(format)) return type->number_at(from, 0);
  std::int32_t word = 0;
  std::memcpy(&word, from, 3);
  return (word ^ 0x800000) - 0x800000;
}

/// Writes `start + slope * step` for each channel. `Bytes` is a constant so that the copy is one instruction.
template <class Number, std::size_t Bytes>
void put_on_line(std::span<const double> start, std::span<const double> slope, double step, std::byte* to) {
  for (std::size_t channel = 0; channel < start.size(); ++channel) {
    const double value = start[channel] + slope[channel] * step;
    const auto number = static_cast<Number>(std::is_integral_v<Number> ? std::rint(value) : value);
    std::memcpy(to + channel * Bytes, &number, Bytes);
  }
}

auto line_writer(const SampleTraits& sample) {
  if (sample.is_float) return sample.bytes == 4 ? put_on_line<float, 4> : put_on_line<double, 8>;
  constexpr std::array by_size{put_on_line<std::int32_t, 1>, put_on_line<std::int32_t, 2>,
                               put_on_line<std::int32_t, 3>, put_on_line<std::int32_t, 4>};
  return by_size.at(sample.bytes - 1);
}

class FramePlacer final : public PlacingWriter {
 public:
  FramePlacer(std::unique_ptr<Writer> output, Segments segments, Signal signal, SampleFormat format,
              GapRule rule, Logger logger)
      : PlacingWriter(std::move(output), std::move(segments)),
        signal_(std::move(signal)),
        format_(format),
        rule_(rule),
        logger_(std::move(logger)) {}

  void announce(FrameSpan frames) override {
    const std::int64_t gap = gap_before(frames);
    to_fill_ = gap > 0 && !last_.empty() && fills(gap, frames.first - gap) ? gap : 0;
    note(frames, to_fill_);
  }

 private:
  [[nodiscard]] bool fills(std::int64_t gap, std::int64_t first_frame) const {
    const double gap_s = signal_.rate.seconds(gap);
    if (rule_ == GapRule::skip_all) return false;
    if (rule_ == GapRule::fill_all || gap_s <= long_gap_s) return true;
    const std::string words =
        fmt::format("the gap at frame {} lasts {:.6g} s, beyond the limit of {} s for filling one",
                    first_frame, gap_s, long_gap_s);
    if (rule_ == GapRule::refuse_long) {
      fail(ErrorCode::settings,
           "{}; set gaps=fill to fill it with {:.3g} GB, or gaps=skip to leave gaps out, which other "
           "programs will "
           "not notice",
           words, static_cast<double>(gap) * static_cast<double>(row_bytes()) / 1e9);
    }
    logger_.warn_of_loss(words + ", so other programs will take the later frames to be that much earlier");
    return false;
  }

  void write_rows(std::span<const std::byte> rows) override {
    if (to_fill_ > 0) fill(std::exchange(to_fill_, 0), rows.data());
    output_->write(rows);
    const auto last = rows.last(row_bytes());
    last_.assign(last.begin(), last.end());
  }

  void fill(std::int64_t frames, const std::byte* next) {
    const SampleTraits& sample = traits(format_);
    std::vector<double> start, slope;
    for (std::size_t at = 0; const Channel& channel : signal_.table) {
      start.push_back(sample_at(&last_[at], format_));
      const double rise =
          channel.kind == ChannelKind::digital ? 0 : sample_at(next + at, format_) - start.back();
      slope.push_back(rise / static_cast<double>(frames + 1));
      at += sample.bytes;
    }
    constexpr std::size_t piece_bytes = std::size_t{1} << 20;
    const auto put = line_writer(sample);
    std::vector<std::byte> piece;
    for (std::int64_t step = 1; step <= frames;) {
      piece.resize(std::min<std::size_t>(frames + 1 - step, 1 + piece_bytes / row_bytes()) * row_bytes());
      for (std::size_t at = 0; at < piece.size(); at += row_bytes())
        put(start, slope, static_cast<double>(step++), &piece[at]);
      output_->write(piece);
    }
  }

  Signal signal_;
  SampleFormat format_;
  GapRule rule_;
  Logger logger_;
  /// The last frame that was written.
  std::vector<std::byte> last_;
  std::int64_t to_fill_ = 0;
};

class EventPlacer final : public PlacingWriter {
 public:
  EventPlacer(std::unique_ptr<Writer> output, Segments segments, const EventLayout& layout,
              std::int64_t first_frame)
      : PlacingWriter(std::move(output), std::move(segments)), first_frame_(first_frame) {
    constexpr std::array<std::string_view, 4> frame_fields{"frame", "onset", "end", "peak"};
    for (const EventLayout::Field& field : layout.fields) {
      if (field.type == NpyType{'i', 8} && std::ranges::count(frame_fields, field.name) > 0)
        offsets_.push_back(field.offset);
    }
  }

  void announce(FrameSpan frames) override {
    if (first_frame_ != 0 && frames.first < first_frame_) {
      fail(ErrorCode::format,
           "the events go back to frame {}, before their start at {}; set count-from=recording", frames.first,
           first_frame_);
    }
    note(frames, 0);
  }

 private:
  void write_rows(std::span<const std::byte> rows) override {
    if (first_frame_ == 0) return output_->write(rows);
    shifted_.assign(rows.begin(), rows.end());
    for (std::size_t record = 0; record < shifted_.size(); record += row_bytes()) {
      for (const std::size_t offset : offsets_) {
        std::int64_t frame = 0;
        std::memcpy(&frame, &shifted_[record + offset], sizeof frame);
        frame -= first_frame_;
        std::memcpy(&shifted_[record + offset], &frame, sizeof frame);
      }
    }
    output_->write(shifted_);
  }

  std::int64_t first_frame_;
  std::vector<std::size_t> offsets_;
  std::vector<std::byte> shifted_;
};

}  // namespace

Segments segments_from(std::int64_t first_frame) {
  return std::make_shared<std::vector<StoredSegment>>(1, StoredSegment{{first_frame, first_frame}});
}

std::unique_ptr<Writer> place_frames(std::unique_ptr<Writer> output, Segments segments, const Signal& signal,
                                     SampleFormat format, GapRule rule, const Logger& logger) {
  return std::make_unique<FramePlacer>(std::move(output), std::move(segments), signal, format, rule, logger);
}

std::unique_ptr<Writer> place_events(std::unique_ptr<Writer> output, Segments segments,
                                     const EventLayout& layout, std::int64_t first_frame) {
  return std::make_unique<EventPlacer>(std::move(output), std::move(segments), layout, first_frame);
}

}  // namespace dsp
