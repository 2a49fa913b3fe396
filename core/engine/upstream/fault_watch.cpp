#include "core/engine/upstream/fault_watch.h"

#include <algorithm>
#include <cmath>

#include "core/device/transfers.h"

namespace dsp {
namespace {

constexpr auto cell = std::int64_t{kernels::fault_cell};
/// Noise of less than a count is flat for a cell now and then. So a flat stretch counts only if it lasts this
/// long, or follows this many frames without one. One that begins abruptly may follow others that did.
constexpr std::int64_t long_flat_frames = 256, long_sound_frames = 4096;
/// A shorter stay at a rail, on a minority of the channels, may be the tip of a large spike.
constexpr double long_rail_s = 0.0005;
/// A channel swings once it has reached or left a rail this often, each time within `swing_s` of the last.
constexpr int swing_edges = 3;
constexpr double swing_s = 0.03;

std::vector<float> limits_of(const ChannelTable& stored, SampleFormat format) {
  const SampleTraits& sample = traits(format);
  const std::size_t channels = stored.size();
  std::vector<float> limits(kernels::limit_rows * channels);
  for (std::size_t index = 0; index < channels; ++index) {
    const Channel& channel = stored[index];
    const double count = std::abs(sample.is_float ? channel.resolution : channel.gain),
                 reach = channel.adc_limit > 0 && sample.is_signed ? channel.adc_limit : sample.full_scale();
    const auto value_of = [&](double from_zero) {
      return (sample.natural_zero() + from_zero) * channel.gain + channel.offset;
    };
    const double one_rail = value_of(-reach), other_rail = value_of(reach - 1);
    const auto set = [&](std::size_t row, double value) {
      limits[row * channels + index] = static_cast<float>(value);
    };
    set(kernels::limit_equal, channel.is_active() ? count / kernels::fault_count : -1);
    set(kernels::limit_low, sample.is_float ? -3e38 : std::min(one_rail, other_rail));
    set(kernels::limit_high, sample.is_float ? 3e38 : std::max(one_rail, other_rail));
    set(kernels::limit_near, count * std::max(0.25, 2e-7 * reach));
    set(kernels::limit_zero, value_of(0));
  }
  return limits;
}

}  // namespace

FaultWatch::FaultWatch(Stream& stream, const Signal& stored, SampleFormat format, bool is_live)
    : stream_(stream),
      rate_(stored.rate),
      lag_(is_live ? 0 : stream.device().limits().blocks_ahead),
      kernel_(stream.device(), kernels::faults),
      limits_(upload(stream, limits_of(stored.table, format))),
      history_(stream, stored.channels(), {3 * kernels::fault_cell}),
      collector_(stream, stored.channels()),
      groups_(1),
      group_of_(stored.channels()) {
  std::map<std::int32_t, std::size_t> places;
  for (std::int32_t channel = 0; channel < std::ssize(stored.table); ++channel) {
    if (!stored.table[channel].is_active()) continue;
    groups_[0].push_back(channel);
    const auto group = stored.table[channel].group;
    if (!group) continue;
    if (places.emplace(*group, groups_.size()).second) groups_.emplace_back();
    groups_[group_of_[channel] = places[*group]].push_back(channel);
  }
  reset();
}

void FaultWatch::reset() {
  history_.reset();
  collector_.clear();
  held_.clear();
  opening_cell_.reset();
  end_frame_ = next_reminder_ = INT64_MIN;
  tracks_.assign(group_of_.size(), {});
  unreported_.clear();
  changes_.clear();
  changing_.assign(groups_.size(), 0);
  changed_at_.assign(group_of_.size(), INT64_MIN);
  disturbed_at_.assign(groups_.size(), INT64_MIN);
}

FaultWatch::Checked FaultWatch::push(const Block& block) {
  if (block.first_frame < end_frame_) {
    reset();
    restarts_ = true;
  }
  const auto cell_of = [](std::int64_t frame) { return frame - (frame % cell + cell) % cell; };
  if (!opening_cell_) opening_cell_ = cell_of(block.first_frame + cell - 1);
  end_frame_ = block.end_frame();

  // A cell that two windows share is judged twice, first as an incomplete one.
  const History::Ready ready = history_.push(block);
  const std::int64_t origin = ready.windows.front().first_frame;
  const Buffer<std::uint32_t> list = collector_.new_list((block.frames() / cell + 4) * (block.channels + 1));
  Launch launch(stream_);
  for (const Block& window : ready.windows) {
    const std::int64_t first = std::max(cell_of(history_.inner(window).first_frame), *opening_cell_);
    if (first >= window.end_frame()) continue;
    launch.run(kernel_,
               {.x = launch.in(window.samples),
                .limits = launch.in(limits_),
                .found = launch.out(list),
                .frames = word(window.frames()),
                .channels = word(block.channels),
                .first = word(first - window.first_frame),
                .earlier_cells = word(std::min<std::int64_t>((first - *opening_cell_) / cell, 2)),
                .leader = word(groups_[0].empty() ? block.channels : groups_[0].front()),
                .index_base = word((window.first_frame - origin) * block.channels)},
               Grid::per_sample(window.end_frame() - first, block.channels, kernels::fault_cell).costing(6));
  }
  collector_.submit(list, origin, block.end_frame());
  held_.push_back(block);
  return collect(lag_);
}

FaultWatch::Checked FaultWatch::drain() {
  history_.reset();
  opening_cell_.reset();
  Checked checked = collect(0);
  // A stream may be shorter than a long flat stretch, as an evoked potential is.
  const std::size_t known = checked.faults.list.size();
  for (const std::int32_t channel : unreported_) {
    Track& track = tracks_[channel];
    if (track.sound_since == INT64_MIN && !std::exchange(track.is_reported, true))
      checked.faults.list.push_back(fault(Fault::Kind::flat_begins, channel, *track.flat_since, false));
  }
  if (checked.faults.list.size() > known) remind(end_frame_, checked.faults);
  return checked;
}

FaultWatch::Checked FaultWatch::collect(std::size_t lag) {
  Checked checked{{tracks_.size()}};
  if (std::exchange(restarts_, false)) checked.faults.list.push_back({Fault::Kind::restart});
  if (held_.size() <= lag) return checked;
  Events records;
  collector_.collect(lag, records);
  for (const Event& record : records.records) follow(record, checked.faults);
  std::erase_if(unreported_, [&](std::int32_t channel) {
    Track& track = tracks_[channel];
    if (track.flat_since) report_if_long(channel, records.end_frame, checked.faults);
    track.is_listed = track.flat_since && !track.is_reported;
    return !track.is_listed;
  });
  remind(records.end_frame, checked.faults);
  for (; held_.size() > lag; held_.pop_front()) checked.blocks.push_back(held_.front());
  return checked;
}

void FaultWatch::remind(std::int64_t end, Faults& faults) {
  if (end < next_reminder_ && std::ranges::count(faults.list, Fault::Kind::flat_begins, &Fault::kind) == 0)
    return;
  next_reminder_ = end + rate_.frames(Fault::reminder_s);
  for (const std::int32_t channel : groups_[0]) {
    if (tracks_[channel].flat_since && tracks_[channel].is_reported)
      faults.list.push_back(
          {Fault::Kind::still_flat, channel, rate_.seconds(end), rate_.seconds(end), false});
  }
}

Fault FaultWatch::fault(Fault::Kind kind, std::int32_t channel, std::int64_t frame, bool is_certain) const {
  const std::int64_t first = kind == Fault::Kind::flat_ends ? frame : frame - cell,
                     last = kind == Fault::Kind::flat_begins ? frame : frame + cell;
  return {kind, channel, rate_.seconds(first), rate_.seconds(last), is_certain};
}

void FaultWatch::follow(const Event& record, Faults& faults) {
  const auto code = static_cast<std::uint32_t>(record.amplitude), at_rail = code % kernels::fault_flat;
  const auto [frame, channel, ignored] = record;
  if (code == kernels::fault_dropout) {
    // A longer one has a flat cell.
    faults.list.push_back({Fault::Kind::disturbance, Fault::all_channels, rate_.seconds(frame - cell),
                           rate_.seconds(frame + 3 * cell), false});
    return;
  }
  if ((code & kernels::fault_jump) != 0) {
    faults.list.push_back(fault(Fault::Kind::disturbance, channel, frame, false));
    count_change(channel, frame, false, faults);
  }
  Track& track = tracks_[channel];
  if ((code & kernels::fault_flat) != 0 && !track.flat_since) {
    track.flat_since = frame;
    track.is_at_rail = at_rail > 0;
    track.is_clipped = track.is_at_rail || (code & kernels::fault_clipped) != 0;
    const bool was_sound = track.sound_since != INT64_MIN && frame - track.sound_since >= long_sound_frames;
    if ((code & kernels::fault_abrupt) == 0 && track.sound_since != INT64_MIN) track.quiet_at = frame;
    const bool drops_out = (code & kernels::fault_abrupt) != 0 && track.quiet_at <= frame - long_sound_frames;
    track.is_reported = track.is_clipped || was_sound || drops_out;
    if (!track.is_reported) {
      if (!std::exchange(track.is_listed, true)) unreported_.push_back(channel);
      return;
    }
    const bool is_certain = track.is_at_rail || was_sound;
    faults.list.push_back(fault(Fault::Kind::flat_begins, channel, frame, is_certain));
    if (track.is_clipped) count_edge(channel, frame, track.is_at_rail, faults);
    return count_change(channel, frame, is_certain, faults);
  }
  if ((code & kernels::fault_sound) != 0 && track.flat_since) {
    report_if_long(channel, frame, faults);
    if (track.is_reported) {
      faults.list.push_back(fault(Fault::Kind::flat_ends, channel, frame, track.is_at_rail));
      count_change(channel, frame, track.is_at_rail, faults);
    }
    if (track.is_clipped) count_edge(channel, frame, track.is_at_rail, faults);
    track.flat_since.reset();
    track.sound_since = frame;
  }
  // A channel that is sound from the start counts as having been so for long.
  if (track.sound_since == INT64_MIN && !track.flat_since) track.sound_since = frame - long_sound_frames;
  if (at_rail == 0 || track.flat_since) return;
  if (std::exchange(track.rail_cell, frame) != frame - cell) track.rail_samples = 0;
  track.rail_samples += at_rail * kernels::fault_step;
  if (track.rail_samples > std::max<std::int64_t>(rate_.frames(long_rail_s), kernels::fault_step)) {
    faults.list.push_back(fault(Fault::Kind::disturbance, channel, frame, true));
    count_edge(channel, frame, true, faults);
  }
  count_change(channel, frame, true, faults);
}

void FaultWatch::count_edge(std::int32_t channel, std::int64_t frame, bool is_certain, Faults& faults) {
  Track& track = tracks_[channel];
  const std::int64_t longest = rate_.frames(swing_s), last = std::exchange(track.edge_cell, frame);
  if (last < frame - longest) track.edges = 0;
  if (last < frame - cell) track.edges = std::min(track.edges + 1, swing_edges);
  if (track.edges < swing_edges) return;
  faults.list.push_back({Fault::Kind::swing, channel, rate_.seconds(frame + cell),
                         rate_.seconds(frame + cell + longest), is_certain});
}

void FaultWatch::report_if_long(std::int32_t channel, std::int64_t end, Faults& faults) {
  Track& track = tracks_[channel];
  if (track.is_reported || end - *track.flat_since < long_flat_frames) return;
  track.is_reported = true;
  faults.list.push_back(fault(Fault::Kind::flat_begins, channel, *track.flat_since, false));
}

void FaultWatch::count_change(std::int32_t channel, std::int64_t frame, bool is_certain, Faults& faults) {
  const auto groups_of = [&](std::int32_t one) {
    return group_of_[one] == 0 ? std::vector<std::size_t>{0} : std::vector<std::size_t>{0, group_of_[one]};
  };
  for (; !changes_.empty() && changes_.front().first < frame - cell; changes_.pop_front()) {
    const auto [when, one] = changes_.front();
    if (changed_at_[one] != when) continue;
    changed_at_[one] = INT64_MIN;
    for (const std::size_t group : groups_of(one)) --changing_[group];
  }
  const bool is_counted = std::exchange(changed_at_[channel], frame) != INT64_MIN;
  changes_.emplace_back(frame, channel);
  for (const std::size_t group : groups_of(channel)) {
    changing_[group] += is_counted ? 0 : 1;
    const std::vector<std::int32_t>& members = groups_[group];
    // A spike may reach the rail on one or two channels, however few there are.
    if (2 * changing_[group] <= members.size() || changing_[group] < 3 ||
        std::exchange(disturbed_at_[group], frame) == frame)
      continue;
    for (const std::int32_t member : group == 0 ? std::vector{Fault::all_channels} : members)
      faults.list.push_back(fault(Fault::Kind::disturbance, member, frame, is_certain));
  }
}

}  // namespace dsp
