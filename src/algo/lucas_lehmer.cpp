#include "algo/lucas_lehmer.h"

#include <algorithm>

namespace lehmer {
namespace {

using std::chrono::milliseconds;

constexpr Register kValue{0};
constexpr Register kScratch{1};

/// These last iterations are computed twice.
constexpr std::uint64_t kTail = 64;
/// Resting this many times as long as a Jacobi check takes holds it to 2.5% of a core.
constexpr double kJacobiRest = 40;
/// An estimate, until a Jacobi check has been timed.
constexpr double kJacobiSecondsPerBit = 2.5e-7;

/// value 2^bits modulo 2^p - 1.
mpz_class rotate(const mpz_class& value, std::uint32_t bits, Exponent p) {
  return reduce(value << bits, p);
}

Fault jacobi_fault() { return Fault{Fault::Kind::kJacobi, "The Jacobi check failed"}; }

}  // namespace

LucasLehmer::LucasLehmer(Supervisor& supervisor, std::uint32_t first_shift)
    : supervisor_{supervisor},
      p_{supervisor.exponent()},
      first_shift_{first_shift},
      jacobi_seconds_{kJacobiSecondsPerBit * p_} {}

Snapshot LucasLehmer::start() const { return {.value = 4, .shift = first_shift_}; }

CheckRhythm LucasLehmer::rhythm() const {
  return {.usual_gap = length(), .last = length() - std::min(length(), kTail)};
}

bool LucasLehmer::restore(const Snapshot& snapshot) {
  if (degenerate(snapshot.value, snapshot.iteration)) {
    return false;
  }
  trusted_ =
      snapshot.iteration < trusted_ ? snapshot.iteration : std::max(trusted_, snapshot.trusted);
  if (wrong_from_ && (snapshot.iteration >= *wrong_from_ || !passes_jacobi(snapshot))) {
    return false;
  }
  wrong_from_.reset();
  iteration_ = snapshot.iteration;
  shift_ = snapshot.shift;
  supervisor_.engine().set(kValue, rotate(snapshot.value, shift_, p_));
  return true;
}

std::uint64_t LucasLehmer::advance(std::uint64_t target) {
  if (jacobi_ && jacobi_->ready_within(milliseconds{0}) && !collect_jacobi()) {
    throw jacobi_fault();
  }
  supervisor_.engine().lucas_lehmer(kValue, target - iteration_, shift_);
  shift_ = shift_after(shift_, target - iteration_, p_);
  return iteration_ = target;
}

std::uint64_t LucasLehmer::res64() {
  const std::uint64_t low = supervisor_.engine().unshifted_res64(kValue, shift_);
  supervisor_.check();
  const bool maybe_degenerate = low + 3 <= 5;  // -2 ends in ...fd, and 2 in ...02.
  return maybe_degenerate ? low64(read_value()) : low;
}

// A damaged table can spoil every step without a trace in the round-off, but not in the same way
// under two shifts. So the engine must still agree with itself when a state is taken from it.
Snapshot LucasLehmer::capture(bool /*check*/) {
  Snapshot snapshot{
      .iteration = iteration_, .value = read_value(), .shift = shift_, .trusted = trusted_};
  snapshot.res64 = low64(snapshot.value);
  supervisor_.engine().copy(kScratch, kValue);
  const mpz_class next = step_scratch(1, shift_);
  if (next != step_with_other_shift(snapshot, 1)) {
    throw Fault{Fault::Kind::kDamaged, "One step gave two different values"};
  }
  return snapshot;
}

// The tail is done again from the anchor with another shift, and its last step on the host, so no
// device can feign a prime by returning zeros.
mpz_class LucasLehmer::finish(const Snapshot& anchor) {
  mpz_class residue = read_value();
  if (!passes_jacobi(anchor)) {
    throw jacobi_fault();
  }
  const mpz_class before = step_with_other_shift(anchor, length() - 1 - anchor.iteration);
  if (reduce(before * before - 2, p_) != residue) {
    throw Fault{residue == 0 ? Fault::Kind::kZeroed : Fault::Kind::kDamaged,
                "Two runs of the last iterations disagreed"};
  }
  return residue;
}

std::vector<std::uint64_t> LucasLehmer::saving(const Snapshot& snapshot) {
  if (!jacobi_ && !wrong_from_ && snapshot.iteration > trusted_ &&
      since_jacobi_.seconds() >= kJacobiRest * jacobi_seconds_) {
    jacobi_.emplace(p_, snapshot.iteration, snapshot.value);
  }
  return {trusted_, jacobi_ ? jacobi_->iteration() : trusted_};
}

// Each of 0, 1, -1, 2 and -2 leads to a fixed point, and zeroed memory leads to them.
bool LucasLehmer::degenerate(const mpz_class& value, std::uint64_t iteration) const {
  if (value == 0) {
    return iteration != length();
  }
  return value <= 2 || mersenne(p_) - value <= 2;
}

mpz_class LucasLehmer::read_value() {
  mpz_class value = rotate(supervisor_.read(kValue), p_ - shift_, p_);
  if (degenerate(value, iteration_)) {
    throw Fault{Fault::Kind::kZeroed, "The value collapsed, as it does after memory is zeroed"};
  }
  return value;
}

mpz_class LucasLehmer::step_scratch(std::uint64_t steps, std::uint32_t shift) {
  supervisor_.engine().lucas_lehmer(kScratch, steps, shift);
  return rotate(supervisor_.read(kScratch), p_ - shift_after(shift, steps, p_), p_);
}

mpz_class LucasLehmer::step_with_other_shift(const Snapshot& from, std::uint64_t steps) {
  const auto shift = static_cast<std::uint32_t>((std::uint64_t{from.shift} + p_ / 3) % p_);
  supervisor_.engine().set(kScratch, rotate(from.value, shift, p_));
  return step_scratch(steps, shift);
}

bool LucasLehmer::passes_jacobi(const Snapshot& snapshot) {
  if (snapshot.iteration <= trusted_) {
    return true;
  }
  if (!jacobi_ || jacobi_->iteration() != snapshot.iteration) {
    jacobi_.emplace(p_, snapshot.iteration, snapshot.value);
  }
  while (!jacobi_->ready_within(milliseconds{100})) {
    supervisor_.monitor().stop_if_requested();
  }
  return collect_jacobi();
}

bool LucasLehmer::collect_jacobi() {
  const bool passed = jacobi_->passed();
  if (passed) {
    trusted_ = jacobi_->iteration();
  } else {
    wrong_from_ = jacobi_->iteration();
  }
  jacobi_seconds_ = jacobi_->seconds();
  since_jacobi_ = {};
  jacobi_.reset();
  return passed;
}

}  // namespace lehmer
