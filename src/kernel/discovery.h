#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "device.h"

namespace lehmer::kernel {

struct DeviceOptions {
  /// Where built kernels and the verdicts of probes are kept. Empty: nowhere.
  std::filesystem::path cache_folder{};
  /// Where the source of each kernel is written. Empty: nowhere.
  std::filesystem::path dump_folder{};
  /// Of the thread pool. 0: one for each processor.
  unsigned threads = 0;
  /// Whether "best" may end on the thread pool, and who is told if it does. Empty: standard error.
  bool may_fall_back = true;
  std::function<void(const std::string&)> announce{};
};

/// The devices of a route; for OpenCL, every device of every platform. A driver that is absent or
/// broken adds no device, but one line to `problems`.
std::vector<DeviceInfo> list_devices(Route route, std::vector<std::string>* problems = nullptr);

/// Throws DeviceError, with the reason, if the device is absent or kernels cannot be built for it.
std::unique_ptr<Device> open_device(Route route, unsigned index, const DeviceOptions& options = {});

/// By name: "cuda:N", "opencl:N", "cpu", or "best", which is the first GPU that opens, else the
/// thread pool. No other name ever gives another device than it says.
std::unique_ptr<Device> open_device(std::string_view name, const DeviceOptions& options = {});

}  // namespace lehmer::kernel
