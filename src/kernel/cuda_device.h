#pragma once

#include "discovery.h"

namespace lehmer::kernel::cuda {

std::unique_ptr<Device> open_device(DeviceInfo info, const DeviceOptions& options);

}  // namespace lehmer::kernel::cuda
