#include "algo/pm1/pm1.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "algo/pm1/primes.h"
#include "algo/squaring_chain.h"
#include "engine/failure.h"
#include "engine/self_test.h"

namespace lehmer::pm1 {
namespace {

/// A stage 2 of fewer primes ends about as soon as a GCD would, so stage 1 gets none of its own.
constexpr std::uint64_t kFewestPrimesBesideGcd = 20'000;

/// One run through both stages. It stands between them and the user's monitor and saves, so that
/// both show and save as parts of a whole.
class Run final : public Relay, public SaveStore {
 public:
  Run(const Job& job, Backend& backend, SaveStore& saves, Monitor& monitor)
      : Relay{monitor},
        job_{job},
        saves_{saves},
        supervisor_{backend,
                    {.exponent = job.exponent,
                     .registers = SquaringChain::kRegisters,
                     .choice = job.transform,
                     .factoring = true},
                    *this},
        schedule_{job.schedule} {}

  std::optional<Outcome> go() {
    std::optional<Snapshot> resumed = load();
    if (!settle_bounds(resumed)) {
      return std::nullopt;
    }
    const std::uint64_t primes = count_primes(state_.bounds.b1, state_.bounds.b2, *this);
    const std::uint64_t start = resumed ? resumed->iteration : 0;
    Snapshot snapshot;
    if (resumed && resumed->pm1->power) {
      state_.first_stage = resumed->pm1->first_stage;
      state_.length = state_.first_stage + primes;
      snapshot = stamped(std::move(*resumed));
    } else {
      if (primes != 0 && !job_.before_test) {
        supervisor_.retry([&] { SecondStage::require_room(supervisor_.engine(), job_.memory); });
      }
      snapshot = first_stage(std::move(resumed), primes);
    }
    if (snapshot.iteration < state_.length) {
      if (schedule_.iterations) {
        *schedule_.iterations -= std::min(*schedule_.iterations, snapshot.iteration - start);
      }
      if (primes >= kFewestPrimesBesideGcd) {
        early_search_.emplace(job_.exponent, *snapshot.pm1->power - 1, job_.known, first_bounds());
      }
      try {
        snapshot = second_stage(snapshot);
      } catch (const Stopped&) {
        if (!found_early()) {
          throw;
        }
        return outcome(first_bounds(), *early_search_, std::max(reached_, start) - start);
      } catch (const CannotFactor& obstacle) {
        if (!job_.before_test) {
          throw;
        }
        notice(fmt::format("Ending P-1 early. {}", obstacle.what()));
        return outcome_so_far(snapshot, start);
      }
    }
    return outcome(state_.bounds, {job_.exponent, snapshot.value, job_.known, state_.bounds},
                   snapshot.iteration - start);
  }

  void starting_at(std::uint64_t iteration) override {
    if (!std::exchange(between_stages_, false)) {
      Relay::starting_at(iteration);
    }
  }
  void advanced(std::uint64_t iteration, std::uint64_t /*total*/) override {
    reached_ = iteration;
    Relay::advanced(iteration, state_.length);
  }
  void report(const Progress& progress) override {
    Progress of_whole = progress;
    of_whole.total = state_.length;
    Relay::report(of_whole);
  }
  bool stop_requested() override { return Relay::stop_requested() || found_early(); }

  std::optional<Snapshot> newest() override { return saves_.newest(); }
  void put(Snapshot snapshot, std::vector<std::uint64_t> pinned) override {
    saves_.put(stamped(std::move(snapshot)), std::move(pinned));
  }
  void reject_from(std::uint64_t iteration) override { saves_.reject_from(iteration); }
  void flush() override { saves_.flush(); }

 private:
  [[nodiscard]] Bounds first_bounds() const { return {state_.bounds.b1, state_.bounds.b1}; }

  [[nodiscard]] bool found_early() const {
    return early_search_ && early_search_->ready_within({}) &&
           !early_search_->found().factors.empty();
  }

  [[nodiscard]] Outcome outcome(Bounds bounds, FactorSearch search,
                                std::uint64_t iterations) const {
    return {bounds, std::move(search), iterations, supervisor_.errors(), supervisor_.transform()};
  }

  /// Covers what the newest save does or, if none could be written, `first`.
  Outcome outcome_so_far(const Snapshot& first, std::uint64_t start) {
    const std::optional<Snapshot> saved = saves_.newest();
    const Snapshot& last = saved && saved->iteration > first.iteration ? *saved : first;
    const Bounds covered{state_.bounds.b1,
                         skip_primes(state_.bounds.b1, last.iteration - state_.first_stage, *this)};
    return outcome(covered,
                   early_search_ && covered == first_bounds()
                       ? *early_search_
                       : FactorSearch{job_.exponent, last.value, job_.known, covered},
                   last.iteration - start);
  }

  [[nodiscard]] Snapshot stamped(Snapshot snapshot) const {
    auto power = snapshot.pm1 ? std::move(snapshot.pm1->power) : std::nullopt;
    snapshot.pm1 = state_;
    snapshot.pm1->power = std::move(power);
    return snapshot;
  }

  std::optional<Snapshot> load() {
    std::optional<Snapshot> resumed = saves_.newest();
    const std::uint64_t b1 = job_.request.bounds.b1;
    if (resumed && b1 != 0 && resumed->pm1->bounds.b1 != b1) {
      notice(fmt::format("The saves are for B1={}, and are set aside.", resumed->pm1->bounds.b1));
      saves_.reject_from(0);
      return std::nullopt;
    }
    if (resumed) {
      supervisor_.inherit(*resumed);
      earlier_seconds_ = resumed->seconds;
    }
    return resumed;
  }

  /// False if there is to be no P-1. A save fixes B1; it holds for any B2.
  bool settle_bounds(const std::optional<Snapshot>& resumed) {
    Request request = job_.request;
    Bounds& bounds = request.bounds;
    if (resumed) {
      const Bounds saved = resumed->pm1->bounds;
      bounds = {saved.b1, std::max(saved.b1, bounds.b2 != 0 ? bounds.b2 : saved.b2)};
    } else if (bounds == Bounds{}) {
      bounds = job_.default_bounds;
    }
    Choice choice{bounds};
    supervisor_.retry([&] {
      Engine& engine = supervisor_.engine();
      if (!factoring_agrees_with_gmp(engine)) {
        throw Fault{Fault::Kind::kDamaged, "The products of P-1 disagree with GMP"};
      }
      if (bounds.b1 == 0 || bounds.b2 == 0) {
        Costs costs = measure_costs(engine);
        supervisor_.check();
        costs.babies = SecondStage::room_for_babies(engine, job_.memory);
        choice = choose_bounds(job_.exponent, request, costs);
      }
    });
    const double bits = request.factored_bits.value_or(usual_factored_bits(job_.exponent));
    const std::string depth = fmt::format("{}trial factoring to {:g} bits",
                                          request.factored_bits ? "" : "the usual ", bits);
    if (job_.before_test && bounds == Bounds{} && choice.seconds_saved <= 0) {
      notice(fmt::format("Skipping P-1: after {} it would cost more time than it saves.", depth));
      return false;
    }
    state_.bounds = choice.bounds;
    const Chance chance = chance_of_factor(job_.exponent, bits, state_.bounds);
    notice(fmt::format(
        "P-1 with B1={}, B2={}: the chance of a factor is {:.2f}% ({:.2f}% in stage 1), after {}",
        state_.bounds.b1, state_.bounds.b2, 100 * chance.any, 100 * chance.first, depth));
    return true;
  }

  Snapshot first_stage(std::optional<Snapshot> resumed, std::uint64_t primes) {
    const auto stage = make_first_stage(supervisor_, state_.bounds.b1, job_.longest_block);
    state_.first_stage = stage->length();
    state_.length = state_.first_stage + primes;
    notice(fmt::format("stage 1: {} steps", state_.first_stage));
    mpz_class power = run_to_end(*stage, supervisor_, *this, std::move(resumed), schedule_);
    between_stages_ = true;
    mpz_class total = power - 1;
    return save_end(state_.first_stage, std::move(total), std::move(power));
  }

  Snapshot second_stage(const Snapshot& first) {
    if (schedule_.iterations == 0) {
      flush();
      throw Stopped{};
    }
    SecondStage stage{supervisor_, first, job_.memory};
    mpz_class total = run_to_end(stage, supervisor_, *this, first, schedule_);
    return save_end(state_.length, std::move(total), *first.pm1->power);
  }

  Snapshot save_end(std::uint64_t iteration, mpz_class total, mpz_class power) {
    Snapshot snapshot{.iteration = iteration,
                      .value = std::move(total),
                      .errors = supervisor_.errors(),
                      .seconds = earlier_seconds_ + clock_.seconds(),
                      .longer_than = supervisor_.longer_than(),
                      .pm1 = state_};
    snapshot.res64 = low64(snapshot.value);
    snapshot.pm1->power = std::move(power);
    saves_.put(snapshot, {});
    supervisor_.gained_ground();
    return snapshot;
  }

  const Job& job_;
  SaveStore& saves_;
  Supervisor supervisor_;
  Schedule schedule_;
  /// Without the power.
  Pm1State state_;
  std::optional<FactorSearch> early_search_;
  std::uint64_t reached_ = 0;
  bool between_stages_ = false;
  double earlier_seconds_ = 0;
  Stopwatch clock_;
};

}  // namespace

std::optional<Outcome> run(const Job& job, Backend& backend, SaveStore& saves, Monitor& monitor) {
  return Run{job, backend, saves, monitor}.go();
}

// A product for each block and a check of two blocks cost the least at this length.
std::unique_ptr<Computation> make_first_stage(Supervisor& supervisor, std::uint64_t b1,
                                              std::uint32_t longest_block) {
  constexpr std::uint32_t kRound = 10;
  mpz_class exponent = first_stage_exponent(supervisor.exponent(), b1, supervisor.monitor());
  const auto best = static_cast<std::uint32_t>(std::sqrt(bit_length(exponent)));
  supervisor.reserve(SquaringChain::kRegisters);
  return std::make_unique<SquaringChain>(supervisor, std::move(exponent),
                                         std::min(best / kRound * kRound + kRound, longest_block));
}

}  // namespace lehmer::pm1
