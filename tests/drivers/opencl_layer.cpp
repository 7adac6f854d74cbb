// Stands between the program and PoCL. It shows PoCL's devices as GPUs, each number 0 of a platform
// of its own, and fails as it is told. Settings are environment variables that begin with LAYER_:
//
//   NAME, VERSION, EXTENSIONS   One device with these answers; without NAME, an Intel and an AMD.
//   ITEMS, LOCAL, BUFFER        Its limits, and MEMORY, which is also enforced.
//   REJECT, CRASH, SPOIL        A source with this text does not build, aborts, or does nothing.
//   REJECT_EVERY, SPOIL_ONLY    Only each nth such source, or only the nth.
//   REVERSE                     Groups run from last to first.
//   KERNEL_ITEMS, LAUNCH_ITEMS  The limit that each kernel reports, and one that shows at launch.
//   LOSE_AT, STALL_AT           That launch ruins the context, or never returns.
//
// It always refuses the options for OpenCL C above 1.2 and for inexact arithmetic.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

namespace {

/// A platform's handle is the address of its entry here.
constexpr std::array kMakers{"Intel(R) Corporation", "Advanced Micro Devices, Inc."};

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name));
}

#define REAL(name) real<decltype(name)>(#name)

/// 0 if it is not set.
cl_ulong number(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 0;
}

struct State {
  std::mutex mutex;
  /// For each variable, the sources that it has matched, numbered from 1.
  std::map<std::string, std::map<std::string, std::size_t>> matches;
  std::map<cl_mem, std::size_t> buffers;
  std::map<cl_program, bool> rejected;
  cl_ulong launches = 0;
  bool lost = false;
} state;

/// 0 if the source lacks the variable's text.
std::size_t match(const char* variable, const std::string& source) {
  const char* const text = std::getenv(variable);
  if (text == nullptr || source.find(text) == std::string::npos) {
    return 0;
  }
  const std::lock_guard lock{state.mutex};
  auto& known = state.matches[variable];
  return known.try_emplace(source, known.size() + 1).first->second;
}

bool is_rejected(cl_program program) {
  const std::lock_guard lock{state.mutex};
  return state.rejected[program];
}

cl_platform_id real_platform() {
  cl_platform_id platform = nullptr;
  REAL(clGetPlatformIDs)(1, &platform, nullptr);
  return platform;
}

cl_device_id real_device(std::ptrdiff_t index) {
  std::array<cl_device_id, kMakers.size()> devices{};
  REAL(clGetDeviceIDs)(real_platform(), CL_DEVICE_TYPE_ALL, devices.size(), devices.data(),
                       nullptr);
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
    *count = std::getenv("LAYER_NAME") != nullptr ? 1 : cl_uint{kMakers.size()};
  }
  return answer(&handles, sizeof handles, room * sizeof(cl_platform_id), platforms, nullptr);
}

cl_int clGetPlatformInfo(cl_platform_id /*platform*/, cl_platform_info which, std::size_t room,
                         void* value, std::size_t* used) {
  return REAL(clGetPlatformInfo)(real_platform(), which, room, value, used);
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
  const std::map<cl_device_info, const char*> texts{{CL_DEVICE_NAME, "LAYER_NAME"},
                                                    {CL_DEVICE_VENDOR, "LAYER_NAME"},
                                                    {CL_DEVICE_VERSION, "LAYER_VERSION"},
                                                    {CL_DRIVER_VERSION, "LAYER_VERSION"},
                                                    {CL_DEVICE_EXTENSIONS, "LAYER_EXTENSIONS"}};
  const std::map<cl_device_info, const char*> limits{{CL_DEVICE_MAX_WORK_GROUP_SIZE, "LAYER_ITEMS"},
                                                     {CL_DEVICE_LOCAL_MEM_SIZE, "LAYER_LOCAL"},
                                                     {CL_DEVICE_MAX_MEM_ALLOC_SIZE, "LAYER_BUFFER"},
                                                     {CL_DEVICE_GLOBAL_MEM_SIZE, "LAYER_MEMORY"}};
  if (const char* const text = texts.contains(which) ? std::getenv(texts.at(which)) : nullptr) {
    return answer(text, std::strlen(text) + 1, room, value, used);
  }
  if (const cl_ulong limit = limits.contains(which) ? number(limits.at(which)) : 0) {
    return answer(&limit, sizeof limit, room, value, used);
  }
  if (which == CL_DEVICE_VENDOR || which == CL_DEVICE_NAME || which == CL_DRIVER_VERSION) {
    const char* const maker = kMakers[device == real_device(0) ? 0 : 1];
    return answer(maker, std::strlen(maker) + 1, room, value, used);
  }
  return REAL(clGetDeviceInfo)(device, which, room, value, used);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint /*count*/, const char** texts,
                                     const std::size_t* /*lengths*/, cl_int* status) {
  std::string source = texts[0];
  const char* const extensions = std::getenv("LAYER_EXTENSIONS");
  const bool lacks_fp64 = extensions != nullptr && std::strstr(extensions, "fp64") == nullptr;
  const std::size_t rejected = match("LAYER_REJECT", source);
  const std::size_t spoiled = match("LAYER_SPOIL", source);
  const cl_ulong only = number("LAYER_SPOIL_ONLY");
  if (match("LAYER_CRASH", source) != 0) {
    std::abort();
  }
  const bool fails =
      (rejected != 0 && rejected % std::max<cl_ulong>(number("LAYER_REJECT_EVERY"), 1) == 0) ||
      (lacks_fp64 && source.find("double") != std::string::npos);
  if (spoiled != 0 && (only == 0 || only == spoiled)) {
    source = source.substr(0, source.find('{', source.find("__kernel"))) + "{}";
  }
  if (number("LAYER_REVERSE") != 0) {
    source.insert(0, "#define get_group_id(d) (get_num_groups(d) - 1 - get_group_id(d))\n");
  }
  const char* text = source.c_str();
  cl_program program = REAL(clCreateProgramWithSource)(context, 1, &text, nullptr, status);
  const std::lock_guard lock{state.mutex};
  state.rejected[program] = fails;
  return program;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
  for (const char* const refused : {"CL2", "CL3", "relaxed-math", "unsafe-math", "mad-enable"}) {
    if (std::strstr(options, refused) != nullptr) {
      return CL_INVALID_BUILD_OPTIONS;
    }
  }
  return is_rejected(program)
             ? CL_BUILD_PROGRAM_FAILURE
             : REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info which,
                             std::size_t room, void* value, std::size_t* used) {
  const std::string log = "error: this compiler does not know that\n" + std::string(44'000, '~');
  return is_rejected(program)
             ? answer(log.c_str(), log.size() + 1, room, value, used)
             : REAL(clGetProgramBuildInfo)(program, device, which, room, value, used);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info which, std::size_t room, void* value,
                                std::size_t* used) {
  const std::size_t most = number("LAYER_KERNEL_ITEMS");
  return which == CL_KERNEL_WORK_GROUP_SIZE && most != 0
             ? answer(&most, sizeof most, room, value, used)
             : REAL(clGetKernelWorkGroupInfo)(kernel, device, which, room, value, used);
}

// It gives no binaries, so that every source passes through the function above.
cl_int clGetProgramInfo(cl_program, cl_program_info, std::size_t, void*, std::size_t*) {
  return CL_INVALID_VALUE;
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, std::size_t, void*), void* data,
                           cl_int* status) {
  state.lost = false;
  return REAL(clCreateContext)(properties, count, devices, notify, data, status);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host,
                      cl_int* status) {
  const std::lock_guard lock{state.mutex};
  cl_ulong total = bytes;
  for (const auto& [buffer, size] : state.buffers) {
    total += size;
  }
  if (const cl_ulong memory = number("LAYER_MEMORY"); memory != 0 && total > memory) {
    *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return nullptr;
  }
  cl_mem buffer = REAL(clCreateBuffer)(context, flags, bytes, host, status);
  state.buffers[buffer] = bytes;
  return buffer;
}

cl_int clReleaseMemObject(cl_mem buffer) {
  const std::lock_guard lock{state.mutex};
  state.buffers.erase(buffer);
  return REAL(clReleaseMemObject)(buffer);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const std::size_t* offset, const std::size_t* items,
                              const std::size_t* group, cl_uint waits, const cl_event* awaited,
                              cl_event* event) {
  const cl_ulong launch = ++state.launches;
  while (launch == number("LAYER_STALL_AT")) {
    pause();
  }
  if (launch == number("LAYER_LOSE_AT")) {
    REAL(clFinish)(queue);
    state.lost = true;
  }
  const cl_ulong most = number("LAYER_LAUNCH_ITEMS");
  return state.lost ? CL_OUT_OF_RESOURCES
         : most != 0 && group[0] > most
             ? CL_INVALID_WORK_GROUP_SIZE
             : REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, waits,
                                            awaited, event);
}

cl_int clFlush(cl_command_queue queue) {
  return state.lost ? CL_INVALID_COMMAND_QUEUE : REAL(clFlush)(queue);
}
