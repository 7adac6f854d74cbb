#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>

#include "algo/monitor.h"
#include "algo/snapshot.h"
#include "engine/backend.h"

namespace lehmer {

/// A check failed: the registers hold nothing of value, and the work must be done again.
class Fault : public std::runtime_error {
 public:
  enum class Kind { kTooShort, kDamaged, kZeroed, kGerbicz, kJacobi, kDeviceLost };

  Fault(Kind kind, const std::string& cause) : std::runtime_error{cause}, kind_{kind} {}
  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// Sizes calls to an engine so that each takes about 50 ms: long enough to cost nothing, and short
/// enough to answer a stop request at once.
class Pace {
 public:
  [[nodiscard]] std::uint64_t chunk() const;
  void record(std::uint64_t iterations, double seconds);

 private:
  std::uint64_t chunk_ = 1;
};

/// Owns a job's engine, counts its faults and answers each with the next remedy: a retry, a longer
/// transform, the plain plan, and at last a Failure.
class Supervisor {
 public:
  Supervisor(Backend& backend, const EngineRequest& request, Monitor& monitor);

  /// Calls `work` until it returns without a fault. Each call must load its registers afresh.
  void retry(const std::function<void()>& work);

  /// Made on first use. A reference to it lasts until the end of `work`.
  Engine& engine();
  /// Waits for the engine, and throws Fault unless all that it did is sound.
  void check();
  /// The register's value, after a check.
  mpz_class read(Register source);
  /// Has `run` do `count` products in all, so many at a call. A long run ends with Stopped if a
  /// stop is requested.
  void in_chunks(std::uint64_t count, const std::function<void(std::uint64_t)>& run);
  /// As `Engine::square`, in chunks.
  void square(Register target, std::uint64_t count);
  /// Has the next engine hold at least this many registers.
  void reserve(int registers);

  /// Says how far the work is, so that a repeated fault can be told from a new one.
  void reached(std::uint64_t position) { position_ = position; }
  /// Says that work which had never been done before is now safe, so earlier faults are past.
  void gained_ground();
  /// Takes over the error counts and length that a saved test had come to.
  void inherit(const Snapshot& snapshot);

  [[nodiscard]] Monitor& monitor() const { return monitor_; }
  [[nodiscard]] Exponent exponent() const { return request_.exponent; }
  [[nodiscard]] const ErrorCounts& errors() const { return errors_; }
  [[nodiscard]] std::uint32_t longer_than() const { return request_.longer_than; }
  [[nodiscard]] Transform transform() const { return transform_; }
  [[nodiscard]] double round_off() const { return round_off_; }

 private:
  [[nodiscard]] bool length_is_at_fault() const;
  void answer(const Fault& fault);
  void count(Fault::Kind kind);
  void grow(const Fault& fault);

  Backend& backend_;
  EngineRequest request_;
  Monitor& monitor_;
  std::unique_ptr<Engine> engine_;
  Transform transform_;
  Pace pace_;
  double round_off_ = 0;
  ErrorCounts errors_;
  std::uint64_t position_ = 0;
  /// Where the length seemed too short, until the work is past that place.
  std::optional<std::uint64_t> too_short_at_;
  /// The last error that was too large, and how many times it has come again exactly.
  double last_round_off_ = 0;
  int repeats_ = 0;
  bool near_limit_ = false;
  int faults_in_a_row_ = 0;
  int growths_in_a_row_ = 0;
};

}  // namespace lehmer
