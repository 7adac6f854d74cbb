#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <iostream>
#include <numeric>

#include "cases.h"
#include "example_kernels.h"
#include "kernel/driver.h"
#include "kernel/nvrtc.h"
#include "kernel/opencl_device.h"
#include "kernel/probes.h"
#include "kernel/shared_library.h"
#include "test_device.h"

namespace lehmer::kernel {
namespace {

using std::uint32_t;
using Words = std::vector<uint32_t>;

/// x = factor * x + term, in the order of the launches. Each group takes its x from the last
/// launch's mirror image of it, so that a launch that ran too early would show.
ir::Kernel affine_step(Features features) {
  return trace({"affine_step", {32}, features}, [](Group& group) {
    const auto source = group.input<uint32_t>();
    const auto target = group.output<uint32_t>();
    const U32 factor = group.scalar<uint32_t>();
    const F32 term = group.scalar<float>();
    const U32 item = group.index() * 32U + group.item();
    group.release_next_kernel();
    group.await_previous_kernel();
    target.store(item, source[group.count() * 32U - 1U - item] * factor + bit_cast<uint32_t>(term));
  });
}

TEST(Device, EveryOperationMeansWhatItDoesInCpp) {
  Device& device = test_device();
  std::vector<Features> sets{{}};
  Features offered = device.features();
  for (const Feature feature : kAtomicFeatures) {
    offered = device.offers(feature) ? offered.with(feature) : offered;
  }
  if (offered != Features{}) {
    sets.push_back(offered);
  }
  for (const Features features : sets) {
    for (const Case& example : operation_cases(test_group_size())) {
      SCOPED_TRACE(example.name + (features == Features{} ? "" : " with features"));
      const ir::Kernel kernel = example.traced(features);
      if (kernel.uses(ir::Type::kF64) && !device.info().has_fp64) {
        EXPECT_THROW(device.build(kernel), BuildError);
        continue;
      }
      const auto program = device.build(kernel);
      const auto input = upload(device, example.input);
      const auto output = upload(device, std::vector<std::byte>(example.expected.size()));
      device.launch({program.get(), example.groups, {input.get(), output.get()}});
      const auto answer = download<std::byte>(device, *output);
      EXPECT_TRUE(answer == example.expected)
          << "First at byte "
          << std::ranges::mismatch(answer, example.expected).in1 - answer.begin();
    }
  }
}

TEST(Device, PassesScalarsOfEveryType) {
  Device& device = test_device();
  const auto program = device.build(trace({"scalars"}, [](Group& group) {
    const auto out = group.output<std::uint64_t>();
    out.store(0, convert<std::uint64_t>(group.scalar<std::int32_t>()));
    out.store(1, convert<std::uint64_t>(group.scalar<std::int64_t>()));
    out.store(2, convert<std::uint64_t>(group.scalar<uint32_t>()));
    out.store(3, convert<std::uint64_t>(group.scalar<float>()));
    out.store(4, group.scalar<std::uint64_t>());
  }));
  const std::vector<std::uint64_t> expected{~0ULL, ~0ULL << 40U, 4000000000, 7, 0x123456789abcdef0};
  const auto out = device.allocate(sizeof(std::uint64_t) * expected.size());
  device.launch({program.get(),
                 {},
                 {out.get(), -1, std::int64_t{-1} << 40U, 4000000000U, 7.5F, expected[4]}});
  EXPECT_EQ(download<std::uint64_t>(device, *out), expected);
}

TEST(Device, RunsLaunchesAndBatchesInOrder) {
  Device& device = test_device();
  const auto program = device.build(affine_step(device.features()));
  const uint32_t groups = 8 * device.info().compute_units;
  Words expected(std::size_t{groups} * 32);
  std::iota(expected.begin(), expected.end(), 0);
  const auto even = upload(device, expected);
  const auto odd = device.allocate(even->bytes());
  // The first and third launch differ only in the sign of a zero.
  const std::vector<Launch> launches{{program.get(), {groups}, {even.get(), odd.get(), 3U, 0.0F}},
                                     {program.get(), {groups}, {odd.get(), even.get(), 5U, 1.0F}},
                                     {program.get(), {groups}, {even.get(), odd.get(), 3U, -0.0F}},
                                     {program.get(), {groups}, {odd.get(), even.get(), 5U, 1.0F}}};
  const auto batch = device.record(launches);
  const auto start = device.mark();
  for (int round = 0; round < 25; ++round) {
    for (const Launch& launch : launches) {
      if (round % 2 == 1) {
        device.launch(launch);
      }
      for (uint32_t& x : expected) {
        x = x * std::get<uint32_t>(launch.arguments[2]) +
            std::bit_cast<uint32_t>(std::get<float>(launch.arguments[3]));
      }
    }
    if (round % 2 == 0) {
      device.submit(*batch);
    }
  }
  device.submit(*device.record({}));
  const auto end = device.mark();
  EXPECT_GT(device.seconds_between(*start, *end), 0);
  EXPECT_TRUE(download<uint32_t>(device, *even) == expected);
}

TEST(Device, BuildsOnManyThreadsBesideOtherWork) {
  Device& device = test_device();
  std::vector<std::future<std::unique_ptr<Program>>> builds;
  for (uint32_t number = 0; number < 4; ++number) {
    builds.push_back(std::async(std::launch::async, [&device, number] {
      return device.build(trace({"constant"}, [number](Group& group) {
        group.output<uint32_t>().store(number, number + 1);
      }));
    }));
  }
  const auto out = upload(device, Words(builds.size()));
  for (auto& build : builds) {
    // The program and the batch are destroyed while their work is still queued.
    const auto program = build.get();
    device.submit(*device.record(std::array{Launch{program.get(), {}, {out.get()}}}));
  }
  EXPECT_EQ(download<uint32_t>(device, *out), (Words{1, 2, 3, 4}));
}

TEST(Device, TransfersFillsAndCopiesParts) {
  Device& device = test_device();
  const auto small = upload(device, Words{1, 2, 3, 4, 5});
  const auto large = upload(device, Words(6, 9));
  device.fill(*small, 4, 8, 0xabcdef01);
  device.write(*small, 16, std::as_bytes(std::span<const uint32_t>{Words{7}}));
  device.copy(*large, *small);
  EXPECT_EQ(download<uint32_t>(device, *large), (Words{1, 0xabcdef01, 0xabcdef01, 4, 7, 9}));
  Words part(2);
  device.read(*large, 12, std::as_writable_bytes(std::span{part}));
  EXPECT_EQ(part, (Words{4, 7}));
}

TEST(Device, RefusesWrongCalls) {
  Device& device = test_device();
  const auto program = device.build(affine_step({}));
  const auto memory = device.allocate(256);
  const Memory* const absent = nullptr;
  const auto other = device.allocate(512);
  std::vector<std::byte> bytes(8);
  EXPECT_THROW(device.allocate(0), Misuse);
  EXPECT_THROW(device.allocate(device.info().max_buffer_bytes + 1), OutOfMemory);
  EXPECT_THROW(device.read(*memory, 252, bytes), Misuse);
  EXPECT_THROW(device.write(*memory, ~std::size_t{0}, bytes), Misuse);
  EXPECT_THROW(device.fill(*memory, 2, 4, 0), Misuse);
  EXPECT_THROW(device.copy(*memory, *other), Misuse);
  for (const Launch& launch : {Launch{}, Launch{program.get(), {}, {memory.get(), other.get(), 1U}},
                               Launch{program.get(), {0}, {memory.get(), other.get(), 1U, 1.0F}},
                               Launch{program.get(), {}, {memory.get(), other.get(), 1, 1.0F}},
                               Launch{program.get(), {}, {memory.get(), 1U, 1U, 1.0F}},
                               Launch{program.get(), {}, {memory.get(), absent, 1U, 1.0F}}}) {
    EXPECT_THROW(device.launch(launch), Misuse);
    EXPECT_THROW(device.record({&launch, 1}), Misuse);
  }
}

TEST(Device, RefusesKernelsBeyondItsLimits) {
  Device& device = test_device();
  const DeviceInfo& info = device.info();
  EXPECT_THROW(device.build(trace({"wide", {info.max_group_size + 1}}, [](Group&) {})), BuildError);
  const auto hungry = [&](Group& group) { group.local<float>(info.local_bytes / 4 + 1); };
  EXPECT_THROW(device.build(trace({"hungry"}, hungry)), BuildError);
  EXPECT_THROW(device.build(trace({"hoarder"}, [](Group& g) { g.private_array<float>(1 << 20); })),
               BuildError);
}

TEST(Device, ReportsACompilersRefusal) {
  if (test_device().info().route == Route::kCpu) {
    GTEST_SKIP() << "The thread pool has no compiler.";
  }
  try {
    test_device().build({{"no name"}});
    ADD_FAILURE() << "The kernel built.";
  } catch (const BuildError& error) {
    EXPECT_NE(error.source.find("no name"), std::string::npos);
    EXPECT_NE(error.log.find("error"), std::string::npos);
    EXPECT_EQ(std::string_view{error.what()}.find('\n'), std::string::npos);
  }
}

TEST(Device, RunsItsLargestGroupWithLimitedRegisters) {
  Device& device = test_device();
  const uint32_t items =
      test_group_size() < 64 ? 32 : std::min(device.info().max_group_size, 1024U);
  const auto program = device.build(trace(
      {"count", {items}, {}, 1}, [](Group& group) { group.output<uint32_t>().atomic_add(0, 1U); }));
  const auto count = upload(device, Words{0});
  device.launch({program.get(), {2}, {count.get()}});
  EXPECT_EQ(download<uint32_t>(device, *count), Words{2 * items});
  EXPECT_LE(program->usage().registers, 64U);
}

TEST(Device, OffersTheFeaturesOfItsKind) {
  const DeviceInfo& info = test_device().info();
  // Cards with this much local memory are sm_90 or later, and have every feature.
  const bool has_all = info.large_local_bytes > std::size_t{200} << 10U;
  std::cout << info.id() << ": " << info.name << ", " << info.driver << ", " << info.pci_address
            << '\n';
  for (const Feature feature : kAllFeatures) {
    const bool is_offered = test_device().features().has(feature);
    if (!info.vendor.starts_with("NVIDIA") ||
        (feature == Feature::kEarlyLaunch && info.route != Route::kCuda)) {
      EXPECT_FALSE(is_offered) << to_string(feature);
    } else if (has_all) {
      EXPECT_TRUE(is_offered) << to_string(feature);
    }
  }
  for (const Feature feature : kAtomicFeatures) {
    EXPECT_TRUE(!has_all || test_device().offers(feature)) << to_string(feature);
  }
}

TEST(Probes, ExpectWhatThePlainFormsGive) {
  if (test_group_size() < 64) {
    GTEST_SKIP() << "Probes need two subgroups.";
  }
  DeviceInfo small;
  small.local_bytes = 8192;
  for (const Feature feature : kAllFeatures) {
    SCOPED_TRACE(to_string(feature));
    Probe probe = make_probe(feature, small, {});
    const auto program = test_device().build(probe.kernel);
    EXPECT_TRUE(gives_right_answer(test_device(), *program, probe));
    ++probe.expected.back();
    EXPECT_FALSE(gives_right_answer(test_device(), *program, probe));
  }
}

/// The thread pool, with a step at which a driver might fail.
class Fragile final : public Device {
 public:
  std::function<void()> on_build = [] {};
  std::function<void()> on_launch = [] {};
  std::function<void()> on_fill = [] {};

  [[nodiscard]] const DeviceInfo& info() const override { return pool_->info(); }
  Features features() override { return {}; }
  std::unique_ptr<Program> build(const ir::Kernel& kernel) override {
    return on_build(), pool_->build(kernel);
  }
  std::unique_ptr<Memory> allocate(std::size_t bytes) override { return pool_->allocate(bytes); }
  void write(const Memory& to, std::size_t at, std::span<const std::byte> data) override {
    pool_->write(to, at, data);
  }
  void read(const Memory& from, std::size_t at, std::span<std::byte> data) override {
    pool_->read(from, at, data);
  }
  void fill(const Memory& to, std::size_t at, std::size_t bytes, uint32_t word) override {
    on_fill(), pool_->fill(to, at, bytes, word);
  }
  void copy(const Memory& to, const Memory& from) override { pool_->copy(to, from); }
  void launch(const Launch& launch) override { on_launch(), pool_->launch(launch); }
  void submit(const Batch& batch) override { pool_->submit(batch); }
  std::unique_ptr<Batch> record(std::span<const Launch> all) override { return pool_->record(all); }
  std::unique_ptr<Marker> mark() override { return pool_->mark(); }
  void wait(const Marker& marker) override { pool_->wait(marker); }
  double seconds_between(const Marker& a, const Marker& b) override {
    return pool_->seconds_between(a, b);
  }

 private:
  std::unique_ptr<Device> pool_ = open_device("cpu");
};

class Trials : public testing::Test {
 protected:
  /// Stands for the end of the process, since the library does not catch it.
  struct Abort {};

  ~Trials() override { std::filesystem::remove_all(folder); }

  Features run(Device& device, std::chrono::milliseconds patience = {}) const {
    std::vector<Trial> trials;
    for (const Feature feature : kAtomicFeatures) {
      trials.push_back({make_probe(feature, {}, {feature}), std::string{to_string(feature)}});
    }
    return run_trials(device, BinaryCache{folder}, trials, patience);
  }

  const Features second{Feature::kAtomicAddF64};
  std::filesystem::path folder = scratch_folder();
  Fragile faulty;
  Fragile sound;
};

TEST_F(Trials, SkipOnlyTheProbeThatStoppedTheDevice) {
  faulty.on_launch = [this] {
    faulty.on_fill = [] { throw DeviceError{"The context is dead."}; };
    faulty.on_fill();
  };
  EXPECT_THROW(run(faulty), DeviceError);
  EXPECT_EQ(run(sound), second);
}

TEST_F(Trials, SkipOnlyTheProbeThatEndedTheProcess) {
  faulty.on_build = [] { throw Abort{}; };
  EXPECT_THROW(run(faulty), Abort);
  EXPECT_EQ(run(sound), second);
  EXPECT_EQ(run(faulty), second);
}

TEST_F(Trials, AwaitTheProbeThatAnotherProcessIsRunning) {
  std::future<Features> other;
  faulty.on_fill = [&] {
    if (!other.valid()) {
      other =
          std::async(std::launch::async, [this] { return run(sound, std::chrono::minutes{1}); });
      other.wait_for(std::chrono::milliseconds{100});
    }
  };
  const Features both = second.with(Feature::kAtomicAddF32);
  EXPECT_EQ(run(faulty), both);
  EXPECT_EQ(other.get(), both);
}

TEST_F(Trials, AreRepeatedAfterALackOfMemory) {
  faulty.on_launch = [] { throw OutOfMemory{"Full."}; };
  EXPECT_EQ(run(faulty), Features{});
  EXPECT_EQ(run(sound), second.with(Feature::kAtomicAddF32));
}

TEST(Probes, AreNotBuiltForCardsTooOldForThem) {
  DeviceInfo card;
  card.architecture = 52;
  EXPECT_EQ(nvidia_candidates(card), (Features{Feature::kSubgroups, Feature::kAtomicAddF32}));
  card.architecture = 75;
  EXPECT_TRUE(nvidia_candidates(card).has(Feature::kBitFields));
  EXPECT_FALSE(nvidia_candidates(card).has(Feature::kCacheHints));
}

TEST(Limits, NameWhatADeviceLacksForAnAtomicAddition) {
  DeviceInfo device = list_devices(Route::kCpu).at(0);
  device.has_int64_atomics = false;
  const auto add = [](Group& group) { group.output<double>().atomic_add(0, 1.0); };
  check_limits(trace({"native", {}, {Feature::kAtomicAddF64}}, add), device, "");
  try {
    check_limits(trace({"swapping"}, add), device, "");
    ADD_FAILURE() << "The kernel passed.";
  } catch (const BuildError& error) {
    EXPECT_NE(std::string_view{error.what()}.find("compare-and-swap"), std::string::npos);
  }
}

TEST(Traits, AreNumberedAsAmdsLibraryDoes) {
  EXPECT_EQ(opencl::amd_architecture("gfx803"), 8003U);
  EXPECT_EQ(opencl::amd_architecture("gfx90a:sramecc+:xnack-"), 9010U);
  EXPECT_EQ(opencl::amd_architecture("gfx1030"), 10300U);
  EXPECT_EQ(opencl::amd_architecture("Ellesmere"), 0U);
  EXPECT_EQ(abi_version_of("\177ELF\2\1\1\100\3"), 5U);
  EXPECT_EQ(abi_version_of("// PTX text"), 0U);
}

TEST(Discovery, SaysWhyADeviceIsAbsent) {
  for (const Route route : {Route::kCuda, Route::kOpenCl}) {
    std::vector<std::string> problems;
    const bool has_devices = !list_devices(route, &problems).empty();
    EXPECT_TRUE(has_devices || !problems.empty());
    try {
      open_device(route, 1000);
      ADD_FAILURE() << "The device opened.";
    } catch (const DeviceError& error) {
      EXPECT_NE(std::string_view{error.what()}.find(problems.empty() ? ":1000" : problems[0]),
                std::string::npos);
    }
  }
  EXPECT_THROW(SharedLibrary{"no-such-library"}, DeviceError);
}

TEST(Nvidia, RegisterLimitLetsTheGroupsFit) {
  const auto limit = [](uint32_t items, unsigned groups) {
    return opencl::nvidia_register_limit({"", {items}, {}, groups});
  };
  EXPECT_EQ(limit(256, 1), 255U);
  EXPECT_EQ(limit(256, 3), 80U);
  EXPECT_EQ(limit(288, 1), 168U);
  EXPECT_EQ(limit(288, 2), 96U);
  EXPECT_EQ(limit(1024, 1), 64U);
}

TEST(Nvidia, NvrtcCompilesEveryOperation) {
  std::vector<std::pair<Nvrtc, Features>> targets;
  try {
    Features all;
    for (const Feature feature : kAllFeatures) {
      all = all.with(feature);
    }
    all = all.with(Feature::kAtomicAddF32).with(Feature::kAtomicAddF64);
    targets = {{Nvrtc{90}, all}, {Nvrtc{75}, {}}};
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  EXPECT_THROW(Nvrtc{1}, DeviceError);
  EXPECT_THROW(Nvrtc(90, 10), DeviceError);
  for (const auto& [compiler, features] : targets) {
    for (const Case& example : operation_cases()) {
      SCOPED_TRACE(example.name);
      const Nvrtc::Output output =
          compiler.compile(print(example.traced(features), Dialect::kCuda));
      EXPECT_TRUE(output.cubin.starts_with("\177ELF"));
      EXPECT_GT(usage_in_log(output.log).registers, 0U);
    }
    for (const ir::Maths maths : {ir::Maths::kStrict, ir::Maths::kRelaxed}) {
      for (const ir::Kernel& kernel : example_kernels(maths, features)) {
        const std::string source = print(ir::with_traits(kernel, {}), Dialect::kCuda);
        const Nvrtc::Output output = compiler.compile(source, maths);
        EXPECT_GT(abi_version_of(output.cubin), 0U) << kernel.header.name;
      }
    }
    EXPECT_THROW(static_cast<void>(compiler.compile("nonsense")), BuildError);
  }
}

}  // namespace
}  // namespace lehmer::kernel
