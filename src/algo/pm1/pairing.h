#pragma once

#include <cstdint>
#include <vector>

#include "algo/snapshot.h"

/// Which products stage 2 takes. With x from stage 1, x^((mD)^2) - x^(b^2) is divisible by every
/// prime modulo which x has order mD - b or mD + b, so one product can serve two primes.
namespace lehmer::pm1 {

/// The giant step D, and the baby steps b: each residue below D/2 that is coprime to D, plus each
/// of the first `depth` offsets times D.
struct Wheel {
  std::uint32_t step = 0;
  std::uint32_t depth = 0;

  [[nodiscard]] std::vector<std::uint32_t> residues() const;
  /// By offset, then by residue.
  [[nodiscard]] std::vector<std::uint32_t> babies() const;
  bool operator==(const Wheel&) const = default;
};

struct WheelChoice {
  Wheel wheel;
  /// An estimate of all that the stage takes, in products.
  double products = 0;
};

/// The cheapest wheel with at most `most_babies`, which is 1 or more.
WheelChoice best_wheel(Bounds bounds, int most_babies);

struct Term {
  std::uint64_t giant = 0;
  /// An index into the wheel's babies.
  std::uint32_t baby = 0;
  /// After this term and all before it, so many of the lowest primes are covered.
  std::uint64_t covered = 0;
};

/// The terms for the primes in (`after`, `last`], none of which divides the wheel's step. Within a
/// segment they form nearly as many pairs as the wheel allows.
class Pairing {
 public:
  Pairing(Wheel wheel, std::uint64_t after, std::uint64_t last);

  /// The next terms, by ascending giant step. None at the end.
  std::vector<Term> next_segment();

 private:
  Wheel wheel_;
  std::uint64_t after_;
  std::uint64_t last_;
  std::uint64_t covered_ = 0;
};

}  // namespace lehmer::pm1
