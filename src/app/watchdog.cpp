#include "app/watchdog.h"

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "engine/gpu/forwarding_device.h"

namespace lehmer {
namespace {

constexpr unsigned kTicksPerSecond = 4;
constexpr unsigned kCompilerFactor = 8;

/// Counts its own ticks and reads no clock, so a freeze of any length costs one tick.
class Watchdog {
 public:
  explicit Watchdog(std::function<void(unsigned)> on_hang)
      : on_hang_{std::move(on_hang)}, thread_{[this](const std::stop_token& stop) { run(stop); }} {}

  void watch(unsigned seconds, const std::function<void()>& call) {
    const Entry entry{*this, seconds};
    call();
  }

 private:
  struct Watched {
    unsigned seconds;
    unsigned ticks = 0;
  };

  class Entry {
   public:
    Entry(Watchdog& owner, unsigned seconds) : owner_{owner} {
      const std::lock_guard lock{owner_.mutex_};
      place_ = owner_.calls_.insert(owner_.calls_.end(), {seconds});
    }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() {
      const std::lock_guard lock{owner_.mutex_};
      owner_.calls_.erase(place_);
    }

   private:
    Watchdog& owner_;
    std::list<Watched>::iterator place_;
  };

  // The lock is held during `on_hang`, so a call that returns too late goes no further.
  void run(const std::stop_token& stop) {
    std::condition_variable_any alarm;
    std::unique_lock lock{mutex_};
    while (!alarm.wait_for(lock, stop, std::chrono::milliseconds{1000 / kTicksPerSecond},
                           [&] { return stop.stop_requested(); })) {
      for (Watched& call : calls_) {
        if (call.ticks++ == call.seconds * kTicksPerSecond) {
          on_hang_(call.seconds);
        }
      }
    }
  }

  std::function<void(unsigned)> on_hang_;
  std::mutex mutex_;
  std::list<Watched> calls_;
  std::jthread thread_;
};

class WatchedDevice final : public gpu::ForwardingDevice {
 public:
  WatchedDevice(std::unique_ptr<kernel::Device> device, std::unique_ptr<Watchdog> watchdog,
                unsigned seconds)
      : ForwardingDevice{*device},
        device_{std::move(device)},
        watchdog_{std::move(watchdog)},
        seconds_{seconds} {}

  ~WatchedDevice() override {
    watchdog_->watch(seconds_, [this] { device_.reset(); });
  }

 private:
  void around(Call kind, const std::function<void()>& call) override {
    watchdog_->watch(kind == Call::kCompiles ? kCompilerFactor * seconds_ : seconds_, call);
  }

  std::unique_ptr<kernel::Device> device_;
  std::unique_ptr<Watchdog> watchdog_;
  unsigned seconds_;
};

}  // namespace

std::unique_ptr<kernel::Device> open_watched(const DeviceOpener& open, unsigned seconds,
                                             std::function<void(unsigned)> on_hang) {
  auto watchdog = std::make_unique<Watchdog>(std::move(on_hang));
  std::unique_ptr<kernel::Device> device;
  watchdog->watch(kCompilerFactor * seconds, [&] { device = open(); });
  return std::make_unique<WatchedDevice>(std::move(device), std::move(watchdog), seconds);
}

}  // namespace lehmer
