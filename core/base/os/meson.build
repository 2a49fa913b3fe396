# The only sources of the core that include headers of the operating system.
core_sources += files(
  'arguments.cpp',
  'child_process.cpp',
  'file.cpp',
  'file_lock.cpp',
  'pages.cpp',
  'permissions.cpp',
  'process.cpp',
  'shared_library.cpp',
  'signals.cpp',
  'sockets.cpp',
  'wildcard.cpp',
)

# A program that prints the path of the shared library which defines the function @0@.
print_library = '''
  #include <dlfcn.h>
  #include <cstdio>
  extern "C" void @0@();
  int main() {
    Dl_info info;
    return dladdr(reinterpret_cast<void*>(@0@), &info) == 0 || std::fputs(info.dli_fname, stdout) < 0;
  }'''
