#include "engine/gpu/plan_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "engine/gpu/data_layout.h"
#include "engine/gpu/forwarding_device.h"
#include "engine/self_test.h"
#include "kernel/printer.h"

namespace lehmer::gpu {
namespace {

/// Each build takes about 100 MB.
constexpr unsigned kMostBuilds = 6;
/// The self-test needs two registers.
constexpr int kFewestRegisters = 2;
constexpr double kTrialSeconds = 0.02;

unsigned build_threads() {
  return std::clamp(std::thread::hardware_concurrency(), 1U, kMostBuilds);
}

std::unique_ptr<GpuEngine> build_engine(kernel::Device& device, const SharedBlueprint& blueprint,
                                        const std::vector<const LazyKernel*>& kernels,
                                        int registers) {
  const kernel::DeviceInfo& info = device.info();
  const MemoryNeed need = memory_need(*blueprint, registers);
  if (need.largest_buffer > info.max_buffer_bytes) {
    throw kernel::OutOfMemory{fmt::format("It needs a buffer of {} bytes; the device allows {}.",
                                          need.largest_buffer, info.max_buffer_bytes)};
  }
  if (need.bytes > info.memory_bytes) {
    throw kernel::OutOfMemory{fmt::format("It needs {} bytes of memory; the device has {}.",
                                          need.bytes, info.memory_bytes)};
  }
  build_in_parallel(kernels, build_threads());
  for (const LazyKernel* kernel : kernels) {
    std::ignore = kernel->program();
  }
  try {
    return std::make_unique<GpuEngine>(device, blueprint, registers);
  } catch (const kernel::OutOfMemory&) {
    throw kernel::OutOfMemory{
        fmt::format("It needs {} bytes of memory; less than that is free of the device's {}.",
                    need.bytes, info.memory_bytes)};
  }
}

class SourceCollector final : public ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  std::unique_ptr<kernel::Program> build(const kernel::ir::Kernel& code) override {
    const bool is_cuda = info().route == kernel::Route::kCuda;
    texts.push_back(print(code, is_cuda ? kernel::Dialect::kCuda : kernel::Dialect::kOpenCl));
    return nullptr;
  }

  std::vector<std::string> texts;
};

}  // namespace

MemoryNeed memory_need(const Blueprint& blueprint, int registers) {
  MemoryNeed need;
  const auto add = [&](std::uint64_t bytes, int count = 1) {
    need.bytes += bytes * count;
    need.largest_buffer = std::max(need.largest_buffer, bytes);
  };
  add(sizeof(StatusWords));
  add(blueprint.columns.tables().words().size_bytes());
  add(blueprint.columns.packet_size() * sizeof(std::int32_t));
  add(blueprint.columns.transfer_size() * sizeof(std::int32_t));
  const std::uint64_t elements = DataLayout{blueprint.job.plan}.elements();
  for (std::size_t ring = 0; ring < blueprint.rings.size(); ++ring) {
    const Blueprint::RingKernels& passes = *blueprint.rings[ring];
    add(passes.rows.tables().words().size_bytes());
    add(passes.middle ? passes.middle->tables().words().size_bytes() : 0);
    add(elements * blueprint.job.rings[ring]->element_bytes(), registers + 1);  // One is spare.
  }
  return need;
}

void build_squarings(std::span<const SharedBlueprint> blueprints, bool readable) {
  std::vector<const LazyKernel*> kernels;
  for (const SharedBlueprint& blueprint : blueprints) {
    std::ranges::copy(blueprint->hot_kernels(), std::back_inserter(kernels));
    if (readable) {
      kernels.push_back(&blueprint->read);
    }
  }
  build_in_parallel(kernels, build_threads());
}

std::unique_ptr<GpuEngine> timing_engine(kernel::Device& device, const SharedBlueprint& blueprint) {
  return build_engine(device, blueprint, blueprint->hot_kernels(), 1);
}

double time_trial(GpuEngine& engine, double earlier) {
  // Where one squaring fills the trial, the host's clock will do, and the data is there already.
  const auto start = std::chrono::steady_clock::now();
  double seconds = 0;
  if (earlier > kTrialSeconds) {
    engine.square(Register{0}, 1);
  } else {
    seconds = engine.time_squaring(kTrialSeconds);
  }
  if (!engine.check().good()) {
    throw WrongAnswer{"Its squarings fail their checks."};
  }
  const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - start;
  return seconds != 0 ? seconds : whole.count();
}

std::unique_ptr<GpuEngine> checked_engine(kernel::Device& device, const SharedBlueprint& blueprint,
                                          int registers, bool factoring) {
  std::vector<const LazyKernel*> kernels = blueprint->all_kernels();
  if (factoring) {
    std::ranges::copy(blueprint->factoring_kernels(), std::back_inserter(kernels));
  }
  // A plan is blamed only for a fault that repeats; a single one may be the hardware's.
  for (int trial = 0; trial < 2; ++trial) {
    auto engine = build_engine(device, blueprint, kernels, std::max(registers, kFewestRegisters));
    if (agrees_with_gmp(*engine) && (!factoring || factoring_agrees_with_gmp(*engine))) {
      engine->clear();
      return engine;
    }
  }
  throw WrongAnswer{"It disagrees with GMP."};
}

void require_alive(kernel::Device& device) {
  try {
    std::uint32_t word = 0;
    const auto buffer = device.allocate(sizeof word);
    device.fill(*buffer, 0, sizeof word, 0);
    device.read(*buffer, 0, std::as_writable_bytes(std::span{&word, 1}));
  } catch (const kernel::OutOfMemory&) {
    return;  // It is full, but it answers.
  } catch (const kernel::DeviceError& error) {
    throw EngineLost{error.what()};
  }
}

std::vector<std::string> sources_of(kernel::Device& device, const Plan& plan, Exponent exponent,
                                    bool with_factoring) {
  SourceCollector collector{device};
  const Blueprint blueprint{collector, plan, exponent};
  std::ranges::for_each(blueprint.all_kernels(), &LazyKernel::wait);
  if (with_factoring) {
    std::ranges::for_each(blueprint.factoring_kernels(), &LazyKernel::wait);
  }
  return collector.texts;
}

}  // namespace lehmer::gpu
