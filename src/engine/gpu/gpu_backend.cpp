#include "engine/gpu/gpu_backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "engine/exact_engine.h"
#include "engine/failure.h"
#include "engine/gpu/gpu_engine.h"
#include "engine/gpu/planner.h"
#include "engine/gpu/speed_meter.h"
#include "engine/length_limits.h"
#include "engine/self_test.h"
#include "kernel/binary_cache.h"

namespace lehmer {
namespace {

using gpu::Blueprint;
using gpu::GpuEngine;
using gpu::Limits;
using gpu::Plan;

/// Plans that are timed against each other, if the whole test should take long enough to repay it.
constexpr std::size_t kTimedPlans = 5;
constexpr double kModelError = 1.4;
/// In the units of RingCost: a Radeon VII is near 4, and cards for games near 20.
constexpr double kFastFp64 = 6;
constexpr double kWorthTimingSeconds = 120;
constexpr double kTrialSeconds = 0.02;
/// Each build takes about 100 MB.
constexpr unsigned kMostBuilds = 6;
/// The self-test needs two registers.
constexpr int kFewestRegisters = 2;

class PlanRejected : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What every driver takes: no features, no waiting across groups, and modest groups.
Limits plain_limits(const kernel::DeviceInfo& device, std::uint32_t items) {
  constexpr std::uint32_t kPlainLocalBytes = 32768;
  Limits limits = gpu::limits_of(device, {});
  limits.fused = false;
  limits.items = std::min(limits.items, items);
  limits.local_bytes = std::min(limits.local_bytes, kPlainLocalBytes);
  limits.largest_radix = device.is_gpu ? 16 : 8;
  return limits;
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::unique_ptr<kernel::Device> device, GpuOptions options)
      : device_{std::move(device)},
        options_{std::move(options)},
        choices_{options_.cache},
        meter_{*device_, choices_} {}

  [[nodiscard]] std::string id() const override { return device_->info().id(); }
  [[nodiscard]] std::string name() const override { return device_->info().name; }

  std::unique_ptr<Engine> make_engine(const EngineRequest& request) override {
    if (wants_exact_engine(request)) {
      return make_exact_engine(request.exponent, request.registers);
    }
    std::string reason = "no plan fits its limits";
    for (const Limits& limits : ladder(request)) {
      try {
        if (auto engine = try_limits(request, limits)) {
          return engine;
        }
      } catch (const kernel::OutOfMemory& error) {
        throw Failure{Exit::kNoUsableDevice, error.what(),
                      "Free some of its memory, or choose another device with -d."};
      } catch (const Failure&) {
        throw;
      } catch (const std::runtime_error& error) {
        reason = error.what();
        options_.notify(fmt::format("Trying a plainer plan: {}", reason));
      }
    }
    throw Failure{Exit::kNoUsableDevice,
                  fmt::format("No transform works on {} ({}).", id(), reason),
                  "Update its driver, or choose another device with -d."};
  }

 private:
  /// From fastest to plainest. The groups of a CPU do not run side by side, so it never waits.
  std::vector<Limits> ladder(const EngineRequest& request) {
    const kernel::DeviceInfo& info = device_->info();
    std::vector<Limits> rungs;
    if (info.is_gpu && !request.plain) {
      rungs = {gpu::limits_of(info, device_->features()), gpu::limits_of(info, {})};
    }
    rungs.insert(rungs.end(), {plain_limits(info, 256), plain_limits(info, 32)});
    rungs.erase(std::unique(rungs.begin(), rungs.end()), rungs.end());
    return rungs;
  }

  std::unique_ptr<Engine> try_limits(const EngineRequest& request, const Limits& limits) {
    const std::string key = fmt::format(
        "plan\n{}\n{}\n{} {} {} {} {} {}", name(), device_->info().driver, request.exponent,
        to_string(Transform{request.choice.type.value_or(TransformType::kExact),
                            request.choice.length.value_or(0)}),
        request.longer_than, limits.items, limits.fused, limits.features == kernel::Features{});
    std::optional<Plan> remembered = gpu::parse_plan(choices_.find(key).value_or(""));
    if (remembered && request.exponent > max_exponent(remembered->transform())) {
      remembered.reset();
    }
    const std::vector<Plan> plans =
        remembered ? std::vector{*remembered} : candidates(request, limits);
    if (plans.empty()) {
      return nullptr;
    }
    const auto blueprint = fastest(plans, request.exponent);
    build(blueprint->all_kernels());
    auto engine = std::make_unique<GpuEngine>(*device_, blueprint,
                                              std::max(request.registers, kFewestRegisters));
    if (!agrees_with_gmp(*engine)) {
      throw PlanRejected{fmt::format("{} disagrees with GMP.", to_string(engine->transform()))};
    }
    engine->clear();
    if (!remembered) {
      choices_.store(key, engine->plan());
    }
    return engine;
  }

  /// The types worth planning for. Where FP64 is fast nothing else can win, so nothing else is
  /// timed.
  std::vector<TransformType> types_for(const EngineRequest& request) {
    const bool has_fp64 = device_->info().has_fp64;
    const auto needs_fp64 = [](TransformType type) {
      return fields_of(type).back() == FieldKind::kFp64;
    };
    if (const auto named = request.choice.type) {
      if (needs_fp64(*named) && !has_fp64) {
        throw Failure{Exit::kNoUsableDevice,
                      fmt::format("{} needs FP64, which {} lacks.", to_string(*named), id()),
                      "Leave the choice of transform to the program."};
      }
      return {*named};
    }
    if (has_fp64 &&
        (request.choice.length || meter_.speeds(TransformType::kFp64).rings[0].sum <= kFastFp64)) {
      return {TransformType::kFp64};
    }
    std::vector<TransformType> types = all_transform_types();
    std::erase_if(types, [&](TransformType type) { return needs_fp64(type) && !has_fp64; });
    return types;
  }

  /// The best plan of each type that comes near the best of all, or several plans of the one type.
  std::vector<Plan> candidates(const EngineRequest& request, const Limits& limits) {
    const std::vector<TransformType> types = types_for(request);
    std::vector<gpu::RankedPlan> ranked;
    for (const TransformType type : types) {
      try {
        const auto plans =
            gpu::rank_plans(meter_.speeds(type), usable_lengths(request, type), request.exponent,
                            limits, types.size() == 1 ? kTimedPlans : 1);
        ranked.insert(ranked.end(), plans.begin(), plans.end());
      } catch (const Failure&) {
        if (type == types.back() && ranked.empty()) {
          throw;
        }
      }
    }
    std::ranges::stable_sort(ranked, {}, &gpu::RankedPlan::microseconds);
    std::vector<Plan> plans;
    for (const auto& [plan, microseconds] : ranked) {
      const bool worth_timing =
          device_->info().is_gpu && 1e-6 * microseconds * request.exponent > kWorthTimingSeconds;
      if (plans.empty() || (worth_timing && plans.size() < kTimedPlans &&
                            microseconds < kModelError * ranked[0].microseconds)) {
        plans.push_back(plan);
      }
    }
    return plans;
  }

  std::shared_ptr<const Blueprint> fastest(const std::vector<Plan>& plans, Exponent exponent) {
    std::vector<std::shared_ptr<const Blueprint>> blueprints;
    std::vector<const gpu::LazyKernel*> kernels;
    for (const Plan& plan : plans) {
      blueprints.push_back(std::make_shared<Blueprint>(*device_, plan, exponent));
      std::ranges::copy(blueprints.back()->hot_kernels(), std::back_inserter(kernels));
    }
    if (plans.size() == 1) {
      return blueprints.front();
    }
    gpu::build_in_parallel(kernels, build_threads());
    // A plan that fails is passed over. If all do, the first is left to say why.
    std::vector<double> seconds;
    for (const auto& blueprint : blueprints) {
      try {
        build(blueprint->hot_kernels());
        GpuEngine engine{*device_, blueprint, 1};
        const double time = engine.time_squaring(kTrialSeconds);
        seconds.push_back(engine.check().good() ? time : HUGE_VAL);
      } catch (const kernel::BuildError&) {
        seconds.push_back(HUGE_VAL);
      }
    }
    return blueprints[std::ranges::min_element(seconds) - seconds.begin()];
  }

  static unsigned build_threads() {
    return std::clamp(std::thread::hardware_concurrency(), 1U, kMostBuilds);
  }

  /// Throws if a kernel does not build.
  static void build(const std::vector<const gpu::LazyKernel*>& kernels) {
    gpu::build_in_parallel(kernels, build_threads());
    for (const gpu::LazyKernel* kernel : kernels) {
      std::ignore = kernel->program();
    }
  }

  std::unique_ptr<kernel::Device> device_;
  GpuOptions options_;
  kernel::BinaryCache choices_;
  gpu::SpeedMeter meter_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(std::unique_ptr<kernel::Device> device,
                                          GpuOptions options) {
  return std::make_unique<GpuBackend>(std::move(device), std::move(options));
}

}  // namespace lehmer
