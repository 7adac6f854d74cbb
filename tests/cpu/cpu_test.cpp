#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

#include "arith/float_field.h"
#include "arith/paired_dft.h"
#include "engine/contract.h"
#include "engine/cpu/column_pass.h"
#include "engine/cpu/cpu_backend.h"
#include "engine/cpu/cpu_engine.h"
#include "engine/exact_engine.h"
#include "engine/failure.h"
#include "engine/length_limits.h"

namespace lehmer::cpu {

/// The kernels of AVX-512, on vectors that the compiler splits for whatever processor this is.
namespace eight_lanes {
extern const Kernels kKernels;
}
namespace eight_lanes_zen {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}
namespace avx512_zen {
extern const Kernels kKernels;
}

namespace {

constexpr std::size_t kCacheSize = 512 << 10;

Exponent largest_exponent(std::uint32_t length) {
  return static_cast<Exponent>(max_exponent({TransformType::kFp64, length}));
}

Exponent smallest_exponent(std::uint32_t length) {
  return static_cast<Exponent>(min_exponent({TransformType::kFp64, length}));
}

std::vector<const Kernels*> tested_kernels() {
  std::vector<const Kernels*> sets = supported_kernels();
#ifdef __x86_64__
  if (sets.front()->lanes == 8) {  // The set for the other maker's processors runs here too.
    sets.push_back(sets.front() == &avx512::kKernels ? &avx512_zen::kKernels : &avx512::kKernels);
  }
#endif
  sets.push_back(&eight_lanes::kKernels);
  sets.push_back(&eight_lanes_zen::kKernels);
  return sets;
}

/// The largest round-off in `count` squarings of a random value.
double round_off(Engine& engine, int count) {
  gmp_randclass random{gmp_randinit_default};
  engine.set(Register{0}, random.get_z_bits(engine.exponent()));
  engine.square(Register{0}, count);
  return engine.check().round_off;
}

class EachInstructionSet : public testing::TestWithParam<const Kernels*> {
 protected:
  static std::vector<Plan> plans(std::uint32_t length) {
    return ranked_plans(smallest_exponent(length), {length}, {{GetParam()}, 1, kCacheSize});
  }
  static std::vector<int> carry_radices() {
    std::vector<int> radices;
    for (int radix = 1; radix <= kMaxRadix; ++radix) {
      if (GetParam()->carries[radix][0] != nullptr) {
        radices.push_back(radix);
      }
    }
    return radices;
  }
  static int widest_carry() { return carry_radices().back(); }
};

INSTANTIATE_TEST_SUITE_P(Cpu, EachInstructionSet, testing::ValuesIn(tested_kernels()),
                         [](const auto& set) { return std::string{set.param->name}; });

TEST_P(EachInstructionSet, RandomShapesAndThreadsMatchGmp) {
  std::mt19937 random{1};
  for (const std::uint32_t length : {128, 384, 640, 896, 1024, 2304, 4608, 6400, 13440, 32768}) {
    const std::vector<Plan> all = plans(length);
    for (int i = 0; i < 4; ++i) {
      Plan plan = all[i == 0 ? 0 : random() % all.size()];
      plan.threads = static_cast<int>(std::min<std::size_t>(i == 3 ? 3 : 1, plan.tiles()));
      const Exponent low = smallest_exponent(length);
      const Exponent high = largest_exponent(length) - length / 4;
      const auto p = static_cast<Exponent>(i == 0 ? low : low + random() % (high - low));
      expect_matches_gmp(*make_engine(p, 2, plan));
    }
  }
}

TEST_P(EachInstructionSet, ExtremeInputIsExactOrCaught) {
  for (const std::uint32_t length : {128, 3072, 65536}) {
    for (const Exponent p :
         {largest_exponent(length), 16 * length + 1, smallest_exponent(length)}) {
      expect_extreme_input_exact_or_caught(*make_engine(p, 1, plans(length).front()));
    }
  }
}

TEST_P(EachInstructionSet, EveryRadixMatchesGmpInEveryPlace) {
  for (int radix = 2; radix <= kMaxRadix; ++radix) {
    for (const Plan& plan : {Plan{GetParam(), {1, radix, radix}, {kMaxRadix}, 4, 2},
                             Plan{GetParam(), {4, radix, 2}, {radix, kMaxRadix}, 8, 1},
                             Plan{GetParam(), {3, radix}, {radix, radix, kMaxRadix}, 2, 1},
                             Plan{GetParam(), {widest_carry(), 3, radix, 2}, {kMaxRadix}, 2, 1}}) {
      expect_matches_gmp(*make_engine(17 * plan.length() + 11, 2, plan));
    }
  }
}

TEST_P(EachInstructionSet, TriplesForLongAtAnyWordSize) {
  constexpr std::uint32_t kLength = 1536;
  const std::vector<bool> triples(300, true);
  const Exponent low = smallest_exponent(kLength);
  for (const Exponent p : {low, low + kLength * 8 / 5, largest_exponent(kLength) - kLength / 4}) {
    const auto exact = make_exact_engine(p, 1);
    const auto engine = make_engine(p, 1, plans(kLength).front());
    for (Engine* each : {exact.get(), engine.get()}) {
      each->set(Register{0}, 3);
      each->square_and_triple(Register{0}, triples);
    }
    EXPECT_TRUE(engine->get(Register{0}) == exact->get(Register{0})) << p;
    EXPECT_TRUE(engine->check().good()) << p;
  }
}

TEST_P(EachInstructionSet, MultipliesByDifferencesInRandomShapes) {
  std::mt19937 random{3};
  for (const std::uint32_t length : {128, 384, 1024, 4608, 13440}) {
    const std::vector<Plan> all = plans(length);
    for (int i = 0; i < 4; ++i) {
      Plan plan = all[random() % all.size()];
      plan.threads = static_cast<int>(std::min<std::size_t>(i == 3 ? 3 : 1, plan.tiles()));
      const Exponent p = largest_exponent(length) - length / 4;
      const auto exact = make_exact_engine(p, 3);
      const auto engine = make_engine(p, 3, plan);
      for (Engine* each : {exact.get(), engine.get()}) {
        each->set(Register{0}, 3);
        each->square(Register{0}, 25);
        each->make_factor(Register{1}, Register{0});
        each->square(Register{0}, 1);
        each->copy(Register{2}, Register{0});
        each->make_factor(Register{2}, Register{2});
        each->square(Register{0}, 1);
        each->multiply_by_difference(Register{0}, Register{1}, Register{2});
      }
      EXPECT_TRUE(engine->get(Register{0}) == exact->get(Register{0})) << engine->plan();
      EXPECT_TRUE(engine->check().good()) << engine->plan();
    }
  }
}

TEST_P(EachInstructionSet, LucasLehmerSubtractsFromBitsEverywhere) {
  for (const Radices& columns : {Radices{widest_carry(), 3}, Radices{3, widest_carry()}}) {
    const Plan plan{GetParam(), columns, {kMaxRadix}, 4, 1};
    // 2 generates all residues modulo these primes, so no shift comes twice.
    const Exponent p = plan.length() == 768 ? 9221 : 36877;
    const auto exact = make_exact_engine(p, 1);
    const auto engine = make_engine(p, 1, plan);
    for (Engine* each : {exact.get(), engine.get()}) {
      each->set(Register{0}, 8);
      each->lucas_lehmer(Register{0}, 9220, 1);
    }
    EXPECT_TRUE(engine->get(Register{0}) == exact->get(Register{0})) << engine->plan();
    EXPECT_TRUE(engine->check().good()) << engine->plan();
  }
}

TEST_P(EachInstructionSet, ReportsRoundOffOnceAndTooShortLengths) {
  const Plan plan = plans(8192).front();
  const auto engine = make_engine(largest_exponent(8192), 1, plan);
  const double seen = round_off(*engine, 100);
  EXPECT_GT(seen, 0.02);
  EXPECT_LT(seen, Health::kRoundOffLimit);
  EXPECT_EQ(engine->check().round_off, 0);
  EXPECT_GT(round_off(*make_engine(largest_exponent(8192) + 2 * 8192, 1, plan), 3),
            Health::kRoundOffLimit);
}

TEST_P(EachInstructionSet, DamageAnywhereIsCaught) {
  const Plan plan{GetParam(), {4, 3}, {2, kMaxRadix}, 4, 2};
  ColumnPass pass{{16 * plan.length() + 1, plan.length()}, plan};
  Team team{plan.threads};
  std::vector<std::int32_t> words(plan.rows() * plan.tile_row_size());
  std::mt19937 random{2};
  for (const double damage : {0.0, 1e30, -1e300, std::nan(""), HUGE_VAL}) {
    for (int i = 0; i < 20; ++i) {
      const std::size_t column = random() % (2 * plan.columns());
      Buffer data{plan.register_size()};
      data.data()[random() % plan.rows() * plan.pitch() + column] = damage;
      pass.read(data.data(), column / plan.tile_row_size(), words.data(), plan.tile_row_size(), 0);
      const Health read = pass.take_health();
      team.run([&](int member) { pass.carry(data.data(), {}, team, member); });
      for (const Health& health : {read, pass.take_health()}) {
        EXPECT_EQ(health.out_of_range, damage != 0) << damage;
        EXPECT_TRUE(std::isfinite(damage) || health.round_off == 0.5) << damage;
      }
    }
  }
}

TEST_P(EachInstructionSet, EveryCarryKernelFactorsAsGmpDoes) {
  for (const int radix : carry_radices()) {
    for (const std::size_t width : {std::size_t{2}, kMaxTileWidth}) {
      const Plan plan{GetParam(), {radix, 2}, {2, kMaxRadix}, width, 1};
      expect_factoring_matches_gmp(*make_engine(17 * plan.length() + 11, 3, plan));
    }
  }
}

/// What the carry step reports for one coefficient, at a place in a row of cells. The plan has one
/// column stage, and whole bits for each word leave no weight but the divisor.
Health health_with(ColumnPass& pass, const Plan& plan, std::size_t leg, std::size_t place,
                   double coefficient, bool tripled) {
  Buffer data{plan.register_size()};
  const std::size_t high = place / plan.lanes() % 2;
  const double value = coefficient * static_cast<double>(plan.columns());
  for (std::size_t row = 0; row < plan.rows(); ++row) {
    // A high word is i times a low one, which is three quarter turns.
    const auto root = arith::Fp64::root(4 * row * leg + high * 3 * plan.rows(), 4 * plan.rows());
    double* const re = data.data() + row * plan.pitch() + place - high * plan.lanes();
    re[0] = value * static_cast<double>(root.re);
    re[plan.lanes()] = value * static_cast<double>(root.im);
  }
  Team team{1};
  pass.carry(data.data(), {{}, tripled}, team, 0);
  return pass.take_health();
}

TEST_P(EachInstructionSet, EveryCarryKernelChecksEachWord) {
  for (const int radix : carry_radices()) {
    // Two tiles or more: the end of the last goes through a loop of its own as well.
    const Plan plan{GetParam(), {radix}, {kMaxRadix}, 4, 1};
    ColumnPass pass{{16 * plan.length(), plan.length()}, plan};
    for (std::size_t word = 0; word < plan.rows() * plan.tile_row_size(); ++word) {
      const std::size_t leg = word / plan.tile_row_size();
      const std::size_t place = word % plan.tile_row_size();
      const bool tripled = word % 3 == 0;
      SCOPED_TRACE(testing::Message{} << "radix " << radix << ", word " << word);
      const auto health = [&](double coefficient) {
        return health_with(pass, plan, leg, place, coefficient, tripled);
      };
      for (const double sign : {1, -1}) {
        EXPECT_NEAR(health(sign * 1000.3).round_off, 0.3, 1e-6);
        // Only radix 1 has no round-off of its own.
        const double margin = radix == 1 ? 1 : 64;
        EXPECT_FALSE(health(sign * (0x1p51 - margin)).out_of_range);
        for (const double size : {0x1p51 + margin, 0x1p52, 0x1p53, 0x1p54, 0x1p70}) {
          EXPECT_TRUE(health(sign * size).out_of_range) << sign * size;
        }
      }
    }
  }
}

// Not every instruction set uses each of these lengths.
TEST(PairedDft, EqualsTwiddlesThenTransform) {
  arith::unrolled<kMaxRadix / 2>([](auto index) {
    constexpr int kHalf = index + 1;
    const arith::Complex<double> twiddle{0.6, -0.8};
    arith::Values<double, 2 * kHalf> x;
    arith::Values<double, 2 * kHalf> twiddled;
    for (int j = 0; j < 2 * kHalf; ++j) {
      x[j] = {std::sqrt(j + 2.0), 1 / (j - 1.5)};
      twiddled[j] = j < kHalf ? x[j] : x[j] * twiddle;
    }
    const auto y = arith::paired_dft<arith::Fp64, 2 * kHalf>(
        [&](int j) { return arith::twiddled_butterfly(x[j], x[j + kHalf], twiddle); });
    const auto expected = arith::forward_dft<arith::Fp64>(twiddled);
    for (int k = 0; k < 2 * kHalf; ++k) {
      EXPECT_LT(std::hypot(y[k].re - expected[k].re, y[k].im - expected[k].im), 1e-13) << 2 * kHalf;
    }
  });
}

TEST(Shares, AnIdleMemberTakesTheLaterHalf) {
  Shares shares{3};
  shares.assign(0, {10, 15});
  std::size_t prepared = 0;
  const auto prepare = [&](std::size_t item) { prepared = item; };
  ASSERT_TRUE(shares.steal(1, prepare));
  EXPECT_EQ(prepared, 11U);
  EXPECT_FALSE(shares.steal(2, prepare));
  for (std::size_t index = 10; index < 15; ++index) {
    const Shares::Item item = shares.take(index < 12 ? 0 : 1).value();
    EXPECT_EQ(item.index, index);
    EXPECT_EQ(item.last, index == 11 || index == 14);
  }
  EXPECT_FALSE(shares.take(0) || shares.take(1) || shares.take(2));
}

TEST(Threads, MoreOfThemThanCoresMatchGmp) {
  // Those that wait for a core fall behind, and lose their rows and tiles to the others.
  const int threads = std::min(usable_cpu_cores() + 3, 32);
  const Plan plan{supported_kernels().front(), {4, 4, 4}, {4, 8, 8}, 2, threads};
  expect_matches_gmp(*make_engine(12 * plan.length() + 1, 2, plan));
}

TEST(InstructionSets, AllButTheOldestFuseProducts) {
  for (const Kernels* set : supported_kernels()) {
    const std::string name = set->name;
    EXPECT_TRUE(set->fused || name == "sse2" || name == "generic") << name;
  }
}

TEST(InstructionSets, OnlyAmdGetsThoseForZen) {
  const Kernels& fastest = *supported_kernels().front();
  const bool amd = processor_name().find("AMD") != std::string::npos;
  if (fastest.lanes != 8 || processor_name() == "processor") {
    GTEST_SKIP() << "This needs AVX-512, and the processor's name.";
  }
  EXPECT_EQ(fastest.family == Family::kZen, amd) << processor_name();
}

TEST(RoundOff, TheBiasOfConstantsIsUndone) {
  const auto mean_round_off = [](const Radices& columns, const Radices& rows) {
    const Plan plan{&eight_lanes::kKernels, columns, rows, 4, 1};
    const auto engine = make_engine(largest_exponent(plan.length()), 1, plan);
    double sum = round_off(*engine, 1);
    for (int i = 1; i < 100; ++i) {
      engine->square(Register{0}, 1);
      sum += engine->check().round_off;
    }
    return sum / 100;
  };
  // Radix 8 rounds less often, but with the bias of its constant left in, the ratio is 1.04 instead
  // of 0.95. These kernels do the same operations on every processor.
  EXPECT_LT(mean_round_off({8, 8}, {8, 8}), mean_round_off({4, 4, 4}, {4, 2, 8}));
}

TEST(Planner, EveryLengthHasAValidPlan) {
  const Machine machine{
      {supported_kernels().back(), &eight_lanes::kKernels, &eight_lanes_zen::kKernels},
      16,
      kCacheSize};
  for (const Exponent p : {200U, 20011U, 136279841U, 4294967291U}) {
    auto lengths = usable_lengths({p}, TransformType::kFp64);
    std::erase_if(lengths, [](std::uint32_t length) { return length % 11 == 0; });
    for (std::size_t i = 0; i < lengths.size(); i += 1 + lengths.size() / 8) {
      const Plan plan = ranked_plans(p, {lengths[i]}, machine).at(0);
      EXPECT_EQ(plan.length(), lengths[i]);
      EXPECT_EQ(plan.tiles() * plan.tile_row_size(), 2 * plan.columns());
      EXPECT_LE(static_cast<std::size_t>(plan.threads), plan.tiles());
    }
  }
}

TEST(Planner, PadsRowsSoThatNoLegsCollide) {
  // With one cell, legs 15 rows apart would lie 128 bytes short of 31 times 32 KiB.
  const Plan plan{&eight_lanes_zen::kKernels, {4, 7, 5}, {8, 8, 8}, 16, 1};
  EXPECT_EQ(plan.pitch(), 33 * plan.tile_row_size() + 3 * plan.cell_size());
  const Plan harmless{plan.kernels, {4, 8}, {8, 8, 8}, 16, 1};
  EXPECT_EQ(harmless.pitch(), 33 * plan.tile_row_size() + plan.cell_size());
  expect_matches_gmp(*make_engine(17 * plan.length() + 11, 2, plan));
}

TEST(CpuBackend, RefusesANamedLengthWithTheFactorEleven) {
  const auto backend = make_cpu_backend(1, {});
  EXPECT_THROW(backend->make_engine({.exponent = 86243, .choice = parse_transform("5632")}),
               Failure);
  EXPECT_NO_THROW(backend->make_engine({.exponent = 86243, .choice = parse_transform("5120")}));
}

TEST(CpuBackend, SkipsAnInstructionSetThatComputesWrongly) {
  const Kernels* const sound = supported_kernels().back();
  Kernels faulty = eight_lanes::kKernels;
  faulty.fused = true;  // So that the planner prefers it to any set of two lanes.
  faulty.products[1] = faulty.products[0];
  std::string told;
  const Notify notify = [&](const std::string& line) { told += line; };
  expect_matches_gmp(
      *make_cpu_backend({{&faulty, sound}, 1, kCacheSize}, notify)->make_engine({86243, 2}));
  EXPECT_EQ(told, "Skipping eight_lanes: its results disagree with GMP.");
  EXPECT_THROW(make_cpu_backend({{&faulty}, 1, kCacheSize}, notify)->make_engine({86243}), Failure);
}

TEST(CpuBackend, GrowsPastALengthThatProvedTooShort) {
  const auto backend = make_cpu_backend(1);
  const std::uint32_t first = backend->make_engine({86243})->transform().length;
  EXPECT_GT(backend->make_engine({86243, 1, {}, first})->transform().length, first);
}

TEST(CpuBackend, RoundOffIsSafeAtTheLimitOfEachLength) {
  const bool slow = std::getenv("LEHMER_SLOW_TESTS") != nullptr;
  const auto backend = make_cpu_backend(0);
  for (const std::uint32_t base : {1U << 10U, 1U << 13U, 1U << 16U}) {
    for (const std::uint32_t factor : {16, 18, 20, 21, 24, 25, 27, 28}) {
      if (slow || base < 1U << 13U) {
        const auto engine = backend->make_engine({largest_exponent(base * factor)});
        EXPECT_LT(round_off(*engine, slow ? 1000 : 100), Health::kRoundOffLimit) << engine->plan();
      }
    }
  }
}

TEST(CpuBackend, ServesEveryShortLengthThatIsNamed) {
  const auto backend = make_cpu_backend(0);
  for (const std::uint32_t length : {32, 64, 96, 160, 192, 224, 288, 480, 1568, 7776}) {
    for (const Exponent p : {smallest_exponent(length), largest_exponent(length)}) {
      const auto engine = backend->make_engine({p, 2, {TransformType::kFp64, length}});
      EXPECT_EQ(engine->transform().length, length);
      expect_matches_gmp(*engine);
    }
  }
}

TEST(CpuBackend, PlansByItself) {
  const auto backend = make_cpu_backend(2);
  EXPECT_EQ(backend->id(), "cpu");
  for (const Exponent p : {3, 127, 4423, 86243, 1257787}) {
    expect_matches_gmp(*backend->make_engine({p, 2}));
  }
}

TEST(CpuBackend, RefusesMoreMemoryThanThereIs) {
  try {
    make_cpu_backend(1)->make_engine({4294967291, 1000000});
    FAIL() << "An engine of 2 PiB was made.";
  } catch (const Failure& failure) {
    EXPECT_EQ(failure.status(), Exit::kNoUsableDevice);
  }
}

}  // namespace
}  // namespace lehmer::cpu
