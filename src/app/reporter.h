#pragma once

#include <mutex>

#include "app/console.h"
#include "engine/backend.h"
#include "io/layout.h"

namespace lehmer {

/// Tells the user, the log file and launchers what one worker is doing.
class Reporter final : public Monitor {
 public:
  /// `fraction_file` may be empty.
  Reporter(Console& console, Layout layout, fs::path fraction_file);

  /// What follows is about this exponent, on this device. P-1 before a test is a `prelude`, which
  /// launchers are not shown as progress.
  void begin(Exponent p, const Backend& backend, bool prelude = false);
  void end();
  /// The launcher's progress covers a whole queue, in which so many tests are done and left.
  void set_queue(std::size_t done, std::size_t left);
  /// The test has its result.
  void finished();
  /// Says why the worker gives up.
  void fail(const std::string& line);
  /// Where the present test was taken up.
  [[nodiscard]] std::uint64_t first_iteration() const { return first_iteration_.value_or(0); }

  /// May be called from any thread.
  void notice(const std::string& line) override;
  /// The same about an exponent that need not be the present one.
  void notice_about(Exponent p, const std::string& line);
  void engine_ready(const Engine& engine) override;
  void starting_at(std::uint64_t iteration) override;
  void advanced(std::uint64_t iteration, std::uint64_t total) override;
  void report(const Progress& progress) override;
  void saved(std::uint64_t iteration) override;
  bool wants_report() override;
  bool stop_requested() override { return console_.stop_requested(); }

 private:
  std::string log(const std::string& prefix, const std::string& text);
  void print_held_line();
  void draw_bar(std::uint64_t iteration, std::uint64_t total);
  void publish_fraction(double fraction);
  void publish(const fs::path& file, const std::string& text);

  Console& console_;
  Layout layout_;
  fs::path fraction_file_;
  std::atomic<bool> publishing_failed_ = false;
  double tests_done_ = 0;
  double tests_ = 1;
  bool prelude_ = false;

  std::mutex mutex_;
  std::string prefix_;
  bool log_failed_ = false;
  /// The latest progress line. On a terminal, and under BOINC, which uploads what is printed, it is
  /// printed only when other text follows it.
  std::string held_line_;

  const Backend* backend_ = nullptr;
  std::string device_line_;
  std::string transform_line_;
  std::optional<std::uint64_t> first_iteration_;
  std::uint64_t start_iteration_ = 0;
  double seconds_per_iteration_ = 0;
  Stopwatch since_start_;
  Stopwatch since_report_;
  Stopwatch since_bar_;
  Stopwatch since_fraction_;
};

}  // namespace lehmer
