#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "engine/contract.h"
#include "engine/cpu/cpu_backend.h"
#include "engine/cpu/cpu_engine.h"
#include "engine/failure.h"
#include "engine/length_limits.h"

namespace lehmer::cpu {
namespace {

constexpr std::size_t kCacheSize = 512 << 10;

Exponent largest_exponent(std::uint32_t length) {
  return static_cast<Exponent>(max_exponent({TransformType::kFp64, length}));
}

Exponent smallest_exponent(std::uint32_t length) {
  return static_cast<Exponent>(min_exponent({TransformType::kFp64, length}));
}

class EachInstructionSet : public testing::TestWithParam<const Kernels*> {
 protected:
  static std::vector<Plan> plans(std::uint32_t length) {
    return ranked_plans(smallest_exponent(length), {length}, {{GetParam()}, 1, kCacheSize});
  }
};

INSTANTIATE_TEST_SUITE_P(Cpu, EachInstructionSet, testing::ValuesIn(supported_kernels()),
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
