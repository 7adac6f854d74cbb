// An OpenCL driver for an IdleCard. Unlike the layer over PoCL, it takes no time to build or run.

#include <cstdint>
#include <string_view>

#include "idle_card.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace {

using Object = IdleCard::Object;

/// A launch blocks while more than this many are queued, as on NVIDIA's driver 580.
constexpr unsigned kQueueSize = 1024;

template <class Handle>
Handle make(const char* kind, cl_int* status) {
  *status = CL_SUCCESS;
  return idle_card.make<Handle>(kind);
}

/// The answer to a query. Numbers are little-endian, so one serves for every width.
cl_int answer(std::string_view bytes, std::size_t room, void* value, std::size_t* used) {
  bytes.copy(static_cast<char*>(value), room);
  if (used != nullptr) {
    *used = bytes.size();
  }
  return CL_SUCCESS;
}

cl_int answer(std::uint64_t number, std::size_t room, void* value, std::size_t* used) {
  return answer({reinterpret_cast<const char*>(&number), sizeof number}, room, value, used);
}

cl_int list_one(cl_uint room, void* handles, cl_uint* count) {
  if (count != nullptr) {
    *count = 1;
  }
  return answer(1, room * sizeof(void*), handles, nullptr);
}

cl_int finish() {
  idle_card.spin_until_at_most(0);
  return CL_SUCCESS;
}

}  // namespace

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  return list_one(room, platforms, count);
}
cl_int clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint room, cl_device_id* devices,
                      cl_uint* count) {
  return list_one(room, devices, count);
}
cl_int clGetPlatformInfo(cl_platform_id, cl_platform_info, size_t room, void* value, size_t* used) {
  return answer("OpenCL 3.0", room, value, used);
}
cl_int clGetDeviceInfo(cl_device_id, cl_device_info which, size_t room, void* value, size_t* used) {
  std::map<cl_device_info, std::uint64_t> numbers{
      {CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU},   {CL_DEVICE_MAX_COMPUTE_UNITS, 68},
      {CL_DEVICE_MAX_WORK_GROUP_SIZE, 1024},  {CL_DEVICE_LOCAL_MEM_SIZE, 49152},
      {CL_DEVICE_GLOBAL_MEM_SIZE, 1U << 31U}, {CL_DEVICE_MAX_MEM_ALLOC_SIZE, 1U << 30U}};
  return which == CL_DEVICE_EXTENSIONS
             ? answer("cl_khr_fp64 cl_nv_compiler_options", room, value, used)
             : answer(numbers[which], room, value, used);
}

cl_context clCreateContext(const cl_context_properties*, cl_uint, const cl_device_id*,
                           void (*)(const char*, const void*, size_t, void*), void*,
                           cl_int* status) {
  return make<cl_context>("context", status);
}
cl_command_queue clCreateCommandQueue(cl_context, cl_device_id, cl_command_queue_properties,
                                      cl_int* status) {
  return make<cl_command_queue>("queue", status);
}
cl_mem clCreateBuffer(cl_context, cl_mem_flags, size_t, void*, cl_int* status) {
  return make<cl_mem>("buffer", status);
}
cl_program clCreateProgramWithSource(cl_context, cl_uint, const char**, const size_t*,
                                     cl_int* status) {
  return make<cl_program>("program", status);
}
cl_kernel clCreateKernel(cl_program, const char*, cl_int* status) {
  return make<cl_kernel>("kernel", status);
}

cl_int clReleaseContext(cl_context context) { return idle_card.release(context); }
cl_int clReleaseCommandQueue(cl_command_queue queue) { return idle_card.release(queue); }
cl_int clReleaseMemObject(cl_mem buffer) { return idle_card.release(buffer); }
cl_int clReleaseProgram(cl_program program) { return idle_card.release(program); }
cl_int clReleaseKernel(cl_kernel kernel) { return idle_card.release(kernel); }
cl_int clReleaseEvent(cl_event event) { return idle_card.release(event); }

cl_int clBuildProgram(cl_program, cl_uint, const cl_device_id*, const char*,
                      void (*)(cl_program, void*), void*) {
  return CL_SUCCESS;
}
cl_int clGetProgramBuildInfo(cl_program, cl_device_id, cl_program_build_info, size_t room,
                             void* value, size_t* used) {
  return answer("", room, value, used);
}
cl_int clSetKernelArg(cl_kernel, cl_uint, size_t, const void*) { return CL_SUCCESS; }

cl_int clEnqueueNDRangeKernel(cl_command_queue, cl_kernel, cl_uint, const size_t*, const size_t*,
                              const size_t*, cl_uint, const cl_event*, cl_event*) {
  idle_card.spin_until_at_most(kQueueSize);
  idle_card.queue(1);
  return CL_SUCCESS;
}
cl_int clEnqueueWriteBuffer(cl_command_queue, cl_mem, cl_bool, size_t, size_t, const void*, cl_uint,
                            const cl_event*, cl_event*) {
  return finish();
}
cl_int clEnqueueReadBuffer(cl_command_queue, cl_mem, cl_bool, size_t, size_t, void*, cl_uint,
                           const cl_event*, cl_event*) {
  return finish();
}
cl_int clEnqueueFillBuffer(cl_command_queue, cl_mem, const void*, size_t, size_t, size_t, cl_uint,
                           const cl_event*, cl_event*) {
  return CL_SUCCESS;
}
cl_int clEnqueueCopyBuffer(cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, cl_uint,
                           const cl_event*, cl_event*) {
  return CL_SUCCESS;
}
cl_int clFlush(cl_command_queue) { return CL_SUCCESS; }

cl_int clEnqueueMarkerWithWaitList(cl_command_queue, cl_uint, const cl_event*, cl_event* event) {
  *event = idle_card.make<cl_event>("event");
  return CL_SUCCESS;
}
cl_int clGetEventInfo(cl_event event, cl_event_info, size_t room, void* value, size_t* used) {
  const bool is_done = IdleCard::Clock::now() >= reinterpret_cast<Object*>(event)->due;
  return answer(is_done ? CL_COMPLETE : CL_SUBMITTED, room, value, used);
}
