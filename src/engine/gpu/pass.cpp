#include "engine/gpu/pass.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace lehmer::gpu {

std::shared_ptr<const Ring> make_ring(FieldKind field) {
  constexpr std::array kMakers{make_m31_ring, make_m61_ring, make_fp32_ring, make_fp64_ring};
  return kMakers.at(static_cast<std::size_t>(field))();
}

Job make_job(const Plan& plan, std::uint32_t exponent) {
  if (std::gcd(exponent, plan.transform().length) != 1) {
    throw std::invalid_argument{"The weights need an exponent that is coprime to the length."};
  }
  Job job{plan, {}, {exponent, plan.transform().length}};
  std::ranges::transform(fields_of(plan.type), std::back_inserter(job.rings), make_ring);
  return job;
}

TracedKernel trace_pass(const std::string& name, const Job& job, const PassPlan& pass, bool hot,
                        std::uint32_t groups, const std::function<void(kernel::Group&)>& body,
                        Needs needs) {
  const kernel::ir::Header header{.name = name,
                                  .group_size = {pass.items},
                                  .features = job.plan.features,
                                  .resident_groups = hot ? pass.resident : 1};
  const auto whole = [&](kernel::Group& group) {
    if (needs == Needs::kPrevious) {
      group.await_previous_kernel();
    }
    body(group);
    // The next kernel waits for this one only.
    group.when(needs == Needs::kNothing ? group.index() == groups - 1 : Bool{false},
               [&] { group.await_previous_kernel(); });
  };
  return {kernel::trace(header, whole), groups};
}

}  // namespace lehmer::gpu
