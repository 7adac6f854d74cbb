#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "algo/supervisor.h"
#include "algo/verdict.h"

namespace lehmer {

constexpr int kHighestProofPower = 13;

/// What a proof's header says. The residues follow it: for each part, its last value and then
/// `power` middles.
struct ProofShape {
  Exponent exponent = 0;
  int power = 0;
  /// Prime95 may split a test into equal parts, each with a proof of its own.
  int parts = 1;
  int hash_bits = 64;
  unsigned base = kPrpBase;
};

/// The power that balances the cost of building against that of certifying; 0 for tiny exponents.
int usual_proof_power(Exponent p);
/// The highest power whose iterations are all distinct and below p.
int highest_proof_power(Exponent p);
/// The iterations whose values the middle of this level needs, ascending. Levels count from 1.
std::vector<std::uint64_t> proof_iterations(Exponent p, int level);
/// The registers that `build_proof` and `verify_proof` need.
int proof_registers(int power);

/// Gives a PRP test's value at an iteration, or nothing if it is lost.
using StoredResidues = std::function<std::optional<mpz_class>(std::uint64_t)>;

/// Emits `last`, the test's value at iteration p, and then the middles. Returns their number,
/// which is below `power` if residues are lost: every prefix of a proof is a weaker proof.
int build_proof(Supervisor& supervisor, int power, const mpz_class& last,
                const StoredResidues& stored, const std::function<void(const mpz_class&)>& emit);

/// Whether the proof holds. `residue` gives its residues by position.
bool verify_proof(Supervisor& supervisor, const ProofShape& shape,
                  const std::function<mpz_class(int)>& residue);

}  // namespace lehmer
