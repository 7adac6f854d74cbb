#pragma once

#include <memory>

#include "app/options.h"
#include "engine/gpu/gpu_backend.h"

namespace lehmer {

/// Opens a device under a watchdog, which ends the process with status 3 if the driver hangs.
/// Throws Failure.
std::unique_ptr<kernel::Device> open_gpu(const kernel::DeviceInfo& device, const Options& options,
                                         const Notify& notify);

/// Where the device's choices, failures and tuning are kept.
GpuOptions gpu_options(const kernel::DeviceInfo& device, const Options& options,
                       const Notify& notify);

}  // namespace lehmer
