#include "app/reporter.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/file.h"

namespace lehmer {
namespace {

constexpr double kSecondsBetweenBars = 0.25;
constexpr double kSecondsBetweenFractions = 1;
/// AutoPrimeNet takes a log that stays unchanged for an hour as a stall.
constexpr double kMostSecondsBetweenReports = 900;

double fraction(std::uint64_t iteration, std::uint64_t total) {
  return static_cast<double>(iteration) / static_cast<double>(total);
}

/// A launcher may take 1 for the end, which comes only with the result.
constexpr double kNearlyDone = 0.999999;

double fraction_so_far(std::uint64_t iteration, std::uint64_t total) {
  return std::min(fraction(iteration, total), kNearlyDone);
}

std::string speed_and_eta(double seconds_per_iteration, std::uint64_t left, const char* unit) {
  const double microseconds = seconds_per_iteration * 1e6;
  return fmt::format("{:6.{}f}{} ETA {}", microseconds, microseconds < 100 ? 2 : 1, unit,
                     format_duration(seconds_per_iteration * static_cast<double>(left)));
}

}  // namespace

Reporter::Reporter(Console& console, Layout layout, fs::path fraction_file)
    : console_{console}, layout_{std::move(layout)}, fraction_file_{std::move(fraction_file)} {}

void Reporter::begin(Exponent p, const Backend& backend, bool prelude) {
  const std::lock_guard lock{mutex_};
  prefix_ = fmt::format("{} ", p);
  backend_ = &backend;
  prelude_ = prelude;
  device_line_.clear();
  transform_line_.clear();
  first_iteration_.reset();
  seconds_per_iteration_ = 0;
}

void Reporter::end() {
  const std::lock_guard lock{mutex_};
  print_held_line();
  console_.show(layout_.worker, "");
  prefix_.clear();
}

void Reporter::set_queue(std::size_t done, std::size_t left) {
  tests_done_ = static_cast<double>(done);
  tests_ = static_cast<double>(done + left);
}

void Reporter::finished() {
  prelude_ = false;
  publish_fraction(1);
}

void Reporter::fail(const std::string& line) {
  const std::lock_guard lock{mutex_};
  log(prefix_, line);
  console_.print_error(line);
}

void Reporter::notice(const std::string& line) {
  const std::lock_guard lock{mutex_};
  print_held_line();
  console_.print(log(prefix_, line));
}

void Reporter::notice_about(Exponent p, const std::string& line) {
  const std::lock_guard lock{mutex_};
  print_held_line();
  console_.print(log(fmt::format("{} ", p), line));
}

void Reporter::engine_ready(const Engine& engine) {
  const auto announce = [&](std::string& last, const std::string& line) {
    if (std::exchange(last, line) != line) {
      notice(line);
    }
  };
  announce(device_line_, fmt::format("device {} ({})", backend_->id(), backend_->name()));
  announce(transform_line_,
           fmt::format("transform {} ({})", to_string(engine.transform()), engine.plan()));
}

void Reporter::starting_at(std::uint64_t iteration) {
  if (iteration != 0) {
    notice(fmt::format("{} {}", first_iteration_ ? "back at" : "resumed at", iteration));
  }
  first_iteration_ = first_iteration_.value_or(iteration);
  start_iteration_ = iteration;
  since_start_ = {};
  since_report_ = {};
}

void Reporter::advanced(std::uint64_t iteration, std::uint64_t total) {
  if (console_.live() && since_bar_.seconds() > kSecondsBetweenBars) {
    since_bar_ = {};
    draw_bar(iteration, total);
  }
  if (since_fraction_.seconds() > kSecondsBetweenFractions) {
    publish_fraction(fraction_so_far(iteration, total));
  }
}

void Reporter::report(const Progress& progress) {
  seconds_per_iteration_ = progress.seconds_per_iteration();
  since_report_ = {};
  std::string text = fmt::format(
      "{:2} {:9} {:016x} {}", progress.checked ? "OK" : "", progress.iteration, progress.res64,
      speed_and_eta(seconds_per_iteration_, progress.total - progress.iteration, ""));
  if (progress.round_off > 0) {
    text += fmt::format("; round-off {:.3f}", progress.round_off);
  }
  if (progress.errors != 0) {
    text += fmt::format("; errors {}", progress.errors);
  }
  publish_fraction(fraction_so_far(progress.iteration, progress.total));
  const std::lock_guard lock{mutex_};
  held_line_ = log(prefix_, text);
  if (!console_.live() && !layout_.in_slot) {
    print_held_line();
  }
}

void Reporter::saved(std::uint64_t iteration) {
  if (layout_.worker == 0 && (layout_.in_slot || !fraction_file_.empty())) {
    std::unique_lock lock{mutex_};
    const std::string text = fmt::format("{}{}\n", prefix_, iteration);
    lock.unlock();
    publish(kCheckpointFile, text);
  }
  console_.launcher().saved();
}

bool Reporter::wants_report() { return since_report_.seconds() > kMostSecondsBetweenReports; }

/// Appends to the log, and returns the line as it stands there. The file is opened each time, so
/// it may be rotated, and a full disk costs only the lines written meanwhile.
std::string Reporter::log(const std::string& prefix, const std::string& text) {
  std::string line =
      fmt::format("{} {}{}", time_now("%Y%m%d %H:%M:%S", Zone::kLocal), prefix, text);
  try {
    Output output{layout_.log(), "ab"};
    output.write(line + "\n");
    output.flush();
  } catch (const Failure& failure) {
    if (!std::exchange(log_failed_, true)) {
      console_.print(fmt::format("Warning: {}", failure.what()));
    }
  }
  return line;
}

void Reporter::print_held_line() {
  if (!held_line_.empty()) {
    console_.print(std::exchange(held_line_, ""));
  }
}

void Reporter::draw_bar(std::uint64_t iteration, std::uint64_t total) {
  constexpr int kWidth = 20;
  const double done = fraction(iteration, total);
  const double speed = seconds_per_iteration_ > 0
                           ? seconds_per_iteration_
                           : since_start_.seconds() / static_cast<double>(std::max<std::uint64_t>(
                                                          iteration - start_iteration_, 1));
  console_.show(layout_.worker,
                fmt::format("{}[{:-<{}}] {:6.2f}% {}", prefix_,
                            std::string(static_cast<std::size_t>(done * kWidth), '#'), kWidth,
                            100 * done, speed_and_eta(speed, total - iteration, " us/it")));
}

void Reporter::publish_fraction(double fraction) {
  since_fraction_ = {};
  if (layout_.worker != 0) {
    return;
  }
  const double of_all = (tests_done_ + (prelude_ ? 0 : fraction)) / tests_;
  console_.launcher().progressed(of_all);
  if (!fraction_file_.empty()) {
    publish(fraction_file_,
            fmt::format("{:.6f}\n", fraction < 1 ? std::min(of_all, kNearlyDone) : of_all));
  }
}

// Renamed into place, so that a reader never sees half a number, but not worth a wait for the disk.
void Reporter::publish(const fs::path& file, const std::string& text) {
  const fs::path aside = fs::path{file} += ".new";
  try {
    {
      Output output{aside, "wb"};
      output.write(text);
      output.flush();
    }
    std::error_code busy;
    fs::rename(aside, file, busy);
  } catch (const Failure& failure) {
    if (!publishing_failed_.exchange(true)) {
      notice(fmt::format("Warning: {}", failure.what()));
    }
  }
}

}  // namespace lehmer
