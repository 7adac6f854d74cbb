#include "algo/proof.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "algo/digest.h"

namespace lehmer {
namespace {

constexpr Register kScratch{0};
constexpr Register kStart{1};
constexpr Register kEnd{2};
constexpr Register kMiddle{3};

std::uint64_t half_span(std::uint64_t span) { return (span + 1) / 2; }

/// The exponents that bind each middle to all residues before it.
class Challenges {
 public:
  Challenges(const ProofShape& shape, const mpz_class& last)
      : size_{residue_bytes(shape.exponent)},
        mask_{~std::uint64_t{0} >> (64 - shape.hash_bits)},
        digest_{Sha3{}.add(to_bytes(last, size_)).finish()} {}

  std::uint64_t after(const mpz_class& middle) {
    digest_ = Sha3{}.add(digest_).add(to_bytes(middle, size_)).finish();
    return low64(from_bytes(digest_)) & mask_;
  }

 private:
  std::size_t size_;
  std::uint64_t mask_;
  Bytes digest_;
};

/// target = target^exponent * factor.
void raise_and_multiply(Engine& engine, Register target, std::uint64_t exponent, Register factor) {
  if (exponent == 0) {
    engine.copy(target, factor);
    return;
  }
  engine.copy(kScratch, target);
  std::uint64_t squarings = 0;
  for (std::uint64_t bit = std::bit_floor(exponent) / 2; bit != 0; bit /= 2) {
    ++squarings;
    if ((exponent & bit) != 0) {
      engine.square(target, std::exchange(squarings, 0));
      engine.multiply(target, kScratch);
    }
  }
  if (squarings != 0) {
    engine.square(target, squarings);
  }
  engine.multiply(target, factor);
}

/// The middle after these challenges: a tree of products over the level's residues, folded from
/// left to right on a stack of registers. Nothing if a residue is lost.
std::optional<mpz_class> fold_level(Supervisor& supervisor,
                                    const std::vector<std::uint64_t>& challenges,
                                    const StoredResidues& stored) {
  Engine& engine = supervisor.engine();
  const int level = static_cast<int>(challenges.size()) + 1;
  int depth = 0;
  unsigned leaves = 0;
  for (const std::uint64_t iteration : proof_iterations(supervisor.exponent(), level)) {
    supervisor.monitor().stop_if_requested();
    const std::optional<mpz_class> residue = stored(iteration);
    if (!residue) {
      return std::nullopt;
    }
    engine.set(Register{++depth}, *residue);
    const int joins = std::countr_zero(++leaves);
    for (int join = 0; join < joins; ++join, --depth) {
      raise_and_multiply(engine, Register{depth - 1}, challenges[level - 2 - join],
                         Register{depth});
    }
  }
  return supervisor.read(Register{1});
}

/// The two sides of the equation that a part's proof reduces its claim to.
struct Sides {
  mpz_class start;
  mpz_class end;
  bool operator==(const Sides&) const = default;
};

/// Each middle halves the claim that start^(2^span) = end. Zeros would satisfy any claim.
Sides reduce_part(Supervisor& supervisor, const ProofShape& shape, int part,
                  const std::function<mpz_class(int)>& residue) {
  const Exponent p = shape.exponent;
  const int first = part * (shape.power + 1);
  Engine& engine = supervisor.engine();
  if (part == 0) {
    engine.set(kStart, reduce(shape.base, p));
    supervisor.square(kStart, p % shape.parts);
  } else {
    engine.set(kStart, residue(first - shape.power - 1));
  }
  const mpz_class last = residue(first);
  engine.set(kEnd, last);
  Challenges challenges{shape, last};
  std::uint64_t span = p / shape.parts;
  for (int level = 1; level <= shape.power; ++level, span = half_span(span)) {
    supervisor.monitor().stop_if_requested();
    const mpz_class middle = residue(first + level);
    const std::uint64_t challenge = challenges.after(middle);
    if (span % 2 != 0) {
      engine.square(kEnd, 1);
    }
    engine.set(kMiddle, middle);
    raise_and_multiply(engine, kStart, challenge, kMiddle);
    raise_and_multiply(engine, kMiddle, challenge, kEnd);
    engine.copy(kEnd, kMiddle);
  }
  supervisor.square(kStart, span);
  return {supervisor.read(kStart), supervisor.read(kEnd)};
}

}  // namespace

// Power 10 suits exponents from 60 million, and each factor of 4 is worth one more.
int usual_proof_power(Exponent p) {
  const int power = 10 + static_cast<int>(std::floor(std::log2(p / 60e6) / 2));
  return std::clamp(power, 0, highest_proof_power(p));
}

// Rounding spans up moves an iteration by less than the power, so a last span of 16 is enough.
int highest_proof_power(Exponent p) {
  return std::clamp(static_cast<int>(std::bit_width(p / 16)) - 1, 0, kHighestProofPower);
}

std::vector<std::uint64_t> proof_iterations(Exponent p, int level) {
  std::vector<std::uint64_t> iterations{0};
  std::uint64_t span = half_span(p);
  for (; level > 1; --level, span = half_span(span)) {
    for (std::size_t i = iterations.size(); i-- != 0;) {
      iterations.push_back(iterations[i] + span);
    }
  }
  for (std::uint64_t& iteration : iterations) {
    iteration += span;
  }
  std::ranges::sort(iterations);
  return iterations;
}

int proof_registers(int power) { return std::max(power, static_cast<int>(kMiddle)) + 1; }

int build_proof(Supervisor& supervisor, int power, const mpz_class& last,
                const StoredResidues& stored, const std::function<void(const mpz_class&)>& emit) {
  emit(last);
  Challenges hashes{{.exponent = supervisor.exponent()}, last};
  std::vector<std::uint64_t> challenges;
  while (std::ssize(challenges) < power) {
    std::optional<mpz_class> middle;
    supervisor.retry([&] { middle = fold_level(supervisor, challenges, stored); });
    if (!middle) {
      break;
    }
    emit(*middle);
    challenges.push_back(hashes.after(*middle));
  }
  return static_cast<int>(challenges.size());
}

bool verify_proof(Supervisor& supervisor, const ProofShape& shape,
                  const std::function<mpz_class(int)>& residue) {
  for (int position = 0; position < shape.parts * (shape.power + 1); ++position) {
    if (const mpz_class value = residue(position);
        value == 0 || value >= mersenne(shape.exponent)) {
      return false;
    }
  }
  bool holds = true;
  for (int part = 0; holds && part < shape.parts; ++part) {
    supervisor.retry([&] {
      const Sides sides = reduce_part(supervisor, shape, part, residue);
      holds = sides.start == sides.end && sides.start != 0;
      // A fault in the device would look like a false proof, but would not repeat.
      if (!holds && reduce_part(supervisor, shape, part, residue) != sides) {
        throw Fault{Fault::Kind::kDamaged, "Two runs of the proof's verification disagreed"};
      }
    });
  }
  return holds;
}

}  // namespace lehmer
