#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "device.h"

namespace lehmer::kernel {

struct DeviceOptions {
  /// Where built kernels and the verdicts of probes are kept. Empty: nowhere.
  std::filesystem::path cache_folder{};
  /// Where the source of each kernel is written. Empty: nowhere.
  std::filesystem::path dump_folder{};
};

/// The devices of a route; for OpenCL, every device of every platform. A driver that is absent or
/// broken adds no device, but one line to `problems`.
std::vector<DeviceInfo> list_devices(Route route, std::vector<std::string>* problems = nullptr);

/// Throws DeviceError, with the reason, if the device is absent or kernels cannot be built for it.
std::unique_ptr<Device> open_device(Route route, unsigned index, const DeviceOptions& options = {});

}  // namespace lehmer::kernel
