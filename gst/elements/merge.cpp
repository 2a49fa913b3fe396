#include "gst/elements/merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/primitives/merged_replay.h"

namespace dsp::gst {
namespace {

constexpr std::size_t bytes_ahead_before_waiting = std::size_t{32} << 20;

/// The IDs of the sources that a stream comes from. A demuxer appends to a stream ID after a slash, and
/// dspmerge joins several IDs with a plus.
std::set<std::string> roots_of(GstEvent* stream_start) {
  const gchar* id = nullptr;
  gst_event_parse_stream_start(stream_start, &id);
  std::string_view whole = id, joined = take_until(whole, "/");
  std::set<std::string> roots;
  while (!joined.empty()) roots.emplace(take_until(joined, "+"));
  return roots;
}

struct MergeDescription {
  using Settings = NoSettings;
  static constexpr About about{"dspmerge", "Channel merger", "Filter/Converter/Audio",
                               "Joins the channels of several signals with the same sampling rate into one "
                               "signal, in the order of its inputs sink_0, sink_1 and so on. Frames are "
                               "matched by index, or by their time stamps if they come from different live "
                               "sources. Those that any input lacks are dropped, with a warning"};
  static OptionTable<Settings> options() { return {}; }
};

struct DescribedMerge final : Described<Merge, MergeDescription> {
  explicit DescribedMerge(GstElement* element) : Described(element) {}
};

const ElementRegistration<DescribedMerge> merge_element;

}  // namespace

void Merge::init_class(GstElementClass* type) {
  add_pad_template(type, GST_PAD_SINK, caps_of(MediaType::any_signal), GST_PAD_REQUEST);
  add_pad_template(type, GST_PAD_SRC, caps_of(MediaType::float_signal));
  type->request_new_pad = [](GstElement* element, GstPadTemplate* pattern, const gchar* name,
                             const GstCaps*) { return as<Merge>(element).request_pad(pattern, name); };
  type->release_pad = [](GstElement* element, GstPad* pad) { as<Merge>(element).release_pad(pad); };
}

GstPad* Merge::request_pad(GstPadTemplate* pattern, const char* name) {
  std::unique_lock lock(inputs_lock_);
  const unsigned next = inputs_.empty() ? 0 : inputs_.rbegin()->first + 1;
  const unsigned number =
      name ? parse_number<unsigned>(std::string_view(name).substr(5)).value_or(next) : next;
  if (!running_.empty() || inputs_.contains(number)) {
    lock.unlock();
    logger().warn(fmt::format(
        "sink_{} cannot be added: it exists, or the element runs; link all inputs before PAUSED", number));
    return nullptr;
  }
  GstPad* pad = gst_pad_new_from_template(pattern, fmt::format("sink_{}", number).c_str());
  attach(*(inputs_[number] = std::make_shared<Input>(*this, pad)), false);
  lock.unlock();
  gst_element_add_pad(element(), pad);
  return pad;
}

void Merge::release_pad(GstPad* pad) {
  Input& input = *static_cast<Input*>(static_cast<SinkPad*>(gst_pad_get_element_private(pad)));
  gst_pad_set_active(pad, FALSE);
  gst_element_remove_pad(element(), pad);
  {
    const std::scoped_lock lock(flow_lock_);
    if (input.state) input.state->has_ended = true;
  }
  const std::scoped_lock lock(inputs_lock_);
  std::erase_if(inputs_, [&](const auto& entry) { return entry.second.get() == &input; });
}

std::vector<std::shared_ptr<Merge::Input>> Merge::inputs() const {
  const std::scoped_lock lock(inputs_lock_);
  std::vector<std::shared_ptr<Input>> all;
  for (const auto& [number, input] : inputs_) all.push_back(input);
  return all;
}

void Merge::start() {
  Transform::start();
  auto all = inputs();
  if (all.empty()) fail(ErrorCode::settings, "there is no input; link at least one");
  for (std::size_t index = 0; const auto& input : all) {
    input->is_stale = false;
    input->state.emplace(index++);
    input->start(input->state->port.emplace(stream(), logger(), *input), context());
  }
  is_flushing_ = false;
  {
    const std::scoped_lock lock(inputs_lock_);
    running_ = std::move(all);
  }
  state_.emplace(*this);
  src_.start(running_.front()->clock(), MediaType::float_signal, &stream());
}

void Merge::stop() noexcept {
  Transform::stop();
  state_.reset();
  for (const auto& input : inputs()) {
    input->stop();
    input->state.reset();
  }
  const std::scoped_lock lock(inputs_lock_);
  running_.clear();
}

bool Merge::is_any_stale() const {
  return std::ranges::any_of(
      running_, [&](const auto& input) { return input->is_stale || (input->awaits_flush && is_flushing_); });
}

bool Merge::holds_frames(const Input& input) const {
  const std::size_t index = input.state->index;
  return state_->joiner.held_bytes(index) > 0 || (state_->timing && state_->timing->holds_blocks(index));
}

bool Merge::should_wait(const Input& input) const {
  const Input::State& own_state = *input.state;
  if (has_failed() || input.is_live() ||
      state_->joiner.held_bytes(own_state.index) < bytes_ahead_before_waiting)
    return false;
  return std::ranges::none_of(running_, [&](const auto& other) {
    const Input::State& state = *other->state;
    const bool shares_source = std::ranges::find_first_of(state.roots, own_state.roots) != state.roots.end();
    return state_->joiner.held_bytes(state.index) == 0 && (shares_source || state.has_ended);
  });
}

GstFlowReturn Merge::chain(SinkPad& pad, GstBuffer* buffer) {
  auto& input = static_cast<Input&>(pad);
  std::unique_lock lock(flow_lock_);
  // Poll, since nothing wakes this thread when its pad starts to flush or is deactivated.
  while (should_wait(input) && gst_pad_is_active(input.get()) && !input.is_stale)
    progress_.wait_for(lock, std::chrono::milliseconds(20));
  if (input.is_stale || !gst_pad_is_active(input.get())) return GST_FLOW_FLUSHING;
  attempt([&] { pad.take(buffer); });
  progress_.notify_all();
  const GstFlowReturn flow = take_flow();
  // Returning FLUSHING because another input is flushing would stop this input's source for good.
  return flow == GST_FLOW_FLUSHING && is_any_stale() ? GST_FLOW_OK : flow;
}

bool Merge::non_serialized_event(SinkPad& pad, Owned<GstEvent> event) {
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_FLUSH_START) {
    static_cast<Input&>(pad).is_stale = true;
    if (is_flushing_.exchange(true)) return true;
  }
  return Transform::non_serialized_event(pad, std::move(event));
}

bool Merge::sink_event(SinkPad& pad, Owned<GstEvent> event) {
  auto& input = static_cast<Input&>(pad);
  const GstEventType type = GST_EVENT_TYPE(event.get());
  const std::scoped_lock lock(flow_lock_);
  attempt([&] {
    pad.take(event.get());
    if (type == GST_EVENT_EOS) stream().finish();
  });
  switch (type) {
    case GST_EVENT_STREAM_START:
      input.state->roots = roots_of(event.get());
      input.state->has_ended = false;
      return true;
    case GST_EVENT_FLUSH_STOP:
      return finish_flush(input, std::move(event));
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      return end(input, std::move(event));
    case GST_EVENT_GAP:
      if (input.state->index == 0 && state_->is_configured && !is_any_stale()) src_.let_preroll();
      return true;
    default:
      if (type == GST_EVENT_SEGMENT) input.state->has_ended = state_->is_closed = false;
      if (input.state->index != 0 || SinkPad::is_format_event(event.get())) return true;
      return src_.forward(std::move(event));
  }
}

bool Merge::finish_flush(Input& input, Owned<GstEvent> event) {
  state_->joiner.clear(input.state->index, true);
  input.state->faults.clear();
  input.state->fresh_faults.clear();
  state_->timing.reset();
  input.state->has_ended = false;
  input.is_stale = input.awaits_flush = false;
  if (is_any_stale()) return true;
  is_flushing_ = state_->is_closed = false;
  // The flush may have dropped the origin on its way.
  state_->origins.clear();
  return src_.forward(std::move(event));
}

bool Merge::end(Input& input, Owned<GstEvent> event) {
  input.state->has_ended = true;
  input.state->last_event = retain(event.get());
  drop_what_cannot_join();
  progress_.notify_all();
  if (is_any_stale() || !std::ranges::all_of(running_, [](const auto& one) { return one->state->has_ended; }))
    return true;
  return close(std::move(event));
}

bool Merge::close(Owned<GstEvent> event) {
  if (const std::size_t dropped = state_->joiner.take_dropped(); dropped > 0 && !state_->is_closed)
    attempt([&] {
      logger().warn_of_loss(fmt::format("{} frames were dropped, since not every input has them", dropped));
    });
  announce();
  return std::exchange(state_->is_closed, true) || src_.forward(std::move(event));
}

void Merge::drop_what_cannot_join() {
  const auto spent = std::ranges::find_if(
      running_, [&](const auto& one) { return one->state->has_ended && !holds_frames(*one); });
  if (is_any_stale() || spent == running_.end()) return;
  // An input from another source may never end. So the output ends as soon as such an input has frames beyond
  // the end of the finished one.
  const bool is_outlasted = std::ranges::any_of(running_, [&](const auto& one) {
    return !one->state->has_ended && one->state->roots != (*spent)->state->roots && holds_frames(*one);
  });
  for (const auto& input : running_) state_->joiner.clear(input->state->index, is_outlasted);
  if (!is_outlasted || state_->is_closed || !(*spent)->state->last_event) return;
  attempt([&] {
    logger().warn_of_loss(fmt::format("{} has ended, so the later frames of the other inputs are dropped",
                                      GST_OBJECT_NAME((*spent)->get())));
  });
  close(retain((*spent)->state->last_event.get()));
}

void Merge::announce() {
  if (std::exchange(state_->is_announced, true)) return;
  std::set<std::string> roots;
  for (const auto& input : running_) roots.insert(input->state->roots.begin(), input->state->roots.end());
  GstEvent* event = gst_event_new_stream_start(
      fmt::format("{}/{}", fmt::join(roots, "+"), GST_OBJECT_NAME(element())).c_str());
  gst_event_set_group_id(event, gst_util_group_id_next());
  src_.forward(own(event));
}

void Merge::pass_on_origin_and_faults() {
  std::vector<Origin> origins;
  Faults faults;
  for (const auto& input : running_) {
    origins.push_back(input->state->port->origin());
    const auto first = static_cast<std::int32_t>(faults.channels),
               count = static_cast<std::int32_t>(input->state->signal->channels());
    for (const Fault& fault : std::exchange(input->state->faults, {})) {
      const bool is_on_all = fault.channel == Fault::all_channels;
      // Frames that one input has lost are lost to the output.
      if (fault.kind == Fault::Kind::restart || fault.kind == Fault::Kind::gap ||
          fault.kind == Fault::Kind::bridged) {
        faults.list.push_back(fault);
        continue;
      }
      for (std::int32_t channel = 0; channel < (is_on_all ? count : 1); ++channel)
        faults.list.emplace_back(fault).channel = first + std::max(fault.channel, channel);
    }
    faults.channels += input->state->signal->channels();
  }
  if (std::exchange(state_->origins, origins) != origins)
    src_.set_origin(merged_origin(origins, state_->joined));
  if (!faults.list.empty()) src_.note(faults);
}

void Merge::begin(Input& input, const OpContext& context) {
  state_->joiner.clear(input.state->index, false);
  input.state->signal = context.input;
  input.set_output_timing(context.input.rate, 0);
  Signal joined{context.input.rate};
  std::vector<std::size_t> origins;
  for (const auto& other : running_) {
    const std::optional<Signal>& signal = other->state->signal;
    if (!signal) return;
    if (signal->rate != joined.rate) {
      const bool are_two_clocks = std::abs(signal->rate.hz() / joined.rate.hz() - 1) < 1e-3;
      fail(ErrorCode::format, "{} has {} Hz and {} has {} Hz; {}", GST_OBJECT_NAME(input.get()),
           joined.rate.hz(), GST_OBJECT_NAME(other->get()), signal->rate.hz(),
           are_two_clocks ? "those are two clocks, whose frames drift apart. Process each alone, and map the "
                            "events' times through their sync edges"
                          : "bring them to one rate, with dspresample");
    }
    joined.table.insert(joined.table.end(), signal->table.begin(), signal->table.end());
    const auto same_source = std::ranges::find_if(
        running_, [&](const auto& one) { return one->state->roots == other->state->roots; });
    origins.resize(joined.table.size(), same_source - running_.begin());
  }
  keep_origins_apart(joined.table, origins);
  check_channel_count(std::ssize(joined.table), limits::derived_channels);
  announce();
  state_->joined = joined;
  state_->origins.clear();
  state_->output.configure({context.stream, std::move(joined), context.is_live, context.logger});
  state_->is_configured = true;
}

void Merge::enqueue(Input& input, const Block& block) {
  Input::State& own_state = *input.state;
  const auto append = [](std::vector<Fault>& to, const std::vector<Fault>& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  // An input that has not begun may yet turn out to be one that needs no timing.
  const auto any_input = [&](const auto& test) { return std::ranges::any_of(running_, test); };
  const bool needs_timing = !any_input([](const auto& one) {
    return one->state->signal && !one->is_live();
  }) && any_input([&](const auto& one) { return one->state->roots != own_state.roots; });
  if (needs_timing && !state_->timing) state_->timing.emplace(running_.size(), logger());
  if (!state_->timing) {
    append(own_state.faults, std::exchange(own_state.fresh_faults, {}));
    return state_->joiner.push(own_state.index, block);
  }
  const Rate rate = own_state.signal->rate;
  state_->timing->push(own_state.index,
                       {GST_OBJECT_NAME(input.get()), own_state.roots,
                        input.is_live() ? std::optional(own_state.port->origin().timing) : std::nullopt,
                        static_cast<double>(input.clock().running_origin()) / GST_SECOND},
                       block, std::exchange(own_state.fresh_faults, {}), rate);
  for (const auto& other : running_) {
    const MergeTiming::Placed placed = state_->timing->take(other->state->index, rate);
    append(other->state->faults, placed.faults);
    for (const Block& part : placed.blocks) state_->joiner.push(other->state->index, part);
  }
}

void Merge::process(Input& input, const Block& block) {
  enqueue(input, block);
  if (state_->is_closed) state_->joiner.clear(input.state->index, true);
  if (is_any_stale() || state_->is_closed) return;
  if (state_->is_configured) pass_on_origin_and_faults();
  state_->joiner.join(state_->output);
  drop_what_cannot_join();
  if (input.state->index == 0 && state_->is_configured && !state_->is_closed) src_.let_preroll();
}

bool Merge::seek(Owned<GstEvent> event) {
  GstSeekFlags flags{};
  gst_event_parse_seek(event.get(), nullptr, nullptr, &flags, nullptr, nullptr, nullptr, nullptr);
  const bool flushes = (flags & GST_SEEK_FLAG_FLUSH) != 0;
  const auto all = inputs();
  if (all.empty()) return false;
  // Keep the flush that the first input's seek starts from ending until the other inputs have flushed too.
  for (const auto& input : std::span(all).subspan(1)) input->awaits_flush = flushes;
  bool is_taken = all.front()->upstream().seek(retain(event.get()));
  for (const auto& input : std::span(all).subspan(1)) {
    // Behind a tee, the first seek has already flushed all inputs.
    if (is_taken && (!flushes || input->awaits_flush)) is_taken = input->upstream().seek(retain(event.get()));
    input->awaits_flush = false;
  }
  if (!is_taken && is_flushing_)
    guarded(
        [] { fail(ErrorCode::format, "only some of the inputs can seek, so they no longer fit together"); });
  return is_taken;
}

std::optional<bool> Merge::answer(GstPad* pad, GstQuery* query) {
  const GstQueryType type = GST_QUERY_TYPE(query);
  const auto takes = [] { return caps_of(MediaType::any_signal); };
  const auto gives = [] { return caps_of(MediaType::float_signal); };
  if (pad != src_.get()) {
    if (type != GST_QUERY_CAPS) return Transform::answer(pad, query);
    answer_caps(query, takes().get(), src_.get(), gives().get(), {.channels = true});
    return true;
  }
  const auto all = inputs();
  // GStreamer's default answer to a latency query, the longest latency of all inputs, is right.
  if (all.empty() || type == GST_QUERY_LATENCY) return std::nullopt;
  if (type != GST_QUERY_CAPS) return all.front()->upstream().answer(query);
  answer_caps(query, gives().get(), all.front()->get(), takes().get(), {.channels = true});
  return true;
}

}  // namespace dsp::gst
