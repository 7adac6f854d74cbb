#include <fmt/core.h>
#include <gtest/gtest.h>

#include <thread>

#include "engine/gpu/gpu_engine.h"
#include "engine/gpu/planner.h"
#include "engine/length_limits.h"
#include "kernel/test_device.h"

namespace lehmer::gpu {
namespace {

void expect_prime(TransformType type, Exponent p) {
  constexpr Register kValue{0};
  const auto device = kernel::open_test_device();
  const auto plans = rank_plans(nominal_speeds(type), usable_lengths({.exponent = p}, type), p,
                                limits_of(device->info(), device->features()), 1);
  const auto engine = std::make_unique<GpuEngine>(
      *device, std::make_shared<Blueprint>(*device, plans.at(0).plan, p), 1);
  engine->set(kValue, 4);
  engine->lucas_lehmer(kValue, p - 3, 0);
  EXPECT_TRUE(engine->get(kValue) != 0) << engine->plan();
  engine->lucas_lehmer(kValue, 1, 0);
  EXPECT_TRUE(engine->get(kValue) == 0) << engine->plan();
  const Health health = engine->check();
  EXPECT_TRUE(health.good()) << engine->plan();
  fmt::print("{} done, round-off {:.3f}\n", to_string(engine->transform()), health.round_off);
  std::fflush(stdout);
}

/// So short a transform leaves most of a GPU idle, so the types run side by side.
TEST(WholeTest, EveryTypeFindsAKnownPrime) {
  if (std::getenv("LEHMER_SLOW_TESTS") == nullptr) {
    GTEST_SKIP() << "It needs LEHMER_SLOW_TESTS.";
  }
  const Exponent p = kernel::test_device().info().is_gpu ? 3021377 : 9689;
  std::vector<std::jthread> threads;
  for (const TransformType type : all_transform_types()) {
    threads.emplace_back(expect_prime, type, p);
  }
}

}  // namespace
}  // namespace lehmer::gpu
