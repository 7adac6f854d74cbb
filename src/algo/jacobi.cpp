#include "algo/jacobi.h"

#include <thread>

namespace lehmer {

// u_k - 2 is u_1 - 2 = 12 times a square, and 12 has the symbol -1 modulo 2^p - 1 for odd p. The
// symbol is 0 when an earlier value shares a factor with the modulus, which is no fault.
JacobiCheck::JacobiCheck(Exponent p, std::uint64_t iteration, const mpz_class& value)
    : iteration_{iteration} {
  std::packaged_task<Answer()> task{[p, below = mpz_class{value - 2}] {
    const Stopwatch watch;
    const bool passed = mpz_jacobi(below.get_mpz_t(), mersenne(p).get_mpz_t()) != 1;
    return Answer{passed, watch.seconds()};
  }};
  answer_ = task.get_future().share();
  std::thread{std::move(task)}.detach();
}

bool JacobiCheck::ready_within(std::chrono::milliseconds time) const {
  return answer_.wait_for(time) == std::future_status::ready;
}

}  // namespace lehmer
