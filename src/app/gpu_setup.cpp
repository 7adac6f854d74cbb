#include "app/gpu_setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "app/tuning_file.h"
#include "app/watchdog.h"
#include "engine/failure.h"
#include "io/result.h"
#include "kernel/binary_cache.h"
#include "kernel/discovery.h"

namespace lehmer {
namespace {

/// For other workers to save, before a hang ends the process.
constexpr std::chrono::seconds kGrace{10};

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

bool has_several_workers(const Options& options) {
  return options.workers > 1 || options.devices.size() > 1 ||
         options.devices.front().kind == DeviceChoice::Kind::kAll;
}

// A thread cannot be taken out of a driver, and an orderly exit would call the driver again. Files
// are replaced in one step, so ending here harms none.
[[noreturn]] void end_after_hang(const std::string& id, unsigned seconds, bool several_workers,
                                 const Notify& notify) {
  const std::string cause = fmt::format("The driver of {} has not answered for {} s.", id, seconds);
  notify("EE " + cause);
  if (several_workers) {
    catch_stop_signals() = true;
    std::this_thread::sleep_for(kGrace);
  }
  const Failure failure{Exit::kNoUsableDevice, cause,
                        "Saved work is intact: start again, and if it recurs, restart the machine "
                        "or update the driver.\n"};
  std::fputs(failure.what(), stderr);
  std::fflush(stderr);
  std::_Exit(static_cast<int>(failure.status()));
}

}  // namespace

std::unique_ptr<kernel::Device> open_gpu(const kernel::DeviceInfo& device, const Options& options,
                                         const Notify& notify) {
  try {
    return open_watched(
        [&] {
          return kernel::open_device(device.route, device.index,
                                     {kernel_cache(options), options.dump});
        },
        options.patience_seconds,
        [id = device.id(), several = has_several_workers(options), notify](unsigned seconds) {
          end_after_hang(id, seconds, several, notify);
        });
  } catch (const kernel::DeviceError& error) {
    std::string_view reason = error.what();
    reason.remove_suffix(reason.ends_with('.') ? 1 : 0);
    throw Failure{Exit::kNoUsableDevice, fmt::format("Cannot use {}: {}.", device.id(), reason),
                  "Check its driver; -devices lists the other routes."};
  }
}

GpuOptions gpu_options(const kernel::DeviceInfo& device, const Options& options,
                       const Notify& notify) {
  std::string id = device.id();
  std::ranges::replace(id, ':', '-');
  GpuOptions result{notify, kernel_cache(options), kVersion, fmt::format("failure-{}.txt", id)};
  const fs::path lock =
      result.cache / fmt::format("{:.16}.lock", kernel::digest(device.name + device.driver));
  result.try_lock = [lock]() -> std::shared_ptr<void> {
    std::error_code ignored;
    fs::create_directories(lock.parent_path(), ignored);
    try {
      return ProcessLock::try_take(lock);
    } catch (const Failure&) {
      return nullptr;  // Where no file can be made, nothing could be remembered either.
    }
  };
  try {
    result.tuned = TuningFile{options.pool, device}.tuned();
  } catch (const Failure& failure) {
    notify(fmt::format("Running untuned: {}", failure.what()));
  }
  return result;
}

}  // namespace lehmer
