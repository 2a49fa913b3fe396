// Records the messages that elements post on the bus.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "gst/dsp/owned.h"

namespace dsp::gst::test {

/// Only a test that has hung waits this long.
inline constexpr std::chrono::seconds patience{120};

class BusLog {
 public:
  explicit BusLog(Owned<GstBus> bus);
  BusLog(const BusLog&) = delete;
  BusLog& operator=(const BusLog&) = delete;
  ~BusLog();

  [[nodiscard]] GstBus* bus() const { return bus_.get(); }

  /// Each reads "dspiir0: the message", as the end of gst-launch's line does.
  [[nodiscard]] std::vector<std::string> errors() const { return lines(GST_MESSAGE_ERROR); }
  [[nodiscard]] std::vector<std::string> warnings() const { return lines(GST_MESSAGE_WARNING); }
  [[nodiscard]] std::vector<std::string> infos() const { return lines(GST_MESSAGE_INFO); }
  [[nodiscard]] std::size_t count(GstMessageType type) const { return lines(type).size(); }

  /// Waits for an EOS that no earlier call saw. False if there is an error instead.
  bool wait_for_end(std::chrono::seconds limit = patience);
  void forget_ends();

  /// Runs on the thread that posts.
  std::function<void(GstMessage*)> on_message = [](GstMessage*) {};

 private:
  void add(GstMessage* message);
  [[nodiscard]] std::vector<std::string> lines(GstMessageType type) const;

  Owned<GstBus> bus_;
  mutable std::mutex lock_;
  std::condition_variable changed_;
  std::vector<std::pair<GstMessageType, std::string>> messages_;
  int unseen_ends_ = 0;
  bool has_error_ = false;
};

}  // namespace dsp::gst::test
