#pragma once

#include <cstdint>

#include "algo/errand.h"
#include "algo/monitor.h"

namespace lehmer {

/// The Jacobi check of one Lucas-Lehmer value, on a thread of its own.
class JacobiCheck {
 public:
  JacobiCheck(Exponent p, std::uint64_t iteration, const mpz_class& value);

  [[nodiscard]] std::uint64_t iteration() const { return iteration_; }
  [[nodiscard]] bool ready_within(std::chrono::milliseconds time) const {
    return errand_.ready_within(time);
  }
  /// These two wait for the answer.
  [[nodiscard]] bool passed() const { return errand_.answer().passed; }
  [[nodiscard]] double seconds() const { return errand_.answer().seconds; }

 private:
  struct Answer {
    bool passed;
    double seconds;
  };

  std::uint64_t iteration_;
  Errand<Answer> errand_;
};

}  // namespace lehmer
