#include "discovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "cuda_api.h"
#include "cuda_device.h"
#include "opencl_api.h"
#include "opencl_device.h"
#include "pool_device.h"

namespace lehmer::kernel {
namespace {

std::unique_ptr<Device> open_best(const DeviceOptions& options) {
  std::vector<std::string> problems;
  for (const Route route : {Route::kCuda, Route::kOpenCl}) {
    for (const DeviceInfo& info : list_devices(route, &problems)) {
      try {
        if (info.is_gpu) {
          return open_device(route, info.index, options);
        }
      } catch (const DeviceError& error) {
        problems.emplace_back(error.what());
      }
    }
  }
  std::string reasons;
  for (const std::string& problem : problems) {
    reasons += ' ' + problem;
  }
  if (!options.may_fall_back) {
    throw DeviceError{"No GPU is usable, and the thread pool is forbidden." + reasons};
  }
  const std::string notice = "No GPU is usable, so kernels run on the thread pool." + reasons;
  if (options.announce) {
    options.announce(notice);
  } else {
    fmt::print(stderr, "{}\n", notice);
  }
  return open_device(Route::kCpu, 0, options);
}

}  // namespace

std::string DeviceInfo::id() const {
  if (route == Route::kCpu) {
    return index == 0 ? "cpu" : fmt::format("cpu:{}", index);
  }
  return fmt::format("{}:{}", route == Route::kCuda ? "cuda" : "opencl", index);
}

std::vector<DeviceInfo> list_devices(Route route, std::vector<std::string>* problems) {
  if (route == Route::kCpu) {
    return {pool::describe(0)};
  }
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
  if (route == Route::kCpu) {
    return pool::open_device(options);
  }
  return route == Route::kCuda ? cuda::open_device(*info, options)
                               : opencl::open_device(*info, options);
}

std::unique_ptr<Device> open_device(std::string_view name, const DeviceOptions& options) {
  if (name == "best") {
    return open_best(options);
  }
  if (name == "cpu") {
    return open_device(Route::kCpu, 0, options);
  }
  const bool is_cuda = name.starts_with("cuda:");
  if (is_cuda || name.starts_with("opencl:")) {
    const char* const end = name.data() + name.size();
    unsigned index = 0;
    const auto [rest, error] = std::from_chars(name.data() + name.find(':') + 1, end, index);
    if (error == std::errc{} && rest == end) {
      return open_device(is_cuda ? Route::kCuda : Route::kOpenCl, index, options);
    }
  }
  throw DeviceError{fmt::format("'{}' names no device; use cpu, opencl:N, cuda:N or best.", name)};
}

}  // namespace lehmer::kernel
