// What a long run costs the host and holds on the card. The stub drivers are linked in.

#include <gtest/gtest.h>

#include <cstdlib>
#include <ctime>

#include "engine/failure.h"
#include "engine/gpu/ladder.h"
#include "engine/gpu/test_bed.h"
#include "idle_card.h"
#include "kernel/test_device.h"

namespace lehmer::gpu {
namespace {

using Clock = IdleCard::Clock;
using Seconds = std::chrono::duration<double>;

constexpr Exponent kP = 9689;
constexpr Register kValue{0};

class Host : public testing::TestWithParam<const char*> {
 protected:
  ~Host() override {
    device.reset();
    EXPECT_EQ(idle_card.live(), (std::map<std::string, int>{}));
  }

  std::unique_ptr<GpuEngine> engine() {
    return timing_engine(*device, std::make_shared<Blueprint>(*device, plan, kP));
  }

  std::unique_ptr<kernel::Device> device = kernel::open_device(GetParam(), {});
  Plan plan = parse_plan("fp64 columns=4x4,w2,t8 rows=4x4,t8 fused").value();
};

TEST_P(Host, SleepsWhileTheCardWorks) {
  const auto working = engine();
  const Clock::time_point start = Clock::now();
  idle_card.spun = {};
  const std::clock_t used_before = std::clock();
  for (int block = 0; block < 4; ++block) {
    working->square(kValue, 5000);
    working->check();
  }
  const double used = static_cast<double>(std::clock() - used_before) / CLOCKS_PER_SEC;
  EXPECT_LT(used, 0.05 * Seconds{Clock::now() - start}.count());
  EXPECT_EQ(idle_card.spun.count(), 0);
}

TEST_P(Host, QueuesNoMoreThanAMomentOfWork) {
  const auto working = engine();
  working->square(kValue, 10000);
  EXPECT_LT(Seconds{idle_card.due() - Clock::now()}.count(), 0.2);
}

// The card computes nothing, so each plan is built, run and then rejected.
TEST_P(Host, HoldsNoMoreAfter200PlansThanAfter20) {
  const auto bed = make_test_bed(*device, kP);
  std::map<std::string, int> early;
  for (int change = 1; change <= 200; ++change) {
    plan.columns.resident = change;
    EXPECT_THROW(bed->time(plan), CandidateFailed);
    early = change == 20 ? idle_card.live() : early;
  }
  EXPECT_GT(early["program"], 0);
  EXPECT_EQ(idle_card.live(), early);
}

TEST_P(Host, KeepsNothingOfThePlansThatItPassedOver) {
  Ladder ladder{*device, {}};
  const auto before = idle_card.live();
  EXPECT_THROW(ladder.make_engine({kP, 1, {TransformType::kFp64, {}}}), Failure);
  EXPECT_EQ(idle_card.live(), before);
}

INSTANTIATE_TEST_SUITE_P(Routes, Host, testing::Values("cuda:0", "opencl:0"));

TEST(Features, AreNotGrantedToACardForItsName) {
  EXPECT_EQ(kernel::open_device("cuda:0", {})->features(), kernel::Features{});
}

TEST(Binaries, ServeOnlyTheCardDriverCompilerAndOptionsThatMadeThem) {
  const std::filesystem::path folder = kernel::scratch_folder();
  const auto build = [&](kernel::ir::Maths maths = kernel::ir::Maths::kStrict) {
    kernel::open_device("cuda:0", {folder})->build({{.name = "empty", .maths = maths}});
  };
  build();
  setenv("STUB_FAILS", "nvrtcCompileProgram", 1);
  EXPECT_NO_THROW(build());
  EXPECT_THROW(build(kernel::ir::Maths::kRelaxed), kernel::BuildError);
  for (const auto& [variable, value] :
       {std::pair{"STUB_NAME", "Other"}, {"STUB_DRIVER", "12080"}, {"STUB_NVRTC", "11"}}) {
    setenv(variable, value, 1);
    EXPECT_THROW(build(), kernel::BuildError) << variable;
    unsetenv(variable);
  }
  unsetenv("STUB_FAILS");
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace lehmer::gpu
