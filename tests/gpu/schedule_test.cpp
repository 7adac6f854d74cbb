#include <gtest/gtest.h>

#include "drivers/faulty_gpu.h"
#include "engine/contract.h"
#include "engine/gpu/gpu_engine.h"
#include "engine/length_limits.h"
#include "engine/self_test.h"
#include "kernel/test_device.h"

namespace lehmer::gpu {
namespace {

/// The plan, with all the features of the device.
std::unique_ptr<GpuEngine> make_engine(kernel::Device& device, std::string_view text,
                                       double bits_per_word) {
  Plan plan = parse_plan(text).value();
  plan.features = device.features();
  const Exponent exponent = prime_below(bits_per_word * plan.transform().length);
  const auto blueprint = std::make_shared<Blueprint>(device, plan, exponent);
  build_in_parallel(blueprint->all_kernels(), 2);
  return std::make_unique<GpuEngine>(device, blueprint, 3);
}

struct Shape {
  const char* plan;
  double bits_per_word;
  /// PoCL takes seconds to build P-1's kernels, so those of other shapes run on the thread pool.
  bool factors_on_any_device = false;
};

class Schedule : public testing::TestWithParam<Shape> {};

TEST_P(Schedule, MatchesGmp) {
  const auto& [plan, bits_per_word, factors_on_any_device] = GetParam();
  const auto engine = make_engine(kernel::test_device(), plan, bits_per_word);
  expect_matches_gmp(*engine);
  if (factors_on_any_device || kernel::test_device().info().is_gpu || slow()) {
    expect_factoring_matches_gmp(*engine);
  } else {
    expect_factoring_matches_gmp(*make_engine(pool(), plan, bits_per_word));
  }
  expect_extreme_input_exact_or_caught(*engine);
}

// They copy a busy item, so only a race detector sees whether they keep out of its way.
TEST(IdleItems, ChangeNothing) {
  for (const char* plan :
       {"fp64 columns=2x3,w2,t4,joined,turned rows=2x2,t4 fused",
        "fp64 columns=2x3,w2,t8 rows=2x2,t4 fused", "fp64 columns=2x3,w2,t4,joined rows=2x2,t4"}) {
    EXPECT_TRUE(agrees_with_gmp(*make_engine(kernel::test_device(), plan, 17))) << plan;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Plans, Schedule,
    testing::Values(
        Shape{"fp64 columns=4x3,w2,t6 rows=2x4,t6", 20.7},
        Shape{"fp64 columns=4x4x5,w4,t40,compact rows=3x2x4,t32 fused kept=1", 19.3},
        Shape{"fp64 columns=2x4x7,w2,t56,paired rows=4x2x2,t8 fused", 9.1, true},
        Shape{"fp64 columns=3x2,w4,t8 middle=2x3,w4,t8 rows=6x2,t4 fused", 18.5},
        Shape{"fp64 columns=2x3x4,w2,t8,coprime rows=9x4x3,t8,p2,coprime fused", 19},
        Shape{"fp64 columns=16x2,w2,t4,p1,paired rows=10x12x2,t32 fused", 19},
        Shape{"fp64 columns=7x4x8,w2,t64,p1,paired rows=14x4x4,t64 fused drops", 18.5},
        Shape{"fp64 columns=7x4x8,w2,t64,eager rows=2x4,t8,eager tabled", 18.5},
        Shape{"fp64 columns=4x4x3,w4,t24,compact,coprime,paired,eager rows=11x4,t22,eager fused",
              18.5},
        Shape{"fp64 columns=4x4x7,w2,t32,p1,coprime,paired,eager,joined,turned rows=4x4,t8 fused",
              18.7},
        Shape{"fp64 columns=5x2x3,w4,t32,coprime,turned rows=4x4,t8 fused", 19.2},
        Shape{"fp64 columns=3x4x3,w4,t32,joined,turned rows=4x4,t8 fused", 12.3},
        Shape{"m61 columns=3x4x5,w2,t8,compact,coprime rows=4x3x2x7,t16,coprime tabled", 24.9},
        Shape{"fp64+m31 columns=2x3x2,w2,t6,halves middle=2x2,w2,t4,halves rows=3x2x2,t10,halves "
              "fused",
              31.5},
        Shape{"m61 columns=7x2,w2,t4 rows=2x4,t6,halves tabled", 27.1},
        Shape{"m31+m61 columns=2x3x2,w2,t6 rows=2x2x2,t2 fused tabled", 42.5, true},
        Shape{"m31+m61 columns=2x3,w2,t4,joined rows=2x4,t4 tabled", 17},
        Shape{"fp32+m61 columns=2x5,w2,t10 rows=2x4,t8 fused tabled", 36.9},
        Shape{"fp32+m31+m61 columns=2x2,w2,t4 middle=2x3x2,w2,t4,coprime rows=2x2,t4 tabled", 52.5},
        Shape{"fp64+m31 columns=2x8,w2,t16 rows=11x2,t4 fused", 32.3}));

}  // namespace
}  // namespace lehmer::gpu
