#pragma once

#include <cstdlib>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "kernel/discovery.h"

namespace lehmer::kernel {

/// Opens the device that LEHMER_TEST_DEVICE names, as "cuda:0" or "cpu"; by default, the first
/// OpenCL device.
inline std::unique_ptr<Device> open_test_device(const DeviceOptions& options = {}) {
  const char* const variable = std::getenv("LEHMER_TEST_DEVICE");
  return open_device(variable != nullptr && *variable != 0 ? variable : "opencl:0", options);
}

/// That device, opened once for all the tests of a program. It is never closed, since a driver may
/// have shut down by the time static objects are destroyed.
inline Device& test_device() {
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
  static Device* const device = open_test_device().release();
  return *device;
}

/// A name that nothing has yet.
inline std::filesystem::path scratch_folder() {
  return std::filesystem::temp_directory_path() /
         ("lehmer-kernel-" + std::to_string(std::random_device{}()));
}

/// 64 items, or the 32 that are all that some drivers give, whatever they report.
inline std::uint32_t test_group_size() {
  try {
    test_device().build({{"empty", {64}}});
    return 64;
  } catch (const GroupTooLarge&) {
    return 32;
  }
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
