#include "core/engine/runner.h"

#include "core/base/error.h"

namespace dsp {

Runner::Runner(const StageInfo& stage, OptionStore& options, Environment environment, Consumer& next)
    : stage_(stage),
      options_(options),
      environment_(std::move(environment)),
      next_(next),
      input_(environment_.stream, environment_.logger, *this),
      output_(next) {}

void Runner::configure(const StreamFormat& format) {
  if (format.holds_events() != (stage_.ports.input == Port::events)) {
    fail(ErrorCode::format, "it takes {}",
         format.holds_events() ? "a signal, but is given events" : "events, but is given a signal");
  }
  input_.configure(format);
}

void Runner::set_flat_channels(const Names& names) {
  input_.set_flat_channels(names);
  next_.set_flat_channels(names);
}

void Runner::end_segment(Ending ending) {
  input_.end_segment(ending);
  // A device that fails on the last blocks must say so before the stream counts as whole.
  if (ending == Ending::end_of_stream) environment_.stream.finish();
  next_.end_segment(ending);
}

void Runner::flush() {
  input_.flush();
  next_.flush();
}

void Runner::amend(ChannelTable& stored) const {
  stage_.amend(stored, options_.current(), environment_.logger);
}

void Runner::begin(const OpContext& context) {
  // What the old op still holds, to learn from, has to leave in the old format.
  if (std::exchange(has_had_data_, false)) drain(Ending::end_of_stream);
  op_.reset();

  OpContext for_op = context;
  for_op.own_files = environment_.own_files;
  if (stage_.ports.changes_channels || stage_.ports.changes_rate)
    for_op.constraints = next_.constraints(context.input);
  const OptionValues values = options_.current();
  op_ = stage_.make(for_op, values);
  environment_.on_timing();

  EventKind events;
  if (stage_.output(values) == Port::events) {
    const std::string more = op_->more_fields();
    events = {fmt::format("{}{}{}", event_fields, more.empty() ? "" : ",", more), op_->units()};
  }
  output_.configure({context.stream, op_->output(), context.is_live, context.logger, events},
                    stage_.storage(values));
}

void Runner::process(const Block& block) {
  apply_changes();
  has_had_data_ = true;
  op_->process(block, output_);
  output_.end_block(block.first_frame);
}

void Runner::take(const Events& events) {
  apply_changes();
  has_had_data_ = true;
  op_->take(events, output_);
  output_.end_block(events.first_frame);
}

void Runner::drain(Ending ending) {
  op_->drain(ending, output_);
  output_.end_segment(ending);
}

void Runner::reset() {
  if (op_) op_->reset();
  output_.flush();
}

void Runner::apply_changes() {
  if (!options_.take_change()) return;
  try {
    stage_.update(*op_, options_.current());
  } catch (const Error& error) {
    // A slip of the hand must not end a recording.
    if (error.code() != ErrorCode::settings) throw;
    environment_.logger.warn(fmt::format("{}; the settings from before stay in force", error.what()));
  }
  environment_.on_timing();
}

}  // namespace dsp
