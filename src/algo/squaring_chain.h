#pragma once

#include <functional>

#include "algo/computation.h"

namespace lehmer {

/// x_(k+1) = x_k^2 under the Gerbicz check: a PRP test from x_0 = 3, or a Cert from any value.
///
/// The product D = x_0 x_L ... x_(b-L) fixes x_b = x_0 D^(2^L - 1). Computing that and comparing
/// it with the running value verifies every squaring so far; it is also how a save is loaded.
///
/// Stage 1 of P-1 also multiplies by 3 at each set bit of an exponent. In Li's form of the check,
/// x_b then has the further factor 3^S, where S is the sum of the exponent's pieces of L bits.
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
  /// From 1 to 3^`exponent`, which is positive.
  SquaringChain(Supervisor& supervisor, mpz_class exponent, std::uint32_t block);

  [[nodiscard]] std::uint64_t length() const override { return length_; }
  [[nodiscard]] Snapshot start() const override;
  [[nodiscard]] CheckRhythm rhythm() const override;
  [[nodiscard]] bool restore(const Snapshot& snapshot) override;
  std::uint64_t advance(std::uint64_t target) override;
  std::uint64_t res64() override;
  Snapshot capture(bool check) override;
  mpz_class finish(const Snapshot& anchor) override;

 private:
  [[nodiscard]] const mpz_class& sum_of_pieces(std::uint64_t end);
  void step(Register target, const mpz_class& exponent, std::uint64_t done, std::uint64_t count);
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
  /// 0 if the chain only squares.
  mpz_class exponent_;
  /// S for the iterations before `summed_`.
  mpz_class sum_;
  std::uint64_t summed_ = 0;
};

}  // namespace lehmer
