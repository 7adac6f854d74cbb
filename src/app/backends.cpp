#include "app/backends.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/cpu/cpu_backend.h"
#include "engine/failure.h"
#include "engine/gpu/gpu_backend.h"
#include "kernel/discovery.h"

namespace lehmer {
namespace {

/// The pool's folder, or the user's, so that a new working folder starts warm. A launcher's sandbox
/// may allow only the working folder.
fs::path kernel_cache(const Options& options) {
  const fs::path local = options.pool / "kernel-cache";
  const fs::path caches = user_cache_folder();
  if (!options.pool.empty() || options.in_slot || caches.empty()) {
    return local;
  }
  const fs::path shared = caches / "lehmer";
  std::error_code error;
  fs::create_directories(shared, error);
  return error ? local : shared;
}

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
        throw;
      } catch (const Failure& failure) {
        if (failure.status() != Exit::kNoUsableDevice) {
          throw;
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
      return make_cpu_backend(std::max(threads / sharers_, 1));
    }
    const fs::path cache = kernel_cache(options_);
    try {
      return make_gpu_backend(
          kernel::open_device(device().route, device().index, {cache, options_.dump}),
          {notify_, cache});
    } catch (const kernel::DeviceError& error) {
      std::string_view reason = error.what();
      reason.remove_suffix(reason.ends_with('.') ? 1 : 0);
      throw Failure{Exit::kNoUsableDevice, fmt::format("Cannot use {}: {}.", id(), reason),
                    "Check its driver; -devices lists the other routes."};
    }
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
