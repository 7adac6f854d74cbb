#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "algo/monitor.h"

namespace lehmer {

/// The process's link to its user, shared by all workers: output, and requests to stop.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  /// Whether standard output is a terminal, where progress is a live bar.
  [[nodiscard]] bool live() const { return live_; }

  void print(const std::string& line);
  void print_error(const std::string& line);
  /// Sets a worker's part of the bar; empty text removes it.
  void show(int worker, const std::string& text);

  /// True after a signal, or once a file named "stop" has appeared, which is then deleted.
  bool stop_requested();

 private:
  void write(std::FILE* stream, const std::string& text);

  std::atomic<bool>& stop_;
  bool live_;
  std::mutex mutex_;
  std::map<int, std::string> bars_;
  bool drawn_ = false;
  Stopwatch since_look_;
};

/// As "03:25" for hours and minutes, or "2d 03:25".
std::string format_duration(double seconds);

}  // namespace lehmer
