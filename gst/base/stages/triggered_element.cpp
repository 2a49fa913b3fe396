#include "gst/base/stages/triggered_element.h"

#include "core/engine/markers/marker_feed.h"
#include "gst/base/peers.h"

namespace dsp::gst {
namespace {

constexpr const char* marker_pad_name = "events";
constexpr std::chrono::milliseconds marker_poll(20);

Elements elements_feeding(GstPad* pad) {
  const auto peer = real_peer(pad);
  const auto feeder = own(peer ? gst_pad_get_parent_element(peer.get()) : nullptr);
  return feeder ? elements_up_from(feeder.get()) : Elements();
}

double start_on_clock_s(const SinkPad& pad) {
  return static_cast<double>(pad.clock().running_origin()) / GST_SECOND;
}

}  // namespace

void TriggeredElement::add_marker_pad(GstElementClass* type) {
  add_pad_template(type, marker_pad_name, GST_PAD_SINK, caps_of(MediaType::events), GST_PAD_REQUEST);
  type->request_new_pad = [](GstElement* element, GstPadTemplate*, const gchar*, const GstCaps*) {
    return as<TriggeredElement>(element).request_pad();
  };
  type->release_pad = [](GstElement* element, GstPad* pad) {
    as<TriggeredElement>(element).release_pad(pad);
  };
}

GstPad* TriggeredElement::request_pad() {
  std::unique_lock lock(lock_);
  if (marker_pad_ || runner_) {
    lock.unlock();
    logger().warn("the input events cannot be added: it exists, or the element runs; link it before PAUSED");
    return nullptr;
  }
  marker_pad_ = std::make_unique<SinkPad>(add_pad(marker_pad_name));
  attach(*marker_pad_, false);
  return marker_pad_->get();
}

void TriggeredElement::release_pad(GstPad* pad) {
  gst_pad_set_active(pad, FALSE);
  gst_element_remove_pad(element(), pad);
  const std::scoped_lock lock(lock_);
  take_arrivals();
  marker_pad_.reset();
  if (!markers_) return;
  markers_->end_segment(Ending::end_of_stream);
  release();
}

void TriggeredElement::start() {
  const std::scoped_lock lock(lock_);
  if (marker_pad_) {
    markers_ = std::make_shared<MarkerFeed>();
    marker_pad_->start(*markers_, nullptr, [this](std::int64_t /*time*/) {
      markers_->set_start(start_on_clock_s(*marker_pad_));
      markers_->meet_on_clock(meets_on_clock());
    });
  }
  StageElement::start();
}

void TriggeredElement::stop() noexcept {
  const std::scoped_lock lock(lock_);
  StageElement::stop();
  if (marker_pad_) marker_pad_->stop();
  markers_.reset();
  end_.reset();
  const std::scoped_lock arrivals_lock(arrivals_lock_);
  arrivals_.clear();
  shares_source_.reset();
}

bool TriggeredElement::shares_source() {
  if (!marker_pad_) return false;
  const std::scoped_lock lock(arrivals_lock_);
  if (!shares_source_) {
    const Elements main = elements_feeding(sink_.get());
    shares_source_ = std::ranges::find_first_of(main, elements_feeding(marker_pad_->get())) != main.end();
  }
  return *shares_source_;
}

bool TriggeredElement::meets_on_clock() {
  return marker_pad_ && marker_pad_->is_live() && sink_.is_live() && !shares_source() &&
         (markers_->origin().timing != Timing::none || runner_->timing() != Timing::none);
}

void TriggeredElement::before_block(std::int64_t time) {
  StageElement::before_block(time);
  if (!markers_) return;
  markers_->set_input_start(start_on_clock_s(sink_));
  markers_->meet_on_clock(meets_on_clock());
}

void TriggeredElement::release() {
  attempt([&] { runner_->release(); });
  progress_.notify_all();
  if (!end_ || (runner_->awaits_markers() && !has_failed())) return;
  attempt([&] { stream().finish(); });
  src_.forward(std::move(end_));
}

GstFlowReturn TriggeredElement::deliver(Arrival arrival) {
  {
    const std::scoped_lock lock(arrivals_lock_);
    arrivals_.push_back(std::move(arrival));
  }
  Lock lock(lock_, std::defer_lock);
  // The input's thread may hold the lock in a paused sink. It then takes the arrivals when it goes on.
  // The wait goes by the system's clock, since GCC 12's thread sanitizer sees no lock that is timed by
  // another.
  if (shares_source()) {
    lock.lock();
  } else if (!lock.try_lock_until(std::chrono::system_clock::now() + marker_poll)) {
    return GST_FLOW_OK;
  }
  take_arrivals();
  if (shares_source() || (sink_.is_live() && marker_pad_->is_live())) release();
  progress_.notify_all();
  return has_failed() ? GST_FLOW_ERROR : GST_FLOW_OK;
}

void TriggeredElement::take_arrivals() {
  std::deque<Arrival> arrivals;
  {
    const std::scoped_lock lock(arrivals_lock_);
    arrivals.swap(arrivals_);
  }
  for (const Arrival& arrival : arrivals)
    attempt([&] { std::visit([&](const auto& one) { marker_pad_->take(one.get()); }, arrival); });
}

bool TriggeredElement::await_markers(Lock& lock) {
  // Poll, since nothing wakes this thread when its pad starts to flush or is deactivated.
  for (;; progress_.wait_for(lock, marker_poll)) {
    take_arrivals();
    release();
    if (!runner_->awaits_markers() || has_failed() || sink_.is_live() || shares_source()) return true;
    if (GST_PAD_IS_FLUSHING(sink_.get())) return false;
  }
}

GstFlowReturn TriggeredElement::chain(SinkPad& pad, GstBuffer* buffer) {
  if (!markers_) return Transform::chain(pad, buffer);
  if (&pad != &sink_) return deliver(retain(buffer));
  Lock lock(lock_);
  take_arrivals();
  const GstFlowReturn flow = Transform::chain(pad, buffer);
  if (flow != GST_FLOW_OK) return flow;
  return await_markers(lock) ? take_flow() : GST_FLOW_FLUSHING;
}

bool TriggeredElement::non_serialized_event(SinkPad& pad, Owned<GstEvent> event) {
  return &pad != &sink_ || Transform::non_serialized_event(pad, std::move(event));
}

bool TriggeredElement::sink_event(SinkPad& pad, Owned<GstEvent> event) {
  if (!markers_) return Transform::sink_event(pad, std::move(event));
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (&pad != &sink_) {
    deliver(std::move(event));
    return true;
  }
  Lock lock(lock_);
  take_arrivals();
  if (type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT_DONE) {
    attempt([&] {
      pad.take(event.get());
      // Another live source may never end.
      if (sink_.is_live() && !shares_source()) runner_->release(true);
    });
    end_ = std::move(event);
    return await_markers(lock);
  }
  if (type == GST_EVENT_FLUSH_STOP) end_.reset();
  // What waits has to leave in its own segment.
  if (type == GST_EVENT_SEGMENT || type == GST_EVENT_STREAM_START) {
    attempt([&] { runner_->release(true); });
    release();
  }
  // The next element would take the frames that wait for those after the gap.
  if (type == GST_EVENT_GAP && runner_->awaits_markers()) {
    attempt([&] { pad.take(event.get()); });
    src_.let_preroll();
    return true;
  }
  return Transform::sink_event(pad, std::move(event));
}

std::optional<bool> TriggeredElement::answer(GstPad* pad, GstQuery* query) {
  if (pad == sink_.get() || pad == src_.get()) return StageElement::answer(pad, query);
  const bool is_about_caps =
      GST_QUERY_TYPE(query) == GST_QUERY_CAPS || GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS;
  return is_about_caps ? std::nullopt : std::optional(false);
}

}  // namespace dsp::gst
