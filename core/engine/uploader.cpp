#include "core/engine/uploader.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/error.h"
#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"

namespace dsp {
namespace {

/// One block is being uploaded, one is in use, and one absorbs the jitter between them.
constexpr std::size_t uploads_in_rotation = 3;

std::vector<float> scales_of(const ChannelTable& table, const SampleTraits& sample) {
  return per_channel_constants(4, table.size(), [&](std::size_t row, std::size_t index) {
    const Channel& channel = table[index];
    if (channel.kind == ChannelKind::digital) {
      const bool wraps = sample.is_signed && !sample.is_float && sample.bytes <= 3;
      return std::array{0.0, 1.0, 0.0, wraps ? 2 * sample.full_scale() : 0}.at(row);
    }
    const double count_of_zero = channel.gain == 0 ? 0 : std::round(-channel.offset / channel.gain);
    const double zero = std::abs(count_of_zero) <= 0x1p31 ? static_cast<float>(count_of_zero) : 0;
    const double largest_value = std::abs(channel.gain) * 4 * sample.full_scale() + std::abs(channel.offset);
    if (!std::isfinite(static_cast<float>(largest_value))) {
      fail(ErrorCode::settings, "the gain {} and offset {} of channel {} are beyond float32", channel.gain,
           channel.offset, index);
    }
    return std::array{zero, channel.gain, channel.offset + zero * channel.gain, 0.0}.at(row);
  });
}

template <class Number>
double stored_number(const std::byte* at) {
  Number number;
  std::memcpy(&number, at, sizeof number);
  return number;
}

}  // namespace

Uploader::Uploader(const OpContext& context, SampleFormat format)
    : device_(context.stream.device().shared_from_this()),
      stream_(context.stream),
      is_live_(context.is_live),
      format_(format),
      output_{context.input.rate, physical_table(context.input.table, format)},
      to_float_(*device_, kernels::to_float),
      scales_(upload(stream_, scales_of(context.input.table, traits(format)))),
      not_finite_(context,
                  "were NaN or infinite, and were taken as lost: each became its channel's last finite value",
                  true),
      staged_(*device_, Space::host, uploads_in_rotation),
      uploaded_(*device_, Space::device, uploads_in_rotation),
      blocks_(*device_) {
  if (!traits(format).is_float) return;
  stored_table_ = context.input.table;
  nan_runs_.emplace(context.input, format);
  hold_lost_.emplace(*device_, kernels::hold_lost);
  held_ = Buffer<float>(*device_, output_.channels());
  counted_ = zeros<std::uint32_t>(stream_, output_.channels());
  reset();
}

void Uploader::reset() {
  opening_.clear();
  first_values_.assign(stored_table_.size(), NAN);
  // A dead channel may never have a value, and a live stream must not wait for one.
  constexpr std::size_t max_samples = std::size_t{1} << 24;
  frames_to_search_ =
      is_live_ ? 1 : std::clamp<std::size_t>(output_.rate.frames(1), 1, max_samples / output_.channels());
}

Block Uploader::end_segment() {
  Block waiting = is_waiting() ? open_segment(opening_, opening_frame_) : Block{};
  reset();
  return waiting;
}

Block Uploader::process(const Bytes& stored, std::int64_t first_frame) {
  check_element_count(stored.size() / traits(format_).bytes);
  if (first_values_.empty()) return send(stored, first_frame);
  if (stored.is_host_visible()) return process(stored.on_host(Access::read), first_frame);
  // Nearly always the first frame has every value, and the rest can stay on the device.
  if (!is_waiting()) {
    if (find_first_values(download(stream_, stored.view(0, traits(format_).bytes * output_.channels()))))
      return open_segment(stored, first_frame);
    ++frames_to_search_;
  }
  return process(download(stream_, stored), first_frame);
}

Block Uploader::process(std::span<const std::byte> stored, std::int64_t first_frame) {
  check_element_count(stored.size() / traits(format_).bytes);
  if (first_values_.empty()) return send(stored, first_frame);
  const bool is_complete = find_first_values(stored);
  if (is_complete && !is_waiting()) return open_segment(stored, first_frame);
  if (!is_waiting()) opening_frame_ = first_frame;
  opening_.insert(opening_.end(), stored.begin(), stored.end());
  return is_complete ? open_segment(std::exchange(opening_, {}), opening_frame_) : Block{};
}

bool Uploader::find_first_values(std::span<const std::byte> stored) {
  const std::size_t bytes = traits(format_).bytes;
  for (const std::byte* at = stored.data(); at < stored.data() + stored.size();) {
    bool is_complete = true;
    for (std::size_t index = 0; float& value : first_values_) {
      const Channel& channel = stored_table_[index++];
      const double count = bytes == sizeof(float) ? stored_number<float>(at) : stored_number<double>(at);
      if (!std::isfinite(value)) value = static_cast<float>(count * channel.gain + channel.offset);
      is_complete = is_complete && std::isfinite(value);
      at += bytes;
    }
    if (is_complete || --frames_to_search_ == 0) return true;
  }
  return false;
}

template <class Samples>
Block Uploader::open_segment(const Samples& stored, std::int64_t first_frame) {
  std::ranges::replace_if(first_values_, [](float value) { return !std::isfinite(value); }, 0.0F);
  write(stream_, first_values_, held_);
  first_values_.clear();
  return send(stored, first_frame);
}

Block Uploader::send(const Bytes& stored, std::int64_t first_frame) {
  Block block = convert(within_reach(stored), first_frame);
  if (nan_runs_) find_losses(stored, first_frame);
  return block;
}

Bytes Uploader::within_reach(const Bytes& stored) {
  // A GPU kernel reads aligned 32-bit words, so it converts in place only aligned samples in device memory.
  if (stored.empty() || !device_->info().is_asynchronous() ||
      (stored.memory()->space() == Space::device && stored.offset_bytes() % sizeof(std::uint32_t) == 0))
    return stored;
  // A live block has no earlier work to overlap with, so a second stream would only add the cost of
  // synchronising.
  Stream& carrier = is_live_ ? stream_ : device_->transfer_stream();
  Bytes uploaded = uploaded_.take<std::byte>(stored.size());
  carrier.copy(stored, uploaded);
  if (!is_live_) carrier.flush();
  return uploaded;
}

// Samples in host memory are searched there, while a GPU works, so that the host need not wait for its count.
void Uploader::find_losses(const Bytes& stored, std::int64_t first_frame) {
  if (not_finite_.counter().is_host_visible() || !stored.is_host_visible()) {
    const std::uint32_t count = download(stream_, not_finite_.counter())[0];
    if (std::exchange(known_count_, count) == count) return;
  }
  const std::vector<std::byte> fetched =
      stored.is_host_visible() ? std::vector<std::byte>() : download(stream_, stored);
  nan_runs_->find(fetched.empty() ? stored.on_host(Access::read) : std::span(fetched), first_frame,
                  device_->host_threads(), losses_);
}

Block Uploader::send(std::span<const std::byte> stored, std::int64_t first_frame) {
  if (auto borrowed = device_->borrow(stored, nullptr))
    return send({std::move(borrowed), 0, stored.size()}, first_frame);
  const Bytes staged = staged_.take<std::byte>(stored.size());
  copy_on_host(*device_, stored, staged.on_host(Access::write));
  return send(staged, first_frame);
}

Block Uploader::convert(const Bytes& stored, std::int64_t first_frame) {
  const SampleTraits& sample = traits(format_);
  const std::size_t channels = output_.channels(), frames = stored.size() / (sample.bytes * channels);
  Block block{blocks_.take<float>(frames * channels), channels, first_frame};
  Launch launch(stream_);
  launch.run(to_float_,
             {.x = launch.in(stored),
              .y = launch.out(block.samples),
              .scales = launch.in(scales_),
              .not_finite = launch.out(not_finite_.counter()),
              .frames = word(frames),
              .channels = word(channels),
              .sample_bytes = word(sample.bytes),
              .is_float = sample.is_float,
              .is_signed = sample.is_signed},
             Grid::per_sample(frames, channels, kernels::to_float_run).costing(6));
  if (sample.is_float) {
    hold_lost(block);
    not_finite_.poll();
  }
  return block;
}

void Uploader::hold_lost(const Block& block) {
  Launch launch(stream_);
  for (Block rest = block; !rest.empty();) {
    const Block part = rest.first(std::min<std::size_t>(rest.frames(), kernels::hold_lost_frames));
    rest = rest.after(part.frames());
    launch.run(*hold_lost_,
               {.y = launch.out(part.samples),
                .held = launch.out(held_),
                .not_finite = launch.in(not_finite_.counter()),
                .counted = launch.out(counted_),
                .frames = word(part.frames()),
                .channels = word(part.channels),
                .ends_block = rest.empty()},
               Grid::per_sample(1, part.channels));
  }
}

}  // namespace dsp
