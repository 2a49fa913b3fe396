#include "core/base/os/process.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace dsp::os {

struct Process::Snapshot {
  pid_t id = getpid();
  cpu_set_t cores{};
  bool knows_cores = sched_getaffinity(id, sizeof cores, &cores) == 0;
  sched_param priority{};
  int policy = sched_getparam(id, &priority) == 0 ? sched_getscheduler(id) : -1;
};

Process::Process() : snapshot_(std::make_unique<Snapshot>()) {}
Process::~Process() = default;

bool Process::is_current() const { return getpid() == snapshot_->id; }

void Process::schedule_like_main_thread(std::jthread& thread) const {
  const Snapshot& from = *snapshot_;
  if (from.knows_cores) pthread_setaffinity_np(thread.native_handle(), sizeof from.cores, &from.cores);
  if (from.policy >= 0) pthread_setschedparam(thread.native_handle(), from.policy, &from.priority);
}

std::string system_name() {
  utsname system{};
  uname(&system);
  return std::string(system.sysname) + ' ' + system.release + ' ' + system.machine;
}

// glibc 2.28 has no gettid.
bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

void Process::schedule_in_background(std::jthread& thread) const {
  schedule_like_main_thread(thread);
  const sched_param none{};
  pthread_setschedparam(thread.native_handle(), SCHED_BATCH, &none);
}

}  // namespace dsp::os
