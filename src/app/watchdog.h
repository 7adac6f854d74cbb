#pragma once

#include <functional>
#include <memory>

#include "kernel/device.h"

namespace lehmer {

using DeviceOpener = std::function<std::unique_ptr<kernel::Device>()>;

/// Opens a device whose every call is watched, the opening and the closing too. If one has not
/// returned after `seconds`, or eight times that for a compiler, `on_hang` is called on another
/// thread, with the time. Time in which the whole process is frozen does not count.
std::unique_ptr<kernel::Device> open_watched(const DeviceOpener& open, unsigned seconds,
                                             std::function<void(unsigned)> on_hang);

}  // namespace lehmer
