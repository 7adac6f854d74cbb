#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>
#include <string_view>
#include <vector>

#include "shared_library.h"

namespace lehmer::kernel::opencl {

struct Api {
  SharedLibrary library{kIsWindows ? "OpenCL.dll" : "libOpenCL.so.1"};

  Entry<decltype(clGetPlatformIDs)> platform_ids{library, "clGetPlatformIDs"};
  Entry<decltype(clGetPlatformInfo)> platform_info{library, "clGetPlatformInfo"};
  Entry<decltype(clGetDeviceIDs)> device_ids{library, "clGetDeviceIDs"};
  Entry<decltype(clGetDeviceInfo)> device_info{library, "clGetDeviceInfo"};

  Entry<decltype(clCreateContext)> context_create{library, "clCreateContext"};
  Entry<decltype(clReleaseContext)> context_release{library, "clReleaseContext"};
  Entry<decltype(clCreateCommandQueue)> queue_create{library, "clCreateCommandQueue"};
  Entry<decltype(clReleaseCommandQueue)> queue_release{library, "clReleaseCommandQueue"};
  Entry<decltype(clFlush)> flush{library, "clFlush"};
  Entry<decltype(clEnqueueMarkerWithWaitList)> mark{library, "clEnqueueMarkerWithWaitList"};
  Entry<decltype(clGetEventInfo)> event_info{library, "clGetEventInfo"};
  Entry<decltype(clReleaseEvent)> event_release{library, "clReleaseEvent"};

  Entry<decltype(clCreateBuffer)> buffer_create{library, "clCreateBuffer"};
  Entry<decltype(clReleaseMemObject)> buffer_release{library, "clReleaseMemObject"};
  Entry<decltype(clEnqueueWriteBuffer)> write{library, "clEnqueueWriteBuffer"};
  Entry<decltype(clEnqueueReadBuffer)> read{library, "clEnqueueReadBuffer"};
  Entry<decltype(clEnqueueCopyBuffer)> copy{library, "clEnqueueCopyBuffer"};
  Entry<decltype(clEnqueueFillBuffer)> fill{library, "clEnqueueFillBuffer"};

  Entry<decltype(clCreateProgramWithSource)> from_source{library, "clCreateProgramWithSource"};
  Entry<decltype(clCreateProgramWithBinary)> from_binary{library, "clCreateProgramWithBinary"};
  Entry<decltype(clBuildProgram)> program_build{library, "clBuildProgram"};
  Entry<decltype(clGetProgramBuildInfo)> build_info{library, "clGetProgramBuildInfo"};
  Entry<decltype(clGetProgramInfo)> program_info{library, "clGetProgramInfo"};
  Entry<decltype(clReleaseProgram)> program_release{library, "clReleaseProgram"};
  Entry<decltype(clCreateKernel)> kernel_create{library, "clCreateKernel"};
  Entry<decltype(clGetKernelWorkGroupInfo)> kernel_info{library, "clGetKernelWorkGroupInfo"};
  Entry<decltype(clSetKernelArg)> set_argument{library, "clSetKernelArg"};
  Entry<decltype(clReleaseKernel)> kernel_release{library, "clReleaseKernel"};
  Entry<decltype(clEnqueueNDRangeKernel)> launch{library, "clEnqueueNDRangeKernel"};
};

/// Throws DeviceError if no OpenCL loader is installed.
const Api& api();

/// Throws DeviceError or OutOfMemory unless `status` is success.
void check(cl_int status, const char* function);

template <class Signature, class... Arguments>
void call(const Entry<Signature>& function, Arguments... arguments) {
  check(function(arguments...), function.name());
}

/// The answer of one of the clGet...Info functions.
template <class T, class Signature, class... Arguments>
T query(const Entry<Signature>& function, Arguments... arguments) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t bytes = 0;
    call(function, arguments..., std::size_t{0}, nullptr, &bytes);
    value.resize(bytes + 1);
    call(function, arguments..., value.size(), value.data(), nullptr);
    value.resize(value.find('\0'));
  } else {
    call(function, arguments..., sizeof(T), &value, nullptr);
  }
  return value;
}

template <class T>
T property(cl_device_id device, cl_device_info which) {
  return query<T>(api().device_info, device, which);
}

/// Whether NVIDIA's compiler builds for the device, and so takes PTX and its own options.
bool is_nvidia(cl_device_id device);

/// Every device of every platform that answers; a line in `problems` for each that does not.
std::vector<cl_device_id> device_ids(std::vector<std::string>& problems);
std::vector<DeviceInfo> list_devices(std::vector<std::string>& problems);

}  // namespace lehmer::kernel::opencl
