#pragma once

#include <optional>

#include "engine/backend.h"
#include "io/background.h"
#include "io/file.h"

namespace lehmer {

/// The values that a PRP test keeps for its proof, one file for each iteration.
class ResidueFolder {
 public:
  /// `notify` is called from the background thread.
  ResidueFolder(fs::path folder, Exponent p, Background& background, Notify notify);
  ResidueFolder(const ResidueFolder&) = delete;
  ResidueFolder& operator=(const ResidueFolder&) = delete;
  ~ResidueFolder() { background_.drain(); }

  /// The highest power, up to `power`, whose values up to this iteration are all here.
  [[nodiscard]] int power_at_hand(int power, std::uint64_t iteration) const;
  /// The highest power, up to `power`, whose remaining values and proof fit in `free_bytes`.
  [[nodiscard]] int power_that_fits(int power, std::uint64_t iteration,
                                    std::uint64_t free_bytes) const;

  /// Stores it without waiting. A failed write is a warning.
  void put(std::uint64_t iteration, mpz_class value);
  /// Nothing if the value is missing or damaged.
  [[nodiscard]] std::optional<mpz_class> get(std::uint64_t iteration) const;

 private:
  [[nodiscard]] fs::path path(std::uint64_t iteration) const;

  fs::path folder_;
  Exponent p_;
  Background& background_;
  Notify notify_;
  bool warned_ = false;
};

/// Removes the values, and the folder if nothing else is in it.
void clear_residues(const fs::path& folder);

}  // namespace lehmer
