#include "driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <fstream>
#include <future>
#include <thread>
#include <utility>

#include "probes.h"
#include "value.h"

namespace lehmer::kernel {
namespace {

/// The number that stands before the first `words` in `log`; 0 if there is none.
unsigned number_before(std::string_view log, std::string_view words) {
  const std::size_t end = log.find(words);
  unsigned number = 0;
  if (end != std::string_view::npos && end > 0) {
    const std::size_t begin = log.find_last_not_of("0123456789", end - 1) + 1;
    std::from_chars(&log[begin], &log[end], number);
  }
  return number;
}

bool fits(const Argument& argument, const ir::Parameter& parameter) {
  const bool is_scalar = parameter.kind == ir::Parameter::Kind::kScalar;
  return std::visit(
      [&]<class T>(T) { return kTypeOf<T> == (is_scalar ? parameter.type : ir::Type::kVoid); },
      argument);
}

void require(const ir::Kernel& kernel, const std::string& source, std::uint64_t needed,
             std::uint64_t limit, const char* what) {
  if (needed > limit) {
    throw BuildError{fmt::format("Kernel {} needs {} {}; the device gives {}.", kernel.header.name,
                                 needed, what, limit),
                     source, ""};
  }
}

}  // namespace

void sleep_until(const std::function<bool()>& done) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (!done()) {
    std::this_thread::sleep_for(std::clamp<Clock::duration>(
        (Clock::now() - start) / 32, std::chrono::microseconds{20}, std::chrono::milliseconds{1}));
  }
}

Usage usage_in_log(std::string_view log) {
  return {number_before(log, " registers"), number_before(log, " bytes spill stores")};
}

void throw_build_error(const std::string& source, const std::string& log) {
  constexpr std::size_t kLongestQuote = 200;
  const std::size_t error = log.find("error");
  const std::size_t begin = error == std::string::npos ? 0 : error;
  const std::size_t length = std::min(log.find('\n', begin) - begin, kLongestQuote);
  throw BuildError{"A kernel did not build: " + log.substr(begin, length), source, log};
}

void check_transfer(const Memory& memory, std::size_t offset, std::size_t bytes) {
  if (offset > memory.bytes() || bytes > memory.bytes() - offset) {
    throw Misuse{fmt::format("{} bytes at offset {} do not lie in a buffer of {}.", bytes, offset,
                             memory.bytes())};
  }
}

void check_fill(const Memory& memory, std::size_t offset, std::size_t bytes) {
  check_transfer(memory, offset, bytes);
  if ((offset | bytes) % sizeof(std::uint32_t) != 0) {
    throw Misuse{"A fill covers whole 32-bit words."};
  }
}

void check_copy(const Memory& target, const Memory& source) {
  check_transfer(target, 0, source.bytes());
}

void DriverProgram::check(const Launch& launch) const {
  if (launch.groups.total() == 0) {
    throw Misuse{fmt::format("Kernel {} is launched with no groups.", header_.name)};
  }
  if (launch.arguments.size() != parameters_.size()) {
    throw Misuse{fmt::format("Kernel {} takes {} arguments, not {}.", header_.name,
                             parameters_.size(), launch.arguments.size())};
  }
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (!fits(launch.arguments[i], parameters_[i])) {
      throw Misuse{fmt::format("Argument {} of kernel {} has the wrong type.", i, header_.name)};
    }
  }
}

DriverDevice::DriverDevice(DeviceInfo info, Dialect dialect, Features candidates,
                           const DeviceOptions& options)
    : info_{std::move(info)},
      dialect_{dialect},
      candidates_{candidates},
      cache_{options.cache_folder},
      dump_folder_{options.dump_folder} {}

DriverDevice::Recipe DriverDevice::recipe_for(const ir::Kernel& kernel) const {
  return {&kernel, print(kernel, dialect_), compiler_options(kernel)};
}

std::string DriverDevice::cache_key(const Recipe& recipe) const {
  return fmt::format("{}\n{}\n{}\n{}\n{}", info_.vendor, info_.name, info_.driver, recipe.options,
                     recipe.source);
}

void DriverDevice::check_group_size(const Recipe& recipe, std::uint64_t limit) {
  require(*recipe.kernel, recipe.source, recipe.kernel->header.group_size.total(), limit,
          "items in a group");
}

void DriverDevice::check_limits(const Recipe& recipe) const {
  const ir::Kernel& kernel = *recipe.kernel;
  const bool is_large = kernel.header.features.has(Feature::kLargeLocal);
  check_group_size(recipe, info_.max_group_size);
  require(kernel, recipe.source, kernel.local_bytes(),
          std::max(info_.local_bytes, is_large ? info_.large_local_bytes : 0),
          "bytes of local memory");
  if (!info_.has_fp64 && kernel.uses(ir::Type::kF64)) {
    throw BuildError{
        fmt::format("Kernel {} needs FP64, which the device lacks.", kernel.header.name),
        recipe.source, ""};
  }
}

void DriverDevice::dump(const Recipe& recipe) const {
  if (dump_folder_.empty()) {
    return;
  }
  std::error_code ignored;
  std::filesystem::create_directories(dump_folder_, ignored);
  // Kernels of several shapes share a name.
  std::ofstream{dump_folder_ / fmt::format("{}-{:.8}.{}", recipe.kernel->header.name,
                                           digest(recipe.options + recipe.source),
                                           dialect_ == Dialect::kCuda ? "cu" : "cl")}
      << "// " << recipe.options << '\n'
      << recipe.source;
}

std::unique_ptr<Program> DriverDevice::load_cached(const Recipe& recipe, const std::string& key) {
  const std::optional<std::string> entry = cache_.find(key);
  if (!entry) {
    return nullptr;
  }
  const std::size_t report_end = entry->find('\n');
  try {
    return load(recipe,
                {entry->substr(report_end + 1), usage_in_log(entry->substr(0, report_end))});
  } catch (const DeviceError&) {
    return nullptr;  // If the entry is not to blame, building afresh meets the same error.
  }
}

std::unique_ptr<Program> DriverDevice::build(const ir::Kernel& kernel) {
  const Recipe recipe = recipe_for(kernel);
  dump(recipe);
  check_limits(recipe);
  const std::string key = cache_key(recipe);
  if (std::unique_ptr<Program> cached = load_cached(recipe, key)) {
    return cached;
  }
  Binary binary;
  std::unique_ptr<Program> program = compile(recipe, cache_.enabled() ? &binary : nullptr);
  if (!binary.code.empty()) {
    cache_.store(key, fmt::format("{} registers, {} bytes spill stores\n{}", binary.usage.registers,
                                  binary.usage.spilled_bytes, binary.code));
  }
  return program;
}

std::unique_ptr<Memory> DriverDevice::allocate(std::size_t bytes) {
  if (bytes == 0) {
    throw Misuse{"A buffer needs at least one byte."};
  }
  if (bytes > info_.max_buffer_bytes) {
    throw OutOfMemory{fmt::format("A buffer of {} bytes is needed; the device allows {}.", bytes,
                                  info_.max_buffer_bytes)};
  }
  return allocate_checked(bytes);
}

Features DriverDevice::features() {
  if (!features_) {
    features_ = probe_features();
  }
  return *features_;
}

Features DriverDevice::probe_features() {
  struct Trial {
    Probe probe;
    std::string key;
    std::future<std::unique_ptr<Program>> program{};
  };
  Features passed;
  std::vector<Trial> trials;
  for (const Feature feature : kAllFeatures) {
    if (candidates_.has(feature)) {
      Probe probe = make_probe(feature, info_, {feature});
      std::string key = "verdict\n" + cache_key(recipe_for(probe.kernel));
      if (const std::optional<std::string> verdict = cache_.find(key)) {
        passed = *verdict == "right" ? passed.with(feature) : passed;
      } else {
        trials.push_back({std::move(probe), std::move(key)});
      }
    }
  }
  for (Trial& trial : trials) {
    trial.program = std::async(std::launch::async, [&] { return build(trial.probe.kernel); });
  }
  for (Trial& trial : trials) {
    try {
      const bool is_right = gives_right_answer(*this, *trial.program.get(), trial.probe);
      passed = is_right ? passed.with(trial.probe.feature) : passed;
      cache_.store(trial.key, is_right ? "right" : "wrong");
    } catch (const BuildError&) {
      // A compiler that has built nothing may be broken for now, so its word is not kept.
      if (passed != Features{}) {
        cache_.store(trial.key, "refused");
      }
    } catch (const DeviceError&) {
      continue;  // It may be a passing lack of memory, so the verdict is not kept.
    }
  }
  return passed;
}

}  // namespace lehmer::kernel
