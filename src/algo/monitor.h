#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <string>

#include "engine/engine.h"

namespace lehmer {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Work ended early because it was asked to. Nothing is lost.
class Stopped : public std::exception {};

struct Progress {
  std::uint64_t iteration = 0;
  std::uint64_t total = 0;
  std::uint64_t res64 = 0;
  /// The Gerbicz check, or that of P-1's stage 2, has covered this very iteration.
  bool checked = false;
  /// Iterations and wall time since the report before, less Gerbicz verification.
  std::uint64_t lap_iterations = 0;
  double lap_seconds = 0;
  /// The largest since the engine was made.
  double round_off = 0;
  std::uint64_t errors = 0;

  [[nodiscard]] double seconds_per_iteration() const {
    return lap_iterations == 0 ? 0 : lap_seconds / static_cast<double>(lap_iterations);
  }
};

/// The user's side of a computation. By default it ignores everything.
class Monitor {
 public:
  Monitor() = default;
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  virtual ~Monitor() = default;

  virtual void notice(const std::string& /*line*/) {}
  virtual void engine_ready(const Engine& /*engine*/) {}
  /// The state at `iteration` is on the device, for the first time or after a fault.
  virtual void starting_at(std::uint64_t /*iteration*/) {}
  /// Work up to `iteration` is queued. Called about 20 times a second.
  virtual void advanced(std::uint64_t /*iteration*/, std::uint64_t /*total*/) {}
  virtual void report(const Progress& /*progress*/) {}
  /// The state at `iteration` is on the disk. Called from another thread.
  virtual void saved(std::uint64_t /*iteration*/) {}
  /// True asks for a report now, besides the regular ones.
  virtual bool wants_report() { return false; }
  virtual bool stop_requested() { return false; }

  void stop_if_requested() {
    if (stop_requested()) {
      throw Stopped{};
    }
  }
};

/// Passes everything on: the base of a monitor that changes only a little.
class Relay : public Monitor {
 public:
  explicit Relay(Monitor& inner) : inner_{inner} {}

  void notice(const std::string& line) override { inner_.notice(line); }
  void engine_ready(const Engine& engine) override { inner_.engine_ready(engine); }
  void starting_at(std::uint64_t iteration) override { inner_.starting_at(iteration); }
  void advanced(std::uint64_t iteration, std::uint64_t total) override {
    inner_.advanced(iteration, total);
  }
  void report(const Progress& progress) override { inner_.report(progress); }
  void saved(std::uint64_t iteration) override { inner_.saved(iteration); }
  bool wants_report() override { return inner_.wants_report(); }
  bool stop_requested() override { return inner_.stop_requested(); }

 private:
  Monitor& inner_;
};

}  // namespace lehmer
