#pragma once

#include <optional>

#include "algo/squaring_chain.h"
#include "app/options.h"
#include "io/proof_file.h"
#include "io/residue_folder.h"
#include "io/result.h"

namespace lehmer {

/// Gathers the data for one test's proof, and turns it into a verified file.
class Prover {
 public:
  /// Settles the power from the options, the residues up to `iteration` and the free disk space.
  /// It is 0 for any test but PRP.
  Prover(const Assignment& assignment, const Options& options, Supervisor& supervisor,
         Background& background, std::uint64_t iteration);

  SquaringChain::Tap tap();
  /// Where the proof's registers take little memory, this saves making a second engine for it.
  void reserve_registers_if_small();
  /// The strongest proof that verifies, if any. Throws Stopped, but never Failure.
  std::optional<ProofSummary> prove(const mpz_class& last);

 private:
  void lower_to(int power, const char* reason);
  void fit_to_device();
  std::optional<ProofSummary> build(const mpz_class& last, int weaker_tries);

  const Assignment& assignment_;
  Supervisor& supervisor_;
  fs::path pending_;
  ResidueFolder residues_;
  int power_ = 0;
};

/// What `-verify` does. Throws Failure unless the proof holds.
void verify_proof_file(const ProofFile& proof, const Options& options, Backend& backend,
                       Monitor& monitor);

}  // namespace lehmer
