#pragma once

namespace lehmer {

/// A program that runs ours and talks to it while it works. By default there is none.
class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  virtual void progressed(double /*fraction*/) {}
  /// Called from another thread.
  virtual void saved() {}
  /// Does not return while the launcher has the work suspended.
  virtual bool stop_requested() { return false; }
};

}  // namespace lehmer
