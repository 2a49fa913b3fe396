// dspbin: counts events by channel or by unit in the windows of `windows.h`, and outputs the counts as a
// signal. The counts are running sums, to which each event is added once and from which it is subtracted
// once.
#include <algorithm>
#include <deque>
#include <optional>

#include "core/device/transfers.h"
#include "core/engine/windows.h"
#include "core/stages/base/event_op.h"
#include "core/stages/base/shared_options.h"

namespace dsp {
namespace {

class Bin final : public EventOp {
 public:
  enum class By { channel, unit };

  struct Settings : WindowSettings {
    By by = By::channel;
  };

  Bin(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::size_t latency_frames() const override { return grid_.window - 1; }
  [[nodiscard]] Response response() const override { return Response::of_measure(grid_.window); }
  void take(const Events& events, Output& output) override;
  void drain(Ending /*ending*/, Output& /*output*/) override { reset(); }
  void reset() override;

 private:
  struct Hit {
    std::int64_t frame;
    std::size_t column;
  };

  void add_hits(const Events& events);

  WindowGrid grid_;
  std::optional<Field> unit_;
  /// The output channel of each input channel. A digital channel has none, unless all channels are digital.
  std::vector<std::optional<std::size_t>> columns_;
  /// The events since the start of the latest window. The first `counted_` of them are included in `counts_`.
  std::deque<Hit> hits_;
  std::size_t counted_ = 0;
  std::vector<float> counts_;
  std::optional<std::int64_t> next_;
};

Bin::Bin(const OpContext& context, const Settings& settings)
    : EventOp(context), grid_(input().rate, settings) {
  ChannelTable table;
  if (settings.by == By::unit) {
    unit_ = field("unit", 'i', 0, "label them with dspsort or dspmatch, or count by=channel");
    // A sorter has no units until it has learned. This op is then made anew, before any events come.
    const std::size_t units = std::max<std::size_t>(context.events.units, 1);
    check_channel_count(static_cast<std::int64_t>(units));
    while (table.size() < units)
      table.push_back({.name = fmt::format("unit{}", table.size()), .resolution = 1});
  } else {
    const bool has_only_words = std::ranges::all_of(
        input().table, [](const Channel& channel) { return channel.kind == ChannelKind::digital; });
    for (const Channel& channel : input().table) {
      const bool is_word = channel.kind == ChannelKind::digital;
      columns_.push_back(is_word && !has_only_words ? std::nullopt : std::optional(table.size()));
      if (columns_.back()) {
        table.push_back({.name = channel.name,
                         .kind = is_word ? ChannelKind::analog : channel.kind,
                         .position = channel.position,
                         .group = channel.group,
                         .usable = channel.usable,
                         .resolution = 1});
      }
    }
  }
  declared_output() = {grid_.rate, std::move(table)};
  reset();
}

void Bin::reset() {
  hits_.clear();
  counted_ = 0;
  counts_.assign(output().channels(), 0);
  next_.reset();
}

void Bin::add_hits(const Events& events) {
  std::vector<std::int32_t> unit;
  for (std::size_t index = 0; const Event& event : events.records) {
    if (unit_) {
      read(events, index++, *unit_, unit);
      if (unit[0] < 0 || unit[0] >= std::ssize(counts_))
        fail(ErrorCode::format, "an event has the unit {}, but the caps say that there are {}", unit[0],
             counts_.size());
    } else if (!columns_[event.channel]) {
      fail(ErrorCode::settings, "{} is digital, and has no count beside other channels; select it alone",
           input().table[event.channel].name);
    }
    hits_.push_back({event.frame, unit_ ? static_cast<std::size_t>(unit[0]) : *columns_[event.channel]});
  }
}

void Bin::take(const Events& events, Output& output) {
  if (unit_ && context().events.units == 0)
    fail(ErrorCode::format, "there are no units to count, as when a sorter finds none; count by=channel");
  if (!next_) next_ = grid_.first_from(events.first_frame);
  add_hits(events);
  const auto max_frames =
      static_cast<std::int64_t>(preferred_block_frames(counts_.size(), device().limits()));
  for (const std::int64_t end = grid_.first_unfinished(events.end_frame); *next_ < end;) {
    Block result = new_block(*next_, std::min(max_frames, end - *next_));
    std::vector<float> rows;
    for (; *next_ < result.end_frame(); ++*next_) {
      const std::int64_t start = grid_.start_of(*next_);
      for (;
           counted_ < hits_.size() && hits_[counted_].frame < start + static_cast<std::int64_t>(grid_.window);
           ++counted_)
        ++counts_[hits_[counted_].column];
      for (; counted_ > 0 && hits_.front().frame < start; --counted_, hits_.pop_front())
        --counts_[hits_.front().column];
      rows.insert(rows.end(), counts_.begin(), counts_.end());
    }
    write(stream(), rows, result.samples);
    output.put(std::move(result));
  }
}

OptionTable<Bin::Settings> bin_options() {
  using Settings = Bin::Settings;
  const Choices keys{
      "BinBy",
      {{Bin::By::channel, "channel", "One count for each channel"},
       {Bin::By::unit, "unit", "One count for each unit, as labelled by dspsort or dspmatch"}}};
  return join({choice("by", &Settings::by, keys,
                      "Whether events are counted for each channel or for each sorted unit")},
              window_options<Settings>());
}

Stage<Bin> describe_bin() {
  return {{.name = "dspbin",
           .title = "Event counts",
           .category = StageSummary::Category::analyzer,
           .summary = "Counts the events in each time window, for each channel or unit, and outputs the "
                      "counts as a signal. Its windows line up with those of dspstats",
           .usage = "window=0.02",
           .ports = {.input = Port::events, .changes_channels = true, .changes_rate = true},
           .examples = {{.options = "window=0.002 hop=0.001", .down = 30, .window = 60, .channels = 5}}},
          bin_options()};
}

const Registration<describe_bin> bin_registration;

}  // namespace
}  // namespace dsp
