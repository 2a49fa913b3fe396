// Makes GLib's locks visible to ThreadSanitizer, which does not instrument GLib. These wrappers replace the
// locking functions for the whole process, and report each acquire and release.
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

#define REAL(name)                                                                       \
  [] {                                                                                   \
    static const auto real = reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name)); \
    return real;                                                                         \
  }()

void g_mutex_lock(GMutex* mutex) {
  REAL(g_mutex_lock)(mutex);
  __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex* mutex) {
  __tsan_release(mutex);
  REAL(g_mutex_unlock)(mutex);
}

void g_rec_mutex_lock(GRecMutex* mutex) {
  REAL(g_rec_mutex_lock)(mutex);
  __tsan_acquire(mutex);
}

void g_rec_mutex_unlock(GRecMutex* mutex) {
  __tsan_release(mutex);
  REAL(g_rec_mutex_unlock)(mutex);
}

void g_cond_wait(GCond* condition, GMutex* mutex) {
  __tsan_release(mutex);
  REAL(g_cond_wait)(condition, mutex);
  __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond* condition, GMutex* mutex, gint64 end_time) {
  __tsan_release(mutex);
  const gboolean was_signalled = REAL(g_cond_wait_until)(condition, mutex, end_time);
  __tsan_acquire(mutex);
  return was_signalled;
}
#endif
#endif
