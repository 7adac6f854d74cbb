#pragma once

#include <cstdint>
#include <future>

#include "algo/monitor.h"

namespace lehmer {

/// The Jacobi check of one Lucas-Lehmer value, on a thread of its own. GMP cannot be interrupted,
/// so destroying the check abandons the thread instead of waiting for it.
class JacobiCheck {
 public:
  JacobiCheck(Exponent p, std::uint64_t iteration, const mpz_class& value);

  [[nodiscard]] std::uint64_t iteration() const { return iteration_; }
  [[nodiscard]] bool ready_within(std::chrono::milliseconds time) const;
  /// These two wait for the answer.
  [[nodiscard]] bool passed() const { return answer_.get().passed; }
  [[nodiscard]] double seconds() const { return answer_.get().seconds; }

 private:
  struct Answer {
    bool passed;
    double seconds;
  };

  std::uint64_t iteration_;
  std::shared_future<Answer> answer_;
};

}  // namespace lehmer
