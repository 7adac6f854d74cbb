#pragma once

#include <array>
#include <vector>

#include "shared_library.h"

/// The part of the CUDA driver API in use, declared here so that building needs no toolkit.
namespace lehmer::kernel::cuda {

struct Context;
struct Event;
struct Function;
struct Graph;
struct GraphExec;
struct Module;
struct Stream;
using Pointer = std::uint64_t;

inline constexpr int kOutOfMemory = 2;
inline constexpr int kNotReady = 600;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr int kRelaxedCapture = 2;

enum class DeviceAttribute : int {
  kMaxThreadsPerBlock = 1,
  kSharedPerBlock = 8,
  kMultiprocessors = 16,
  kPciBus = 33,
  kPciDevice = 34,
  kL2Bytes = 38,
  kPciDomain = 50,
  kMajor = 75,
  kMinor = 76,
  kSharedPerMultiprocessor = 81,
  kRegistersPerMultiprocessor = 82,
  kSharedPerBlockOptIn = 97,
};

enum class FunctionAttribute : int { kMaxThreadsPerBlock = 0, kMaxDynamicShared = 8 };

/// A CUlaunchAttribute that turns on programmatic stream serialization.
struct EarlyLaunchAttribute {
  int id = 6;
  alignas(8) std::array<int, 16> value{1};
};

struct LaunchConfig {
  ir::Extent groups;
  ir::Extent group_size;
  unsigned shared_bytes = 0;
  Stream* stream = nullptr;
  EarlyLaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

struct Api {
  SharedLibrary library{kIsWindows ? "nvcuda.dll" : "libcuda.so.1"};

  Entry<int(unsigned)> init{library, "cuInit"};
  Entry<int(int, const char**)> error_name{library, "cuGetErrorName"};
  Entry<int(int*)> driver_version{library, "cuDriverGetVersion"};
  Entry<int(int*)> device_count{library, "cuDeviceGetCount"};
  Entry<int(int*, int)> device_get{library, "cuDeviceGet"};
  Entry<int(char*, int, int)> device_name{library, "cuDeviceGetName"};
  Entry<int(std::size_t*, int)> device_memory{library, "cuDeviceTotalMem_v2"};
  Entry<int(int*, DeviceAttribute, int)> device_attribute{library, "cuDeviceGetAttribute"};

  Entry<int(Context**, int)> context_retain{library, "cuDevicePrimaryCtxRetain"};
  Entry<int(int)> context_release{library, "cuDevicePrimaryCtxRelease_v2"};
  Entry<int(Context*)> context_set{library, "cuCtxSetCurrent"};

  Entry<int(Stream**, unsigned)> stream_create{library, "cuStreamCreate"};
  Entry<int(Stream*)> stream_destroy{library, "cuStreamDestroy_v2"};
  Entry<int(Stream*)> stream_synchronize{library, "cuStreamSynchronize"};
  Entry<int(Event**, unsigned)> event_create{library, "cuEventCreate"};
  Entry<int(Event*)> event_destroy{library, "cuEventDestroy_v2"};
  Entry<int(Event*, Stream*)> event_record{library, "cuEventRecord"};
  Entry<int(Event*)> event_query{library, "cuEventQuery"};
  Entry<int(float*, Event*, Event*)> event_elapsed{library, "cuEventElapsedTime"};

  Entry<int(Pointer*, std::size_t)> allocate{library, "cuMemAlloc_v2"};
  Entry<int(Pointer)> free{library, "cuMemFree_v2"};
  Entry<int(std::size_t*, std::size_t*)> memory_left{library, "cuMemGetInfo_v2"};
  Entry<int(Pointer, const void*, std::size_t, Stream*)> write{library, "cuMemcpyHtoDAsync_v2"};
  Entry<int(void*, Pointer, std::size_t, Stream*)> read{library, "cuMemcpyDtoHAsync_v2"};
  Entry<int(Pointer, Pointer, std::size_t, Stream*)> copy{library, "cuMemcpyDtoDAsync_v2"};
  Entry<int(Pointer, unsigned, std::size_t, Stream*)> fill{library, "cuMemsetD32Async"};

  Entry<int(Module**, const void*)> module_load{library, "cuModuleLoadData"};
  Entry<int(Module*)> module_unload{library, "cuModuleUnload"};
  Entry<int(Function**, Module*, const char*)> module_function{library, "cuModuleGetFunction"};
  Entry<int(int*, FunctionAttribute, Function*)> function_get{library, "cuFuncGetAttribute"};
  Entry<int(Function*, FunctionAttribute, int)> function_set{library, "cuFuncSetAttribute"};
  Entry<int(const LaunchConfig*, Function*, void**, void**)> launch{library, "cuLaunchKernelEx"};

  Entry<int(Stream*, int)> capture_begin{library, "cuStreamBeginCapture_v2"};
  Entry<int(Stream*, Graph**)> capture_end{library, "cuStreamEndCapture"};
  Entry<int(Graph*)> graph_destroy{library, "cuGraphDestroy"};
  Entry<int(GraphExec**, Graph*, std::uint64_t)> graph_instantiate{library,
                                                                   "cuGraphInstantiateWithFlags"};
  Entry<int(GraphExec*)> graph_exec_destroy{library, "cuGraphExecDestroy"};
  Entry<int(GraphExec*, Stream*)> graph_upload{library, "cuGraphUpload"};
  Entry<int(GraphExec*, Stream*)> graph_launch{library, "cuGraphLaunch"};
};

/// Throws DeviceError if the driver is not installed.
const Api& api();

/// Throws DeviceError or OutOfMemory unless `status` is success.
void check(int status, const char* function);

template <class Signature, class... Arguments>
void call(const Entry<Signature>& function, Arguments... arguments) {
  check(function(arguments...), function.name());
}

/// As 12040 for CUDA 12.4.
int driver_version();
int device_at(unsigned index);
unsigned attribute(int device, DeviceAttribute which);

std::vector<DeviceInfo> list_devices();

}  // namespace lehmer::kernel::cuda
