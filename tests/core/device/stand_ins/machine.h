// The imagined GPUs behind the stand-ins for libcuda and libamdhip64.
//
// They run no kernels. They put copies and fills off until someone waits, so that a missing wait always
// shows. They abort at a call that a real library might punish only now and then.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

namespace stand_in {

inline constexpr std::size_t memory_bytes = std::size_t{1} << 30;
inline constexpr int processors = 10, shared_bytes = 49152;
inline constexpr int success = 0, out_of_memory = 2, not_ready = 600;

/// The words of an environment variable.
inline std::vector<std::string> words_in(const char* variable) {
  const char* const value = std::getenv(variable);
  std::istringstream text(value ? value : "");
  std::vector<std::string> words;
  for (std::string word; text >> word;) words.push_back(word);
  return words;
}

inline void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "the stand-in library requires that %s\n", rule);
  std::abort();
}

struct Launch {
  /// What the library took from the kernel's code, such as "compute_90" or "gfx906".
  std::string code;
  unsigned groups_x, groups_y, threads;
  const void* arguments;
  bool starts_early;
};

class Machine {
 public:
  // For tests.
  std::function<void(const Launch&)> on_launch;
  /// What waiting for work returns.
  int fate = success;
  /// False for a driver that is a minor version behind the compiler.
  bool compiles_ptx = true;
  [[nodiscard]] std::size_t things_alive() const { return things_.size(); }

  /// The GPU that is current on this thread, or -1.
  virtual int& current() = 0;
  virtual ~Machine() = default;

  int allocate(void* result, std::size_t bytes, bool is_pinned) {
    if (bytes > memory_bytes / 2) return out_of_memory;
    auto thing = std::make_unique<Thing>(Thing{.kind = is_pinned ? Kind::pinned : Kind::memory});
    thing->bytes.resize(bytes);
    void* const data = thing->bytes.data();
    return add(result, data, std::move(thing));
  }
  enum class Kind { memory, pinned, stream, event, module };
  int create(void* result, Kind kind, const std::string& code = "") {
    auto thing = std::make_unique<Thing>(Thing{.kind = kind, .code = code});
    void* const handle = thing.get();
    return add(result, handle, std::move(thing));
  }
  int destroy(const void* handle, Kind kind) {
    const std::scoped_lock lock(lock_);
    require(find(handle, kind).work.empty() || fate != success,
            "a stream is finished before it is destroyed");
    things_.erase(handle);
    return success;
  }
  int gpu_of(const void* stream) {
    const std::scoped_lock lock(lock_);
    return stream ? things_.at(stream)->gpu : current();
  }
  std::string code_of(const void* module) {
    const std::scoped_lock lock(lock_);
    return find(module, Kind::module).code;
  }

  int copy(void* to, const void* from, std::size_t bytes, const void* stream) {
    return queue(stream, [=] { std::memcpy(to, from, bytes); });
  }
  int fill(void* to, unsigned word, std::size_t count, const void* stream) {
    return queue(stream, [=] { std::fill_n(static_cast<unsigned*>(to), count, word); });
  }
  int launch(const Launch& launch, const void* stream) {
    if (on_launch) on_launch(launch);
    return queue(stream, [] {});
  }

  int record(const void* event, const void* stream) {
    const std::scoped_lock lock(lock_);
    Thing& queue = find(stream, Kind::stream);
    find(event, Kind::event).mark = {&queue, queue.done + queue.work.size()};
    return success;
  }
  int follow(const void* stream, const void* event) {
    const std::scoped_lock lock(lock_);
    return queue(stream, [mark = find(event, Kind::event).mark] { mark.reach(); });
  }
  int query(const void* event) {
    const std::scoped_lock lock(lock_);
    return fate != success || find(event, Kind::event).mark.is_reached() ? fate : not_ready;
  }
  int await(const void* event) {
    const std::scoped_lock lock(lock_);
    if (fate == success) find(event, Kind::event).mark.reach();
    return fate;
  }

 private:
  struct Thing;
  /// A point in a stream's work.
  struct Mark {
    Thing* stream = nullptr;
    std::size_t count = 0;

    [[nodiscard]] bool is_reached() const { return stream == nullptr || stream->done >= count; }
    void reach() const {
      for (; !is_reached(); stream->work.pop_front(), ++stream->done) stream->work.front()();
    }
  };
  struct Thing {
    Kind kind;
    int gpu = 0;
    std::vector<std::byte> bytes;
    std::string code;
    std::deque<std::function<void()>> work;
    std::size_t done = 0;
    Mark mark;
  };

  int add(void* result, void* handle, std::unique_ptr<Thing> thing) {
    const std::scoped_lock lock(lock_);
    require(current() >= 0, "a GPU is current");
    thing->gpu = current();
    things_[handle] = std::move(thing);
    std::memcpy(result, static_cast<const void*>(&handle), sizeof handle);
    return success;
  }
  Thing& find(const void* handle, Kind kind) {
    require(things_.contains(handle) && things_[handle]->kind == kind,
            "a handle is alive and of the right kind");
    require(things_[handle]->gpu == current(), "the handle's GPU is current");
    return *things_[handle];
  }
  int queue(const void* stream, std::function<void()> work) {
    const std::scoped_lock lock(lock_);
    find(stream, Kind::stream).work.push_back(std::move(work));
    return success;
  }

  std::recursive_mutex lock_;
  std::map<const void*, std::unique_ptr<Thing>> things_;
};

}  // namespace stand_in

/// Each stand-in exports this, for tests.
extern "C" stand_in::Machine* stand_in_machine();
