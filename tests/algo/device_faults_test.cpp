// Flips single bits in the buffers of real GPU plans while tests run on them.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "algo/pm1/pm1.h"
#include "algo/rig.h"
#include "algo/verdict.h"
#include "drivers/faulty_gpu.h"
#include "engine/failure.h"
#include "engine/gpu/gpu_backend.h"
#include "engine/gpu/gpu_engine.h"
#include "engine/length_limits.h"
#include "kernel/test_device.h"

namespace lehmer {
namespace {

using kernel::Launch;
using kernel::Memory;

/// Passes everything on to the test device, and flips one bit after a chosen launch.
class FlippingDevice final : public gpu::ForwardingDevice {
 public:
  std::uint64_t launches = 0;
  std::uint64_t flip_after = 0;
  std::string last_flip;
  /// Those of the newest engine.
  std::vector<const Memory*> buffers;

  FlippingDevice() : ForwardingDevice{kernel::test_device()} {}

  std::unique_ptr<Memory> allocate(std::size_t bytes) override {
    auto memory = ForwardingDevice::allocate(bytes);
    buffers.push_back(memory.get());
    return memory;
  }
  void launch(const Launch& launch) override {
    ForwardingDevice::launch(launch);
    if (++launches == flip_after) {
      const std::size_t number = random_() % buffers.size();
      const Memory& buffer = *buffers[number];
      const std::size_t bit = random_() % (8 * buffer.bytes());
      const std::size_t offset = bit / 8;
      last_flip = fmt::format("bit {} of {} in buffer {}, after launch {}", bit, 8 * buffer.bytes(),
                              number, launches);
      std::byte byte{};
      read(buffer, offset, {&byte, 1});
      byte ^= std::byte{1} << bit % 8;
      write(buffer, offset, {&byte, 1});
    }
  }
  std::unique_ptr<kernel::Batch> record(std::span<const Launch> list) override {
    auto batch = std::make_unique<Replay>();
    batch->list.assign(list.begin(), list.end());
    return batch;
  }
  void submit(const kernel::Batch& batch) override {
    for (const Launch& each : static_cast<const Replay&>(batch).list) {
      launch(each);
    }
  }

 private:
  struct Replay : kernel::Batch {
    std::vector<Launch> list;
  };

  std::mt19937 random_{1};
};

class OnePlan final : public Backend {
 public:
  FlippingDevice device;

  explicit OnePlan(const std::string& text) {
    gpu::Plan plan = gpu::parse_plan(text).value();
    plan.features = device.features();
    exponent_ = static_cast<Exponent>(max_exponent(plan.transform()) * 49 / 50);
    while (!is_prime(exponent_)) {
      --exponent_;
    }
    blueprint_ = std::make_shared<gpu::Blueprint>(device, plan, exponent_);
  }

  [[nodiscard]] Exponent exponent() const { return exponent_; }
  [[nodiscard]] std::string id() const override { return "flipping"; }
  [[nodiscard]] std::string name() const override { return id(); }
  std::unique_ptr<Engine> make_engine(const EngineRequest& request) override {
    device.buffers.clear();
    return std::make_unique<gpu::GpuEngine>(device, blueprint_, request.registers);
  }

 private:
  Exponent exponent_ = 0;
  std::shared_ptr<gpu::Blueprint> blueprint_;
};

struct Tally {
  int caught = 0;
  int harmless = 0;
  int missed = 0;
};

/// Runs short tests from a value that fills every word, with one fault in each.
void run_trials(OnePlan& backend, TestKind kind, int trials, Tally& tally) {
  constexpr std::uint64_t kFilling = 40;
  constexpr std::uint64_t kIterations = 160;
  const bool is_ll = kind == TestKind::kLucasLehmer;
  const Exponent p = backend.exponent();
  const Rig exact{kind, p};
  const mpz_class start = exact.reference(kFilling);
  const mpz_class right = exact.reference(kFilling + kIterations);
  std::mt19937 random{2};
  std::uint64_t launches = 0;
  for (int trial = 0; trial <= trials; ++trial) {
    // LL does its last 64 iterations twice, which is not typical of it: faults come before them.
    backend.device.launches = 0;
    backend.device.flip_after =
        trial == 0 ? 0 : 1 + random() % (is_ll ? launches * 2 / 5 : launches);
    Monitor monitor;
    MemoryStore saves;
    Supervisor supervisor{
        backend, {p, is_ll ? LucasLehmer::kRegisters : SquaringChain::kRegisters}, monitor};
    LucasLehmer lucas_lehmer{supervisor, 0};
    SquaringChain chain{supervisor, start, kIterations, Rig::kBlock, {}};
    const Snapshot near_end{.iteration = p - 2 - kIterations,
                            .value = start,
                            .shift = static_cast<std::uint32_t>(random() % p)};
    saves.saves[near_end.iteration] = near_end;
    const mpz_class residue = is_ll ? run_to_end(lucas_lehmer, supervisor, saves, near_end, {})
                                    : run_to_end(chain, supervisor, saves, std::nullopt, {});
    if (trial == 0) {
      ASSERT_TRUE(residue == right && supervisor.errors().total() == 0);
      launches = backend.device.launches;
    } else if (residue == right) {
      ++(supervisor.errors().total() != 0 ? tally.caught : tally.harmless);
    } else {
      ++tally.missed;
      fmt::print("Missed: {}\n", backend.device.last_flip);
    }
  }
}

/// The same through both stages of P-1. Unless a fault is caught, the last total must be unchanged.
void run_pm1_trials(OnePlan& backend, int trials, Tally& tally) {
  const pm1::Job job{.exponent = backend.exponent(), .request = {.bounds = {60, 2500}}};
  std::mt19937 random{3};
  std::uint64_t launches = 0;
  Snapshot right;
  for (int trial = 0; trial <= trials; ++trial) {
    backend.device.launches = 0;
    backend.device.flip_after = trial == 0 ? 0 : 1 + random() % launches;
    Monitor monitor;
    MemoryStore saves;
    const bool caught = pm1::run(job, backend, saves, monitor).value().errors.total() != 0;
    const Snapshot last = saves.newest().value();
    if (trial == 0) {
      ASSERT_FALSE(caught);
      launches = backend.device.launches;
      right = last;
    } else if (last.pm1 == right.pm1 && (caught || last.value == right.value)) {
      ++(caught ? tally.caught : tally.harmless);
    } else {
      ++tally.missed;
      fmt::print("Missed: {}\n", backend.device.last_flip);
    }
  }
}

std::string plan_of(TransformType type, const std::string& shape) {
  return to_string(type) + " " + shape + (type == TransformType::kFp64 ? "" : " tabled");
}

/// With the kind of carry step that the planner gives the type.
std::string fused_plan(TransformType type) {
  return plan_of(type, fmt::format("columns=4x4x3,w4,t24{} rows=3x2x4,t32 fused",
                                   type == TransformType::kFp64 ? ",joined,turned" : ""));
}

TEST(DeviceFaults, InPm1AreCaughtOrHarmless) {
  for (const TransformType type : all_transform_types()) {
    if (type != TransformType::kFp64 && !gpu::slow()) {
      continue;
    }
    OnePlan backend{fused_plan(type)};
    Tally tally;
    run_pm1_trials(backend, gpu::slow() ? 150 : 30, tally);
    fmt::print("{}, P-1: {} caught, {} harmless, {} missed\n", to_string(type), tally.caught,
               tally.harmless, tally.missed);
    EXPECT_GT(tally.caught, 0);
    EXPECT_EQ(tally.missed, 0);
  }
}

TEST(Tripling, IsRightAtTheFewestBitsThatALengthAllows) {
  const std::vector<bool> triples(100, true);
  for (const TransformType type : all_transform_types()) {
    const gpu::Plan plan = gpu::parse_plan(plan_of(type, "columns=2x2,w2,t4 rows=2x2,t4")).value();
    auto p = static_cast<Exponent>(min_exponent(plan.transform()));
    while (!is_prime(p)) {
      ++p;
    }
    gpu::GpuEngine engine{gpu::pool(), std::make_shared<gpu::Blueprint>(gpu::pool(), plan, p), 1};
    const auto exact = make_exact_engine(p, 1);
    for (Engine* each : std::initializer_list<Engine*>{&engine, exact.get()}) {
      each->set(Register{0}, 1);
      each->square_and_triple(Register{0}, triples);
    }
    EXPECT_EQ(engine.get(Register{0}), exact->get(Register{0})) << engine.plan();
    EXPECT_TRUE(engine.check().good()) << engine.plan();
  }
}

/// Each `start` is like a new process, on a device with these faults.
class FactoringKernels : public testing::Test {
 protected:
  static constexpr EngineRequest kTest{9437, 4, {TransformType::kFp64, {}}};
  static constexpr EngineRequest kPm1{kTest.exponent, 4, kTest.choice, 0, false, true};
  struct Crash {};

  ~FactoringKernels() override { std::filesystem::remove_all(folder); }

  std::string start(const EngineRequest& request) {
    notices.clear();
    auto device = std::make_unique<gpu::FaultyGpu>();
    device->rejects = rejects;
    device->spoils = spoils;
    const auto backend = make_gpu_backend(
        std::move(device), {.notify = [&](const std::string& line) { notices += line; },
                            .cache = folder,
                            .report = folder / "report",
                            .try_lock = [] { return std::make_shared<int>(); }});
    const auto engine = backend->make_engine(request);
    return engine->plan();
  }

  std::filesystem::path folder = kernel::scratch_folder();
  gpu::Match rejects = gpu::named("");
  gpu::Match spoils = gpu::named("");
  std::string notices;
};

TEST_F(FactoringKernels, ThatFailAreReportedAndRememberedOnlyForPm1) {
  const std::string usual = start(kTest);
  ASSERT_NE(usual.find("fused"), std::string::npos);
  int refusals = 3;  // The plan of tests, and the two that a rung tries.
  rejects = [&](const auto& code) { return gpu::named("make_factor")(code) && refusals-- > 0; };
  const std::string plainer = start(kPm1);
  EXPECT_EQ(plainer.find("fused"), std::string::npos);
  EXPECT_TRUE(notices.starts_with("Passing over fp64 with fused carries for P-1.")) << notices;
  EXPECT_GT(std::filesystem::file_size(folder / "report"), 0U);
  EXPECT_EQ(start(kPm1), plainer);
  EXPECT_EQ(notices, "");
  EXPECT_EQ(start(kTest), usual);
}

TEST_F(FactoringKernels, ThatComputeWronglyAreNeverUsed) {
  for (const char* name : {"make_factor", "multiply_by_difference"}) {
    spoils = gpu::named(name);
    EXPECT_THROW(start(kPm1), CannotFactor) << name;
  }
  spoils = gpu::named("");
  EXPECT_EQ(start(kPm1), start(kTest));
}

TEST_F(FactoringKernels, ThatCrashTheCompilerDoSoTwiceForEachRungAndNoMore) {
  const std::string usual = start(kTest);
  rejects = [](const auto& code) {
    return gpu::named("make_factor")(code) ? throw Crash{} : false;
  };
  int crashes = 0;
  for (int starts = 0; starts < 10; ++starts) {
    try {
      ADD_FAILURE() << start(kPm1);
    } catch (const Crash&) {
      ++crashes;
    } catch (const CannotFactor&) {
      EXPECT_GE(crashes, 3);
    }
  }
  EXPECT_EQ(crashes, 6);
  EXPECT_EQ(start(kTest), usual);
}

TEST(DeviceFaults, AreCaughtOrHarmless) {
  if (std::getenv("LEHMER_SLOW_TESTS") == nullptr) {
    GTEST_SKIP() << "Set LEHMER_SLOW_TESTS=1.";
  }
  for (const TransformType type : all_transform_types()) {
    Tally ll;
    Tally chain;
    for (const std::string& plan :
         {fused_plan(type), plan_of(type, "columns=4x4,w4,t16 middle=3x3,w4,t12 rows=2x4,t8")}) {
      OnePlan backend{plan};
      run_trials(backend, TestKind::kLucasLehmer, 150, ll);
      run_trials(backend, TestKind::kCert, 25, chain);
    }
    for (const auto& [name, tally] : {std::pair{"LL", ll}, {"PRP and Cert", chain}}) {
      fmt::print("{}, {}: {} caught, {} harmless, {} missed\n", to_string(type), name, tally.caught,
                 tally.harmless, tally.missed);
      EXPECT_GT(tally.caught, 0);
    }
    EXPECT_EQ(ll.missed, 0);
    EXPECT_EQ(chain.missed, 0);
  }
}

}  // namespace
}  // namespace lehmer
