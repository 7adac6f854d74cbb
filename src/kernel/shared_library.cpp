#include "shared_library.h"

#include <utility>

#ifdef _WIN32
#include <windows.h>

#include <system_error>
#else
#include <dlfcn.h>
#endif

namespace lehmer::kernel {

#ifdef _WIN32

SharedLibrary::SharedLibrary(std::string name)
    : name_{std::move(name)}, handle_{LoadLibraryA(name_.c_str())} {
  if (handle_ == nullptr) {
    const auto code = static_cast<int>(GetLastError());
    throw DeviceError{name_ + ": " + std::system_category().message(code)};
  }
}

SharedLibrary::Address SharedLibrary::find(const char* symbol) const {
  return reinterpret_cast<Address>(GetProcAddress(static_cast<HMODULE>(handle_), symbol));
}

#else

SharedLibrary::SharedLibrary(std::string name)
    : name_{std::move(name)}, handle_{dlopen(name_.c_str(), RTLD_LAZY | RTLD_LOCAL)} {
  if (handle_ == nullptr) {
    throw DeviceError{dlerror()};
  }
}

SharedLibrary::Address SharedLibrary::find(const char* symbol) const {
  // As with linking, a preloaded library comes first: tools such as Oclgrind work that way.
  void* const preloaded = dlsym(RTLD_DEFAULT, symbol);
  return reinterpret_cast<Address>(preloaded != nullptr ? preloaded : dlsym(handle_, symbol));
}

#endif

}  // namespace lehmer::kernel
