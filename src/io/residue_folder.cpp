#include "io/residue_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "algo/proof.h"
#include "io/save_file.h"
#include "io/text.h"

namespace lehmer {

ResidueFolder::ResidueFolder(fs::path folder, Exponent p, Background& background, Notify notify)
    : folder_{std::move(folder)}, p_{p}, background_{background}, notify_{std::move(notify)} {}

int ResidueFolder::power_at_hand(int power, std::uint64_t iteration) const {
  for (int level = 1; level <= power; ++level) {
    for (const std::uint64_t needed : proof_iterations(p_, level)) {
      std::error_code absent;
      if (needed <= iteration && fs::file_size(path(needed), absent) != stored_residue_size(p_)) {
        return level - 1;
      }
    }
  }
  return power;
}

int ResidueFolder::power_that_fits(int power, std::uint64_t iteration,
                                   std::uint64_t free_bytes) const {
  constexpr std::uint64_t kRoomForSaves = 12;
  constexpr std::uint64_t kDiskBlock = 4096;
  const std::uint64_t room = free_bytes / 10 * 9 / (stored_residue_size(p_) + kDiskBlock);
  std::uint64_t residues = kRoomForSaves;
  for (int level = 1; level <= power; ++level) {
    residues += std::ranges::count_if(proof_iterations(p_, level),
                                      [&](std::uint64_t needed) { return needed > iteration; });
    const auto proof_and_draft = static_cast<std::uint64_t>(level + 1) * 2;
    if (residues + proof_and_draft > room) {
      return level - 1;
    }
  }
  return power;
}

void ResidueFolder::put(std::uint64_t iteration, mpz_class value) {
  background_.post([this, iteration, value = std::move(value)] {
    try {
      make_folder(folder_);
      replace_file(path(iteration), encode_residue(value, p_));
    } catch (const Failure& failure) {
      if (!std::exchange(warned_, true)) {
        notify_(fmt::format("Warning: the proof will be weaker. {}", failure.what()));
      }
    }
  });
}

std::optional<mpz_class> ResidueFolder::get(std::uint64_t iteration) const {
  background_.drain();
  try {
    return decode_residue(read_part(path(iteration), 0, stored_residue_size(p_)), p_);
  } catch (const Failure&) {
    return std::nullopt;
  }
}

fs::path ResidueFolder::path(std::uint64_t iteration) const {
  return folder_ / std::to_string(iteration);
}

void clear_residues(const fs::path& folder) {
  for (const std::string& name : list_folder(folder)) {
    if (parse_number<std::uint64_t>(split(name, '.').front())) {
      remove_file(folder / name);
    }
  }
  std::error_code not_empty;
  fs::remove(folder, not_empty);
}

}  // namespace lehmer
