#include "gst/base/merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"

namespace dsp::gst {
namespace {

constexpr std::size_t bytes_ahead_before_waiting = std::size_t{32} << 20;

/// A demuxer appends to a stream ID after a slash, and a junction joins several with a plus.
std::set<std::string> roots_of(GstEvent* stream_start) {
  const gchar* id = nullptr;
  gst_event_parse_stream_start(stream_start, &id);
  std::string_view whole = id, joined = take_until(whole, "/");
  std::set<std::string> roots;
  while (!joined.empty()) roots.emplace(take_until(joined, "+"));
  return roots;
}

}  // namespace

void Merge::init_class(GstElementClass* type) {
  add_pad_template(type, GST_PAD_SINK, caps_of(MediaType::any_signal), GST_PAD_REQUEST);
  add_pad_template(type, GST_PAD_SRC, caps_of(MediaType::float_signal));
  type->request_new_pad = [](GstElement* element, GstPadTemplate* pattern, const gchar* name,
                             const GstCaps*) { return as<Merge>(element).request_pad(pattern, name); };
  type->release_pad = [](GstElement* element, GstPad* pad) { as<Merge>(element).release_pad(pad); };
}

Merge::Merge(GstElement* element) : Element(element), source_(add_pad("src")) {
  gst_pad_set_event_function(source_, [](GstPad* pad, GstObject* parent, GstEvent* event) -> gboolean {
    if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK) return gst_pad_event_default(pad, parent, event);
    return as<Merge>(parent).seek(own(event));
  });
  gst_pad_set_query_function(source_, [](GstPad*, GstObject* parent, GstQuery* query) -> gboolean {
    return as<Merge>(parent).source_query(query);
  });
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
  gst_pad_set_element_private(pad, (inputs_[number] = std::make_shared<Input>(*this, pad)).get());
  lock.unlock();

  GST_PAD_SET_ACCEPT_TEMPLATE(pad);
  GST_PAD_SET_ACCEPT_INTERSECT(pad);
  gst_pad_set_chain_function(pad, [](GstPad* sink, GstObject* parent, GstBuffer* buffer) {
    return as<Merge>(parent).chain(*static_cast<Input*>(gst_pad_get_element_private(sink)), own(buffer));
  });
  gst_pad_set_event_function(pad, [](GstPad* sink, GstObject* parent, GstEvent* event) -> gboolean {
    return as<Merge>(parent).sink_event(*static_cast<Input*>(gst_pad_get_element_private(sink)), own(event));
  });
  gst_pad_set_query_function(pad, [](GstPad* sink, GstObject* parent, GstQuery* query) -> gboolean {
    Merge& self = as<Merge>(parent);
    if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
      answer_caps(query, caps_of(MediaType::any_signal).get(), self.source_,
                  caps_of(MediaType::float_signal).get(), {.channels = true});
    } else if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
      SinkPad::propose_allocator(self.context(), query);
    } else {
      return gst_pad_query_default(sink, parent, query);
    }
    return TRUE;
  });
  gst_element_add_pad(element(), pad);
  return pad;
}

void Merge::release_pad(GstPad* pad) {
  Input& input = *static_cast<Input*>(gst_pad_get_element_private(pad));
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

Merge::Run::Run(Merge& merge, const FrameClock& clock)
    : joiner(merge.stream(), merge.running_.size()), src_pad(merge.source_, MediaType::float_signal, clock) {}

void Merge::start() {
  auto all = inputs();
  if (all.empty()) fail(ErrorCode::settings, "there is no input; link at least one");
  for (std::size_t index = 0; const auto& input : all) {
    input->is_stale = false;
    input->state.emplace(index++);
    input->state->sink_pad.emplace(input->pad.get(), stream(), logger(), *input);
  }
  is_flushing_ = false;
  {
    const std::scoped_lock lock(inputs_lock_);
    running_ = std::move(all);
  }
  run_.emplace(*this, running_.front()->state->sink_pad->clock());
}

void Merge::stop() noexcept {
  run_.reset();
  for (const auto& input : inputs()) {
    input->upstream.set_timing(std::nullopt);
    input->state.reset();
  }
  const std::scoped_lock lock(inputs_lock_);
  running_.clear();
}

bool Merge::is_any_stale() const {
  return std::ranges::any_of(
      running_, [&](const auto& input) { return input->is_stale || (input->awaits_flush && is_flushing_); });
}

bool Merge::should_wait(const Input& input) const {
  const Input::State& own_state = *input.state;
  if (run_->has_failed || own_state.sink_pad->is_live() ||
      run_->joiner.held_bytes(own_state.index) < bytes_ahead_before_waiting)
    return false;
  return std::ranges::none_of(running_, [&](const auto& other) {
    const Input::State& state = *other->state;
    const bool is_kin = std::ranges::find_first_of(state.roots, own_state.roots) != state.roots.end();
    return run_->joiner.held_bytes(state.index) == 0 && (is_kin || state.has_ended);
  });
}

GstFlowReturn Merge::chain(Input& input, Owned<GstBuffer> buffer) {
  std::unique_lock lock(flow_lock_);
  // Nothing tells a waiter that its pad has begun to flush, so it looks now and then.
  while (should_wait(input) && gst_pad_is_active(input.pad.get()) && !input.is_stale)
    progress_.wait_for(lock, std::chrono::milliseconds(20));
  if (input.is_stale || !gst_pad_is_active(input.pad.get())) return GST_FLOW_FLUSHING;
  if (!run_->has_failed && !guarded([&] { input.state->sink_pad->take(buffer.get()); }))
    run_->has_failed = true;
  progress_.notify_all();
  const GstFlowReturn flow = run_->has_failed ? GST_FLOW_ERROR : run_->src_pad.take_flow();
  // Another input's flush must not stop this one for good.
  return flow == GST_FLOW_FLUSHING && is_any_stale() ? GST_FLOW_OK : flow;
}

bool Merge::sink_event(Input& input, Owned<GstEvent> event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_FLUSH_START) {
    input.is_stale = true;
    return is_flushing_.exchange(true) || gst_pad_push_event(source_, event.release());
  }
  if (!GST_EVENT_IS_SERIALIZED(event.get())) return gst_pad_push_event(source_, event.release());

  const std::scoped_lock lock(flow_lock_);
  const bool is_sound = run_->has_failed || guarded([&] {
                          input.state->sink_pad->take(event.get());
                          if (type == GST_EVENT_SEGMENT && input.state->signal) publish_timing(input);
                          if (type == GST_EVENT_EOS) stream().finish();
                        });
  if (!is_sound) run_->has_failed = true;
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
      if (input.state->index == 0 && run_->is_configured && !is_any_stale()) run_->src_pad.end_block(0);
      return true;
    default:
      if (type == GST_EVENT_SEGMENT) input.state->has_ended = run_->is_closed = false;
      if (input.state->index != 0 || type == GST_EVENT_CAPS || is_table_event(event.get())) return true;
      return run_->src_pad.forward(std::move(event));
  }
}

bool Merge::finish_flush(Input& input, Owned<GstEvent> event) {
  run_->joiner.clear(input.state->index, true);
  input.state->has_ended = false;
  input.is_stale = input.awaits_flush = false;
  if (is_any_stale()) return true;
  is_flushing_ = run_->is_closed = false;
  return run_->src_pad.forward(std::move(event));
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
  if (const std::size_t dropped = run_->joiner.take_dropped(); dropped > 0 && !run_->is_closed)
    logger().warn(fmt::format("{} frames were dropped, since not every input has them", dropped));
  announce();
  return std::exchange(run_->is_closed, true) || run_->src_pad.forward(std::move(event));
}

void Merge::drop_what_cannot_join() {
  const auto spent = std::ranges::find_if(running_, [&](const auto& one) {
    return one->state->has_ended && run_->joiner.held_bytes(one->state->index) == 0;
  });
  if (is_any_stale() || spent == running_.end()) return;
  // An input from another source may never end, so the first of its frames that come too late end the output.
  const bool is_outlasted = std::ranges::any_of(running_, [&](const auto& one) {
    return !one->state->has_ended && one->state->roots != (*spent)->state->roots &&
           run_->joiner.held_bytes(one->state->index) > 0;
  });
  for (const auto& input : running_) run_->joiner.clear(input->state->index, is_outlasted);
  if (!is_outlasted || run_->is_closed || !(*spent)->state->last_event) return;
  logger().warn(fmt::format("{} has ended, so the later frames of the other inputs are dropped",
                            GST_OBJECT_NAME((*spent)->pad.get())));
  close(retain((*spent)->state->last_event.get()));
}

void Merge::announce() {
  if (std::exchange(run_->is_announced, true)) return;
  std::set<std::string> roots;
  for (const auto& input : running_) roots.insert(input->state->roots.begin(), input->state->roots.end());
  GstEvent* event = gst_event_new_stream_start(
      fmt::format("{}/{}", fmt::join(roots, "+"), GST_OBJECT_NAME(element())).c_str());
  gst_event_set_group_id(event, gst_util_group_id_next());
  run_->src_pad.forward(own(event));
}

void Merge::publish_timing(Input& input) {
  const SinkPad& sink_pad = *input.state->sink_pad;
  input.upstream.set_timing(
      {{sink_pad.units(), sink_pad.units().rate, sink_pad.clock().segment().format == GST_FORMAT_BYTES}});
}

void Merge::configure(Input& input, const OpContext& setup) {
  run_->joiner.clear(input.state->index, false);
  input.state->signal = setup.input;
  publish_timing(input);
  Signal joined{setup.input.rate};
  std::vector<std::size_t> origins;
  for (const auto& other : running_) {
    const std::optional<Signal>& signal = other->state->signal;
    if (!signal) return;
    if (signal->rate != joined.rate) {
      const bool are_two_clocks = std::abs(signal->rate.hz() / joined.rate.hz() - 1) < 1e-3;
      fail(ErrorCode::format, "{} has {} Hz and {} has {} Hz; {}", GST_OBJECT_NAME(input.pad.get()),
           joined.rate.hz(), GST_OBJECT_NAME(other->pad.get()), signal->rate.hz(),
           are_two_clocks ? "those are two clocks, whose frames drift apart. Process each alone, and map the "
                            "events' times through their sync edges"
                          : "bring them to one rate, with dspresample");
    }
    joined.table.insert(joined.table.end(), signal->table.begin(), signal->table.end());
    const auto kin = std::ranges::find_if(
        running_, [&](const auto& one) { return one->state->roots == other->state->roots; });
    origins.resize(joined.table.size(), kin - running_.begin());
  }
  keep_origins_apart(joined.table, origins);
  check_channel_count(std::ssize(joined.table), limits::derived_channels);
  announce();
  run_->src_pad.configure({setup.stream, std::move(joined), setup.is_live, setup.logger});
  run_->is_configured = true;
}

void Merge::process(Input& input, const Block& block) {
  run_->joiner.push(input.state->index, block);
  if (run_->is_closed) run_->joiner.clear(input.state->index, true);
  if (is_any_stale() || run_->is_closed) return;
  run_->joiner.join(run_->src_pad);
  drop_what_cannot_join();
  if (input.state->index == 0 && run_->is_configured && !run_->is_closed) run_->src_pad.end_block(0);
}

bool Merge::seek(Owned<GstEvent> event) {
  GstSeekFlags flags{};
  gst_event_parse_seek(event.get(), nullptr, nullptr, &flags, nullptr, nullptr, nullptr, nullptr);
  const bool flushes = (flags & GST_SEEK_FLAG_FLUSH) != 0;
  const auto all = inputs();
  if (all.empty()) return false;
  // The flush that the first input starts must not end before the others have followed.
  for (const auto& input : std::span(all).subspan(1)) input->awaits_flush = flushes;
  bool is_taken = all.front()->upstream.seek(retain(event.get()));
  for (const auto& input : std::span(all).subspan(1)) {
    // Behind a tee, one seek flushes all.
    if (is_taken && (!flushes || input->awaits_flush)) is_taken = input->upstream.seek(retain(event.get()));
    input->awaits_flush = false;
  }
  if (!is_taken && is_flushing_)
    guarded(
        [] { fail(ErrorCode::format, "only some of the inputs can seek, so they no longer fit together"); });
  return is_taken;
}

bool Merge::source_query(GstQuery* query) {
  const auto all = inputs();
  const GstQueryType type = GST_QUERY_TYPE(query);
  if (type == GST_QUERY_CAPS && !all.empty()) {
    answer_caps(query, caps_of(MediaType::float_signal).get(), all.front()->pad.get(),
                caps_of(MediaType::any_signal).get(), {.channels = true});
    return true;
  }
  // The default takes the longest latency of all inputs.
  if (const auto is_answered =
          all.empty() || type == GST_QUERY_LATENCY ? std::nullopt : all.front()->upstream.answer(query))
    return *is_answered;
  return gst_pad_query_default(source_, GST_OBJECT(element()), query);
}

}  // namespace dsp::gst
