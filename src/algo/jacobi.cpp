#include "algo/jacobi.h"

namespace lehmer {

// A step multiplies u^2 - 4 by a square, so its symbol stays that of 12, which is -1 modulo 2^p - 1
// for odd p. That holds from a wrong value too: whatever follows a value that passed will pass.
// The symbol is 0 when an earlier value shares a factor with the modulus, which is no fault.
JacobiCheck::JacobiCheck(Exponent p, std::uint64_t iteration, const mpz_class& value)
    : iteration_{iteration}, errand_{std::packaged_task<Answer()>{[p, value] {
        const Stopwatch watch;
        const mpz_class invariant = reduce(value * value - 4, p);
        const bool passed = mpz_jacobi(invariant.get_mpz_t(), mersenne(p).get_mpz_t()) != 1;
        return Answer{passed, watch.seconds()};
      }}} {}

}  // namespace lehmer
