#pragma once

#include <functional>
#include <string>

#include "arith/word_layout.h"
#include "engine/gpu/plan.h"
#include "engine/gpu/ring.h"
#include "kernel/group.h"

namespace lehmer::gpu {

/// What the kernels of all passes are generated from.
struct Job {
  Plan plan;
  Rings rings;
  arith::WordLayout words;
};

Job make_job(const Plan& plan, std::uint32_t exponent);

/// A kernel, and the number of groups in a launch of it.
struct TracedKernel {
  kernel::ir::Kernel code;
  std::uint32_t groups;
};

/// What a kernel needs of the one before it. Where it may start early, it does so once that one's
/// groups have ended: any sooner, and its groups would crowd onto the units that are free first.
enum class Needs : std::uint8_t {
  kPrevious,
  kNothing,
  kItsOwnWait,  ///< The same as kPrevious, but the body chooses where to wait.
};

/// Traces a kernel whose groups are shaped by `pass`. One that is not `hot` runs too rarely to be
/// worth a limit on its registers.
TracedKernel trace_pass(const std::string& name, const Job& job, const PassPlan& pass, bool hot,
                        std::uint32_t groups, const std::function<void(kernel::Group&)>& body,
                        Needs needs = Needs::kPrevious);

}  // namespace lehmer::gpu
