#pragma once

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "engine/gpu/forwarding_device.h"
#include "kernel/test_device.h"

namespace lehmer::gpu {

using kernel::ir::Kernel;
using Match = std::function<bool(const Kernel&)>;

inline bool slow() { return std::getenv("LEHMER_SLOW_TESTS") != nullptr; }

inline Match named(const char* name) {
  return [name](const Kernel& code) { return code.header.name == name; };
}

inline kernel::Device& pool() {
  static const auto device = kernel::open_device("cpu", {.threads = 1});
  return *device;
}

/// The thread pool posing as a GPU: it compiles nothing.
class FaultyGpu final : public ForwardingDevice {
 public:
  kernel::DeviceInfo profile = pool().info();
  kernel::Features offered;
  Match rejects = [](const Kernel&) { return false; };
  Match spoils = rejects;
  /// Their launches get 0 for a scalar 1: a wrong value that no running check sees.
  Match misleads = rejects;
  Match ruins_device = rejects;
  std::uint32_t kernel_items = 1024;
  bool lost = false;

  FaultyGpu() : ForwardingDevice{pool()} {
    profile.is_gpu = true;
    profile.compute_units = 32;
    profile.max_group_size = 256;
    profile.local_bytes = 65536;
  }

  [[nodiscard]] const kernel::DeviceInfo& info() const override { return profile; }
  kernel::Features features() override { return offered; }
  std::unique_ptr<kernel::Program> build(const Kernel& code) override {
    const std::lock_guard lock{mutex_};
    // Speeds that cannot be measured are nominal, and so the same in every run.
    if (code.header.name == "butterflies" || rejects(code)) {
      throw kernel::BuildError{"It did not build.", "the source", "the log"};
    }
    if (code.header.group_size.total() > kernel_items) {
      throw kernel::GroupTooLarge{"Too many items.", "", ""};
    }
    lost = lost || ruins_device(code);
    auto program = pool().build(code);
    faults_[program.get()] = {spoils(code), misleads(code)};
    return program;
  }
  void launch(const kernel::Launch& one) override {
    const Faults faults = faults_.at(one.program);
    kernel::Launch changed = one;
    if (faults.misled) {
      std::ranges::replace(changed.arguments, kernel::Argument{1U}, kernel::Argument{0U});
    }
    if (!faults.spoiled) {
      ForwardingDevice::launch(changed);
    }
  }

 private:
  struct Faults {
    bool spoiled;
    bool misled;
  };

  void around(Call /*kind*/, const std::function<void()>& call) override {
    lost ? throw kernel::DeviceError{"The device is gone."} : call();
  }

  std::mutex mutex_;
  std::map<const kernel::Program*, Faults> faults_;
};

}  // namespace lehmer::gpu
