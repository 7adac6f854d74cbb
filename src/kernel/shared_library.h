#pragma once

#include <string>

#include "device.h"

namespace lehmer::kernel {

/// A library loaded at run time. It stays loaded, since drivers leave threads running in theirs.
class SharedLibrary {
 public:
  /// `name` is a file name to search for, or a path. Throws DeviceError with the system's reason.
  explicit SharedLibrary(std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }

  using Address = void (*)();
  /// Null if the library has no such function.
  [[nodiscard]] Address find(const char* symbol) const;

 private:
  std::string name_;
  void* handle_;
};

template <class Signature>
class Entry;

/// A function of a library. One that an old version lacks is an error only when it is called.
template <class Result, class... Parameters>
class Entry<Result(Parameters...)> {
 public:
  Entry(const SharedLibrary& library, const char* name)
      : name_{name}, function_{reinterpret_cast<Result (*)(Parameters...)>(library.find(name))} {}

  [[nodiscard]] const char* name() const { return name_; }

  Result operator()(Parameters... arguments) const {
    if (function_ == nullptr) {
      throw DeviceError{std::string{"The driver is too old: it has no "} + name_ + '.'};
    }
    return function_(arguments...);
  }

 private:
  const char* name_;
  Result (*function_)(Parameters...);
};

#ifdef _WIN32
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

}  // namespace lehmer::kernel
