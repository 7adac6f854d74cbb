#include "engine/gpu/gpu_backend.h"

#include <utility>

#include "engine/exact_engine.h"
#include "engine/gpu/ladder.h"
#include "engine/length_limits.h"

namespace lehmer {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::unique_ptr<kernel::Device> device, GpuOptions options)
      : device_{std::move(device)}, ladder_{*device_, std::move(options)} {}

  [[nodiscard]] std::string id() const override { return device_->info().id(); }
  [[nodiscard]] std::string name() const override { return device_->info().name; }

  std::unique_ptr<Engine> make_engine(const EngineRequest& request) override {
    if (wants_exact_engine(request)) {
      return make_exact_engine(request.exponent, request.registers);
    }
    return ladder_.make_engine(request);
  }

 private:
  std::unique_ptr<kernel::Device> device_;
  gpu::Ladder ladder_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(std::unique_ptr<kernel::Device> device,
                                          GpuOptions options) {
  return std::make_unique<GpuBackend>(std::move(device), std::move(options));
}

}  // namespace lehmer
