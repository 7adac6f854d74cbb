#pragma once

#include <memory>

#include "app/devices.h"
#include "app/options.h"

namespace lehmer {

/// The devices that the drivers report.
Inventory this_machine();

/// A backend on the first route of the placement that works. It opens the device on first use, and
/// again after the device was lost. `sharers` is the number of workers that share the CPU.
std::unique_ptr<Backend> open_backend(const Placement& placement, const Options& options,
                                      int sharers, Notify notify);

}  // namespace lehmer
