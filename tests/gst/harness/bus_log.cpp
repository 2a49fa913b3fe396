#include "tests/gst/harness/bus_log.h"

#include <gtest/gtest.h>

namespace dsp::gst::test {

BusLog::BusLog(Owned<GstBus> bus) : bus_(std::move(bus)) {
  const GstBusSyncHandler handler = [](GstBus*, GstMessage* message, gpointer self) {
    static_cast<BusLog*>(self)->add(own(message).get());
    return GST_BUS_DROP;
  };
  gst_bus_set_sync_handler(bus_.get(), handler, this, nullptr);
}

BusLog::~BusLog() { gst_bus_set_sync_handler(bus_.get(), nullptr, nullptr, nullptr); }

void BusLog::add(GstMessage* message) {
  on_message(message);
  const GstMessageType type = GST_MESSAGE_TYPE(message);
  GError* error = nullptr;
  if (type == GST_MESSAGE_ERROR) gst_message_parse_error(message, &error, nullptr);
  if (type == GST_MESSAGE_WARNING) gst_message_parse_warning(message, &error, nullptr);
  if (type == GST_MESSAGE_INFO) gst_message_parse_info(message, &error, nullptr);

  const std::scoped_lock lock(lock_);
  messages_.emplace_back(
      type, error ? fmt::format("{}: {}", GST_MESSAGE_SRC_NAME(message), own(error)->message) : "");
  unseen_ends_ += type == GST_MESSAGE_EOS ? 1 : 0;
  has_error_ = has_error_ || type == GST_MESSAGE_ERROR;
  changed_.notify_all();
}

std::vector<std::string> BusLog::lines(GstMessageType type) const {
  const std::scoped_lock lock(lock_);
  std::vector<std::string> found;
  for (const auto& [its_type, line] : messages_) {
    if (its_type == type) found.push_back(line);
  }
  return found;
}

void BusLog::forget_ends() {
  const std::scoped_lock lock(lock_);
  unseen_ends_ = 0;
  has_error_ = false;
}

bool BusLog::wait_for_end(std::chrono::seconds limit) {
  std::unique_lock lock(lock_);
  if (!changed_.wait_for(lock, limit, [&] { return unseen_ends_ > 0 || has_error_; })) {
    ADD_FAILURE() << "the pipeline hangs";
    return false;
  }
  unseen_ends_ = 0;
  return !std::exchange(has_error_, false);
}

}  // namespace dsp::gst::test
