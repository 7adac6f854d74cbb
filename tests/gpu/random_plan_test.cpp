// Plans that no planner would choose, on the thread pool, which needs no compiler.
#include <gtest/gtest.h>

#include <random>

#include "engine/contract.h"
#include "engine/gpu/gpu_engine.h"
#include "engine/length_limits.h"
#include "engine/self_test.h"
#include "kernel/discovery.h"

namespace lehmer::gpu {
namespace {

constexpr std::uint32_t kMostPairs = 6000;

class RandomPlans {
 public:
  Plan next(TransformType type) {
    for (;;) {
      Plan plan{.type = type, .columns = pass(2U << below(2)), .rows = pass(2)};
      if (below(4) == 0) {
        plan.middle = pass(2);
      }
      plan.fused = flag();
      plan.tabled = flag();
      plan.columns.paired = below(3) != 0;
      plan.columns.turned = !plan.tabled && below(3) != 0;
      if (flag()) {
        fit_items(plan.columns);
      }
      if (!find_flaw(plan) && plan.pair_count() <= kMostPairs &&
          plan.transform().length % 32 == 0) {
        return plan;
      }
    }
  }

 private:
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(random_() % bound); }
  bool flag() { return below(2) == 0; }

  PassPlan pass(std::uint32_t lines) {
    PassPlan pass{
        .radices = Radices(2 + below(3)), .lines = lines, .items = lines * (1 + below(8))};
    for (std::uint32_t& radix : pass.radices) {
      radix = kRadices.at(below(flag() ? 3 : kRadices.size()));
    }
    pass.items = below(3) == 0 ? kernel::kSubgroupSize * (1 + below(2)) : pass.items;
    pass.prefetch = below(3);
    pass.eager = flag();
    pass.compact = flag();
    pass.coprime = pass.may_be_coprime() && below(4) != 0;
    pass.halves = below(4) == 0;
    return pass;
  }

  /// One round for each of a few lines, and perhaps some idle items.
  void fit_items(PassPlan& columns) {
    const std::uint32_t rounds = std::min(columns.lines, 1U << below(3));
    columns.items = columns.lines *
                    std::max(1U, columns.length() / columns.radices.front() / rounds + below(3));
    columns.joined = columns.may_be_joined();
  }

  using Radices = std::vector<std::uint32_t>;
  std::mt19937 random_{1};
};

TEST(RandomPlans, MatchGmp) {
  const auto device = kernel::open_device("cpu");
  const std::vector<TransformType> types = all_transform_types();
  RandomPlans plans;
  for (std::size_t i = 0; i < (std::getenv("LEHMER_SLOW_TESTS") != nullptr ? 480 : 24); ++i) {
    const Plan plan = plans.next(i % 2 == 0 ? TransformType::kFp64 : types[i / 2 % types.size()]);
    const Exponent p = prime_below(0.97 * static_cast<double>(max_exponent(plan.transform())));
    GpuEngine engine{*device, std::make_shared<Blueprint>(*device, plan, p), 3};
    EXPECT_TRUE(agrees_with_gmp(engine)) << to_string(plan);
    expect_factoring_matches_gmp(engine);
  }
}

}  // namespace
}  // namespace lehmer::gpu
