#include "engine/gpu/pass_order.h"

#include "arith/mersenne_field.h"

namespace lehmer::gpu {

PassOrder::PassOrder(const PassPlan& pass)
    : radices_{pass.radices},
      length_{pass.length()},
      twiddled_stages_{radices_.size() - (pass.coprime ? 2 : 1)},
      paired_{pass.paired},
      before_last_{pass.coprime ? radices_[twiddled_stages_] : 1},
      last_{pass.coprime ? radices_.back() : 1},
      before_last_inverse_{static_cast<std::uint32_t>(arith::inverse_modulo(before_last_, last_))},
      last_inverse_{static_cast<std::uint32_t>(arith::inverse_modulo(last_, before_last_))} {
  for (std::size_t stage = twiddled_stages_; stage-- > 0;) {
    bias_ = bias_ * radices_[stage] + centre(stage);
  }
}

std::uint32_t PassOrder::block(std::uint32_t j) const {
  const std::uint32_t zero = centre(0);
  if (!paired_ || j > 2 * zero) {
    return j;
  }
  return j == zero ? 2 * zero : j < zero ? 2 * (zero - j) - 1 : 2 * (j - zero) - 2;
}

}  // namespace lehmer::gpu
