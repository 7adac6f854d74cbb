#include "engine/gpu/planner.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "engine/length_limits.h"

namespace lehmer::gpu {
namespace {

constexpr Limits kLarge{.units = 132,
                        .items = 768,
                        .local_bytes = 231424,
                        .local_bytes_per_unit = 233472,
                        .registers_per_unit = 65536,
                        .cache_bytes = 50U << 20U};
constexpr Limits kSmall{.units = 16,
                        .items = 256,
                        .local_bytes = 32768,
                        .local_bytes_per_unit = 67584,
                        .registers_per_unit = 65536,
                        .cache_bytes = 0,
                        .largest_radix = 16,
                        .fused = false};

void expect_within(const Plan& plan, Exponent p, const Limits& limits) {
  EXPECT_EQ(parse_plan(to_string(plan)), plan);
  EXPECT_LE(p, max_exponent(plan.transform()));
  EXPECT_GE(p, min_exponent(plan.transform()));
  const Workload work = workload_of(nominal_speeds(plan.type), plan.transform().length, p);
  for (const auto& [kind, pass] : {std::pair{PassKind::kColumns, plan.columns},
                                   {PassKind::kRows, plan.rows},
                                   {plan.middle ? PassKind::kMiddle : PassKind::kColumns,
                                    plan.middle.value_or(plan.columns)}}) {
    EXPECT_LE(pass.items, limits.items);
    EXPECT_LE(tile_work(kind, pass, work, true).local_bytes, limits.local_bytes);
  }
}

TEST(Planner, FindsAPlanWithinTheLimitsForEveryTypeAndSize) {
  std::mt19937 random{1};
  std::uniform_real_distribution<double> log2_exponent{12, 32};
  for (const TransformType type : all_transform_types()) {
    for (const double size : {4099.0, std::exp2(log2_exponent(random)),
                              std::exp2(log2_exponent(random)), 4294967291.0}) {
      const auto p = static_cast<Exponent>(size);
      for (const Limits& limits : {kLarge, kSmall}) {
        const auto plans =
            rank_plans(nominal_speeds(type), usable_lengths({.exponent = p}, type), p, limits, 1);
        ASSERT_EQ(plans.size(), 1) << to_string(type) << ' ' << p;
        expect_within(plans[0].plan, p, limits);
      }
    }
  }
}

TEST(Planner, FindsAPlanForEveryOddPartWithTheSmallestRadices) {
  Limits limits = kSmall;
  limits.largest_radix = 8;
  for (const TransformType type : {TransformType::kFp64, TransformType::kM61}) {
    for (const std::uint32_t length : offered_lengths(type)) {
      if (length >= 256 * 1024 && length < 512 * 1024) {
        const auto p = static_cast<Exponent>(max_exponent({type, length}));
        EXPECT_EQ(rank_plans(nominal_speeds(type), std::array{length}, p, limits, 1).size(), 1)
            << to_string(Transform{type, length});
      }
    }
  }
}

TEST(Planner, PrefersResiduesWhereFp64IsSlow) {
  constexpr Exponent kP = 84239371;
  const auto best_time = [](const Speeds& speeds) {
    return rank_plans(speeds, usable_lengths({.exponent = kP}, speeds.type), kP, kLarge, 1)
        .at(0)
        .microseconds;
  };
  Speeds fp64 = nominal_speeds(TransformType::kFp64);
  const double residues = best_time(nominal_speeds(TransformType::kFp32M61));
  EXPECT_LT(best_time(fp64), residues);
  fp64.rings[0].sum = 22;
  EXPECT_GT(best_time(fp64), residues);
}

// The rough estimate decides what is timed at all, and a change to it can lose these unnoticed.
TEST(Planner, OffersTheShapesThatWereFastestOnAnH100) {
  for (const auto& [p, shape] : {std::pair{84239371U, "columns=12x8x24,w2"},
                                 {136279841U, "columns=8x15x16,w2"},
                                 {332220523U, "columns=12x24x16,w2"}}) {
    constexpr TransformType kType = TransformType::kFp64;
    const auto plans =
        rank_plans(nominal_speeds(kType), usable_lengths({.exponent = p}, kType), p, kLarge, 9);
    EXPECT_TRUE(std::ranges::any_of(plans, [wanted = shape](const RankedPlan& one) {
      return to_string(one.plan).find(wanted) != std::string::npos;
    })) << p;
  }
}

TEST(Plan, TextThatCannotBeBuiltIsNoPlan) {
  for (const char* text :
       {"", "fp64", "fp65 columns=4x4,w2,t8 rows=4x4,t8", "fp64 columns=4x13,w2,t26 rows=4x4,t8",
        "fp64 columns=4x4,w2,t6 rows=4x4,t8", "m31+m61 columns=4x5,w2,t10 rows=4x4,t8",
        "fp64 columns=4x4,w0,t8 rows=4x4,t8", "fp64 columns=4x4,w2,t16 rows=4x4,t8",
        "fp64 columns=4x4x8,w2,t96 rows=4x4,t8", "fp64 columns=4x4,w2,t2,joined rows=4x4,t8",
        "fp64 columns=4x4,w2,t8 rows=4x4,t4,joined", "m61 columns=4x4,w2,t8,turned rows=4x4,t8",
        "fp64 columns=4x4,w2,t8 rows=4x4,t8 +magic"}) {
    EXPECT_EQ(parse_plan(text), std::nullopt) << text;
  }
  EXPECT_NE(parse_plan("fp64 columns=4x4,w2,t8 rows=4x4,t8"), std::nullopt);
}

TEST(Plan, InterleavedRowsInATuningFileBecomePairedOnes) {
  for (const std::string pairs : {"1", "2"}) {
    EXPECT_EQ(to_string(parse_plan("fp64 columns=4x4,w2,t8,r1 rows=4x4,w2,t8,r1 interleaved=" +
                                   pairs + " kept=1 fused")
                            .value()),
              "fp64 columns=4x4,w2,t8,r1,paired rows=4x4,w2,t8,r1 kept=1 fused");
  }
}

}  // namespace
}  // namespace lehmer::gpu
