#include "app/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <iomanip>
#include <limits>
#include <sstream>

#include "algo/proof.h"
#include "io/file.h"
#include "io/text.h"

namespace lehmer {
namespace {

using Text = const Setting&;

Failure bad_value(Text setting, const std::string& wanted) {
  return {Exit::kBadInput, fmt::format("-{} cannot be {}.", setting.name, quote(setting.value)),
          fmt::format("Give {}.", wanted)};
}

template <class Number>
Number number(Text setting, Number least, Number most = std::numeric_limits<Number>::max()) {
  const auto value = parse_number<Number>(setting.value);
  if (!value || *value < least || *value > most) {
    throw bad_value(setting, most == std::numeric_limits<Number>::max()
                                 ? fmt::format("a whole number from {} up", least)
                                 : fmt::format("a whole number from {} to {}", least, most));
  }
  return *value;
}

void ignore(Options& options, Text setting) {
  const std::string name = setting.name == "!" ? "'!' lines" : "-" + setting.name;
  if (std::ranges::count(options.ignored, name) == 0) {
    options.ignored.push_back(name);
  }
}

void refuse(Options& /*options*/, Text setting) {
  throw Failure{Exit::kBadInput, fmt::format("This release has no -{}.", setting.name),
                "-help lists what it has."};
}

template <Command kCommand>
void set_command(Options& options, Text setting) {
  if (options.command != Command::kWork && options.command != kCommand) {
    throw Failure{Exit::kBadInput, fmt::format("-{} is a second command.", setting.name),
                  "Give one at a time."};
  }
  options.command = kCommand;
}

/// PRPLL takes words after it, and a config.txt that was made for PRPLL must not start a tuning.
void set_tune(Options& options, Text setting) {
  setting.file.empty() ? set_command<Command::kTune>(options, setting) : ignore(options, setting);
}

template <TestKind kKind>
void set_job(Options& options, Text setting) {
  options.job = {.kind = kKind, .exponent = parse_exponent(setting.value)};
}

/// As PRPLL reads it: in MiB, or with G in GiB; 0 is no limit.
void set_most_memory(Options& options, Text setting) {
  constexpr double kMostMebibytes = 1e12;
  const std::string text = to_lower(setting.value);
  const std::size_t digits = std::min(text.find_first_of("mg"), text.size());
  const std::string unit = text.substr(digits);
  const double mebibytes = parse_number<double>(text.substr(0, digits)).value_or(-1) *
                           (unit.starts_with('g') ? 1024 : 1);
  const std::string_view after_unit = std::string_view{unit}.substr(unit.empty() ? 0 : 1);
  if (!(mebibytes >= 0 && mebibytes < kMostMebibytes) ||
      (!after_unit.empty() && after_unit != "b" && after_unit != "ib")) {
    throw bad_value(setting, "a size such as 800M or 2.5G");
  }
  options.most_memory = mebibytes == 0
                            ? std::nullopt
                            : std::optional{static_cast<std::uint64_t>(mebibytes * (1 << 20))};
}

void set_devices(Options& options, Text setting) {
  options.devices.clear();
  for (const std::string_view text : split(setting.value, ',')) {
    const auto choice = parse_device_choice(text);
    if (!choice) {
      throw bad_value(setting, "N, cuda:N, opencl:N, cpu or all, as -devices lists them");
    }
    options.devices.push_back(*choice);
  }
}

/// PRPLL's shapes, such as 1:512:8:512:202 or 1K:9:1K, have three or more numbers.
void set_transform(Options& options, Text setting) {
  if (std::ranges::count(setting.value, ':') >= 2 &&
      setting.value.find_first_not_of("0123456789:Kk") == std::string::npos) {
    options.transform = {};
    ignore(options, {.name = "fft " + setting.value});
  } else {
    options.transform = parse_transform(setting.value);
  }
}

void set_block(Options& options, Text setting) {
  options.block = parse_number<std::uint32_t>(setting.value).value_or(0);
  if (options.block != 200 && options.block != 500 && options.block != 1000) {
    throw bad_value(setting, "200, 500 or 1000");
  }
}

void set_save_interval(Options& options, Text setting) {
  options.schedule.save_every_seconds = parse_number<double>(setting.value).value_or(0);
  if (!(options.schedule.save_every_seconds > 0)) {
    throw bad_value(setting, "a number of seconds above 0");
  }
}

void set_keep(Options& options, Text setting) {
  options.keep.residues = to_lower(setting.value) == "proof";
  if (!options.keep.residues) {
    throw bad_value(setting, "the word proof");
  }
}

struct Spec {
  /// With '|' between other spellings.
  std::string_view names;
  /// Empty if it takes none; in brackets if it may be left out.
  std::string_view value;
  /// Empty if the help does not list it.
  std::string_view help;
  void (*apply)(Options&, Text);
};

constexpr Spec kSpecs[] = {
    {"ll", "P", "Lucas-Lehmer test of 2^P-1", set_job<TestKind::kLucasLehmer>},
    {"prp", "P", "probable-prime test of 2^P-1, with a proof", set_job<TestKind::kPrp>},
    {"pm1", "P", "look for a factor of 2^P-1 with the P-1 method", set_job<TestKind::kPm1>},
    // Applied last, when the exponent is known.
    {"factors", "F1,F2", "with -prp or -pm1: work on what these factors leave",
     [](Options&, Text) {}},
    {"verify", "FILE", "check a proof",
     [](Options& o, Text s) {
       set_command<Command::kVerify>(o, s);
       o.proof_to_verify = to_path(s.value);
     }},
    {"status", "", "show the queue, progress and error counts", set_command<Command::kStatus>},
    {"devices", "", "list the devices", set_command<Command::kDevices>},
    {"bench", "", "time some exponents, or that of -ll, -prp or -pm1",
     set_command<Command::kBench>},
    {"tune", "[WORDS]", "find the fastest plan for -ll, -prp or the queue; optional", set_tune},
    {"doctor", "", "examine a device and its driver", set_command<Command::kDoctor>},
    {"json", "", "with one of the five commands above: print JSON",
     [](Options& o, Text) { o.json = true; }},
    {"d|device", "DEVICE", "N (a GPU), cuda:N, opencl:N, cpu, a list of these, or all",
     set_devices},
    {"pci", "ADDRESS", "the GPU at this PCI address, such as 0c:00.0",
     [](Options& o, Text s) { o.devices = {{.kind = DeviceChoice::Kind::kPci, .text = s.value}}; }},
    {"uid", "HEX", "the AMD GPU with this unique id",
     [](Options& o, Text s) { o.devices = {{.kind = DeviceChoice::Kind::kUid, .text = s.value}}; }},
    {"workers", "N", "tests at once on each device (1)",
     [](Options& o, Text s) { o.workers = number(s, 1, 4); }},
    {"threads|nthreads", "N", "CPU threads (all cores)",
     [](Options& o, Text s) { o.threads = number(s, 1, 1024); }},
    {"fft", "TYPE[:LENGTH]", "force a transform, such as fp64:4.5M", set_transform},
    {"patience", "SECONDS", "wait for a driver that does not answer (120)",
     [](Options& o, Text s) { o.patience_seconds = number(s, 1U, 86'400U); }},
    {"iters", "N", "stop after N more iterations",
     [](Options& o, Text s) { o.schedule.iterations = number<std::uint64_t>(s, 1); }},
    {"log", "N", "iterations between progress lines (20000)",
     [](Options& o, Text s) { o.schedule.report_every = number<std::uint64_t>(s, 1); }},
    {"save", "N", "saves to keep (4)", [](Options& o, Text s) { o.saves = number(s, 1); }},
    {"save-every", "SECONDS", "time between saves (300)", set_save_interval},
    {"block", "N", "Gerbicz block length: 200, 500 or 1000 (1000)", set_block},
    {"proof", "POWER", "proof power; 0 for no proof (by exponent and free disk)",
     [](Options& o, Text s) { o.proof_power = number(s, 0, kHighestProofPower); }},
    {"shift", "N", "first shift of a new LL test (random)",
     [](Options& o, Text s) { o.shift = number<std::uint32_t>(s, 0); }},
    {"B1", "N", "P-1's first bound (whichever saves the most time)",
     [](Options& o, Text s) { o.bounds.b1 = parse_b1(s.value); }},
    {"B2", "N", "P-1's second bound; the same as B1 for stage 1 alone",
     [](Options& o, Text s) { o.bounds.b2 = parse_b2(s.value); }},
    {"tf", "BITS", "depth of trial factoring, for choosing bounds (GIMPS's usual)",
     [](Options& o, Text s) { o.factored_bits = number(s, 0, 98); }},
    {"maxAlloc", "SIZE", "device memory for P-1, such as 800M or 2G (most of what is free)",
     set_most_memory},
    {"smallest", "", "run the smallest exponent of the queue first",
     [](Options& o, Text) { o.smallest_first = true; }},
    {"noclean", "", "keep a test's folder when it ends",
     [](Options& o, Text) { o.keep.saves = true; }},
    {"keep", "proof", "keep the proof's residues when a test ends", set_keep},
    {"user", "NAME", "PrimeNet user name, for results",
     [](Options& o, Text s) { o.user = s.value; }},
    {"dir", "FOLDER", "work in this folder",
     [](Options& o, Text s) { s.file.empty() ? void(o.dir = to_path(s.value)) : ignore(o, s); }},
    {"pool", "FOLDER", "share work, proofs and settings through this folder",
     [](Options& o, Text s) { o.pool = to_path(s.value); }},
    {"fraction-done", "FILE", "keep the progress there, from 0 to 1",
     [](Options& o, Text s) { o.fraction_file = to_path(s.value); }},
    {"stderr", "", "print to standard error, which BOINC uploads",
     [](Options& o, Text) { o.only_stderr = true; }},
    {"dump", "FOLDER", "write the generated kernels there",
     [](Options& o, Text s) { o.dump = to_path(s.value); }},
    {"version", "", "print the version", set_command<Command::kVersion>},
    {"help|h", "", "print this", set_command<Command::kHelp>},
    {"info", "[VALUE]", "", refuse},
    {"use|od|carry|cache|roe|time|v|verbose|unsafemath|ztune|carrytune|autoverify|prppm1|"
     "mprimedir|cofactor|!",
     "[VALUE]", "", ignore},
};

const Spec* find_spec(std::string_view name) {
  const auto* const found = std::ranges::find_if(kSpecs, [&](const Spec& spec) {
    const std::string names = to_lower(spec.names);
    return std::ranges::count(split(names, '|'), name) != 0;
  });
  return found == std::end(kSpecs) ? nullptr : found;
}

/// The name in "-name", "--name" or "--name=value"; empty if the word is not an option.
std::string option_name(std::string_view word) {
  return consume(word, "--") || consume(word, "-") ? to_lower(word.substr(0, word.find('='))) : "";
}

/// Runs `step`, and names the configuration file, if any, in its failure.
template <class Step>
void blame(const std::string& file, Step step) {
  try {
    step();
  } catch (const Failure& failure) {
    if (file.empty()) {
      throw;
    }
    throw Failure{failure.status(), file + ":", failure.what()};
  }
}

void check_combination(const Options& options, std::span<const Setting> settings) {
  const auto on_command_line = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count_if(
        settings, [&](Text s) { return s.file.empty() && std::ranges::count(names, s.name) != 0; });
  };
  if (on_command_line({"ll", "prp"}) != 0 && on_command_line({"b1", "b2"}) != 0) {
    throw Failure{Exit::kBadInput, "-B1 and -B2 have no P-1 to apply to.",
                  "Give them with -pm1, or for the lines of a work file."};
  }
  check_order(options.bounds);
  if (on_command_line({"ll", "prp", "pm1"}) > 1) {
    throw Failure{Exit::kBadInput, "The command names more than one test.",
                  "Give one -ll, -prp or -pm1, or list the tests in worktodo-0.txt."};
  }
  if (options.json && (options.command == Command::kWork || options.command == Command::kVerify)) {
    throw Failure{Exit::kBadInput, "-json has no meaning here.",
                  "Give it with -status, -devices, -bench, -tune or -doctor."};
  }
}

std::vector<Setting> read_config(const fs::path& path) {
  return parse_config(read_text(path), path.string());
}

/// The client's grants are defaults, but for its GPU: a launcher's fixed "-d 0" would put every
/// task on one card.
Options apply_in_slot(const BoincTask& task, std::vector<Setting> settings) {
  settings.insert(settings.begin(), {"threads", std::to_string(task.threads)});
  if (task.checkpoint_seconds) {
    settings.insert(settings.begin(), {"save-every", fmt::format("{}", *task.checkpoint_seconds)});
  }
  Options options = apply_settings(settings);
  options.in_slot = true;
  const DeviceChoice::Kind asked = options.devices.front().kind;
  if (task.gpu && asked != DeviceChoice::Kind::kCpu) {
    options.devices = {{.kind = DeviceChoice::Kind::kBoinc, .granted = *task.gpu}};
  } else if (asked == DeviceChoice::Kind::kBest) {
    options.devices = {{.kind = DeviceChoice::Kind::kCpu}};
  }
  // The other half is for copies on the host, and for the GCD.
  if (options.devices.front().kind == DeviceChoice::Kind::kCpu && task.memory_bytes &&
      !options.most_memory) {
    options.most_memory = *task.memory_bytes / 2;
  }
  return options;
}

}  // namespace

std::vector<Setting> parse_arguments(std::span<const std::string> words) {
  std::vector<Setting> settings;
  for (auto word = words.begin(); word != words.end(); ++word) {
    Setting setting{.name = option_name(*word)};
    const Spec* const spec = find_spec(setting.name);
    const std::size_t equals = word->find('=');
    if (spec == nullptr || (spec->value.empty() && equals != std::string::npos)) {
      throw Failure{Exit::kBadInput, fmt::format("{} is not an option.", quote(*word)),
                    "-help lists them."};
    }
    const bool optional = spec->value.starts_with('[');
    if (equals != std::string::npos) {
      setting.value = word->substr(equals + 1);
    } else if (!spec->value.empty() && word + 1 != words.end()) {
      const std::string next = option_name(word[1]);
      const bool is_value =
          optional ? next.empty() || parse_number<double>(next) : !find_spec(next);
      setting.value = is_value ? *++word : "";
    }
    if (setting.value.empty() && !spec->value.empty() && !optional) {
      throw Failure{Exit::kBadInput, fmt::format("-{} needs a value.", setting.name),
                    fmt::format("Write -{} {}.", setting.name, spec->value)};
    }
    settings.push_back(std::move(setting));
  }
  return settings;
}

std::vector<Setting> parse_config(std::string_view text, const std::string& file) {
  std::vector<Setting> settings;
  for (const std::string_view line : split_lines(text)) {
    std::vector<std::string> words;
    std::istringstream stream{std::string{trim(line)}};
    // No escape character: a backslash belongs to a Windows path.
    for (std::string word; stream >> std::quoted(word, '"', '\0') && !word.starts_with('#');) {
      words.push_back(word);
    }
    if (!words.empty() && words.front().starts_with('!')) {
      words = {"-!"};
    }
    blame(file, [&] {
      for (Setting& setting : parse_arguments(words)) {
        settings.push_back({std::move(setting.name), std::move(setting.value), file});
      }
    });
  }
  return settings;
}

Options apply_settings(std::span<const Setting> settings) {
  Options options;
  std::string factors;
  for (const Setting& setting : settings) {
    blame(setting.file, [&] { find_spec(setting.name)->apply(options, setting); });
    factors = setting.name == "factors" ? setting.value : factors;
  }
  check_combination(options, settings);
  if (!factors.empty()) {
    if (!options.job || options.job->kind == TestKind::kLucasLehmer) {
      throw Failure{Exit::kBadInput, "-factors has no test to apply to.",
                    "Give it with -prp or -pm1."};
    }
    options.job->factors = parse_factors(factors, options.job->exponent);
  }
  if (options.job && options.job->kind == TestKind::kPm1) {
    options.job->pm1 = {.bounds = options.bounds};
  }
  return options;
}

Options load_options(std::span<const std::string> arguments) {
  std::vector<Setting> settings = parse_arguments(arguments);
  Options options = apply_settings(settings);
  if (options.command == Command::kHelp || options.command == Command::kVersion) {
    return options;
  }
  std::error_code error;
  if (!options.dir.empty() && (fs::current_path(options.dir, error), error)) {
    throw file_failure("enter", options.dir, error);
  }
  const auto task = options.command == Command::kWork ? enter_slot() : std::nullopt;
  const auto underlay = [&](const fs::path& config) {
    const std::vector<Setting> earlier = read_config(config);
    settings.insert(settings.begin(), earlier.begin(), earlier.end());
    options = apply_settings(settings);
  };
  underlay("config.txt");
  if (!options.pool.empty()) {
    if (!fs::is_directory(options.pool, error)) {
      throw file_failure("use the pool", options.pool,
                         error ? error : make_error_code(std::errc::not_a_directory));
    }
    underlay(options.pool / "config.txt");
  }
  return task ? apply_in_slot(*task, settings) : options;
}

std::string help_text() {
  std::string text =
      "Usage: lehmer [OPTIONS]\n"
      "Tests Mersenne numbers. With no command it works through worktodo-0.txt and appends to\n"
      "results-0.txt. Options may also stand in config.txt. Defaults are in brackets.\n\n";
  for (const Spec& spec : kSpecs) {
    if (!spec.help.empty()) {
      const std::string usage = fmt::format("-{} {}", split(spec.names, '|').front(), spec.value);
      text += fmt::format("  {:22}{}\n", usage, spec.help);
    }
  }
  return text +
         "\nExit status: 0 finished or stopped on request, 1 failed its checks, 2 bad option or\n"
         "input, 3 no usable device, 4 a file could not be read or written.";
}

}  // namespace lehmer
