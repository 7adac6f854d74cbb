#pragma once

#include <functional>

#include "algo/computation.h"

namespace lehmer {

/// x_(k+1) = x_k^2 under the Gerbicz check: a PRP test from x_0 = 3, or a Cert from any value.
///
/// The product D = x_0 x_L ... x_(b-L) fixes x_b = x_0 D^(2^L - 1). Computing that and comparing
/// it with the running value verifies every squaring so far; it is also how a save is loaded.
class SquaringChain final : public Computation {
 public:
  static constexpr int kRegisters = 4;

  /// Hears of the values at some iterations. After a fault it hears of them again.
  struct Tap {
    /// Ascending.
    std::vector<std::uint64_t> iterations;
    std::function<void(std::uint64_t, mpz_class)> receive;
  };

  /// `first` is not 0. A resumed chain keeps the block length of its snapshot.
  SquaringChain(Supervisor& supervisor, mpz_class first, std::uint64_t length, std::uint32_t block,
                Tap tap);

  [[nodiscard]] std::uint64_t length() const override { return length_; }
  [[nodiscard]] Snapshot start() const override;
  [[nodiscard]] CheckRhythm rhythm() const override;
  [[nodiscard]] bool restore(const Snapshot& snapshot) override;
  std::uint64_t advance(std::uint64_t target) override;
  std::uint64_t res64() override;
  Snapshot capture(bool check) override;
  mpz_class finish(const Snapshot& anchor) override;

 private:
  void square_within_block(std::uint64_t target);
  void square_to_next_block();
  std::uint64_t load_block_start(const Snapshot& snapshot);
  void prove_device();

  Supervisor& supervisor_;
  mpz_class first_;
  std::uint64_t length_;
  std::uint32_t first_block_;
  std::uint32_t block_;
  std::uint64_t iteration_ = 0;
  Tap tap_;
};

}  // namespace lehmer
