#include "engine/gpu/test_bed.h"

#include <algorithm>
#include <bit>
#include <future>
#include <list>

#include "engine/exact_engine.h"
#include "engine/gpu/plan_check.h"

namespace lehmer::gpu {
namespace {

constexpr std::size_t kKeptBlueprints = 16;

/// Of a new engine, after work that needs only the kernels of a squaring. It grows 62 to full size,
/// which costs GMP about five full squarings, and the last one spreads any error over every word.
std::uint64_t sample_residue(Engine& engine) {
  constexpr Register kValue{0};
  const Exponent p = engine.exponent();
  engine.lucas_lehmer(kValue, 1, 1);
  engine.lucas_lehmer(kValue, 1, 0);
  engine.square(kValue, std::bit_width(p) - 2);
  engine.lucas_lehmer(kValue, 1, p / 3);
  engine.square(kValue, 1);
  return engine.res64(kValue);
}

class DeviceBed final : public TestBed {
 public:
  DeviceBed(kernel::Device& device, Exponent exponent)
      : device_{&device}, exponent_{exponent}, residue_{std::async(std::launch::async, [exponent] {
          return sample_residue(*make_exact_engine(exponent, 1));
        })} {}

  void prepare(std::span<const Plan> plans) override {
    std::vector<SharedBlueprint> blueprints;
    for (const Plan& plan : plans) {
      blueprints.push_back(entry(plan).blueprint);
    }
    build_squarings(blueprints, true);
  }

  double time(const Plan& plan) override {
    double seconds = 0;
    guard([&] {
      Entry& one = entry(plan);
      if (!one.engine) {
        one.engine = timing_engine(*device_, one.blueprint);
        one.seconds = 0;
      }
      if (!one.is_right) {
        require_right_residue(*one.engine);
        one.is_right = true;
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
    bool is_right = false;
  };

  // As in `checked_engine`, a plan is blamed only for a fault that repeats.
  void require_right_residue(GpuEngine& engine) const {
    for (int trial = 0; trial < 2; ++trial) {
      const std::uint64_t residue = sample_residue(engine);
      if (engine.check().good() && residue == residue_.get()) {
        return;
      }
      engine.clear();
    }
    throw WrongAnswer{"It disagrees with GMP."};
  }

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
  std::shared_future<std::uint64_t> residue_;
  std::list<Entry> entries_;
};

}  // namespace

std::unique_ptr<TestBed> make_test_bed(kernel::Device& device, Exponent exponent) {
  return std::make_unique<DeviceBed>(device, exponent);
}

}  // namespace lehmer::gpu
