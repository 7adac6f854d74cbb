#pragma once

#include "discovery.h"

/// A device that interprets kernels on the host's threads, and checks every access.
namespace lehmer::kernel::pool {

/// With 0 threads, one for each processor.
DeviceInfo describe(unsigned threads);

std::unique_ptr<Device> open_device(const DeviceOptions& options);

}  // namespace lehmer::kernel::pool
