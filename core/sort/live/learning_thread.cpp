#include "core/sort/live/learning_thread.h"

#include "core/base/interruption.h"
#include "core/base/os/process.h"

namespace dsp::sorting {

LearningThread::LearningThread(const Follower::Setup& setup, Calibration calibration, const Signal& signal,
                               Logger logger)
    : logger_(std::move(logger)),
      follower_(setup, std::move(calibration), signal, {.warn = collector(true), .inform = collector(false)}),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {
  // The stream's thread may be pinned, and have a real-time priority.
  os::Process().schedule_in_background(thread_);
}

Logger::Listener LearningThread::collector(bool is_warning) {
  return [this, is_warning](const std::string& text) {
    const std::scoped_lock lock(lock_);
    messages_.push_back({is_warning, text});
    has_news_ = true;
  };
}

void LearningThread::offer(Chunk chunk) {
  constexpr std::size_t max_waiting = 5;
  const std::scoped_lock lock(lock_);
  waiting_.push_back(std::move(chunk));
  if (waiting_.size() > max_waiting) waiting_.pop_front();
  changed_.notify_all();
}

void LearningThread::catch_up() {
  for (;; check_interruption()) {
    std::unique_lock lock(lock_);
    if (changed_.wait_for(lock, std::chrono::milliseconds(50),
                          [this] { return failure_ || (waiting_.empty() && !is_busy_); }))
      return;
  }
}

std::shared_ptr<const LiveModel> LearningThread::take_model() {
  if (!has_news_.exchange(false)) return nullptr;
  std::unique_lock lock(lock_);
  if (failure_) std::rethrow_exception(failure_);
  std::shared_ptr<const LiveModel> model = std::move(model_);
  const std::vector<Message> messages = std::exchange(messages_, {});
  lock.unlock();
  for (const auto& [is_warning, text] : messages) (is_warning ? logger_.warn : logger_.inform)(text);
  return model;
}

void LearningThread::serve(const std::stop_token& stop) {
  const InterruptionScope scope([&] {
    if (stop.stop_requested()) throw std::runtime_error("the sorter has stopped");
  });
  std::unique_lock lock(lock_);
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
    Chunk chunk = std::move(waiting_.front());
    waiting_.pop_front();
    is_busy_ = true;
    lock.unlock();
    std::shared_ptr<const LiveModel> model;
    std::exception_ptr failure;
    try {
      std::erase_if(published_, [](const auto& old) { return old.use_count() == 1; });
      model = published_.emplace_back(follower_.take(std::move(chunk)));
      if (!model) published_.pop_back();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (model) model_ = std::move(model);
    failure_ = failure;
    is_busy_ = false;
    has_news_ = true;
    changed_.notify_all();
    if (failure) return;
  }
}

}  // namespace dsp::sorting
