#pragma once

#include <functional>
#include <map>
#include <string>

#include "engine/gpu/planner.h"
#include "kernel/binary_cache.h"

namespace lehmer::gpu {

/// Measures how fast a GPU does each ring's butterflies and moves memory: once for each device and
/// driver, in a few milliseconds each. A CPU is too busy to time, and gets the nominal speeds.
class SpeedMeter {
 public:
  SpeedMeter(kernel::Device& device, const kernel::BinaryCache& cache)
      : device_{&device}, cache_{&cache} {}

  Speeds speeds(TransformType type);

 private:
  double slowness(const std::string& name, const std::function<double()>& measure);
  double ring_slowness(FieldKind field);
  double memory_slowness();

  kernel::Device* device_;
  const kernel::BinaryCache* cache_;
  std::map<std::string, double> known_;
};

}  // namespace lehmer::gpu
