#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/gpu/chooser.h"

namespace lehmer::gpu {

/// Finds a plan that works on a device. What fails is given up in this order: the feature at fault,
/// fused carries, large groups, the arithmetic type. What fails with the kernels of P-1 is given up
/// only for P-1.
class Ladder {
 public:
  Ladder(kernel::Device& device, GpuOptions options);
  Ladder(const Ladder&) = delete;
  Ladder& operator=(const Ladder&) = delete;

  /// An engine that has agreed with GMP. Throws Failure, or EngineLost if the device is.
  std::unique_ptr<GpuEngine> make_engine(const EngineRequest& request);

  /// Up to `count` plans of each promising type that ask no more of the device than is known to
  /// work, the likely fastest first. Throws as `make_engine` does.
  std::vector<RankedPlan> ranked(const EngineRequest& request, std::size_t count);

  /// Those that the fastest plans may use.
  kernel::Features features(const EngineRequest& request) {
    return rungs(request).front().limits.features;
  }

  [[nodiscard]] FailureRecord& record() { return record_; }

 private:
  using Found = std::unique_ptr<GpuEngine>;

  struct Rung {
    std::string name;
    Limits limits;
  };
  enum class Cause : std::uint8_t { kOther, kGroupSize, kMemory };
  /// What is known on the way down the rungs.
  struct Descent {
    Types types;  ///< Only one, once a plan has been picked.
    bool fused_failed = false;
    bool features_failed = false;
    bool large_groups_failed = false;
  };

  [[nodiscard]] bool avoids(const EngineRequest& request, const std::string& thing) const;
  [[nodiscard]] Types trusted_types(const EngineRequest& request) const;
  std::vector<Rung> rungs(const EngineRequest& request);
  [[nodiscard]] std::string choice_key(const EngineRequest& request);
  [[nodiscard]] std::optional<TunedPlan> tuned_for(const EngineRequest& request) const;

  Found find(const EngineRequest& request);
  [[noreturn]] void give_up(const EngineRequest& request);
  Found try_plan_of_tests(const EngineRequest& request);
  Found search(const EngineRequest& request);
  Found descend(const EngineRequest& request, Descent& descent);
  Found try_rung(const EngineRequest& request, const Rung& rung, Descent& descent);
  Found restore_features(const EngineRequest& request, Plan working);
  Found try_alone(const EngineRequest& request, const Plan& plan, const std::string& thing);
  Found try_plan(const EngineRequest& request, const SharedBlueprint& blueprint,
                 const std::string& thing);
  void report(const EngineRequest& request, const Job& job, const std::string& thing,
              const std::runtime_error& error);

  kernel::Device* device_;
  GpuOptions options_;
  kernel::BinaryCache cache_;
  FailureRecord record_;
  Chooser chooser_;

  // Of the latest failure.
  Cause cause_ = Cause::kOther;
  std::uint32_t failed_items_ = 0;
  std::string reason_;
  int failures_ = 0;
  int reports_ = 0;
};

}  // namespace lehmer::gpu
