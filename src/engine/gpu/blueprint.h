#pragma once

#include <future>
#include <memory>
#include <vector>

#include "engine/gpu/column_pass.h"
#include "engine/gpu/middle_pass.h"
#include "engine/gpu/row_pass.h"
#include "kernel/device.h"

namespace lehmer::gpu {

/// A kernel that is traced and built when it is first asked for, by whichever thread asks.
class LazyKernel {
 public:
  LazyKernel(kernel::Device& device, std::function<TracedKernel()> trace);

  void wait() const { built_.wait(); }
  /// Throws what the build threw.
  [[nodiscard]] const kernel::Program& program() const { return *built_.get().program; }
  [[nodiscard]] kernel::Launch launch(std::vector<kernel::Argument> arguments) const;

 private:
  struct Built {
    std::unique_ptr<kernel::Program> program;
    std::uint32_t groups;
  };
  std::shared_future<Built> built_;
};

/// The tables and kernels of a plan for one exponent. It holds no device memory, so several can be
/// made and built at once.
class Blueprint {
 public:
  /// The passes and kernels that serve one ring.
  struct RingKernels {
    RingKernels(kernel::Device& device, const Job& job, std::size_t ring);

    RowPass rows;
    std::optional<MiddlePass> middle;
    LazyKernel square;
    LazyKernel multiply;
    LazyKernel make_factor;
    LazyKernel multiply_by_difference;
    LazyKernel combine;
    std::vector<LazyKernel> middle_kernels;  ///< By direction, if there is a middle pass.
  };

  Blueprint(kernel::Device& device, const Plan& plan, std::uint32_t exponent);
  Blueprint(const Blueprint&) = delete;
  Blueprint& operator=(const Blueprint&) = delete;

  /// The kernels of a squaring, all that a primality test needs, and those that P-1 adds.
  [[nodiscard]] std::vector<const LazyKernel*> hot_kernels() const;
  [[nodiscard]] std::vector<const LazyKernel*> all_kernels() const;
  [[nodiscard]] std::vector<const LazyKernel*> factoring_kernels() const;

  Job job;
  ColumnPass columns;
  std::vector<std::unique_ptr<RingKernels>> rings;
  std::vector<LazyKernel> carry;  ///< One kernel or two, to be run in order.
  std::vector<LazyKernel> tripling_carry;
  LazyKernel read;
  LazyKernel write;
};

/// Builds the kernels on up to `threads` threads. A failure shows when that kernel is used.
void build_in_parallel(std::span<const LazyKernel* const> kernels, unsigned threads);

}  // namespace lehmer::gpu
