// NVIDIA's CUDA driver and its compiler, for an IdleCard. Settings are environment variables that
// begin with STUB_:
//
//   ABSENT         No library whose name has this text is installed.
//   FAILS          That function fails: cuInit, cuModuleLoadData or nvrtcCompileProgram.
//   NAME, DRIVER   The card's name, and the driver's version, as 12040.
//   NVRTC, CHIP    The compiler's major version, and the one architecture that it knows.

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "idle_card.h"
#include "kernel/cuda_api.h"

namespace {

using lehmer::kernel::cuda::DeviceAttribute;
using Object = IdleCard::Object;
using Clock = IdleCard::Clock;

/// The graph that launches go to instead of the card.
Object* capture = nullptr;

int setting(const char* variable, int otherwise) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::atoi(text) : otherwise;
}

int status_of(std::string_view function) {
  const char* const failing = std::getenv("STUB_FAILS");
  return failing != nullptr && function == failing ? 999 : 0;
}

template <class T, class Value>
int give(T* target, Value value) {
  *target = value;
  return 0;
}

int make(Object** handle, const char* kind) { return give(handle, idle_card.make(kind)); }

int finish() {
  idle_card.spin_until_at_most(0);
  return 0;
}

}  // namespace

// A function leaves out the last parameters if it has no use for them.
extern "C" {

// The program looks for a function in itself and in what is preloaded first, so any handle will do.
void* dlopen(const char* file, int mode) noexcept {
  const auto real = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"));
  const std::string_view name = file != nullptr ? file : "";
  const char* const absent = std::getenv("STUB_ABSENT");
  if (absent != nullptr && name.find(absent) != std::string_view::npos) {
    return real((std::string{name} + ".absent").c_str(), mode);
  }
  return real(name.starts_with("libcuda.") || name.starts_with("libnvrtc.") ? nullptr : file, mode);
}

int cuInit() { return status_of(__func__); }
int cuGetErrorName(int /*status*/, const char** name) { return give(name, "CUDA_ERROR_UNKNOWN"); }
int cuDriverGetVersion(int* version) { return give(version, setting("STUB_DRIVER", 12040)); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device) { return give(device, 0); }
int cuDeviceTotalMem_v2(std::size_t* bytes) { return give(bytes, std::size_t{1} << 32U); }
int cuDeviceGetName(char* name, int room) {
  const char* const other = std::getenv("STUB_NAME");
  std::strncpy(name, other != nullptr ? other : "NVIDIA stub", room);
  return 0;
}
int cuDeviceGetAttribute(int* value, DeviceAttribute which) {
  using enum DeviceAttribute;
  std::map<DeviceAttribute, int> values{{kMaxThreadsPerBlock, 1024},
                                        {kSharedPerBlock, 49152},
                                        {kMultiprocessors, 68},
                                        {kMajor, 7},
                                        {kMinor, 5}};
  return give(value, values[which]);
}

int cuDevicePrimaryCtxRetain(void** context) { return give(context, &idle_card); }
int cuDevicePrimaryCtxRelease_v2() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuStreamCreate(Object** stream) { return make(stream, "queue"); }
int cuStreamDestroy_v2(Object* stream) { return idle_card.release(stream); }
int cuStreamSynchronize() { return finish(); }

int cuEventCreate(Object** event) { return make(event, "event"); }
int cuEventDestroy_v2(Object* event) { return idle_card.release(event); }
int cuEventRecord(Object* event) {
  return give(&event->due, std::max(idle_card.due(), Clock::now()));
}
int cuEventQuery(const Object* event) {
  return Clock::now() < event->due ? lehmer::kernel::cuda::kNotReady : 0;
}
int cuEventElapsedTime(float* time, const Object* first, const Object* last) {
  return give(time, std::chrono::duration<float, std::milli>{last->due - first->due}.count());
}

int cuMemAlloc_v2(Object** buffer) { return make(buffer, "buffer"); }
int cuMemFree_v2(Object* buffer) { return idle_card.release(buffer); }
int cuMemcpyHtoDAsync_v2() { return finish(); }
int cuMemcpyDtoHAsync_v2() { return finish(); }
int cuMemcpyDtoDAsync_v2() { return 0; }
int cuMemsetD32Async() { return 0; }

int cuModuleLoadData(Object** module) {
  return status_of(__func__) != 0 ? status_of(__func__) : make(module, "program");
}
int cuModuleUnload(Object* module) { return idle_card.release(module); }
int cuModuleGetFunction(Object** function, Object* module) { return give(function, module); }
int cuFuncGetAttribute(int* most_items) { return give(most_items, 1024); }
int cuLaunchKernelEx() {
  capture != nullptr ? void(++capture->launches) : idle_card.queue(1);
  return 0;
}

int cuStreamBeginCapture_v2() { return make(&capture, "graph"); }
int cuStreamEndCapture(Object* /*stream*/, Object** graph) {
  return give(graph, std::exchange(capture, nullptr));
}
int cuGraphDestroy(Object* graph) { return idle_card.release(graph); }
int cuGraphInstantiateWithFlags(Object** batch, const Object* graph) {
  make(batch, "batch");
  return give(&(*batch)->launches, graph->launches);
}
int cuGraphExecDestroy(Object* batch) { return idle_card.release(batch); }
int cuGraphUpload() { return 0; }
int cuGraphLaunch(const Object* batch) {
  idle_card.queue(batch->launches);
  return 0;
}

const char* nvrtcGetErrorString() { return "NVRTC_ERROR_COMPILATION"; }
int nvrtcVersion(int* major, int* minor) {
  *minor = 0;
  return give(major, setting("STUB_NVRTC", 12));
}
int nvrtcGetNumSupportedArchs(int* count) { return give(count, 1); }
int nvrtcGetSupportedArchs(int* chip) { return give(chip, setting("STUB_CHIP", 75)); }
int nvrtcCreateProgram(Object** unit) { return make(unit, "source"); }
int nvrtcDestroyProgram(Object** unit) { return idle_card.release(*unit); }
int nvrtcCompileProgram() { return status_of(__func__); }
int nvrtcGetProgramLogSize(Object* /*unit*/, std::size_t* bytes) { return give(bytes, 0U); }
int nvrtcGetProgramLog() { return 0; }
int nvrtcGetCUBINSize(Object* /*unit*/, std::size_t* bytes) { return give(bytes, 1U); }
int nvrtcGetCUBIN() { return 0; }

}  // extern "C"
