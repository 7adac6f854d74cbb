#include "opencl_api.h"

#include <CL/cl_ext.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "discovery.h"
#include "opencl_device.h"

namespace lehmer::kernel::opencl {
namespace {

// Vendors' queries that not every version of the Khronos headers has.
constexpr cl_device_info kPciBusInfoKhr = 0x410F;
constexpr cl_device_info kMajorNv = 0x4000;
constexpr cl_device_info kMinorNv = 0x4001;
constexpr cl_device_info kWavefrontWidthAmd = 0x4043;
constexpr cl_device_info kPciBusNv = 0x4008;
constexpr cl_device_info kPciSlotNv = 0x4009;
constexpr cl_device_info kPciDomainNv = 0x400A;
constexpr cl_device_info kTopologyAmd = 0x4037;
constexpr cl_device_info kBoardNameAmd = 0x4038;

struct TopologyAmd {
  cl_uint type;  ///< 1 for PCI Express.
  std::array<cl_uchar, 17> unused;
  cl_uchar bus;
  cl_uchar device;
  cl_uchar function;
};

/// The errors that a correct program can meet.
std::string_view error_name(cl_int status) {
  constexpr std::array<std::pair<cl_int, std::string_view>, 9> kNames{{
      {CL_DEVICE_NOT_AVAILABLE, "the device is not available"},
      {CL_COMPILER_NOT_AVAILABLE, "the driver has no compiler"},
      {CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device is out of memory"},
      {CL_OUT_OF_RESOURCES, "the device failed or is out of resources"},
      {CL_OUT_OF_HOST_MEMORY, "the host is out of memory"},
      {CL_INVALID_COMMAND_QUEUE, "the queue is lost"},
      {CL_INVALID_WORK_GROUP_SIZE, "the group size is refused"},
      {CL_INVALID_BUFFER_SIZE, "the buffer size is refused"},
      {CL_PLATFORM_NOT_FOUND_KHR, "no OpenCL driver is installed"},
  }};
  for (const auto& [code, name] : kNames) {
    if (code == status) {
      return name;
    }
  }
  return "OpenCL error";
}

bool has_extension(cl_device_id device, std::string_view name) {
  const std::string list = ' ' + property<std::string>(device, CL_DEVICE_EXTENSIONS) + ' ';
  return list.find(fmt::format(" {} ", name)) != std::string::npos;
}

/// For queries that a driver may refuse although it lists their extension.
template <class T>
T property_or_zero(cl_device_id device, cl_device_info which) {
  try {
    return property<T>(device, which);
  } catch (const DeviceError&) {
    return T{};
  }
}

std::string pci_address(cl_device_id device) {
  const auto format = [](cl_uint domain, cl_uint bus, cl_uint slot, cl_uint function) {
    return (domain | bus | slot | function) == 0
               ? std::string{}
               : fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, slot, function);
  };
  if (has_extension(device, "cl_khr_pci_bus_info")) {
    return std::apply(format, property_or_zero<std::array<cl_uint, 4>>(device, kPciBusInfoKhr));
  }
  if (has_extension(device, "cl_nv_device_attribute_query")) {
    const auto slot = property_or_zero<cl_uint>(device, kPciSlotNv);
    return format(property_or_zero<cl_uint>(device, kPciDomainNv),
                  property_or_zero<cl_uint>(device, kPciBusNv), slot >> 3U, slot & 7U);
  }
  if (has_extension(device, "cl_amd_device_attribute_query")) {
    const auto topology = property_or_zero<TopologyAmd>(device, kTopologyAmd);
    return topology.type == 1 ? format(0, topology.bus, topology.device, topology.function) : "";
  }
  return "";
}

/// AMD's drivers name only the chip, as "gfx906".
std::string device_name(cl_device_id device) {
  const auto name = property<std::string>(device, CL_DEVICE_NAME);
  const std::string board = has_extension(device, "cl_amd_device_attribute_query")
                                ? property_or_zero<std::string>(device, kBoardNameAmd)
                                : "";
  return board.empty() ? name : fmt::format("{} ({})", board, name);
}

/// NVIDIA's OpenCL hides these figures, but the same driver tells them through CUDA. Any card of
/// the same model will do where CUDA does not list this one.
void add_cuda_figures(DeviceInfo& info) {
  const std::vector<DeviceInfo> cards = kernel::list_devices(Route::kCuda);
  auto card = std::ranges::find(cards, info.pci_address, &DeviceInfo::pci_address);
  if (card == cards.end()) {
    card = std::ranges::find(cards, info.name, &DeviceInfo::name);
  }
  if (card != cards.end()) {
    info.large_local_bytes = card->large_local_bytes;
    info.local_bytes_per_unit = card->local_bytes_per_unit;
    info.registers_per_unit = card->registers_per_unit;
    info.cache_bytes = card->cache_bytes;
  }
}

DeviceInfo describe(cl_device_id device, unsigned index) {
  auto* const platform = property<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  DeviceInfo info{
      .route = Route::kOpenCl,
      .index = index,
      .name = device_name(device),
      .vendor = property<std::string>(device, CL_DEVICE_VENDOR),
      .driver = fmt::format(
          "{}, {}", property<std::string>(device, CL_DRIVER_VERSION),
          query<std::string>(api().platform_info, platform, cl_uint{CL_PLATFORM_VERSION})),
      .pci_address = pci_address(device),
      // A simulator claims to be of every type.
      .is_gpu = (property<cl_device_type>(device, CL_DEVICE_TYPE) &
                 (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) == CL_DEVICE_TYPE_GPU,
      .has_fp64 = has_extension(device, "cl_khr_fp64"),
      .compute_units = property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
      .max_group_size =
          static_cast<unsigned>(property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
      .local_bytes = property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
      .memory_bytes = property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
      .max_buffer_bytes = property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      .has_int64_atomics = has_extension(device, "cl_khr_int64_base_atomics"),
  };
  // CL_DEVICE_GLOBAL_MEM_CACHE_SIZE is not used: on GPUs it often means the first-level cache.
  if (is_nvidia(device)) {
    add_cuda_figures(info);
    info.subgroup_width = kSubgroupSize;
    info.architecture = 10 * property_or_zero<cl_uint>(device, kMajorNv) +
                        property_or_zero<cl_uint>(device, kMinorNv);
  } else if (has_extension(device, "cl_amd_device_attribute_query")) {
    info.subgroup_width = property_or_zero<cl_uint>(device, kWavefrontWidthAmd);
    info.architecture = amd_architecture(property<std::string>(device, CL_DEVICE_NAME));
  }
  return info;
}

}  // namespace

unsigned amd_architecture(std::string_view name) {
  // The last two digits, minor and stepping, are hexadecimal; those before them are decimal.
  unsigned digits = 0;
  if (name.starts_with("gfx")) {
    std::from_chars(name.data() + 3, name.data() + name.size(), digits, 16);
  }
  const auto digit = [digits](unsigned place) { return digits >> (4 * place) & 15U; };
  return 10000 * digit(3) + 1000 * digit(2) + 100 * digit(1) + digit(0);
}

const Api& api() {
  static const Api loaded;
  return loaded;
}

void check(cl_int status, const char* function) {
  if (status == CL_SUCCESS) {
    return;
  }
  const std::string message =
      fmt::format("{} failed: {} ({}).", function, error_name(status), status);
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_INVALID_BUFFER_SIZE) {
    throw OutOfMemory{message};
  }
  throw DeviceError{message};
}

bool is_nvidia(cl_device_id device) { return has_extension(device, "cl_nv_compiler_options"); }

std::vector<cl_device_id> device_ids(std::vector<std::string>& problems) {
  cl_uint count = 0;
  call(api().platform_ids, 0U, nullptr, &count);
  check(count == 0 ? CL_PLATFORM_NOT_FOUND_KHR : CL_SUCCESS, api().platform_ids.name());
  std::vector<cl_platform_id> platforms(count);
  call(api().platform_ids, count, platforms.data(), nullptr);

  std::vector<cl_device_id> devices;
  for (std::size_t number = 0; number < platforms.size(); ++number) {
    try {
      const cl_int status =
          api().device_ids(platforms[number], CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
      if (status == CL_DEVICE_NOT_FOUND || (status == CL_SUCCESS && count == 0)) {
        continue;
      }
      check(status, api().device_ids.name());
      std::vector<cl_device_id> found(count);
      call(api().device_ids, platforms[number], CL_DEVICE_TYPE_ALL, count, found.data(), nullptr);
      devices.insert(devices.end(), found.begin(), found.end());
    } catch (const DeviceError& error) {
      problems.push_back(fmt::format("OpenCL platform {}: {}", number, error.what()));
    }
  }
  if (devices.empty() && problems.empty()) {
    problems.emplace_back("No OpenCL driver has a device.");
  }
  return devices;
}

std::vector<DeviceInfo> list_devices(std::vector<std::string>& problems) {
  const std::vector<cl_device_id> ids = device_ids(problems);
  std::vector<DeviceInfo> devices;
  for (unsigned index = 0; index < ids.size(); ++index) {
    try {
      devices.push_back(describe(ids[index], index));
    } catch (const DeviceError& error) {
      problems.push_back(fmt::format("OpenCL device {}: {}", index, error.what()));
    }
  }
  return devices;
}

}  // namespace lehmer::kernel::opencl
