#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "engine/backend.h"
#include "engine/gpu/plan.h"
#include "kernel/device.h"

namespace lehmer {

/// The fastest plan that a tuning found, and what it was asked.
struct TunedPlan {
  Exponent exponent = 0;
  TransformChoice choice{};
  gpu::Plan plan;
};

/// Takes a lock that all processes see, until the result is dropped or its process dies. Null if
/// another holds it.
using TryLock = std::function<std::shared_ptr<void>()>;

struct GpuOptions {
  Notify notify = [](const std::string&) {};
  /// Where the plans that were chosen, and what failed, are remembered. Empty: nowhere.
  std::filesystem::path cache{};
  /// Another version generates other kernels, so it starts with a clean record.
  std::string version{};
  /// The file that receives the source and the log of what failed. Empty: none.
  std::filesystem::path report{};
  /// Tells a process that is still building from one that died building. Without it, deaths are
  /// not remembered.
  TryLock try_lock = [] { return nullptr; };
  /// For this device and driver, oldest first.
  std::vector<TunedPlan> tuned{};
};

/// Engines from generated kernels. Each is checked against GMP before it is handed out; a plan that
/// fails to build or to agree gives way to a plainer one, with a line through `notify`. If the
/// device is lost, `make_engine` throws EngineLost, and only a newly opened one can go on.
std::unique_ptr<Backend> make_gpu_backend(std::unique_ptr<kernel::Device> device,
                                          GpuOptions options);

}  // namespace lehmer
