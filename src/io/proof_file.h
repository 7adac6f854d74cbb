#pragma once

#include <string>
#include <vector>

#include "algo/proof.h"
#include "io/file.h"

namespace lehmer {

struct ProofHeader {
  ProofShape shape;
  /// The known factors, if the test was of a cofactor.
  std::vector<mpz_class> factors{};
};

/// A version 2 proof on disk, read one residue at a time.
class ProofFile {
 public:
  /// Throws Failure unless the header is sound and the size agrees with it.
  explicit ProofFile(fs::path path);

  [[nodiscard]] const ProofHeader& header() const { return header_; }
  [[nodiscard]] mpz_class residue(int position) const;
  /// The value that the proof claims for iteration p.
  [[nodiscard]] mpz_class last_value() const;

 private:
  fs::path path_;
  ProofHeader header_;
  std::uint64_t header_size_ = 0;
};

/// Collects a proof's residues on disk, since its power is known only once they are all there.
class ProofDraft {
 public:
  ProofDraft(const fs::path& path, Exponent p);
  ProofDraft(const ProofDraft&) = delete;
  ProofDraft& operator=(const ProofDraft&) = delete;
  ~ProofDraft();

  void append(const mpz_class& residue);
  /// Writes a proof from the first `power` + 1 residues, and returns the file's MD5.
  [[nodiscard]] std::string write(const fs::path& target, int power,
                                  const std::vector<mpz_class>& factors) const;

 private:
  fs::path path_;
  Exponent p_;
  std::optional<Output> output_;
};

}  // namespace lehmer
