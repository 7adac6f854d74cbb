#include "app/console.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/system.h"

namespace lehmer {

Console::Console(Launcher& launcher)
    : launcher_{launcher}, stop_{catch_stop_signals()}, live_{terminal_columns() != 0} {}

Console::~Console() {
  bars_.clear();
  write(stdout, "");
}

void Console::print(const std::string& line) {
  const std::lock_guard lock{mutex_};
  write(text_, line + "\n");
}

void Console::print_error(const std::string& line) {
  const std::lock_guard lock{mutex_};
  write(stderr, line + "\n");
}

void Console::show(int worker, const std::string& text) {
  const std::lock_guard lock{mutex_};
  if (text.empty()) {
    bars_.erase(worker);
  } else {
    bars_[worker] = text;
  }
  write(stdout, "");
}

bool Console::stop_requested() {
  constexpr double kSecondsBetweenLooks = 0.25;
  if (!stop_ && launcher_.stop_requested()) {
    stop_ = true;
  }
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (lock && since_look_.seconds() > kSecondsBetweenLooks) {
    since_look_ = {};
    std::error_code ignored;
    if (fs::is_regular_file("stop", ignored)) {
      fs::remove("stop", ignored);
      stop_ = true;
    }
  }
  return stop_;
}

// The bars stand below the text, one line each, and the cursor rests at the start of the first.
void Console::write(std::FILE* stream, const std::string& text) {
  if (std::exchange(drawn_, live_ && !bars_.empty())) {
    std::fputs("\r\x1b[J", stdout);
    std::fflush(stdout);
  }
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
  if (drawn_) {
    const auto width = static_cast<std::size_t>(std::max(terminal_columns() - 1, 0));
    std::string lines;
    for (const auto& [worker, bar] : bars_) {
      lines += bar.substr(0, width) + "\n";
    }
    std::fputs(fmt::format("{}\x1b[{}A", lines, bars_.size()).c_str(), stdout);
    std::fflush(stdout);
  }
}

std::string format_duration(double seconds) {
  constexpr double kLongest = 1e15;
  const long long minutes = std::llround(std::clamp(seconds, 0.0, kLongest) / 60);
  const long long days = minutes / (24 * 60);
  return fmt::format("{}{:02}:{:02}", days == 0 ? "" : fmt::format("{}d ", days), minutes / 60 % 24,
                     minutes % 60);
}

}  // namespace lehmer
