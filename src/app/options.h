#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "algo/runner.h"
#include "app/devices.h"
#include "io/boinc_slot.h"
#include "io/ending.h"

namespace lehmer {

enum class Command { kWork, kVerify, kBench, kTune, kDoctor, kDevices, kStatus, kHelp, kVersion };

struct Options {
  Command command = Command::kWork;
  bool json = false;
  bool only_stderr = false;
  /// The one test named by `-ll`, `-prp` or `-pm1`.
  std::optional<Assignment> job;
  fs::path proof_to_verify;

  std::vector<DeviceChoice> devices{DeviceChoice{}};
  /// For each device.
  int workers = 1;
  /// 0: every core that the process may use.
  int threads = 0;
  TransformChoice transform;
  /// A call to a driver that takes longer has hung.
  unsigned patience_seconds = 120;

  Schedule schedule;
  std::size_t saves = 4;
  std::uint32_t block = 1000;
  std::optional<int> proof_power;
  std::optional<std::uint32_t> shift;
  bool smallest_first = false;
  Keep keep;

  /// For P-1, where its assignment says nothing. A bound of 0 is not given.
  Bounds bounds;
  std::optional<double> factored_bits;
  /// Device memory for stage 2, in bytes.
  std::optional<std::uint64_t> most_memory;

  std::string user;
  fs::path dir;
  fs::path pool;
  fs::path dump;
  fs::path fraction_file;
  /// The working folder is that of a BOINC task.
  bool in_slot = false;
  /// Options of PRPLL's that mean nothing here.
  std::vector<std::string> ignored;
};

/// One option as it was written.
struct Setting {
  /// In lower case, without dashes.
  std::string name;
  std::string value{};
  /// The configuration file that it came from; empty for the command line.
  std::string file{};
};

/// These throw Failure for an unknown option or a bad value.
std::vector<Setting> parse_arguments(std::span<const std::string> words);
std::vector<Setting> parse_config(std::string_view text, const std::string& file);
/// A later setting overrides an earlier one.
Options apply_settings(std::span<const Setting> settings);

/// Enters the `-dir` folder, then reads what BOINC grants, the pool's config.txt, our own and the
/// command line.
Options load_options(std::span<const std::string> arguments);

std::string help_text();

}  // namespace lehmer
