#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernel/discovery.h"

namespace lehmer::kernel {

/// Opens the device that LEHMER_TEST_DEVICE names, as "cuda:0" or "opencl:1"; by default, the first
/// OpenCL device.
inline std::unique_ptr<Device> open_test_device(const DeviceOptions& options = {}) {
  const char* const variable = std::getenv("LEHMER_TEST_DEVICE");
  const std::string id = variable != nullptr && *variable != 0 ? variable : "opencl:0";
  for (const auto& [prefix, route] :
       {std::pair<std::string, Route>{"cuda:", Route::kCuda}, {"opencl:", Route::kOpenCl}}) {
    if (id.starts_with(prefix)) {
      return open_device(route, static_cast<unsigned>(std::stoul(id.substr(prefix.size()))),
                         options);
    }
  }
  throw DeviceError{"LEHMER_TEST_DEVICE must be cuda:N or opencl:N, not " + id + '.'};
}

/// That device, opened once for all the tests of a program. It is never closed, since a driver may
/// have shut down by the time static objects are destroyed.
inline Device& test_device() {
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
  static Device* const device = open_test_device().release();
  return *device;
}

template <class T>
std::unique_ptr<Memory> upload(Device& device, const std::vector<T>& values) {
  std::unique_ptr<Memory> memory = device.allocate(values.size() * sizeof(T));
  device.write(*memory, 0, std::as_bytes(std::span{values}));
  return memory;
}

template <class T>
std::vector<T> download(Device& device, const Memory& memory) {
  std::vector<T> values(memory.bytes() / sizeof(T));
  device.read(memory, 0, std::as_writable_bytes(std::span{values}));
  return values;
}

}  // namespace lehmer::kernel
