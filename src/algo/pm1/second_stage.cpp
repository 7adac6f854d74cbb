#include "algo/pm1/second_stage.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "algo/pm1/primes.h"
#include "engine/failure.h"

namespace lehmer::pm1 {
namespace {

// A walk goes through x^(n^2) for n in steps of k, by its differences x^(2nk + k^2) and x^(2k^2).
constexpr Register kWalk{0};
constexpr Register kDifference{1};
constexpr Register kSecondDifference{2};
/// The walk's value as a factor.
constexpr Register kGiant{3};
constexpr Register kRunProduct{4};
constexpr Register kTotal{5};
constexpr Register kTwinTotal{6};
constexpr int kFirstBaby = 7;

/// Twice as many would save about 2% of the products.
constexpr int kMostBabies = 2048;
/// A check takes a product for each baby, and about this many more.
constexpr std::uint64_t kCheckProducts = 200;
/// Primes between checks for each product of a check, so that they take about 0.5% of the time.
constexpr std::uint64_t kPrimesPerCheckProduct = 400;
/// The product is 0 when it holds every factor. No larger number has only such smooth ones.
constexpr Exponent kLargestWhollyFound = 2000;
constexpr double kSecondsBetweenLooks = 0.05;

Register baby(std::size_t index) { return static_cast<Register>(kFirstBaby + index); }

std::uint64_t mebibytes(const Footprint& footprint, std::size_t babies) {
  return ((footprint.fixed + (kFirstBaby + babies) * footprint.per_register - 1) >> 20U) + 1;
}

CannotFactor no_room(const Footprint& footprint, bool limited) {
  return {limited ? Exit::kBadInput : Exit::kNoUsableDevice,
          fmt::format("Stage 2 needs at least {} MiB for each worker, which {}.",
                      mebibytes(footprint, 1),
                      limited ? "is more than -maxAlloc allows" : "the device does not have free"),
          "Allow it more memory, or make B2 equal to B1."};
}

}  // namespace

SecondStage::SecondStage(Supervisor& supervisor, Snapshot first, MemoryLimit limit)
    : supervisor_{supervisor}, first_{std::move(first)}, limit_{limit} {}

int SecondStage::room_for_babies(Engine& engine, MemoryLimit limit) {
  const Footprint footprint = engine.footprint();
  const std::uint64_t bytes =
      std::min(footprint.room, limit.bytes.value_or(footprint.room)) / limit.workers;
  const std::uint64_t registers =
      (bytes - std::min(bytes, footprint.fixed)) / footprint.per_register;
  return static_cast<int>(std::min<std::uint64_t>(registers, kFirstBaby + kMostBabies)) -
         kFirstBaby;
}

void SecondStage::require_room(Engine& engine, MemoryLimit limit) {
  if (room_for_babies(engine, limit) < 1) {
    throw no_room(engine.footprint(), room_for_babies(engine, {.workers = limit.workers}) >= 1);
  }
}

// With the least cost, the runner has no reason to ask for an unchecked state.
CheckRhythm SecondStage::rhythm() const {
  return {.stride = 1,
          .cost = 1,
          .usual_gap = (babies_.size() + kCheckProducts) * kPrimesPerCheckProduct,
          .last = length()};
}

bool SecondStage::restore(const Snapshot& snapshot) {
  const Pm1State& state = *first_.pm1;
  fit_wheel();
  origin_ = covered_ = iteration_ = snapshot.iteration;
  pairing_.emplace(wheel_,
                   skip_primes(state.bounds.b1, origin_ - state.first_stage, supervisor_.monitor()),
                   state.bounds.b2);
  terms_ = pairing_->next_segment();
  next_term_ = 0;
  giant_ = terms_.at(0).giant;

  Engine& engine = supervisor_.engine();
  engine.set(kGiant, power());
  build_table();
  start_walk(giant_ * wheel_.step, wheel_.step);
  if (supervisor_.read(kGiant) != power()) {
    throw Fault{Fault::Kind::kDamaged, "The result of stage 1 changed on the device"};
  }
  engine.set(kTotal, snapshot.value);
  engine.set(kTwinTotal, snapshot.value);
  engine.make_factor(kGiant, kWalk);
  start_run();
  return true;
}

std::uint64_t SecondStage::advance(std::uint64_t target) {
  // Pairs reach far ahead, so at the start of a segment many terms complete no prime.
  for (Stopwatch since_look; covered_ < target; take_term()) {
    if (since_look.seconds() > kSecondsBetweenLooks) {
      since_look = {};
      if (supervisor_.monitor().stop_requested()) {
        break;
      }
    }
  }
  iteration_ = std::min(covered_, target);
  return iteration_;
}

std::uint64_t SecondStage::res64() {
  const std::uint64_t low = supervisor_.engine().res64(kRunProduct);
  supervisor_.check();
  return low;
}

Snapshot SecondStage::capture(bool /*check*/) {
  Engine& engine = supervisor_.engine();
  end_run();
  Snapshot snapshot{.iteration = iteration_, .value = engine.get(kTotal), .pm1 = first_.pm1};
  snapshot.res64 = low64(snapshot.value);
  if (supervisor_.read(kTwinTotal) != snapshot.value) {
    throw Fault{Fault::Kind::kGerbicz, "The two totals of stage 2 differ"};
  }
  if (snapshot.value == 0 && supervisor_.exponent() > kLargestWhollyFound) {
    throw Fault{Fault::Kind::kZeroed, "The total of stage 2 became zero"};
  }
  verify_table();
  engine.set(kRunProduct, power());
  verify_walk(kRunProduct, kGiant, giant_ * wheel_.step);
  engine.make_factor(kGiant, kWalk);
  start_run();
  return snapshot;
}

mpz_class SecondStage::finish(const Snapshot& /*anchor*/) { return capture(true).value; }

/// Chooses the wheel, and gets the registers for it. A device may grant fewer than it promised.
void SecondStage::fit_wheel() {
  Engine& engine = supervisor_.engine();
  require_room(engine, limit_);
  const Wheel before = wheel_;
  for (int room = room_for_babies(engine, limit_);;) {
    wheel_ = best_wheel(first_.pm1->bounds, room).wheel;
    babies_ = wheel_.babies();
    const int wanted = static_cast<int>(babies_.size());
    room = engine.resize(kFirstBaby + wanted) - kFirstBaby;
    if (room == wanted) {
      break;
    }
    if (room < 1) {
      throw no_room(engine.footprint(), false);
    }
    room -= room / 8;  // A full device would leave its driver nothing.
  }
  if (wheel_ != before) {
    supervisor_.monitor().notice(
        fmt::format("stage 2: {} primes, with steps of {} and {} values in {} MiB",
                    length() - first_.pm1->first_stage, wheel_.step, babies_.size(),
                    mebibytes(engine.footprint(), babies_.size())));
  }
}

/// With x in kGiant: fills the table with x^(b^2), and signs it.
void SecondStage::build_table() {
  Engine& engine = supervisor_.engine();
  const std::size_t row = wheel_.residues().size();
  engine.copy(kRunProduct, kGiant);
  for (std::size_t first = 0; first < babies_.size(); first += row) {
    std::uint64_t position = babies_[first];
    start_walk(position, 2);
    for (std::size_t index = first; index < first + row; ++index) {
      for (; position < babies_[index]; position += 2) {
        walk();
      }
      engine.make_factor(baby(index), kWalk);
      engine.multiply(kRunProduct, kWalk);
      supervisor_.monitor().stop_if_requested();
    }
    verify_walk(kGiant, kTotal, position);
  }
  signature_ = engine.res64(kRunProduct);
}

void SecondStage::raise(Register target, Register base, const mpz_class& exponent) {
  Engine& engine = supervisor_.engine();
  if (exponent == 0) {
    engine.set(target, 1);
    return;
  }
  engine.copy(target, base);
  for (auto bit = static_cast<mp_bitcnt_t>(bit_length(exponent) - 1); bit-- != 0;) {
    engine.square(target, 1);
    if (mpz_tstbit(exponent.get_mpz_t(), bit) != 0) {
      engine.multiply(target, base);
    }
  }
}

/// With x in kGiant.
void SecondStage::start_walk(std::uint64_t position, std::uint64_t stride) {
  const mpz_class n = to_mpz(position);
  const mpz_class k = to_mpz(stride);
  raise(kWalk, kGiant, n * n);
  raise(kDifference, kGiant, (2 * n + k) * k);
  raise(kSecondDifference, kGiant, 2 * k * k);
}

void SecondStage::walk() {
  supervisor_.engine().multiply(kWalk, kDifference);
  supervisor_.engine().multiply(kDifference, kSecondDifference);
}

/// An error stays in a walk, so its present value vouches for all that it has had.
void SecondStage::verify_walk(Register base, Register scratch, std::uint64_t position) {
  Engine& engine = supervisor_.engine();
  raise(scratch, base, to_mpz(position) * to_mpz(position));
  // Any product spreads an error to the low bits, and spares the transfer of two whole values.
  engine.subtract(scratch, kWalk);
  engine.multiply(scratch, base);
  engine.add(scratch, base);
  const bool equal = engine.res64(scratch) == low64(power());
  supervisor_.check();
  if (!equal) {
    throw Fault{Fault::Kind::kGerbicz, "The steps of stage 2 failed their check"};
  }
}

void SecondStage::verify_table() {
  Engine& engine = supervisor_.engine();
  engine.copy(kRunProduct, kWalk);
  engine.subtract(kRunProduct, kWalk);
  engine.make_factor(kGiant, kRunProduct);
  engine.set(kRunProduct, power());
  for (std::size_t index = 0; index < babies_.size(); ++index) {
    engine.multiply_by_difference(kRunProduct, baby(index), kGiant);
  }
  if (res64() != signature_) {
    throw Fault{Fault::Kind::kGerbicz, "The table of stage 2 failed its check"};
  }
}

void SecondStage::take_term() {
  if (next_term_ == terms_.size()) {
    terms_ = pairing_->next_segment();
    next_term_ = 0;
  }
  const Term& term = terms_.at(next_term_++);
  Engine& engine = supervisor_.engine();
  if (giant_ != term.giant) {
    for (; giant_ < term.giant; ++giant_) {
      walk();
    }
    engine.make_factor(kGiant, kWalk);
  }
  engine.multiply_by_difference(kRunProduct, kGiant, baby(term.baby));
  covered_ = origin_ + term.covered;
  if (++in_run_ == kRun) {
    end_run();
    start_run();
  }
}

void SecondStage::end_run() {
  supervisor_.engine().multiply(kTotal, kRunProduct);
  supervisor_.engine().multiply(kTwinTotal, kRunProduct);
}

// A power of 3 adds no factor, and needs no transfer as 1 would.
void SecondStage::start_run() {
  supervisor_.engine().copy(kRunProduct, kSecondDifference);
  in_run_ = 0;
}

}  // namespace lehmer::pm1
