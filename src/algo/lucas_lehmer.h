#pragma once

#include <optional>

#include "algo/computation.h"
#include "algo/jacobi.h"

namespace lehmer {

/// u_0 = 4, u_(k+1) = u_k^2 - 2, up to k = p - 2, for an odd prime p. The engine holds
/// u_k 2^shift, so that two runs share no data and cannot share a software fault.
class LucasLehmer final : public Computation {
 public:
  static constexpr int kRegisters = 2;

  /// `first_shift` is below p. A resumed test keeps the shift of its snapshot.
  LucasLehmer(Supervisor& supervisor, std::uint32_t first_shift);

  [[nodiscard]] std::uint64_t length() const override { return p_ - 2; }
  [[nodiscard]] Snapshot start() const override;
  [[nodiscard]] CheckRhythm rhythm() const override;
  [[nodiscard]] bool restore(const Snapshot& snapshot) override;
  std::uint64_t advance(std::uint64_t target) override;
  std::uint64_t res64() override;
  Snapshot capture(bool check) override;
  mpz_class finish(const Snapshot& anchor) override;
  std::vector<std::uint64_t> saving(const Snapshot& snapshot) override;
  [[nodiscard]] std::uint32_t shift() const override { return shift_; }

 private:
  [[nodiscard]] bool degenerate(const mpz_class& value, std::uint64_t iteration) const;
  mpz_class read_value();
  /// These two return the value after the steps, without its shift.
  mpz_class step_scratch(std::uint64_t steps, std::uint32_t shift);
  mpz_class step_with_other_shift(const Snapshot& from, std::uint64_t steps);
  bool passes_jacobi(const Snapshot& snapshot);
  bool collect_jacobi();

  Supervisor& supervisor_;
  Exponent p_;
  std::uint32_t first_shift_;
  std::uint64_t iteration_ = 0;
  std::uint32_t shift_ = 0;

  std::optional<JacobiCheck> jacobi_;
  Stopwatch since_jacobi_;
  double jacobi_seconds_;
  std::uint64_t trusted_ = 0;
  /// Where the Jacobi check failed, until an earlier snapshot has passed it.
  std::optional<std::uint64_t> wrong_from_;
};

}  // namespace lehmer
