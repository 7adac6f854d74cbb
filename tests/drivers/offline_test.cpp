// The generated kernels, through clang's code generators for cards that are not here.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/times.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "engine/gpu/ladder.h"
#include "engine/gpu/tuner.h"
#include "faulty_gpu.h"

namespace lehmer::gpu {
namespace {

namespace fs = std::filesystem;
using enum TransformType;

constexpr Exponent kLargeP = 126152063;

/// Processor time, which other work on the machine does not stretch.
double seconds_of_children() {
  tms used{};
  times(&used);
  return static_cast<double>(used.tms_cutime + used.tms_cstime) /
         static_cast<double>(sysconf(_SC_CLK_TCK));
}

class Offline : public testing::Test {
 protected:
  Offline() { fs::create_directory(folder_); }
  ~Offline() override { fs::remove_all(folder_); }

  /// Expects the text to pass `compile_offline`, and returns the seconds that it took.
  double compile(const std::string& source, const std::string& target, const Plan& plan) {
    std::ofstream{folder_ / "kernel.cl"} << source;
    const double start = seconds_of_children();
    const auto command =
        fmt::format("'{}' '{}/kernel.cl' {}", COMPILE_OFFLINE, folder_.string(), target);
    EXPECT_EQ(std::system(command.c_str()), 0) << to_string(plan);
    return seconds_of_children() - start;
  }

  /// The same for each kernel of a primality test.
  double compile_each(const Plan& plan, Exponent p, const std::string& target) {
    double seconds = 0;
    for (const std::string& source : sources_of(gpu, plan, p)) {
      const auto [known, is_new] = seconds_.try_emplace(kernel::digest(target + source));
      known->second = is_new ? compile(source, target, plan) : known->second;
      seconds += known->second;
    }
    return seconds;
  }

  Plan default_plan(TransformType type, Exponent p) {
    return Ladder{gpu, {}}.ranked({p, 1, {type, {}}}, 1).at(0).plan;
  }

  FaultyGpu gpu;

 private:
  fs::path folder_ = kernel::scratch_folder();
  std::map<std::string, double> seconds_;
};

/// The shapes, their variations and their mixtures.
std::vector<Plan> tuners_plans(Ladder& ladder, const EngineRequest& request, std::size_t count) {
  std::vector<Plan> shapes;
  std::ranges::transform(ladder.ranked(request, count), std::back_inserter(shapes),
                         &RankedPlan::plan);
  std::vector<Plan> plans =
      mixtures(shapes, [&](const Plan& plan) { return serves(plan, request); });
  for (const Plan& shape : shapes) {
    plans.push_back(shape);
    std::ranges::copy(variations(shape, {}), std::back_inserter(plans));
  }
  return plans;
}

TEST_F(Offline, PlansThatTheTunerCanReachCompile) {
  Ladder ladder{gpu, {}};
  std::mt19937 random{4};
  std::set<std::string> done;
  for (const TransformType type : all_transform_types()) {
    std::vector<Plan> plans =
        tuners_plans(ladder, {kLargeP, 1, {type, {}}}, slow() ? kTunedShapes : 4);
    if (!slow()) {
      plans = {plans[random() % plans.size()]};
    }
    for (const Plan& plan : plans) {
      // Starting the compiler takes as long as a kernel does, so a plan's kernels share a file.
      std::string all;
      for (std::string& source : sources_of(gpu, plan, kLargeP, true)) {
        if (done.insert(kernel::digest(source)).second) {
          all += source.insert(source.find("_kernel("), std::to_string(done.size()));
        }
      }
      if (!all.empty()) {
        compile(all, needs_fp64(type) ? "spir64" : "no-fp64", plan);
      }
    }
    fmt::print("{}: {} plans; {} kernels so far\n", to_string(type), plans.size(), done.size());
    std::fflush(stdout);
  }
}

TEST_F(Offline, DefaultPlansCompileForNvidia) {
  for (const TransformType type : slow() ? all_transform_types() : Types{kFp64}) {
    compile_each(default_plan(type, kLargeP), kLargeP, "sm_75");
  }
}

struct AmdCard {
  const char* chip;
  unsigned compute_units;  ///< As OpenCL counts them: in pairs, from gfx10 on.
  unsigned local_kib;
};

class OfflineAmd : public Offline, public testing::WithParamInterface<AmdCard> {};

TEST_P(OfflineAmd, DefaultPlansSpillNothing) {
  const AmdCard& card = GetParam();
  gpu.profile.compute_units = card.compute_units;
  gpu.profile.local_bytes = std::size_t{card.local_kib} << 10U;
  for (const auto& [type, p] :
       {std::pair{kM61, 84239371U}, {kFp32M61, 126152063U}, {kM31M61, 136279841U}}) {
    const Plan plan = default_plan(type, p);
    const double seconds = compile_each(plan, p, card.chip);
    fmt::print("{} took {:.1f} s for {}\n", card.chip, seconds, to_string(plan));
    std::fflush(stdout);
  }
}

// An RX 560, a Radeon VII, an RX 6800 XT and an RX 9060 XT.
INSTANTIATE_TEST_SUITE_P(Cards, OfflineAmd,
                         testing::Values(AmdCard{"gfx803", 16, 32}, AmdCard{"gfx906", 60, 64},
                                         AmdCard{"gfx1030", 36, 64}, AmdCard{"gfx1200", 16, 64}),
                         [](const auto& one) { return one.param.chip; });

}  // namespace
}  // namespace lehmer::gpu
