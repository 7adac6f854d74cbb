#include "engine/gpu/turn.h"

#include "arith/mersenne_field.h"

namespace lehmer::gpu {
namespace {

using kernel::convert;

/// A word's phase as a fraction of 2^32. It is too large by less than 3, and one step of phase is
/// at least 8, so no comparison can go wrong.
U32 phase_fraction(arith::WordLayout words, const U32& word) {
  const std::uint64_t scaled = std::uint64_t{words.phase(1)} << 32U;
  const auto whole = static_cast<std::uint32_t>(scaled / words.length);
  const std::uint64_t rest = (scaled % words.length << 32U) / words.length;
  return word * whole + high_half(convert<std::uint64_t>(word) * rest) + 2U;
}

}  // namespace

Turn::Turn(arith::WordLayout words, std::uint32_t pairs, const U32& first_word)
    : words_{words},
      pairs_{pairs},
      scaled_phase_{convert<std::uint64_t>(phase_fraction(words, first_word)) *
                    std::uint64_t{pairs}} {}

std::uint32_t Turn::lowering_steps() const {
  return static_cast<std::uint32_t>(arith::inverse_modulo(words_.exponent % pairs_, pairs_));
}

U32 Turn::steps() const { return high_half(scaled_phase_) * lowering_steps() % pairs_; }

Bool Turn::reaches(std::int64_t phase) const {
  if (phase <= 0 || phase >= words_.length / pairs_) {
    return phase <= 0;
  }
  return low_half(scaled_phase_) >=
         static_cast<std::uint32_t>((phase << 32U) / (words_.length / pairs_));
}

Bool Turn::wraps(std::uint64_t distance) const {
  return reaches(words_.length - words_.phase(distance));
}

Bool Turn::is_big(std::uint64_t distance) const {
  const std::int64_t end = std::int64_t{words_.big_below()} - words_.phase(distance);
  return !select(wraps(distance), reaches(end + words_.length), reaches(end));
}

Turn::Lead Turn::lead_over(std::uint32_t distance) const {
  const std::uint32_t sector = words_.length / pairs_;
  const std::uint32_t sectors = words_.phase(distance) / sector;
  return {reaches(words_.phase(distance) % sector), sectors * lowering_steps() % pairs_,
          (sectors + 1) * lowering_steps() % pairs_};
}

}  // namespace lehmer::gpu
