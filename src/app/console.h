#pragma once

#include <atomic>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>

#include "algo/monitor.h"
#include "app/launcher.h"

namespace lehmer {

/// The process's link to its user, shared by all workers: output, and requests to stop.
class Console {
 public:
  explicit Console(Launcher& launcher);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  /// Whether standard output is a terminal, where progress is a live bar.
  [[nodiscard]] bool live() const { return live_; }

  [[nodiscard]] Launcher& launcher() const { return launcher_; }

  /// Before any worker starts: sends all lines where errors go.
  void use_only_stderr() { text_ = stderr; }
  void print(const std::string& line);
  void print_error(const std::string& line);
  /// Sets a worker's part of the bar; empty text removes it.
  void show(int worker, const std::string& text);

  /// True after a signal or the launcher's request, or once a file named "stop" has appeared, which
  /// is then deleted.
  bool stop_requested();
  /// Whether such a request has been seen.
  [[nodiscard]] bool stopping() const { return stop_; }

 private:
  void write(std::FILE* stream, const std::string& text);

  Launcher& launcher_;
  std::atomic<bool>& stop_;
  bool live_;
  std::FILE* text_ = stdout;
  std::mutex mutex_;
  std::map<int, std::string> bars_;
  bool drawn_ = false;
  Stopwatch since_look_;
};

/// As "03:25" for hours and minutes, or "2d 03:25".
std::string format_duration(double seconds);

}  // namespace lehmer
