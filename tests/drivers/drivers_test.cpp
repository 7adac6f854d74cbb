// The ladder and the tuner, on the thread pool posing as a faulty GPU: it compiles nothing.

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <set>

#include "engine/failure.h"
#include "engine/gpu/ladder.h"
#include "engine/gpu/tuner.h"
#include "engine/length_limits.h"
#include "engine/self_test.h"
#include "faulty_gpu.h"

namespace lehmer::gpu {
namespace {

namespace fs = std::filesystem;
using kernel::Feature;

constexpr Exponent kP = 44497;
constexpr Exponent kOtherP = 23209;

class Fallback : public testing::Test {
 protected:
  ~Fallback() override { fs::remove_all(folder); }

  /// As a new process would choose.
  Plan start(const EngineRequest& request = {kP}) {
    notices.clear();
    gpu.lost = false;
    return parse_plan(Ladder{gpu, options}.make_engine(request)->plan()).value();
  }

  std::string report() const {
    std::ifstream file{options.report};
    return {std::istreambuf_iterator{file}, {}};
  }

  FaultyGpu gpu;
  fs::path folder = kernel::scratch_folder();
  std::vector<std::string> notices;
  GpuOptions options{.notify = [this](const std::string& line) { notices.push_back(line); },
                     .cache = folder,
                     .report = folder / "report",
                     .try_lock = [] { return std::make_shared<int>(); }};
};

TEST_F(Fallback, DropsOnlyTheFeatureAtFaultAndRemembersItForThatDriver) {
  gpu.offered = {Feature::kBitFields, Feature::kLargeLocal};
  gpu.rejects = [](const Kernel& code) { return code.header.features.has(Feature::kBitFields); };
  const kernel::Features others = gpu.offered.without(Feature::kBitFields);
  EXPECT_EQ(start().features, others);
  EXPECT_NE(notices.back().find("bit-fields"), std::string::npos);
  EXPECT_NE(report().find("the log\n---- source\nthe source"), std::string::npos);

  const Plan later = start({kOtherP});
  EXPECT_TRUE(later.fused && later.features == others && notices.empty());
  gpu.profile.driver += " updated";
  start();
  EXPECT_FALSE(notices.empty());
}

TEST_F(Fallback, NoKernelEscapesTheCheckAgainstGmp) {
  for (const char* name :
       {"square", "multiply", "combine", "carry_out", "carry_in", "read_words", "write_words"}) {
    gpu.spoils = named(name);
    EXPECT_THROW(start({kP, 1, {TransformType::kFp64, {}}, 0, true}), Failure) << name;
  }
  gpu.spoils = named("carry");
  EXPECT_FALSE(start().fused);
  EXPECT_EQ(notices.size(), 1U);
  EXPECT_NE(report().find("carry_kernel"), std::string::npos);
}

TEST_F(Fallback, ARememberedPlanIsCheckedAgain) {
  EXPECT_TRUE(start().fused);
  gpu.spoils = named("carry");
  EXPECT_FALSE(start().fused);
}

TEST_F(Fallback, MovesToAnotherTypeUnlessOneIsNamed) {
  gpu.rejects = [](const Kernel& code) { return code.uses(kernel::ir::Type::kF64); };
  const Plan plan = start();
  EXPECT_TRUE(!needs_fp64(plan.type) && plan.fused);
  EXPECT_TRUE(!needs_fp64(start({kOtherP}).type) && notices.empty());
  EXPECT_THROW(start({kP, 1, {TransformType::kFp64, {}}}), Failure);
}

TEST_F(Fallback, ADriverThatIsOutOfOrderSaysLittleAndLeavesNoMark) {
  const Match healthy = std::exchange(gpu.rejects, [](const Kernel&) { return true; });
  EXPECT_THROW(start(), Failure);
  EXPECT_LE(notices.size(), 5U);
  gpu.rejects = healthy;
  const Plan plan = start();
  EXPECT_TRUE(plan.type == TransformType::kFp64 && plan.fused);
}

TEST_F(Fallback, WhatWasBlamedIsTriedWhenNothingElseWorks) {
  gpu.rejects = named("carry");
  EXPECT_FALSE(start().fused);
  gpu.rejects = named("carry_in");
  EXPECT_TRUE(start().fused);
}

TEST_F(Fallback, AKernelsOwnLimitShrinksTheGroups) {
  gpu.kernel_items = 32;
  const Plan plan = start({756839});
  EXPECT_TRUE(plan.fused && plan.columns.items <= 32 && !notices.empty());
}

TEST_F(Fallback, TheFirstPlansForALongTestObeyTheDevicesLimits) {
  constexpr Exponent kLongP = 84239371;
  gpu.profile.local_bytes = 32768;
  gpu.rejects = [&](const Kernel& code) {
    EXPECT_LE(code.header.group_size.total(), gpu.profile.max_group_size) << code.header.name;
    EXPECT_LE(code.local_bytes(), gpu.profile.local_bytes) << code.header.name;
    return true;
  };
  for (const unsigned items : {64, 256}) {
    gpu.profile.max_group_size = items;
    for (const TransformType type : {TransformType::kFp64, TransformType::kM31M61}) {
      const Plan plan = Ladder{gpu, {}}.ranked({kLongP, 1, {type, {}}}, 1).at(0).plan;
      const Blueprint blueprint{gpu, plan, kLongP};
      std::ranges::for_each(blueprint.all_kernels(), &LazyKernel::wait);
    }
  }
}

TEST_F(Fallback, OneDeathIsAvoidedOnceAndTwoForGood) {
  gpu.ruins_device = named("carry");
  for (int death = 0; death < 2; ++death) {
    EXPECT_THROW(start(), EngineLost);
    EXPECT_FALSE(start().fused);
  }
  EXPECT_FALSE(start({kOtherP}).fused);
}

TEST_F(Fallback, ADeathByChanceCostsOneRun) {
  const Match healthy = std::exchange(gpu.ruins_device, named("carry"));
  EXPECT_THROW(start(), EngineLost);
  gpu.ruins_device = healthy;
  EXPECT_FALSE(start().fused);
  EXPECT_TRUE(start().fused);
}

TEST_F(Fallback, AChoiceIsMadeAgainOnceAProbePasses) {
  gpu.offered = {};
  EXPECT_EQ(start().features, kernel::Features{});
  gpu.offered = {kernel::Feature::kLargeLocal};
  EXPECT_EQ(start().features, gpu.offered);
}

TEST_F(Fallback, AnAttemptThatIsStillGoingOnIsNoDeath) {
  FailureRecord{gpu.info(), options}.attempt("fp64 with fused carries", [&] {
    options.try_lock = [] { return nullptr; };
    EXPECT_TRUE(start().fused);
  });
}

TEST_F(Fallback, ATunedPlanServesTheExponentsThatItsLengthFits) {
  const Plan tuned = parse_plan("fp64 columns=3x4x4,w2,t8 rows=2x3x4,t8").value();
  options.tuned = {{kP, {}, tuned}};
  EXPECT_EQ(start(), tuned);
  EXPECT_EQ(start({44501}), tuned);
  EXPECT_NE(start({86243}), tuned);
  EXPECT_NE(start({kP, 1, {TransformType::kM61, {}}}), tuned);
  gpu.spoils = named("carry_in");
  EXPECT_TRUE(start().fused);
}

TEST(Pacer, KeepsAboutATenthOfASecondQueued) {
  struct Moment final : kernel::Marker {
    double seconds = 0;
  };
  struct Queue final : ForwardingDevice {
    using ForwardingDevice::ForwardingDevice;
    std::unique_ptr<kernel::Marker> mark() override {
      auto moment = std::make_unique<Moment>();
      moment->seconds = queued;
      return moment;
    }
    void wait(const kernel::Marker& marker) override { done = time_of(marker); }
    double seconds_between(const kernel::Marker& first, const kernel::Marker& last) override {
      return time_of(last) - time_of(first);
    }
    static double time_of(const kernel::Marker& marker) {
      return static_cast<const Moment&>(marker).seconds;
    }
    double queued = 0;
    double done = 0;
  };
  for (const double product : {1e-5, 1e-3, 1e-2}) {
    Queue queue{pool()};
    Pacer pacer{queue};
    while (queue.queued < 2) {
      queue.queued += product;
      pacer.queued(1);
    }
    EXPECT_NEAR(queue.queued - queue.done, 0.06, 0.04) << product;
  }
}

/// Plan k takes `seconds(k)`, give or take 3%, on a device that slows down as it warms.
class SimulatedBed final : public TestBed {
 public:
  std::function<double(std::uint32_t)> seconds = [](std::uint32_t) { return 1.0; };
  std::uint32_t wrong = 0;
  std::set<std::string> prepared;

  explicit SimulatedBed(unsigned seed) : random_{seed} {}

  static TuningTask task() {
    TuningTask task{parse_plan("fp64 columns=4x4,w2,t8 rows=4x4,t8").value()};
    for (Plan plan = task.untuned; ++plan.kept_bands <= 36;) {
      task.shapes.push_back(plan);
    }
    return task;
  }

  void prepare(std::span<const Plan> plans) override {
    std::ranges::for_each(plans, [&](const Plan& plan) { prepared.insert(to_string(plan)); });
  }
  double time(const Plan& plan) override {
    warmth_ *= 1.001;
    return seconds(plan.kept_bands) * warmth_ * std::normal_distribution{1.0, 0.03}(random_);
  }
  void check_against_gmp(const Plan& plan) override {
    if (plan.kept_bands == wrong) {
      throw CandidateFailed{"wrong"};
    }
  }

 private:
  std::mt19937 random_;
  double warmth_ = 1;
};

TEST(Tuner, ChangesNothingUnderNoiseAndFindsAPlantedGain) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SimulatedBed bed{seed};
    bed.wrong = 35;
    const TuningTask task = SimulatedBed::task();
    EXPECT_EQ(tune(bed, task).best, task.untuned) << seed;

    const std::uint32_t planted = 1 + 3 * (seed % 11);
    bed.seconds = [&](std::uint32_t k) {
      return k % 3 == 2 && k != bed.wrong ? throw CandidateFailed{"no build"}
             : k == bed.wrong             ? 0.5
             : k == planted               ? 0.9
                                          : 1;
    };
    EXPECT_EQ(tune(bed, task).best.kept_bands, planted) << seed;
  }
}

TEST(Tuner, ResumesAndGetsPastACandidateThatKillsIt) {
  TuningTask task = SimulatedBed::task();
  task.save_note = [&](const Plan& plan, const TrialNote& note) {
    task.notes[to_string(plan)] = note;
  };
  for (int start = 0; start < 3; ++start) {
    SimulatedBed bed{1};
    bed.seconds = [](std::uint32_t k) { return k == 9 ? throw EngineLost{""} : k == 3 ? 0.8 : 1; };
    if (start < 2) {
      EXPECT_THROW(tune(bed, task), EngineLost);
    } else {
      const Tuning result = tune(bed, task);
      EXPECT_TRUE(result.best.kept_bands == 3 && result.failed == 1);
      EXPECT_FALSE(bed.prepared.contains(to_string(task.shapes[2])));
    }
  }
}

TEST(Tuner, TimesNoCandidateWithAWrongResidue) {
  FaultyGpu gpu;
  const Plan plan = parse_plan("fp64 columns=3x4x4,w2,t8 rows=2x3x4,t8").value();
  EXPECT_GT(make_test_bed(gpu, kP)->time(plan), 0);
  gpu.misleads = named("square");
  const auto bed = make_test_bed(gpu, kP);
  EXPECT_THROW(bed->time(plan), CandidateFailed);
  EXPECT_THROW(bed->time(plan), CandidateFailed);
}

// For a device that checks every access, or a weak one.
TEST(PlainPlans, WorkAtOnce) {
  Ladder ladder{kernel::test_device(), {[](const std::string& line) { ADD_FAILURE() << line; }}};
  for (const TransformType type :
       slow() ? all_transform_types() : Types{TransformType::kFp64, TransformType::kM31M61}) {
    if (!needs_fp64(type) || kernel::test_device().info().has_fp64) {
      const auto engine = ladder.make_engine({9689, 4, {type, {}}, 0, true});
      EXPECT_EQ(engine->transform().type, type);
      EXPECT_TRUE((!slow() && type != TransformType::kFp64) || factoring_agrees_with_gmp(*engine));
    }
  }
}

}  // namespace
}  // namespace lehmer::gpu
