#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/mersenne.h"
#include "engine/transform.h"

namespace lehmer {

/// One of an engine's numbered values, from 0.
enum class Register : int {};

/// What an engine's own checks saw. They run at every product.
struct Health {
  /// Above this distance from an integer, a coefficient may have been rounded the wrong way.
  static constexpr double kRoundOffLimit = 0.42;

  /// The largest distance of a coefficient from the nearest integer; 0.5 if one was not a number.
  double round_off = 0;
  /// A coefficient was too large for the carry step.
  bool out_of_range = false;
  /// A carry was lost or damaged between groups, or a transfer failed its checksum.
  bool damaged = false;

  /// A longer transform cures this, unless the hardware is at fault.
  [[nodiscard]] bool too_short() const { return round_off > kRoundOffLimit || out_of_range; }
  [[nodiscard]] bool good() const { return !too_short() && !damaged; }
};

/// An engine's device memory, in bytes.
struct Footprint {
  /// All but the registers.
  std::uint64_t fixed = 0;
  std::uint64_t per_register = 1;
  /// What the engine may grow to in all, given what is free now and what others need.
  std::uint64_t room = 0;
};

/// The device failed under a running engine, whose registers are lost. A new engine may work.
class EngineLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Arithmetic modulo 2^p - 1 on numbered registers, which start as 0. Used by one thread at a time.
///
/// Work may be queued: a call returns once about 0.1 s or less of it remains, so a caller that
/// comes back promptly keeps the device busy. `get`, `res64`, `equal` and `check` drain the queue.
/// No value may be trusted until a `check` after it was computed, and after it was read, is good.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  [[nodiscard]] virtual Exponent exponent() const = 0;
  [[nodiscard]] virtual Transform transform() const = 0;
  /// The shape and schedule in a few words, for logs and benchmarks.
  [[nodiscard]] virtual std::string plan() const = 0;

  /// target = value, which lies in [0, 2^p - 1].
  virtual void set(Register target, const mpz_class& value) = 0;
  /// The value in [0, 2^p - 1).
  virtual mpz_class get(Register source) = 0;
  /// The low 64 bits of `get(source)`; far cheaper than it on a GPU.
  virtual std::uint64_t res64(Register source);
  /// The same of `get(source)` / 2^shift, for a shift below p.
  virtual std::uint64_t unshifted_res64(Register source, std::uint32_t shift);
  virtual bool equal(Register left, Register right);

  /// target = source.
  virtual void copy(Register target, Register source) = 0;
  /// `count` times: target = target^2.
  virtual void square(Register target, std::uint64_t count) = 0;
  /// `count` times: shift = 2 shift mod p, then target = target^2 - 2^((shift + 1) mod p).
  /// This is the Lucas-Lehmer step on a value held times 2^shift; `shift` is below p.
  virtual void lucas_lehmer(Register target, std::uint64_t count, std::uint32_t shift) = 0;
  /// target = target * source. The two may be one register, here and below.
  virtual void multiply(Register target, Register source) = 0;
  /// target = target + source.
  virtual void add(Register target, Register source) = 0;
  /// target = target - source.
  virtual void subtract(Register target, Register source) = 0;

  // P-1 factoring needs the rest of the arithmetic. The defaults work through the host, slowly.

  /// For each entry in turn: target = target^2, times 3 if the entry is true.
  virtual void square_and_triple(Register target, const std::vector<bool>& triples);
  /// target = source, as a factor: a form that only `multiply_by_difference` reads, and that lasts
  /// until the register is the target of `set`, `copy` or this.
  virtual void make_factor(Register target, Register source) { copy(target, source); }
  /// target = target * (left - right), for two factors.
  virtual void multiply_by_difference(Register target, Register left, Register right);

  [[nodiscard]] virtual Footprint footprint() = 0;
  /// Adds or drops the last registers, and returns how many there are: fewer than `registers` if
  /// memory ran out.
  virtual int resize(int registers) = 0;

  /// Waits for all queued work, and reports on everything since the last check.
  virtual Health check() = 0;
};

/// The shift after `count` Lucas-Lehmer steps: shift * 2^count mod p.
std::uint32_t shift_after(std::uint32_t shift, std::uint64_t count, Exponent p);

}  // namespace lehmer
