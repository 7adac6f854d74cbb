#include "app/backends.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "app/gpu_setup.h"
#include "engine/cpu/cpu_backend.h"
#include "engine/failure.h"
#include "engine/gpu/gpu_backend.h"
#include "kernel/discovery.h"

namespace lehmer {
namespace {

/// A driver takes a few seconds to reset a card.
constexpr int kMostReopenings = 4;
constexpr std::chrono::seconds kResetTime{3};

class PlacedBackend final : public Backend {
 public:
  PlacedBackend(Placement placement, const Options& options, int sharers, Notify notify)
      : placement_{std::move(placement)},
        options_{options},
        sharers_{sharers},
        notify_{std::move(notify)} {}

  [[nodiscard]] std::string id() const override { return on_cpu() ? "cpu" : device().id(); }
  [[nodiscard]] std::string name() const override {
    return inner_ ? inner_->name() : on_cpu() ? "CPU" : device().name;
  }

  std::unique_ptr<Engine> make_engine(const EngineRequest& request) override {
    if (!placement_.remark.empty()) {
      notify_(std::exchange(placement_.remark, ""));
    }
    int reopenings = 0;
    while (true) {
      const bool fresh = !inner_;
      try {
        if (fresh) {
          inner_ = open();
        }
        auto engine = inner_->make_engine(request);
        settled_ = true;
        return engine;
      } catch (const EngineLost&) {
        inner_.reset();
        if (fresh) {
          throw;
        }
      } catch (const CannotFactor&) {
        settled_ = true;
        throw;
      } catch (const Failure& failure) {
        if (failure.status() != Exit::kNoUsableDevice) {
          throw;
        }
        if (!inner_ && settled_ && ++reopenings < kMostReopenings) {
          std::this_thread::sleep_for(kResetTime);
          continue;
        }
        inner_.reset();
        if (fresh && !take_next_route(failure)) {
          throw;
        }
      }
    }
  }

 private:
  [[nodiscard]] bool on_cpu() const { return route_ == placement_.routes.size(); }
  [[nodiscard]] const kernel::DeviceInfo& device() const { return placement_.routes[route_]; }

  bool take_next_route(const Failure& failure) {
    if (settled_ || route_ + 1 >= placement_.routes.size() + (placement_.or_cpu ? 1 : 0)) {
      return false;
    }
    ++route_;
    notify_(fmt::format("Using {} instead. {}", id(), failure.what()));
    return true;
  }

  [[nodiscard]] std::unique_ptr<Backend> open() const {
    if (on_cpu()) {
      const int threads = options_.threads != 0 ? options_.threads : usable_cpu_cores();
      return make_cpu_backend(std::max(threads / sharers_, 1), notify_);
    }
    return make_gpu_backend(open_gpu(device(), options_, notify_),
                            gpu_options(device(), options_, notify_));
  }

  Placement placement_;
  const Options& options_;
  int sharers_;
  Notify notify_;
  std::size_t route_ = 0;
  /// The route has worked, so work never moves off it.
  bool settled_ = false;
  std::unique_ptr<Backend> inner_;
};

}  // namespace

Inventory this_machine() { return Inventory{kernel::list_devices}; }

std::unique_ptr<Backend> open_backend(const Placement& placement, const Options& options,
                                      int sharers, Notify notify) {
  return std::make_unique<PlacedBackend>(placement, options, sharers, std::move(notify));
}

}  // namespace lehmer
