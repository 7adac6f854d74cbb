#include "engine/gpu/blueprint.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

namespace lehmer::gpu {

LazyKernel::LazyKernel(kernel::Device& device, std::function<TracedKernel()> trace)
    : built_{std::async(std::launch::deferred, [&device, trace = std::move(trace)] {
        const TracedKernel traced = trace();
        return Built{device.build(traced.code), traced.groups};
      })} {}

kernel::Launch LazyKernel::launch(std::vector<kernel::Argument> arguments) const {
  return {&program(), {built_.get().groups}, std::move(arguments)};
}

Blueprint::RingKernels::RingKernels(kernel::Device& device, const Job& job, std::size_t ring)
    : rows{job, ring},
      square{device, [this] { return rows.kernel(RowWork::kSquare); }},
      multiply{device, [this] { return rows.kernel(RowWork::kMultiply); }},
      make_factor{device, [this] { return rows.kernel(RowWork::kMakeFactor); }},
      multiply_by_difference{device,
                             [this] { return rows.kernel(RowWork::kMultiplyByDifference); }},
      combine{device, [this] { return rows.combine(); }} {
  if (job.plan.middle) {
    const MiddlePass& pass = middle.emplace(job, ring);
    for (const Direction direction : {Direction::kForward, Direction::kInverse}) {
      middle_kernels.emplace_back(device, [&pass, direction] { return pass.transform(direction); });
    }
  }
}

Blueprint::Blueprint(kernel::Device& device, const Plan& plan, std::uint32_t exponent)
    : job{make_job(plan, exponent)},
      columns{job},
      read{device, [this] { return columns.kernel(ColumnWork::kRead); }},
      write{device, [this] { return columns.kernel(ColumnWork::kWrite); }} {
  for (std::size_t ring = 0; ring < job.rings.size(); ++ring) {
    rings.push_back(std::make_unique<RingKernels>(device, job, ring));
  }
  for (const ColumnWork work : plan.fused
                                   ? std::vector{ColumnWork::kCarry}
                                   : std::vector{ColumnWork::kCarryOut, ColumnWork::kCarryIn}) {
    carry.emplace_back(device, [this, work] { return columns.kernel(work); });
    tripling_carry.emplace_back(device, [this, work] { return columns.kernel(work, true); });
  }
}

std::vector<const LazyKernel*> Blueprint::hot_kernels() const {
  std::vector<const LazyKernel*> kernels;
  for (const LazyKernel& part : carry) {
    kernels.push_back(&part);
  }
  for (const auto& ring : rings) {
    kernels.push_back(&ring->square);
    for (const LazyKernel& middle : ring->middle_kernels) {
      kernels.push_back(&middle);
    }
  }
  return kernels;
}

std::vector<const LazyKernel*> Blueprint::all_kernels() const {
  std::vector<const LazyKernel*> kernels = hot_kernels();
  for (const auto& ring : rings) {
    kernels.insert(kernels.end(), {&ring->multiply, &ring->combine});
  }
  kernels.insert(kernels.end(), {&read, &write});
  return kernels;
}

std::vector<const LazyKernel*> Blueprint::factoring_kernels() const {
  std::vector<const LazyKernel*> kernels;
  for (const LazyKernel& part : tripling_carry) {
    kernels.push_back(&part);
  }
  for (const auto& ring : rings) {
    kernels.insert(kernels.end(), {&ring->make_factor, &ring->multiply_by_difference});
  }
  return kernels;
}

void build_in_parallel(std::span<const LazyKernel* const> kernels, unsigned threads) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers;
  while (workers.size() < std::min<std::size_t>(threads, kernels.size())) {
    workers.emplace_back([&] {
      for (std::size_t i = next++; i < kernels.size(); i = next++) {
        kernels[i]->wait();
      }
    });
  }
}

}  // namespace lehmer::gpu
