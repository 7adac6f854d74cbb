#pragma once

#include <filesystem>
#include <memory>

#include "engine/backend.h"
#include "kernel/device.h"

namespace lehmer {

struct GpuOptions {
  Notify notify = [](const std::string&) {};
  /// Where the plans that were chosen are remembered. Empty: nowhere.
  std::filesystem::path cache{};
};

/// Engines from generated kernels. Each is checked against GMP before it is handed out; a plan that
/// fails to build or to agree gives way to a plainer one, with a line through `notify`.
std::unique_ptr<Backend> make_gpu_backend(std::unique_ptr<kernel::Device> device,
                                          GpuOptions options);

}  // namespace lehmer
