#include "engine/gpu/pass.h"

#include <numeric>
#include <stdexcept>

namespace lehmer::gpu {

Job make_job(const Plan& plan, std::uint32_t exponent) {
  if (std::gcd(exponent, plan.transform().length) != 1) {
    throw std::invalid_argument{"The weights need an exponent that is coprime to the length."};
  }
  return {plan, {make_fp64_ring()}, {exponent, plan.transform().length}};
}

TracedKernel trace_pass(const std::string& name, const Job& job, const PassPlan& pass, bool hot,
                        std::uint32_t groups, const std::function<void(kernel::Group&)>& body) {
  const kernel::ir::Header header{.name = name,
                                  .group_size = {pass.items},
                                  .features = job.plan.features,
                                  .resident_groups = hot ? pass.resident : 1};
  const auto whole = [&](kernel::Group& group) {
    group.release_next_kernel();
    group.await_previous_kernel();
    body(group);
  };
  return {kernel::trace(header, whole), groups};
}

}  // namespace lehmer::gpu
