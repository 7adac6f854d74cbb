#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include "engine/gpu/gpu_engine.h"

/// Finding out whether a plan works on a device.
namespace lehmer::gpu {

using SharedBlueprint = std::shared_ptr<const Blueprint>;

/// A plan's kernels built and ran, but gave a wrong value.
class WrongAnswer : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct MemoryNeed {
  std::uint64_t bytes = 0;
  std::uint64_t largest_buffer = 0;
};

/// The most that an engine with this many registers allocates.
MemoryNeed memory_need(const Blueprint& blueprint, int registers);

/// Builds the kernels of a squaring for several plans at once, and with `readable` the one that
/// reads its result. Failures show when they are used.
void build_squarings(std::span<const SharedBlueprint> blueprints, bool readable = false);

/// An engine that can only be timed. Throws as `checked_engine` does.
std::unique_ptr<GpuEngine> timing_engine(kernel::Device& device, const SharedBlueprint& blueprint);

/// The seconds for one squaring, from a short trial. Throws WrongAnswer if its own checks fail.
/// `earlier` is the result of this engine's last trial, if it has had one.
double time_trial(GpuEngine& engine, double earlier = 0);

/// An engine that has agreed with GMP, with `factoring` also in P-1's products. Throws WrongAnswer,
/// EngineLost or the device's errors; an OutOfMemory says what is needed and what there is.
std::unique_ptr<GpuEngine> checked_engine(kernel::Device& device, const SharedBlueprint& blueprint,
                                          int registers, bool factoring = false);

/// Throws EngineLost unless the device can still move data, and so tells a plan that failed from a
/// device that did.
void require_alive(kernel::Device& device);

/// The text of each of a plan's kernels, those of a squaring first. Nothing is compiled.
std::vector<std::string> sources_of(kernel::Device& device, const Plan& plan, Exponent exponent,
                                    bool with_factoring = false);

}  // namespace lehmer::gpu
