#include "discovery.h"

#include <fmt/core.h>

#include <algorithm>

#include "cuda_api.h"
#include "cuda_device.h"
#include "opencl_api.h"
#include "opencl_device.h"

namespace lehmer::kernel {

std::string DeviceInfo::id() const {
  return fmt::format("{}:{}", route == Route::kCuda ? "cuda" : "opencl", index);
}

std::vector<DeviceInfo> list_devices(Route route, std::vector<std::string>* problems) {
  std::vector<std::string> unwanted;
  std::vector<std::string>& notes = problems != nullptr ? *problems : unwanted;
  try {
    return route == Route::kCuda ? cuda::list_devices() : opencl::list_devices(notes);
  } catch (const DeviceError& error) {
    notes.emplace_back(error.what());
    return {};
  }
}

std::unique_ptr<Device> open_device(Route route, unsigned index, const DeviceOptions& options) {
  std::vector<std::string> problems;
  const std::vector<DeviceInfo> devices = list_devices(route, &problems);
  const auto info = std::ranges::find(devices, index, &DeviceInfo::index);
  if (info == devices.end()) {
    DeviceInfo wanted;
    wanted.route = route;
    wanted.index = index;
    throw DeviceError{fmt::format("There is no device {}{}", wanted.id(),
                                  problems.empty() ? "." : ": " + problems.front())};
  }
  return route == Route::kCuda ? cuda::open_device(*info, options)
                               : opencl::open_device(*info, options);
}

}  // namespace lehmer::kernel
