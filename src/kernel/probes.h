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

/// Traced without its feature, a probe gives the same answer by the plain forms.
Probe make_probe(Feature feature, const DeviceInfo& device, Features traced_with);

/// Runs `program`, which was built from the probe's kernel.
bool gives_right_answer(Device& device, const Program& program, const Probe& probe);

}  // namespace lehmer::kernel
