// Runs a `Follower` on a thread of its own. If it is too slow, it misses chunks, and nothing else waits.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "core/sort/live/follower.h"

namespace dsp::sorting {

class LearningThread {
 public:
  /// `logger` is called only from within `take_model`.
  LearningThread(const Follower::Setup& setup, Calibration calibration, const Signal& signal, Logger logger);

  void offer(Chunk chunk);
  /// Waits until all chunks are done.
  void catch_up();
  /// The latest model, if there is a new one. It passes on the follower's messages, and rethrows its error.
  std::shared_ptr<const LiveModel> take_model();

 private:
  struct Message {
    bool is_warning;
    std::string text;
  };

  Logger::Listener collector(bool is_warning);
  void serve(const std::stop_token& stop);

  Logger logger_;
  Follower follower_;
  /// Each is let go of on this thread, since freeing it takes a while.
  std::vector<std::shared_ptr<const LiveModel>> published_;

  std::atomic<bool> has_news_ = false;
  /// It guards the members below.
  std::mutex lock_;
  std::condition_variable_any changed_;
  std::deque<Chunk> waiting_;
  bool is_busy_ = false;
  std::shared_ptr<const LiveModel> model_;
  std::vector<Message> messages_;
  std::exception_ptr failure_;
  /// Declared last, so that it is joined first.
  std::jthread thread_;
};

}  // namespace dsp::sorting
