#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace lehmer {

enum class TestKind { kLucasLehmer, kPrp, kCert, kPm1 };

/// P-1's bounds, both inclusive. Without a stage 2 they are equal.
struct Bounds {
  std::uint64_t b1 = 0;
  std::uint64_t b2 = 0;

  bool operator==(const Bounds&) const = default;
};

/// What a snapshot of P-1 has besides.
struct Pm1State {
  Bounds bounds{};
  /// The iterations of stage 1, and of both stages.
  std::uint64_t first_stage = 0;
  std::uint64_t length = 0;
  /// From the end of stage 1: its result.
  std::optional<mpz_class> power{};

  bool operator==(const Pm1State&) const = default;
};

/// Faults that were caught and undone, over a whole test.
struct ErrorCounts {
  std::uint32_t jacobi = 0;
  std::uint32_t round_off = 0;
  std::uint32_t zeroed = 0;
  std::uint32_t damaged = 0;
  std::uint32_t gerbicz = 0;
  /// Those of `round_off` that came again on a retry: the length was at fault, not the hardware.
  std::uint32_t repeatable = 0;

  [[nodiscard]] std::uint64_t total() const {
    return std::uint64_t{jacobi} + round_off + zeroed + damaged + gerbicz;
  }
  bool operator==(const ErrorCounts&) const = default;
};

/// A test's state, free of any device or transform.
struct Snapshot {
  std::uint64_t iteration = 0;
  /// LL: the unshifted u_k. PRP, Cert and P-1's stage 1: the Gerbicz product x_0 x_L ... x_(b-L),
  /// where b = `block_start()`. From the end of that stage: the product that holds the factors.
  mpz_class value{};
  /// False if the Gerbicz check has not covered it.
  bool checked = true;

  /// With a Gerbicz product: the block length L, the low bits of x_b, and x_k if k is not b.
  std::uint32_t block = 1;
  std::uint64_t res64 = 0;
  std::optional<mpz_class> within_block{};

  /// LL: the shift at this iteration, and the last iteration that passed the Jacobi check.
  std::uint32_t shift = 0;
  std::uint64_t trusted = 0;

  ErrorCounts errors{};
  double seconds = 0;
  /// The longest length that proved too short, or 0.
  std::uint32_t longer_than = 0;

  std::optional<Pm1State> pm1{};

  [[nodiscard]] std::uint64_t block_start() const { return iteration - iteration % block; }
  bool operator==(const Snapshot&) const = default;
};

/// Where one test's snapshots outlive the process.
class SaveStore {
 public:
  SaveStore() = default;
  SaveStore(const SaveStore&) = delete;
  SaveStore& operator=(const SaveStore&) = delete;
  virtual ~SaveStore() = default;

  /// The most advanced snapshot that is intact.
  virtual std::optional<Snapshot> newest() = 0;
  /// Stores it without waiting. Old snapshots may go, but not those at the `pinned` iterations.
  virtual void put(Snapshot snapshot, std::vector<std::uint64_t> pinned) = 0;
  /// Sets aside every snapshot from this iteration on, as wrong.
  virtual void reject_from(std::uint64_t iteration) = 0;
  /// Waits for the writes. Throws Failure if the last snapshot could not be stored.
  virtual void flush() = 0;
};

}  // namespace lehmer
