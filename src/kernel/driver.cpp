#include "driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <fstream>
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

template <class Error = BuildError>
void require(const ir::Kernel& kernel, const std::string& source, std::uint64_t needed,
             std::uint64_t limit, const char* what) {
  if (needed > limit) {
    throw Error{fmt::format("Kernel {} needs {} {}; the device gives {}.", kernel.header.name,
                            needed, what, limit),
                source, ""};
  }
}

}  // namespace

void sleep_until(const std::function<bool()>& done, int precision) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (!done()) {
    std::this_thread::sleep_for(std::clamp<Clock::duration>((Clock::now() - start) / precision,
                                                            std::chrono::microseconds{20},
                                                            std::chrono::milliseconds{1}));
  }
}

Usage usage_in_log(std::string_view log) {
  return {number_before(log, " registers"), number_before(log, " bytes spill stores")};
}

std::uint32_t abi_version_of(std::string_view binary) {
  constexpr std::size_t kOsAbi = 7;
  constexpr std::size_t kAbiVersion = 8;
  constexpr char kAmdHsa = 64;
  if (!binary.starts_with("\177ELF") || binary.size() <= kAbiVersion) {
    return 0;
  }
  // AMD's code object version 2 has ABI version 0.
  return static_cast<std::uint8_t>(binary[kAbiVersion]) + (binary[kOsAbi] == kAmdHsa ? 2U : 0U);
}

void check_group_size(const ir::Kernel& kernel, std::uint64_t limit, const std::string& source) {
  require<GroupTooLarge>(kernel, source, kernel.header.group_size.total(), limit,
                         "items in a group");
}

void check_limits(const ir::Kernel& kernel, const DeviceInfo& device, const std::string& source) {
  const auto refuse = [&](const char* what) {
    throw BuildError{
        fmt::format("Kernel {} needs {}, which the device lacks.", kernel.header.name, what),
        source, ""};
  };
  if (!device.has_fp64 && kernel.uses(ir::Type::kF64)) {
    refuse("FP64");
  }
  if (!device.has_int64_atomics && kernel.swaps_to_add(ir::Type::kF64)) {
    refuse("an atomic f64 addition or a 64-bit compare-and-swap");
  }
  check_group_size(kernel, device.max_group_size, source);
  const bool is_large = kernel.header.features.has(Feature::kLargeLocal);
  require(kernel, source, kernel.local_bytes(),
          std::max(device.local_bytes, is_large ? device.large_local_bytes : 0),
          "bytes of local memory");
  // CUDA's limit; OpenCL has no query for it.
  constexpr std::uint64_t kMostPrivateBytes = 512 << 10;
  std::uint64_t private_bytes = 0;
  for (const ir::Storage& array : kernel.privates) {
    private_bytes += array.count * ir::size_of(array.type);
  }
  require(kernel, source, private_bytes, kMostPrivateBytes, "bytes of private memory");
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
  if (kernel.uses(ir::Op::kTrait)) {
    return build(ir::with_traits(kernel, traits()));
  }
  const Recipe recipe = recipe_for(kernel);
  dump(recipe);
  check_limits(kernel, info_, recipe.source);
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

Features DriverDevice::features() { return probe(kAllFeatures); }

bool DriverDevice::offers(Feature feature) { return probe({&feature, 1}).has(feature); }

Features DriverDevice::probe(std::span<const Feature> wanted) {
  std::vector<Trial> trials;
  for (const Feature feature : wanted) {
    if (candidates_.has(feature) && !probed_.has(feature)) {
      Probe probe = make_probe(feature, info_, {feature});
      std::string key = "verdict\n" + cache_key(recipe_for(probe.kernel));
      trials.push_back({std::move(probe), std::move(key)});
    }
  }
  const Features right = run_trials(*this, cache_, trials);
  Features offered;
  for (const Feature feature : wanted) {
    probed_ = probed_.with(feature);
    passed_ = right.has(feature) ? passed_.with(feature) : passed_;
    offered = passed_.has(feature) ? offered.with(feature) : offered;
  }
  return offered;
}

ir::Traits DriverDevice::traits() {
  const std::scoped_lock lock{traits_mutex_};
  if (!traits_) {
    Binary binary;
    if (info_.architecture != 0) {
      const ir::Kernel empty{{"empty"}};
      compile(recipe_for(empty), &binary);
    }
    traits_ = {info_.subgroup_width, info_.architecture, abi_version_of(binary.code)};
  }
  return *traits_;
}

}  // namespace lehmer::kernel
