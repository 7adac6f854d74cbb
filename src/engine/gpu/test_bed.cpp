#include "engine/gpu/test_bed.h"

#include <algorithm>
#include <list>

#include "engine/gpu/plan_check.h"

namespace lehmer::gpu {
namespace {

constexpr std::size_t kKeptBlueprints = 16;

class DeviceBed final : public TestBed {
 public:
  DeviceBed(kernel::Device& device, Exponent exponent) : device_{&device}, exponent_{exponent} {}

  void prepare(std::span<const Plan> plans) override {
    std::vector<SharedBlueprint> blueprints;
    for (const Plan& plan : plans) {
      blueprints.push_back(entry(plan).blueprint);
    }
    build_squarings(blueprints);
  }

  double time(const Plan& plan) override {
    double seconds = 0;
    guard([&] {
      Entry& one = entry(plan);
      if (!one.engine) {
        one.engine = timing_engine(*device_, one.blueprint);
        one.seconds = 0;
      }
      seconds = one.seconds = time_trial(*one.engine, one.seconds);
    });
    return seconds;
  }

  void check_against_gmp(const Plan& plan) override {
    std::ranges::for_each(entries_, [](Entry& one) { one.engine.reset(); });
    guard([&] { checked_engine(*device_, entry(plan).blueprint, 1); });
  }

 private:
  struct Entry {
    SharedBlueprint blueprint;
    std::unique_ptr<GpuEngine> engine{};
    double seconds = 0;
  };

  /// Moves it to the front. Only the two that are being compared keep device memory.
  Entry& entry(const Plan& plan) {
    const auto found = std::ranges::find_if(
        entries_, [&](const Entry& one) { return one.blueprint->job.plan == plan; });
    if (found == entries_.end()) {
      entries_.push_front({std::make_shared<Blueprint>(*device_, plan, exponent_)});
    } else {
      entries_.splice(entries_.begin(), entries_, found);
    }
    if (entries_.size() > 2) {
      std::next(entries_.begin(), 2)->engine.reset();
    }
    if (entries_.size() > kKeptBlueprints) {
      entries_.pop_back();
    }
    return entries_.front();
  }

  void guard(const std::function<void()>& body) {
    try {
      body();
    } catch (const std::runtime_error& error) {
      require_alive(*device_);
      throw CandidateFailed{error.what()};
    }
  }

  kernel::Device* device_;
  Exponent exponent_;
  std::list<Entry> entries_;
};

}  // namespace

std::unique_ptr<TestBed> make_test_bed(kernel::Device& device, Exponent exponent) {
  return std::make_unique<DeviceBed>(device, exponent);
}

}  // namespace lehmer::gpu
