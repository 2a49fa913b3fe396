#include "core/base/os/shared_library.h"

#include <dlfcn.h>

namespace dsp::os {

SharedLibrary::SharedLibrary(const char* name, Binding binding)
    : handle_(dlopen(name, (binding == Binding::now ? RTLD_NOW : RTLD_LAZY) | RTLD_LOCAL)) {
  if (const char* reason = handle_ ? nullptr : dlerror()) problem_ = reason;
}

void* SharedLibrary::symbol(const char* name) const { return dlsym(handle_, name); }

bool is_loaded(const char* name) {
  void* const handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) dlclose(handle);
  return handle != nullptr;
}

}  // namespace dsp::os
