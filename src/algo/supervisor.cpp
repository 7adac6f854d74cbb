#include "algo/supervisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/failure.h"

namespace lehmer {
namespace {

constexpr int kFaultsBeforePlainPlan = 3;
constexpr int kFaultsBeforeFailure = 6;
/// Each longer length takes about a bit off every word. If three do not help, the length is not
/// the cause.
constexpr int kMostGrowthsInARow = 3;
constexpr double kNearLimit = 0.35;
constexpr double kChunkSeconds = 0.05;
/// A check that is nearly done is worth more than the moment that a stop would gain by dropping it.
constexpr double kPatienceSeconds = 2;

}  // namespace

// Engines launch round numbers of squarings as prepared batches.
std::uint64_t Pace::chunk() const {
  constexpr std::uint64_t kRound = 100;
  return chunk_ < kRound ? chunk_ : chunk_ / kRound * kRound;
}

void Pace::record(std::uint64_t iterations, double seconds) {
  if (seconds > 2 * kChunkSeconds) {
    chunk_ = std::max(iterations / 2, std::uint64_t{1});
  } else if (seconds < kChunkSeconds / 2 && iterations == chunk()) {
    chunk_ *= 2;
  }
}

Supervisor::Supervisor(Backend& backend, const EngineRequest& request, Monitor& monitor)
    : backend_{backend}, request_{request}, monitor_{monitor} {}

void Supervisor::retry(const std::function<void()>& work) {
  while (true) {
    try {
      work();
      return;
    } catch (const Fault& fault) {
      answer(fault);
    } catch (const EngineLost& loss) {
      engine_.reset();
      answer(Fault{Fault::Kind::kDeviceLost, fmt::format("The device failed ({})", loss.what())});
    }
    monitor_.stop_if_requested();
  }
}

Engine& Supervisor::engine() {
  if (!engine_) {
    // Lengths that faults have ruled out must never leave a test with none.
    try {
      engine_ = backend_.make_engine(request_);
    } catch (const Failure&) {
      if (std::exchange(request_.longer_than, 0) == 0) {
        throw;
      }
      engine_ = backend_.make_engine(request_);
    }
    transform_ = engine_->transform();
    round_off_ = 0;
    monitor_.engine_ready(*engine_);
  }
  return *engine_;
}

void Supervisor::check() {
  const Health health = engine().check();
  if (health.damaged) {
    throw Fault{Fault::Kind::kDamaged, "Data was damaged on the device"};
  }
  if (health.too_short()) {
    repeats_ = too_short_at_ && health.round_off == last_round_off_ ? repeats_ + 1 : 0;
    last_round_off_ = health.round_off;
    throw Fault{Fault::Kind::kTooShort,
                health.out_of_range ? "A coefficient was out of range"
                                    : fmt::format("Round-off reached {:.3f}", health.round_off)};
  }
  round_off_ = std::max(round_off_, health.round_off);
  near_limit_ = near_limit_ || round_off_ > kNearLimit;
  if (too_short_at_ && position_ > *too_short_at_) {
    too_short_at_.reset();
  }
}

mpz_class Supervisor::read(Register source) {
  mpz_class value = engine().get(source);
  check();
  return value;
}

void Supervisor::in_chunks(std::uint64_t count, const std::function<void(std::uint64_t)>& run) {
  const Stopwatch whole;
  while (count != 0) {
    const std::uint64_t step = std::min(count, pace_.chunk());
    const Stopwatch call;
    run(step);
    pace_.record(step, call.seconds());
    count -= step;
    if (whole.seconds() > kPatienceSeconds) {
      monitor_.stop_if_requested();
    }
  }
}

void Supervisor::square(Register target, std::uint64_t count) {
  in_chunks(count, [&](std::uint64_t step) { engine().square(target, step); });
}

void Supervisor::reserve(int registers) {
  if (!engine_ || registers > request_.registers) {
    engine_.reset();
    request_.registers = registers;
  }
}

void Supervisor::gained_ground() {
  faults_in_a_row_ = 0;
  growths_in_a_row_ = 0;
}

void Supervisor::inherit(const Snapshot& snapshot) {
  if (snapshot.errors.total() > errors_.total()) {
    errors_ = snapshot.errors;
  }
  if (!request_.choice.length) {
    request_.longer_than = std::max(request_.longer_than, snapshot.longer_than);
  }
}

// Damaged memory shows as round-off too. Only a length that is too short gives the very same error
// again, or high errors in the work that passes. Gross damage always reads 0.5, so that proves
// less.
bool Supervisor::length_is_at_fault() const {
  return too_short_at_ && (near_limit_ || repeats_ >= (last_round_off_ < 0.5 ? 1 : 2));
}

void Supervisor::answer(const Fault& fault) {
  const bool too_short = fault.kind() == Fault::Kind::kTooShort;
  if (too_short && length_is_at_fault() && growths_in_a_row_ < kMostGrowthsInARow) {
    grow(fault);
    return;
  }
  if (too_short) {
    too_short_at_ = position_;
  }
  count(fault.kind());
  if (++faults_in_a_row_ >= kFaultsBeforeFailure) {
    throw Failure{
        fault.kind() == Fault::Kind::kDeviceLost ? Exit::kNoUsableDevice : Exit::kCheckFailed,
        fmt::format("{}; that is {} faults in a row on {}.", fault.what(), faults_in_a_row_,
                    backend_.id()),
        "Saved work is intact: check the device's clocks, cooling and driver, or go on with "
        "another device (-d)."};
  }
  const bool go_plain = faults_in_a_row_ >= kFaultsBeforePlainPlan && !request_.plain;
  request_.plain = request_.plain || go_plain;
  // The fault may lie in the engine's tables, which only a new engine renews.
  engine_.reset();
  monitor_.notice(fmt::format("EE {} by iteration {}; going back{}.", fault.what(), position_,
                              go_plain ? ", with the plain plan" : ""));
}

void Supervisor::count(Fault::Kind kind) {
  switch (kind) {
    case Fault::Kind::kTooShort:
      ++errors_.round_off;
      break;
    case Fault::Kind::kDamaged:
    case Fault::Kind::kDeviceLost:
      ++errors_.damaged;
      break;
    case Fault::Kind::kZeroed:
      ++errors_.zeroed;
      break;
    case Fault::Kind::kGerbicz:
      ++errors_.gerbicz;
      break;
    case Fault::Kind::kJacobi:
      ++errors_.jacobi;
      break;
  }
}

void Supervisor::grow(const Fault& fault) {
  if (request_.choice.length) {
    throw Failure{Exit::kBadInput,
                  fmt::format("{} again: {} is too short for {}.", fault.what(),
                              to_string(transform_), request_.exponent),
                  "Give -fft a longer length, or none."};
  }
  ++errors_.repeatable;
  ++growths_in_a_row_;
  near_limit_ = false;
  faults_in_a_row_ = 0;
  too_short_at_.reset();
  request_.longer_than = transform_.length;
  engine_.reset();
  monitor_.notice(fmt::format("EE {} again; going back, with a longer transform.", fault.what()));
}

}  // namespace lehmer
