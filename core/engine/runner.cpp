#include "core/engine/runner.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/engine/markers/marker_feed.h"
#include "core/engine/upstream/replay.h"

namespace dsp {
namespace {

/// Channels are matched by name. A name that several channels share matches none.
std::vector<std::optional<std::int32_t>> places_in(const ChannelTable& output, const ChannelTable& input) {
  struct Uses {
    int inputs = 0, outputs = 0;
    std::int32_t place = 0;
  };
  std::map<std::string_view, Uses> by_name;
  for (const Channel& channel : input) ++by_name[channel.name].inputs;
  for (std::int32_t place = 0; place < std::ssize(output); ++place) {
    const auto found = by_name.find(output[place].name);
    if (found != by_name.end()) found->second = {found->second.inputs, found->second.outputs + 1, place};
  }
  std::vector<std::optional<std::int32_t>> places;
  for (const Channel& channel : input) {
    const Uses& uses = by_name[channel.name];
    places.push_back(uses.inputs == 1 && uses.outputs == 1 ? std::optional(uses.place) : std::nullopt);
  }
  return places;
}

/// An op that cuts windows around markers keeps the losses that it needs, and may put nothing out until the
/// end.
bool copies_losses(const StageInfo& stage, const OutputPort& output) {
  return stage.ports.takes_markers && output.holds_events();
}

}  // namespace

Runner::Runner(const StageInfo& stage, OptionStore& options, Environment environment, Consumer& next)
    : stage_(stage),
      options_(options),
      environment_(std::move(environment)),
      next_(next),
      input_(environment_.stream, environment_.logger, *this),
      output_(next, losses_, stage.ports.takes_markers) {}

void Runner::configure(const StreamFormat& format) {
  if (format.holds_events() != (stage_.ports.input == Port::events)) {
    fail(ErrorCode::format, "it takes {}",
         format.holds_events() ? "a signal, but is given events" : "events, but is given a signal");
  }
  input_.configure(format);
}

void Runner::push(StoredBlock block) {
  if (op_) apply_changes();
  input_.push(std::move(block));
}

void Runner::set_origin(const Origin& origin) {
  input_.set_origin(origin);
  output_.before_next_output([this] { announce_origin(); });
}

// It waits for the first output, because the op has learned by then.
void Runner::announce_origin() {
  output_.tell_units(op_->units());
  if (environment_.on_learned) environment_.on_learned(op_->model());
  Origin origin = input_.origin();
  const double latency_s = input_rate_.seconds(static_cast<std::int64_t>(op_->latency_frames()));
  origin.latency_s += latency_s;
  origin.changes += changes_;
  origin.settling_s += input_rate_.seconds(static_cast<std::int64_t>(op_->settling_frames()));
  // A copy would get no markers.
  if (environment_.markers) origin.replay.reset();
  if (origin.replay) {
    const bool is_framewise = op_->latency_frames() == 0 && op_->settling_frames() == 0 &&
                              stage_.ports.input == Port::signal && !stage_.ports.changes_channels &&
                              !stage_.ports.changes_rate;
    origin.replay =
        origin.replay->followed_by({&stage_, stage_.name, values_, op_->model(), constraints_},
                                   op_->output().rate == input_rate_ ? 0 : latency_s, is_framewise);
  }
  next_.set_origin(origin);
}

bool Runner::has_use_for_faults() const {
  return stage_.wants_faults(options_.current()) || next_.wants_faults();
}

void Runner::take_faults(const Faults& faults) {
  for (const Fault& fault : faults.list) {
    // A count over a long window is still sound if the detector was blind for a moment. Only averages mind.
    if (fault.kind != Fault::Kind::blind || stage_.ports.takes_markers) losses_->add(fault);
    if (!stage_.ports.reads_faults || fault.is_of_loss()) continue;
    faults_->push_back(fault);
    if (fade_) fading_faults_->push_back(fault);
    if (fault.kind == Fault::Kind::restart) outages_.clear();
    if (fault.is_of_outage()) outages_[{fault.channel, fault.kind}] = fault;
  }
  const Ringing ringing(input_rate_.seconds(static_cast<std::int64_t>(op_->latency_frames())),
                        input_rate_.seconds(static_cast<std::int64_t>(op_->settling_frames())));
  Faults passed{op_->output().channels()};
  // Many faults may give the same crosstalk, and each further stage would multiply them.
  std::set<Fault> crosstalk;
  for (const Fault& fault : faults.list) {
    if (fault.is_of_loss()) pass_on_loss(fault, passed);
    if (fault.is_of_loss() || output_.holds_events()) continue;
    const auto on = [&](std::int32_t channel, Fault::Kind kind) {
      const bool widens = kind == Fault::Kind::step;
      return Fault{kind, channel, fault.first_s - (widens ? ringing.before_s : 0),
                   fault.last_s + (widens ? ringing.after_s : 0), fault.is_certain};
    };
    const bool keeps_place = !stage_.ports.changes_channels || fault.channel == Fault::all_channels;
    const auto place = keeps_place ? fault.channel : passed_channels_.at(fault.channel);
    if (place) passed.list.push_back(on(*place, op_->rebuilds(fault) ? Fault::Kind::rebuilt : fault.kind));
    const bool stays_in = fault.kind == Fault::Kind::spoiled;
    if (place == Fault::all_channels || !(fault.is_edge() || stays_in || (!place && fault.is_of_outage())))
      continue;
    // A mixture of channels is not flat, but it rings.
    const bool is_of_flat = fault.kind == Fault::Kind::flat_begins || fault.kind == Fault::Kind::flat_ends;
    for (const std::int32_t output : op_->outputs_showing(fault)) {
      if (output == place) continue;
      if (stays_in) {
        crosstalk.insert(on(output, Fault::Kind::step));
      } else if (place || fault.kind == Fault::Kind::crosstalk) {
        crosstalk.insert(on(output, Fault::Kind::crosstalk));
      } else {
        passed.list.push_back(on(output, is_of_flat ? Fault::Kind::disturbance : fault.kind));
      }
    }
  }
  passed.list.insert(passed.list.end(), crosstalk.begin(), crosstalk.end());
  if (!passed.list.empty()) next_.note(passed);
}

void Runner::pass_on_loss(const Fault& fault, Faults& passed) {
  const bool keeps_place = !stage_.ports.changes_channels || fault.channel == Fault::all_channels;
  const auto place = keeps_place ? fault.channel : passed_channels_.at(fault.channel);
  // A mixture goes on without one of its electrodes.
  if (fault.kind == Fault::Kind::blind && place != Fault::all_channels &&
      (!place ||
       std::ranges::any_of(op_->outputs_showing(fault), [&](auto output) { return output != place; })))
    return;
  if (place) {
    passed.list.emplace_back(fault).channel = *place;
    return;
  }
  for (const std::int32_t output : op_->outputs_showing(fault)) {
    passed.list.push_back(
        {fault.kind, output, fault.first_s, fault.last_s, fault.is_certain && output != Fault::all_channels});
  }
}

void Runner::end_segment(Ending ending) {
  input_.end_segment(ending);
  // A device that fails on the last blocks must say so before the stream counts as whole.
  if (ending == Ending::end_of_stream) environment_.stream.finish();
  next_.end_segment(ending);
}

void Runner::flush() {
  input_.flush();
  faults_->clear();
  losses_->clear();
  outages_.clear();
  // A flush may have dropped the origin on its way.
  if (op_) output_.before_next_output([this] { announce_origin(); });
  next_.flush();
}

void Runner::amend(ChannelTable& stored) const {
  stage_.amend(stored, options_.current(), environment_.logger);
}

void Runner::begin(const OpContext& context) {
  // What the old op still holds, to learn from, has to leave in the old format.
  release(true);
  if (std::exchange(has_had_data_, false)) run(Ending::end_of_stream);
  fade_.reset();
  const std::any predecessor = op_ ? op_->model() : std::any();
  op_.reset();

  OpContext& for_op = context_.emplace(context);
  for_op.predecessor = predecessor;
  for_op.own_files = environment_.own_files;
  for_op.faults = faults_;
  for_op.losses = losses_;
  for_op.model = environment_.model;
  for_op.markers = environment_.markers;
  if (stage_.ports.changes_channels || stage_.ports.changes_rate)
    constraints_ = environment_.model ? environment_.constraints : next_.constraints(context.input);
  for_op.constraints = constraints_;
  values_ = options_.current();
  op_ = stage_.make(for_op, values_);
  input_rate_ = context.input.rate;
  environment_.approve(latency_s(), context.is_live);
  // The first block of a live stream must not wait for the compiler.
  if (stage_.wants_faults(values_)) context.stream.device().load(kernels::faults, 0, 0);
  if (context.is_live && stage_.remake) context.stream.device().load(kernels::crossfade, 0, 0);
  if (stage_.ports.changes_channels) passed_channels_ = places_in(op_->output().table, context.input.table);
  output_.before_next_output([this] { announce_origin(); });
  environment_.on_timing();

  EventKind events;
  if (stage_.output(values_) == Port::events) {
    const std::string more = op_->more_fields();
    events = {fmt::format("{}{}{}", event_fields, more.empty() ? "" : ",", more), op_->units()};
  }
  output_.configure({context.stream, op_->output(), context.is_live, context.logger, events, context.origin},
                    stage_.storage(values_));
}

void Runner::release(bool is_final) {
  // The start of a segment may wait for more markers, so the wait is found again after each ending.
  for (bool has_ended = true; std::exchange(has_ended, false) && !held_.empty();) {
    const MarkerWait needs = op_->marker_wait();
    const std::size_t lead_frames =
        needs.lead_frames + (is_in_segment_ ? 0 : environment_.markers->opening_frames());
    std::int64_t known = is_final
                             ? INT64_MAX
                             : input_rate_.whole_frames(std::max(environment_.markers->known_s(), -1.0)) -
                                   static_cast<std::int64_t>(lead_frames);
    if (context_->is_live) known = std::max(known, held_.end_frame() - input_rate_.frames(needs.longest_s));
    // Blocks from a file stay whole, so that the result does not depend on the timing of threads.
    held_.release(known, context_->is_live, [&](const HeldInput::Item& item) {
      has_ended = std::holds_alternative<Ending>(item);
      std::visit([this](const auto& one) { run(one); }, item);
    });
  }
}

void Runner::run(const Block& block) {
  has_had_data_ = is_in_segment_ = true;
  fade_ ? fade_->process(block, output_) : op_->process(block, output_);
  if (fade_ && fade_->is_over()) end_fade();
  tell_news();
  if (copies_losses(stage_, output_)) losses_->forget_before(input_rate_.seconds(block.first_frame));
  output_.end_block(block.first_frame);
}

void Runner::run(const Events& events) {
  apply_changes();
  has_had_data_ = true;
  op_->take(events, output_);
  if (copies_losses(stage_, output_)) losses_->forget_before(input_rate_.seconds(events.first_frame));
  output_.end_block(events.first_frame);
}

void Runner::run(Ending ending) {
  fade_ ? fade_->drain(ending, output_) : op_->drain(ending, output_);
  tell_news();
  is_in_segment_ = false;
  end_fade();
  output_.end_segment(ending);
}

void Runner::tell_news() {
  if (op_->take_news() && environment_.on_learned) environment_.on_learned(op_->model());
}

void Runner::reset() {
  held_.clear();
  is_in_segment_ = false;
  end_fade();
  if (op_) op_->reset();
  output_.flush();
}

void Runner::apply_changes() {
  if (fade_) return;
  std::vector<std::size_t> changed = options_.take_changes();
  if (changed.empty()) return;
  const OptionValues wanted = options_.current();
  // A file may have been written again under the same name.
  std::erase_if(changed, [&](std::size_t index) {
    return wanted[index] == values_[index] && stage_.options[index].type != Option::Type::array;
  });
  if (changed.empty()) return;
  input_.release();

  Successor successor;
  const auto refusal_of = [&](std::span<const std::size_t> indices) {
    OptionValues values = values_;
    for (const std::size_t index : indices) values[index] = wanted[index];
    return attempt(values, successor);
  };
  // Two corners may make sense only together. Failing that, a wrong value must not take the others with it.
  bool has_changed = changed.size() > 1 && !refusal_of(changed);
  if (has_changed) changed.clear();
  for (const std::size_t& index : changed) {
    const auto refusal = refusal_of({&index, 1});
    has_changed = has_changed || !refusal;
    if (!refusal) continue;
    options_.revert(index, values_[index]);
    environment_.logger.warn(fmt::format("{}; the settings from before stay in force", *refusal));
  }
  if (successor.op) fade_to(std::move(successor));
  if (has_changed) announce_change();
}

std::optional<std::string> Runner::attempt(const OptionValues& values, Successor& successor) {
  try {
    if (stage_.update) {
      stage_.update(*op_, values);
    } else {
      OpContext context = *context_;
      context.faults = std::make_shared<std::vector<Fault>>();
      std::unique_ptr<Op> op = stage_.remake(context, values);
      if (op->output() != op_->output())
        fail(ErrorCode::settings,
             "the new settings would change the output's channels, which needs a restart");
      environment_.approve(input_rate_.seconds(static_cast<std::int64_t>(op->latency_frames())),
                           context.is_live);
      successor = {std::move(op), context.faults};
    }
  } catch (const Error& error) {
    // A slip of the hand must not end a recording.
    if (error.code() == ErrorCode::device) throw;
    return error.what();
  }
  values_ = values;
  return std::nullopt;
}

void Runner::fade_to(Successor successor) {
  for (const auto& [outage, fault] : outages_) successor.faults->push_back(fault);
  std::ranges::stable_sort(*successor.faults, {}, &Fault::first_s);
  fading_faults_ = std::exchange(faults_, successor.faults);
  std::unique_ptr<Op> old = std::exchange(op_, std::move(successor.op));
  if (!is_in_segment_) return;
  if (const double duration_s = fade_.emplace(*context_, std::move(old), *op_).duration_s(); duration_s > 1)
    environment_.logger.inform(fmt::format("the new settings take {:.3g} s to fade in", duration_s));
}

void Runner::end_fade() {
  if (!fade_) return;
  fade_.reset();
  announce_change();
}

void Runner::announce_change() {
  ++changes_;
  output_.before_next_output([this] { announce_origin(); });
  environment_.on_timing();
}

}  // namespace dsp
