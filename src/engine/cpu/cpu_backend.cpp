#include "engine/cpu/cpu_backend.h"

#include <fmt/core.h>

#include <new>
#include <system_error>

#include "engine/cpu/cpu_engine.h"
#include "engine/cpu/system.h"
#include "engine/exact_engine.h"
#include "engine/failure.h"
#include "engine/length_limits.h"

namespace lehmer {
namespace {

/// The registers, and about one more for the words and integers that pass through `get` and `set`.
std::uint64_t bytes_needed(const EngineRequest& request, const cpu::Plan& plan) {
  return (request.registers + std::uint64_t{1}) * plan.register_size() * sizeof(double);
}

Failure out_of_memory(const EngineRequest& request, const cpu::Plan& plan) {
  return {Exit::kNoUsableDevice,
          fmt::format("Exponent {} needs {} MiB of memory on the CPU, which is not available.",
                      request.exponent, bytes_needed(request, plan) >> 20U),
          "Allow the program more memory, or use another machine."};
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads)
      : machine_{cpu::supported_kernels(), threads, cpu::level2_cache_size()} {}

  [[nodiscard]] std::string id() const override { return "cpu"; }
  [[nodiscard]] std::string name() const override { return cpu::processor_name(); }

  std::unique_ptr<Engine> make_engine(const EngineRequest& request) override {
    if (wants_exact_engine(request)) {
      return make_exact_engine(request.exponent, request.registers);
    }
    const auto lengths = usable_lengths(request, TransformType::kFp64);
    const cpu::Plan plan = cpu::ranked_plans(request.exponent, lengths, machine_).front();
    // Systems grant more memory than they have, and end the process when it is used.
    if (bytes_needed(request, plan) > cpu::usable_memory()) {
      throw out_of_memory(request, plan);
    }
    try {
      return cpu::make_engine(request.exponent, request.registers, plan);
    } catch (const std::bad_alloc&) {
      throw out_of_memory(request, plan);
    } catch (const std::system_error& error) {
      throw Failure{Exit::kNoUsableDevice,
                    fmt::format("Cannot start {} threads: {}.", plan.threads, error.what()),
                    "Ask for fewer with -threads."};
    }
  }

 private:
  cpu::Machine machine_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int threads) {
  return std::make_unique<CpuBackend>(threads > 0 ? threads : usable_cpu_cores());
}

int usable_cpu_cores() { return cpu::usable_cores(); }

}  // namespace lehmer
