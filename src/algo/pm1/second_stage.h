#pragma once

#include <optional>

#include "algo/computation.h"
#include "algo/pm1/pairing.h"

namespace lehmer::pm1 {

/// What a worker may take of its device's memory.
struct MemoryLimit {
  /// For all workers on the device together.
  std::optional<std::uint64_t> bytes{};
  int workers = 1;
};

/// Stage 2 of P-1: multiplies up the terms of a Pairing. An iteration is one prime, so a snapshot
/// says only how many are covered, and any wheel can go on from it.
///
/// A check recomputes the giant step as a plain power, and compares the product of the table with
/// that of the values it was made from. No identity covers the product of the terms, and one wrong
/// value in it would wipe out every factor found so far. So terms are multiplied up in short runs,
/// and each run goes into two totals, which must agree.
class SecondStage final : public Computation {
 public:
  /// Terms in a run: all that a wrong product can lose if the engine's own checks miss it.
  static constexpr int kRun = 256;

  /// `first` is any snapshot of stage 2; its `length` is that of the bounds.
  SecondStage(Supervisor& supervisor, Snapshot first, MemoryLimit limit);

  /// How many babies the table may have. Below 1, the stage cannot run.
  static int room_for_babies(Engine& engine, MemoryLimit limit);
  /// Throws CannotFactor unless it can.
  static void require_room(Engine& engine, MemoryLimit limit);

  [[nodiscard]] std::uint64_t length() const override { return first_.pm1->length; }
  [[nodiscard]] Snapshot start() const override { return first_; }
  [[nodiscard]] CheckRhythm rhythm() const override;
  [[nodiscard]] bool restore(const Snapshot& snapshot) override;
  /// Gains no iteration only if a stop is requested.
  std::uint64_t advance(std::uint64_t target) override;
  std::uint64_t res64() override;
  /// Always checks: the table, which the state depends on, is in no snapshot.
  Snapshot capture(bool check) override;
  mpz_class finish(const Snapshot& anchor) override;

 private:
  [[nodiscard]] const mpz_class& power() const { return *first_.pm1->power; }
  void fit_wheel();
  void build_table();
  void raise(Register target, Register base, const mpz_class& exponent);
  void start_walk(std::uint64_t position, std::uint64_t stride);
  void walk();
  void verify_walk(Register base, Register scratch, std::uint64_t position);
  void verify_table();
  void take_term();
  void end_run();
  void start_run();

  Supervisor& supervisor_;
  Snapshot first_;
  MemoryLimit limit_;
  Wheel wheel_;
  std::vector<std::uint32_t> babies_;
  /// The low bits of x times all values of the table.
  std::uint64_t signature_ = 0;

  std::optional<Pairing> pairing_;
  std::vector<Term> terms_;
  std::size_t next_term_ = 0;
  std::uint64_t giant_ = 0;
  int in_run_ = 0;
  /// Where the pairing starts, and how far its terms so far reach, which may be past `iteration_`.
  std::uint64_t origin_ = 0;
  std::uint64_t covered_ = 0;
  std::uint64_t iteration_ = 0;
};

}  // namespace lehmer::pm1
