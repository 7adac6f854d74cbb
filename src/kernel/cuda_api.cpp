#include "cuda_api.h"

#include <fmt/core.h>

namespace lehmer::kernel::cuda {
namespace {

/// NVIDIA's OpenCL compiler adds a few bytes of its own to a kernel's local memory.
constexpr std::size_t kSpareLocalBytes = 1024;

DeviceInfo describe(unsigned index) {
  using enum DeviceAttribute;
  const int device = device_at(index);
  std::array<char, 256> name{};
  call(api().device_name, name.data(), static_cast<int>(name.size() - 1), device);
  std::size_t memory_bytes = 0;
  call(api().device_memory, &memory_bytes, device);
  const int version = driver_version();
  const std::size_t local_bytes = attribute(device, kSharedPerBlock);
  const std::size_t opt_in_bytes = attribute(device, kSharedPerBlockOptIn);
  return {
      .route = Route::kCuda,
      .index = index,
      .name = name.data(),
      .vendor = "NVIDIA Corporation",
      .driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
      .pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", attribute(device, kPciDomain),
                                 attribute(device, kPciBus), attribute(device, kPciDevice)),
      .is_gpu = true,
      .has_fp64 = true,
      .compute_units = attribute(device, kMultiprocessors),
      .max_group_size = attribute(device, kMaxThreadsPerBlock),
      .local_bytes = local_bytes,
      .memory_bytes = memory_bytes,
      .max_buffer_bytes = memory_bytes,
      .large_local_bytes = opt_in_bytes > local_bytes ? opt_in_bytes - kSpareLocalBytes : 0,
      .local_bytes_per_unit = attribute(device, kSharedPerMultiprocessor),
      .registers_per_unit = attribute(device, kRegistersPerMultiprocessor),
      .cache_bytes = attribute(device, kL2Bytes),
      .subgroup_width = kSubgroupSize,
      .architecture = 10 * attribute(device, kMajor) + attribute(device, kMinor),
      .has_int64_atomics = true,
  };
}

}  // namespace

const Api& api() {
  static const Api loaded;
  return loaded;
}

void check(int status, const char* function) {
  if (status == 0) {
    return;
  }
  const char* name = nullptr;
  api().error_name(status, &name);
  const std::string message =
      fmt::format("{} failed: {} ({}).", function, name != nullptr ? name : "error", status);
  if (status == kOutOfMemory) {
    throw OutOfMemory{message};
  }
  throw DeviceError{message};
}

int driver_version() {
  int version = 0;
  call(api().driver_version, &version);
  return version;
}

int device_at(unsigned index) {
  int device = 0;
  call(api().device_get, &device, static_cast<int>(index));
  return device;
}

unsigned attribute(int device, DeviceAttribute which) {
  int value = 0;
  call(api().device_attribute, &value, which, device);
  return static_cast<unsigned>(value);
}

std::vector<DeviceInfo> list_devices() {
  call(api().init, 0U);
  int count = 0;
  call(api().device_count, &count);
  std::vector<DeviceInfo> devices;
  for (int index = 0; index < count; ++index) {
    devices.push_back(describe(index));
  }
  return devices;
}

}  // namespace lehmer::kernel::cuda
