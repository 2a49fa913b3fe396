#include "python/core/calls.h"

#include <mutex>
#include <vector>

#include "core/base/error.h"
#include "core/base/interruption.h"
#include "core/io/live/source.h"

namespace dsp::python {
namespace {

PyObject* exception_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::settings:
    case ErrorCode::format:
      return PyExc_ValueError;
    case ErrorCode::not_found:
      return PyExc_FileNotFoundError;
    case ErrorCode::read:
    case ErrorCode::write:
      return PyExc_OSError;
    case ErrorCode::memory:
      return PyExc_MemoryError;
    case ErrorCode::device:
      break;
  }
  return PyExc_RuntimeError;
}

}  // namespace

nb::str to_str(const std::string& text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      PyErr_SetObject(exception_for(error.code()), to_str(error.what()).ptr());
    }
  });
}

struct Messages::Queue {
  std::mutex lock;
  std::vector<std::pair<const char*, std::string>> waiting;
};

std::shared_ptr<Messages::Queue> Messages::new_queue() { return std::make_shared<Queue>(); }

Logger::Listener Messages::listener(const char* kind) const {
  return [queue = queue_, kind](const std::string& words) {
    const std::scoped_lock locked(queue->lock);
    queue->waiting.emplace_back(kind, words);
  };
}

Logger Messages::logger(bool is_strict) const {
  return {.warn = listener("warn"), .inform = listener("inform"), .is_strict = is_strict};
}

void Messages::deliver() const {
  std::unique_lock locked(queue_->lock);
  const auto waiting = std::exchange(queue_->waiting, {});
  locked.unlock();
  for (const auto& [kind, words] : waiting)
    nb::module_::import_("gstdsp._messages").attr(kind)(to_str(words));
}

void Messages::run(const std::function<void()>& work) const {
  // Taking the GIL from a busy thread costs 5 ms.
  constexpr double interval_s = 0.1;
  Stopwatch since_check;
  const InterruptionScope interruptible([&] {
    if (since_check.seconds() < interval_s) return;
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    deliver();
    since_check.restart();
  });
  try {
    const nb::gil_scoped_release released;
    work();
  } catch (const Error&) {
    deliver();
    throw;
  }
  deliver();
}

std::shared_ptr<const nb::object> share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* unused) {
            const nb::gil_scoped_acquire held;
            delete unused;
          }};
}

}  // namespace dsp::python
