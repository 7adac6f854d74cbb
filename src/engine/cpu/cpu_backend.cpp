#include "engine/cpu/cpu_backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <system_error>
#include <utility>

#include "engine/cpu/cpu_engine.h"
#include "engine/cpu/system.h"
#include "engine/exact_engine.h"
#include "engine/failure.h"
#include "engine/length_limits.h"
#include "engine/self_test.h"

namespace lehmer {
namespace {

constexpr int kSelfTestRegisters = 2;

/// The words and integers that pass through `get` and `set` take about as much as a register, and
/// those of the self-test as much as two.
std::uint64_t bytes_needed(const EngineRequest& request, const cpu::Plan& plan) {
  const std::uint64_t registers =
      std::max(request.registers, kSelfTestRegisters + 1) + std::uint64_t{1};
  return registers * plan.register_size() * sizeof(double);
}

Failure out_of_memory(const EngineRequest& request, const cpu::Plan& plan) {
  return {Exit::kNoUsableDevice,
          fmt::format("Exponent {} needs {} MiB of memory on the CPU, which is not available.",
                      request.exponent, bytes_needed(request, plan) >> 20U),
          "Allow the program more memory, or use another machine."};
}

/// An engine that passed the self-test, or none.
std::unique_ptr<Engine> tested_engine(const EngineRequest& request, const cpu::Plan& plan) {
  // Systems grant more memory than they have, and end the process when it is used.
  if (bytes_needed(request, plan) > cpu::usable_memory()) {
    throw out_of_memory(request, plan);
  }
  try {
    const bool right =
        agrees_with_gmp(*cpu::make_engine(request.exponent, kSelfTestRegisters, plan));
    return right ? cpu::make_engine(request.exponent, request.registers, plan) : nullptr;
  } catch (const std::bad_alloc&) {
    throw out_of_memory(request, plan);
  } catch (const std::system_error& error) {
    throw Failure{Exit::kNoUsableDevice,
                  fmt::format("Cannot start {} threads: {}.", plan.threads, error.what()),
                  "Ask for fewer with -threads."};
  }
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(cpu::Machine machine, Notify notify)
      : machine_{std::move(machine)}, notify_{std::move(notify)} {}

  [[nodiscard]] std::string id() const override { return "cpu"; }
  [[nodiscard]] std::string name() const override { return cpu::processor_name(); }

  std::unique_ptr<Engine> make_engine(const EngineRequest& request) override {
    if (wants_exact_engine(request)) {
      return make_exact_engine(request.exponent, request.registers);
    }
    if (request.choice.type.value_or(TransformType::kFp64) != TransformType::kFp64) {
      throw Failure{Exit::kBadInput, "The CPU engine has only the fp64 transform.",
                    "Leave the type out, or choose a GPU with -d."};
    }
    const auto lengths = usable_lengths(request, TransformType::kFp64);
    std::vector<cpu::Plan> plans = cpu::ranked_plans(request.exponent, lengths, machine_);
    if (plans.empty()) {
      throw Failure{Exit::kBadInput,
                    fmt::format("The CPU engine has no shape for {}.",
                                to_string(Transform{TransformType::kFp64, lengths.front()})),
                    "Leave the length out, or name one without the factor 11."};
    }
    while (!plans.empty()) {
      if (auto engine = tested_engine(request, plans.front())) {
        return engine;
      }
      const cpu::Kernels* const faulty = plans.front().kernels;
      if (notify_) {
        notify_(fmt::format("Skipping {}: its results disagree with GMP.", faulty->name));
      }
      std::erase_if(plans, [faulty](const cpu::Plan& plan) { return plan.kernels == faulty; });
    }
    throw Failure{Exit::kNoUsableDevice, "Every transform on the CPU disagrees with GMP.",
                  "Test this machine's memory and cooling, and undo any overclocking."};
  }

 private:
  cpu::Machine machine_;
  Notify notify_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int threads, Notify notify) {
  return make_cpu_backend({cpu::supported_kernels(), threads > 0 ? threads : usable_cpu_cores(),
                           cpu::level2_cache_size()},
                          std::move(notify));
}

std::unique_ptr<Backend> make_cpu_backend(const cpu::Machine& machine, Notify notify) {
  return std::make_unique<CpuBackend>(machine, std::move(notify));
}

int usable_cpu_cores() { return cpu::usable_cores(); }

}  // namespace lehmer
