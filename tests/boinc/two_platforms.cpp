// Shows two PoCL devices as an Intel GPU and an AMD GPU, each number 0 of a platform of its own.
// All else goes to the real OpenCL loader.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace {

/// A platform's handle is the address of its entry here.
constexpr std::array kMakers{"Intel(R) Corporation", "Advanced Micro Devices, Inc."};

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name));
}

cl_platform_id real_platform() {
  cl_platform_id platform = nullptr;
  real<decltype(clGetPlatformIDs)>("clGetPlatformIDs")(1, &platform, nullptr);
  return platform;
}

cl_device_id real_device(std::ptrdiff_t index) {
  std::array<cl_device_id, kMakers.size()> devices{};
  real<decltype(clGetDeviceIDs)>("clGetDeviceIDs")(real_platform(), CL_DEVICE_TYPE_ALL,
                                                   devices.size(), devices.data(), nullptr);
  return devices[index];
}

cl_int answer(const void* data, std::size_t size, std::size_t room, void* value,
              std::size_t* used) {
  if (value != nullptr) {
    std::memcpy(value, data, std::min(size, room));
  }
  if (used != nullptr) {
    *used = size;
  }
  return CL_SUCCESS;
}

}  // namespace

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  const std::array handles{&kMakers[0], &kMakers[1]};
  if (count != nullptr) {
    *count = handles.size();
  }
  return answer(&handles, sizeof handles, room * sizeof(cl_platform_id), platforms, nullptr);
}

cl_int clGetPlatformInfo(cl_platform_id /*platform*/, cl_platform_info which, std::size_t room,
                         void* value, std::size_t* used) {
  return real<decltype(clGetPlatformInfo)>("clGetPlatformInfo")(real_platform(), which, room, value,
                                                                used);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint /*room*/,
                      cl_device_id* devices, cl_uint* count) {
  if ((type & CL_DEVICE_TYPE_GPU) == 0) {
    return CL_DEVICE_NOT_FOUND;
  }
  if (devices != nullptr) {
    *devices = real_device(reinterpret_cast<const char* const*>(platform) - kMakers.data());
  }
  if (count != nullptr) {
    *count = 1;
  }
  return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info which, std::size_t room, void* value,
                       std::size_t* used) {
  if (which == CL_DEVICE_TYPE) {
    const cl_device_type gpu = CL_DEVICE_TYPE_GPU;
    return answer(&gpu, sizeof gpu, room, value, used);
  }
  if (which == CL_DEVICE_VENDOR || which == CL_DEVICE_NAME || which == CL_DRIVER_VERSION) {
    const char* const maker = kMakers[device == real_device(0) ? 0 : 1];
    return answer(maker, std::strlen(maker) + 1, room, value, used);
  }
  return real<decltype(clGetDeviceInfo)>("clGetDeviceInfo")(device, which, room, value, used);
}
