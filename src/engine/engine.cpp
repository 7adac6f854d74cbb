#include "engine/engine.h"

namespace lehmer {

std::uint64_t Engine::res64(Register source) { return low64(get(source)); }

std::uint64_t Engine::unshifted_res64(Register source, std::uint32_t shift) {
  const mpz_class value = get(source);
  const std::uint32_t wrap = exponent() - shift;
  const std::uint64_t wrapped = wrap < 64 ? low64(value) << wrap : 0;
  return (low64(value >> shift) | wrapped) &
         (exponent() < 64 ? low64(mersenne(exponent())) : ~std::uint64_t{0});
}

bool Engine::equal(Register left, Register right) { return get(left) == get(right); }

void Engine::square_and_triple(Register target, const std::vector<bool>& triples) {
  for (const bool triple : triples) {
    square(target, 1);
    if (triple) {
      set(target, reduce(3 * get(target), exponent()));
    }
  }
}

void Engine::multiply_by_difference(Register target, Register left, Register right) {
  set(target, reduce(get(target) * (get(left) - get(right)), exponent()));
}

std::uint32_t shift_after(std::uint32_t shift, std::uint64_t count, Exponent p) {
  std::uint64_t result = shift;
  for (std::uint64_t power = 2 % p; count != 0; count /= 2, power = power * power % p) {
    if (count % 2 != 0) {
      result = result * power % p;
    }
  }
  return static_cast<std::uint32_t>(result);
}

}  // namespace lehmer
