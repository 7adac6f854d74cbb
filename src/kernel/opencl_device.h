#pragma once

#include "discovery.h"

namespace lehmer::kernel::opencl {

/// The most registers an item may have on an NVIDIA card if the header's groups are to fit.
unsigned nvidia_register_limit(const ir::Header& header);

/// As in ir::Traits, from a name such as "gfx90a:xnack-"; 0 for any other name.
unsigned amd_architecture(std::string_view name);

std::unique_ptr<Device> open_device(const DeviceInfo& info, const DeviceOptions& options);

}  // namespace lehmer::kernel::opencl
