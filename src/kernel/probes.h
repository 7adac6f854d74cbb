#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "binary_cache.h"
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

struct Trial {
  Probe probe;
  std::string key;  ///< Of its verdict in the cache.
};

/// The features whose probes pass, now or as the cache remembers. A probe that took the device or
/// the process down is not run again; if it takes the device down now, throws DeviceError. One that
/// another has started counts as such only once it is older than `patience`.
Features run_trials(Device& device, const BinaryCache& cache, std::span<const Trial> trials,
                    std::chrono::milliseconds patience = std::chrono::seconds{15});

/// The features that NVIDIA's assembler takes for the card. No other is probed, since a compiler
/// that refuses a kernel may say so on standard error.
Features nvidia_candidates(const DeviceInfo& device);

}  // namespace lehmer::kernel
