#pragma once

#include <cstdint>
#include <vector>

#include "device.h"

namespace lehmer::kernel {

/// A small kernel that uses every operation of one feature, and the words that it must write.
struct Probe {
  Feature feature;
  ir::Kernel kernel;
  std::vector<std::uint32_t> expected;
};

Probe make_probe(Feature feature, const DeviceInfo& device);

/// Runs `program`, which was built from the probe's kernel.
bool gives_right_answer(Device& device, const Program& program, const Probe& probe);

}  // namespace lehmer::kernel
