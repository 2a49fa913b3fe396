// Finds the `Faults` in the samples as they enter a pipeline. docs/stages.md gives the rules.
#pragma once

#include <deque>
#include <map>

#include "core/device/launch.h"
#include "core/engine/event_collector.h"
#include "core/engine/history.h"
#include "core/signal/channel_table.h"
#include "core/signal/faults.h"
#include "kernels/detect/faults.k"

namespace dsp {

class FaultWatch {
 public:
  /// Blocks, and the faults that must be known before them.
  struct Checked {
    Faults faults;
    std::vector<Block> blocks;
  };

  /// `stored` and `format` describe the samples before they were converted, and so give the rails.
  FaultWatch(Stream& stream, const Signal& stored, SampleFormat format, bool is_live);

  /// Takes a block in physical units. A GPU gives it back with the next, unless the stream is live, so that
  /// the host does not wait for the device.
  Checked push(const Block& block);
  /// Gives the held block back now.
  Checked release() { return collect(0); }
  /// The same, and ends the segment.
  Checked drain();
  void reset();

 private:
  struct Track {
    /// Where the channel's flat stretch began, and whether that has been reported.
    std::optional<std::int64_t> flat_since;
    bool is_reported = false, is_at_rail = false, is_listed = false;
    /// Whether that stretch is at a rail, or looks as if it were.
    bool is_clipped = false;
    /// Where it last stopped being flat.
    std::int64_t sound_since = INT64_MIN;
    /// Where it last became flat as a quiet channel does, not abruptly.
    std::int64_t quiet_at = INT64_MIN;
    /// The latest cell with samples at a rail, and how many samples that stay at the rail has had.
    std::int64_t rail_cell = INT64_MIN, rail_samples = 0;
    /// The latest cell in which it reached or left a rail, and how many such edges came in quick succession.
    std::int64_t edge_cell = INT64_MIN;
    int edges = 0;
  };

  Checked collect(std::size_t lag);
  void follow(const Event& record, Faults& faults);
  /// Adds `still_flat` for the frames before `end`, if that is due or a flat stretch has begun.
  void remind(std::int64_t end, Faults& faults);
  /// Reports the channel's flat stretch if it has lasted long enough by the frame `end`.
  void report_if_long(std::int32_t channel, std::int64_t end, Faults& faults);
  /// Notes a change in the cell at `frame`, and reports it for all channels of a group once most have one.
  void count_change(std::int32_t channel, std::int64_t frame, bool is_certain, Faults& faults);
  /// Notes that the channel reached or left a rail in the cell at `frame`, and reports it if it swings.
  void count_edge(std::int32_t channel, std::int64_t frame, bool is_certain, Faults& faults);
  /// The fault that the cell at `frame` shows.
  [[nodiscard]] Fault fault(Fault::Kind kind, std::int32_t channel, std::int64_t frame,
                            bool is_certain) const;

  Stream& stream_;
  Rate rate_;
  std::size_t lag_;
  KernelHandle<kernels::FaultsArgs> kernel_;
  Buffer<float> limits_;
  History history_;
  EventCollector collector_;
  /// The blocks whose lists have not been collected.
  std::deque<Block> held_;
  /// The first whole cell of the segment, and the end of the latest block.
  std::optional<std::int64_t> opening_cell_;
  std::int64_t end_frame_ = INT64_MIN;
  bool restarts_ = false;
  std::int64_t next_reminder_ = INT64_MIN;

  std::vector<Track> tracks_;
  /// The channels whose flat stretch may yet prove long enough.
  std::vector<std::int32_t> unreported_;
  /// The watched channels of each group, after those of all groups, and each channel's group among these.
  std::vector<std::vector<std::int32_t>> groups_;
  std::vector<std::size_t> group_of_;
  /// The changes in the latest cells, and their number in each group.
  std::deque<std::pair<std::int64_t, std::int32_t>> changes_;
  std::vector<std::size_t> changing_;
  std::vector<std::int64_t> changed_at_, disturbed_at_;
};

}  // namespace dsp
