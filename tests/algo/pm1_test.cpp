#include "algo/pm1/pm1.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "algo/pm1/primes.h"
#include "algo/rig.h"
#include "algo/verdict.h"
#include "engine/failure.h"

namespace lehmer::pm1 {
namespace {

using Factors = std::vector<mpz_class>;

/// By a sieve that shares nothing with the program's.
std::vector<std::uint64_t> sieve(Bounds bounds) {
  std::vector<bool> composite(bounds.b2 + 1);
  std::vector<std::uint64_t> primes;
  for (std::uint64_t n = 2; n <= bounds.b2; ++n) {
    for (std::uint64_t multiple = n * n; !composite[n] && multiple <= bounds.b2; multiple += n) {
      composite[multiple] = true;
    }
    if (!composite[n] && n > bounds.b1) {
      primes.push_back(n);
    }
  }
  return primes;
}

/// Checks every term's claim, and returns the number of terms.
std::size_t expect_covers(Wheel wheel, Bounds bounds) {
  const std::vector<std::uint64_t> primes = sieve(bounds);
  const std::vector<std::uint32_t> babies = wheel.babies();
  std::vector<bool> met(bounds.b2 + 1);
  std::size_t terms = 0;
  Term last;
  Pairing pairing{wheel, bounds.b1, bounds.b2};
  for (std::vector<Term> segment; !(segment = pairing.next_segment()).empty();) {
    for (const Term& term : segment) {
      const std::uint64_t middle = term.giant * wheel.step;
      for (const std::uint64_t n : {middle - babies.at(term.baby), middle + babies.at(term.baby)}) {
        if (n <= bounds.b2) {
          met[n] = true;
        }
      }
      bool sound = term.giant >= last.giant && term.covered >= last.covered;
      for (std::uint64_t i = last.covered; i < term.covered; ++i) {
        sound = sound && met[primes.at(i)];
      }
      if (!sound) {
        ADD_FAILURE() << "step " << wheel.step << ", near " << middle;
        return 0;
      }
      last = term;
    }
    terms += segment.size();
  }
  EXPECT_EQ(last.covered, primes.size()) << bounds.b1 << " " << bounds.b2;
  return terms;
}

TEST(Pairing, CoversEveryPrime) {
  std::mt19937 random{1};
  for (int trial = 0; trial < 300; ++trial) {
    const std::uint64_t b1 = 2 + random() % (1U << random() % 17);
    const Bounds bounds{b1, b1 + 1 + random() % (1U << random() % 19)};
    const int room = 1 + static_cast<int>(random() % (1U << random() % 12));
    const Wheel wheel = best_wheel(bounds, room).wheel;
    ASSERT_LE(std::ssize(wheel.babies()), room);
    expect_covers(wheel, bounds);
  }
  expect_covers({30, 16}, {5, 1'000'003});
}

TEST(Pairing, NeedsFewProductsAndKnowsHowMany) {
  const Bounds bounds{1'000'000, 30'000'000};
  const auto primes = static_cast<double>(sieve(bounds).size());
  for (const auto& [room, most] : {std::pair{24, 1.07}, {2048, 0.57}}) {
    const auto [wheel, estimate] = best_wheel(bounds, room);
    const double products = static_cast<double>(expect_covers(wheel, bounds)) +
                            2.5 * 29e6 / wheel.step + wheel.depth * (wheel.step / 2.0 + 120) +
                            3.0 * static_cast<double>(wheel.babies().size());
    EXPECT_LT(products / primes, most);
    EXPECT_NEAR(estimate / products, 1, 0.03);
  }
}

TEST(Primes, AreCountedAndSkippedBetweenInclusiveBounds) {
  Monitor monitor;
  EXPECT_EQ(count_primes(97, 113, monitor), 5U);
  EXPECT_EQ(count_primes(113, 113, monitor), 0U);
  EXPECT_EQ(skip_primes(97, 1, monitor), 101U);
  EXPECT_EQ(skip_primes(96, 1, monitor), 97U);
  EXPECT_EQ(primes_between(4'294'967'290, 4'294'967'311),
            (std::vector<std::uint64_t>{4'294'967'291, 4'294'967'311}));
  mpz_class multiple = 1;
  for (unsigned b1 = 2; b1 < 300; ++b1) {
    multiple = lcm(multiple, b1);
    EXPECT_EQ(first_stage_exponent(1277, b1, monitor), 2 * 1277 * multiple) << b1;
  }
}

// Modulo 2^q - 1 the number 2 has order q, so the total is 0 just if a term covers q.
mpz_class total_from_two(Exponent q, Bounds bounds, std::uint64_t registers, std::uint64_t stops) {
  Monitor monitor;
  FaultyBackend backend;
  MemoryStore saves;
  const Snapshot first{.value = 1, .pm1 = Pm1State{bounds, 0, sieve(bounds).size(), 2}};
  while (true) {
    Supervisor supervisor{backend, {q, SquaringChain::kRegisters}, monitor};
    SecondStage stage{
        supervisor, first, {registers * supervisor.engine().footprint().per_register}};
    try {
      return run_to_end(stage, supervisor, saves, saves.newest(), {.iterations = stops});
    } catch (const Stopped&) {
      EXPECT_EQ(saves.newest()->iteration % stops, 0U);
      registers = 8 + registers * 7 % 50;
    }
  }
}

TEST(SecondStage, CoversEveryPrimeWithAnyMemoryAndAcrossStops) {
  for (const Bounds bounds : {Bounds{2, 97}, {7, 211}, {113, 1999}}) {
    for (const std::uint64_t q : sieve(bounds)) {
      const auto p = static_cast<Exponent>(q);
      EXPECT_EQ(total_from_two(p, bounds, 8 + q % 60, 1000), 0) << q;
      EXPECT_EQ(total_from_two(p, bounds, 8, 1 + bounds.b2 / 30), 0) << q;
    }
  }
  EXPECT_NE(total_from_two(1999, {113, 1000}, 40, 1000), 0);
}

/// P-1 on 2^2803 - 1, whose factor needs B1 = 797 and B2 = 2399.
struct Trial {
  Job job{.exponent = 2803, .request = {.bounds = {797, 2399}}};
  FaultyBackend backend;
  MemoryStore saves;
  Recorder monitor;
  std::optional<Outcome> outcome;

  bool finds_factor() {
    outcome = run(job, backend, saves, monitor);
    return outcome.value().search.found().factors == Factors{mpz_class{"7492363483783"}};
  }
  [[nodiscard]] std::uint64_t errors() const { return outcome.value().errors.total(); }
};

TEST(Pm1, TheTightestBoundsFindTheFactorAndNoLessDo) {
  Trial trial;
  ASSERT_TRUE(trial.finds_factor());
  EXPECT_EQ(trial.errors(), 0U);
  mpz_class power = 3;
  mpz_powm(power.get_mpz_t(), power.get_mpz_t(),
           first_stage_exponent(2803, 797, trial.monitor).get_mpz_t(), mersenne(2803).get_mpz_t());
  EXPECT_EQ(trial.saves.newest()->pm1->power, power);

  Trial lower;
  lower.job.request.bounds.b1 = 796;
  EXPECT_FALSE(lower.finds_factor());
}

TEST(Pm1, ResumesFromEveryIteration) {
  Trial trial;
  trial.job.schedule.iterations = 1;
  for (std::uint64_t iteration = 1;; ++iteration) {
    try {
      EXPECT_TRUE(trial.finds_factor());
      EXPECT_EQ(trial.saves.newest()->pm1->length, iteration);
      break;
    } catch (const Stopped&) {
      ASSERT_EQ(trial.saves.newest()->iteration, iteration);
      ASSERT_EQ(trial.monitor.reports.back().iteration, iteration);
    }
  }
  EXPECT_EQ(trial.errors(), 0U);
}

TEST(Pm1, ASaveServesAnyB2ButNoOtherB1) {
  Trial trial;
  trial.job.request.bounds.b2 = 1000;
  EXPECT_FALSE(trial.finds_factor());
  trial.job.request.bounds.b2 = 2399;
  EXPECT_TRUE(trial.finds_factor());
  EXPECT_EQ(trial.outcome->iterations, sieve({1000, 2399}).size());
  trial.job.request.bounds = {};
  EXPECT_TRUE(trial.finds_factor());
  EXPECT_EQ(trial.outcome->iterations, 0U);
  trial.job.request.bounds = {796, 2399};
  EXPECT_FALSE(trial.finds_factor());
}

// The engine reports nothing of these faults, so only the checks of the stages can.
TEST(Pm1, AWrongValueAnywhereIsCaughtUnlessItSpoilsTheFactorsOwnRun) {
  Trial clean;
  clean.job.request.bounds.b2 = 30'000;
  std::uint64_t lucky_term = 0;
  clean.backend.after_product = [&](const Moment& now) {
    if (lucky_term == 0 && now.value != 0 && now.value % mpz_class{"7492363483783"} == 0) {
      lucky_term = now.count;
    }
  };
  ASSERT_TRUE(clean.finds_factor());
  int caught = 0;
  const auto with_fault = [&](Mischief FaultyBackend::* when, std::uint64_t count, bool zero) {
    Trial trial;
    trial.job = clean.job;
    trial.backend.*when = [&](const Moment& now) {
      if (now.count == count) {
        zero ? void(now.value = 0)
             : mpz_combit(now.value.get_mpz_t(), static_cast<unsigned>(count % 2803));
      }
    };
    const bool found = trial.finds_factor();
    caught += trial.errors() != 0 ? 1 : 0;
    return found;
  };
  for (std::uint64_t count = 1; count <= clean.backend.squarings; count += 29) {
    EXPECT_TRUE(with_fault(&FaultyBackend::after_squaring, count, count % 3 == 0)) << count;
  }
  for (std::uint64_t count = 1; count <= clean.backend.reads; ++count) {
    EXPECT_TRUE(with_fault(&FaultyBackend::after_read, count, count % 3 == 0)) << count;
  }
  for (std::uint64_t count = 1; count <= clean.backend.products; count += 17) {
    // In the run that holds the factor, only a zero is sure to show.
    const bool in_own_run = count >= lucky_term && count < lucky_term + 2 * SecondStage::kRun;
    EXPECT_TRUE(with_fault(&FaultyBackend::after_product, count, in_own_run || count % 3 == 0))
        << count;
  }
  EXPECT_GT(caught, 150);
}

TEST(Pm1, NoFaultThatTheEngineSeesLosesTheFactor) {
  Trial clean;
  ASSERT_TRUE(clean.finds_factor());
  // The first few are those of the self-test.
  for (std::uint64_t count = 4; count <= clean.backend.products; count += 3) {
    Trial trial;
    trial.backend.after_product = [&](const Moment& now) {
      if (now.count == count) {
        now.value += 1;
        now.health.round_off = 0.5;
      }
    };
    EXPECT_TRUE(trial.finds_factor()) << count;
    EXPECT_EQ(trial.errors(), 1U) << count;
  }
}

TEST(Pm1, DamageToARestingRegisterIsCaught) {
  Trial clean;
  ASSERT_TRUE(clean.finds_factor());
  for (int name = 0; name < clean.backend.registers; ++name) {
    Trial trial;
    trial.backend.after_product = [&](const Moment& now) {
      if (now.count == clean.backend.products - 150) {
        now.registers.set(Register{name}, now.registers.get(Register{name}) ^ 1024);
      }
    };
    const bool found = trial.finds_factor();
    // Those two hold only the present giant step and the present run.
    EXPECT_TRUE(name == 3 || name == 4 || (found && trial.errors() == 1)) << name;
  }
}

TEST(Pm1, AFactorFromStage1CutsALongStage2Short) {
  Trial trial;
  trial.job.request.bounds = {2399, 1'000'000'000};
  EXPECT_TRUE(trial.finds_factor());
  EXPECT_EQ(trial.outcome->bounds, (Bounds{2399, 2399}));
}

TEST(Pm1, MakesDoWithWhatTheDeviceGrants) {
  for (const int registers : {8, 9, 20}) {
    Trial trial;
    trial.backend.most_registers = registers;
    EXPECT_TRUE(trial.finds_factor());
  }
  Trial trial;
  trial.backend.most_registers = 7;
  EXPECT_THROW(trial.finds_factor(), Failure);
}

TEST(Pm1, BeforeATestItEndsWhereMemoryDoes) {
  Trial trial;
  trial.job.request.bounds.b2 = 30'000;
  trial.job.schedule.iterations =
      bit_length(first_stage_exponent(2803, 797, trial.monitor)) + sieve({797, 2399}).size();
  EXPECT_THROW(trial.finds_factor(), Stopped);
  trial.job.schedule = {};
  trial.job.memory.bytes = 1;
  EXPECT_THROW(trial.finds_factor(), CannotFactor);
  trial.job.before_test = true;
  EXPECT_TRUE(trial.finds_factor());
  EXPECT_EQ(trial.outcome->bounds, (Bounds{797, 2399}));
}

TEST(Pm1, TheLastGcdNeedsNoRoomForStage2) {
  Trial trial;
  ASSERT_TRUE(trial.finds_factor());
  trial.job.memory.bytes = 1;
  EXPECT_TRUE(trial.finds_factor());
}

TEST(Factors, AWholeGcdIsSplitIntoPrimes) {
  for (const std::uint64_t exponent : sieve({2, 97})) {
    const auto p = static_cast<Exponent>(exponent);
    const Found found = find_factors(p, 0, 1, {50'000, 100'000});
    EXPECT_TRUE(found.whole);
    mpz_class all = 1;
    for (const mpz_class& factor : found.factors) {
      EXPECT_NE(mpz_probab_prime_p(factor.get_mpz_t(), 25), 0) << p;
      all *= factor;
    }
    const bool is_prime = mpz_probab_prime_p(mersenne(p).get_mpz_t(), 25) != 0;
    EXPECT_EQ(all, is_prime ? 1 : mersenne(p)) << p;
  }
  EXPECT_EQ(find_factors(29, 0, 233, {20, 20}).factors, (Factors{1103, 2089}));
  EXPECT_EQ(find_factors(29, 233 * 2089, 233, {20, 20}).factors, Factors{2089});
  EXPECT_EQ(find_factors(29, 0, 233 * 1103, {20, 20}).factors, Factors{});
}

// With mingw-w64, a thread that is detached at once is now and then lost.
TEST(Factors, EverySearchIsRunEvenAfterAnAbandonedOne) {
  for (int trial = 0; trial < 2000; ++trial) {
    std::ignore = FactorSearch{11, 89, 1, {2, 2}};
    const FactorSearch search{11, 23, 1, {2, 2}};
    ASSERT_TRUE(search.ready_within(std::chrono::seconds{20})) << trial;
    ASSERT_EQ(search.found().factors, Factors{23});
  }
}

// The values are those of the calculator by Mihai Preda, as AutoPrimeNet has it.
TEST(Bounds, TheChanceAgreesWithAPublishedCalculator) {
  const Chance chance = chance_of_factor(100'000'007, 76, {1'000'000, 30'000'000});
  EXPECT_NEAR(chance.first, 0.01717, 1e-4);
  EXPECT_NEAR(chance.any, 1 - (1 - 0.01717) * (1 - 0.02578), 1e-4);
}

TEST(Bounds, NoOtherPairSavesClearlyMore) {
  constexpr Exponent kP = 136'279'841;
  for (const int babies : {0, 24, 1000}) {
    const Costs costs{125e-6, 127e-6, 175e-6, babies};
    Request request{.factored_bits = 77, .tests_saved = 1.3};
    const Choice best = choose_bounds(kP, request, costs);
    EXPECT_GT(best.seconds_saved, 100);
    EXPECT_EQ(best.bounds.b2 == best.bounds.b1, babies == 0);
    for (std::uint64_t b1 = 20'000; b1 < 20'000'000; b1 += b1 / 2) {
      for (std::uint64_t ratio = 1; ratio <= (babies == 0 ? 1 : 300); ratio *= 2) {
        request.bounds = {b1, ratio * b1};
        EXPECT_LT(choose_bounds(kP, request, costs).seconds_saved, 1.005 * best.seconds_saved);
      }
    }
    for (const Bounds half : {Bounds{best.bounds.b1, 0}, {0, best.bounds.b2}}) {
      request.bounds = half;
      const Choice choice = choose_bounds(kP, request, costs);
      if (babies == 0 && half.b1 == 0) {
        EXPECT_LT(choice.bounds.b1, half.b2);
      } else {
        EXPECT_GT(choice.seconds_saved, 0.95 * best.seconds_saved);
      }
    }
    EXPECT_LE(choose_bounds(kP, {.factored_bits = 98}, costs).seconds_saved, 0);
  }
}

}  // namespace
}  // namespace lehmer::pm1
