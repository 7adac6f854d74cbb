#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string_view>

#include "binary_cache.h"
#include "discovery.h"
#include "printer.h"
#include "tracer.h"

/// What all kinds of device share.
namespace lehmer::kernel {

/// Owns a driver's object.
template <class T>
using Owned = std::unique_ptr<T, std::function<void(T*)>>;

/// Sleeps until `done`, since NVIDIA's drivers spin in every call that blocks. It returns late by
/// about the wait over `precision`, and by a millisecond at most.
void sleep_until(const std::function<bool()>& done, int precision);

/// Reads the report of NVIDIA's assembler in a build log; zeros for any other log.
Usage usage_in_log(std::string_view log);

/// As in ir::Traits.
std::uint32_t abi_version_of(std::string_view binary);

/// Throws BuildError, which names what the device lacks, unless it can run the kernel.
void check_limits(const ir::Kernel& kernel, const DeviceInfo& device, const std::string& source);

/// Throws a BuildError whose one line quotes the first error in `log`.
[[noreturn]] void throw_build_error(const std::string& source, const std::string& log);

/// Throws GroupTooLarge if the kernel's group has more than `limit` items.
void check_group_size(const ir::Kernel& kernel, std::uint64_t limit, const std::string& source);

/// The driver's own type of a resource. Throws Misuse if it is null or another driver's.
template <class Own, class Base>
const Own& own(const Base* resource) {
  const auto* const result = dynamic_cast<const Own*>(resource);
  if (result == nullptr) {
    throw Misuse{"A resource is missing, or belongs to another device."};
  }
  return *result;
}

/// Each throws Misuse unless the call of that name may go ahead.
void check_transfer(const Memory& memory, std::size_t offset, std::size_t bytes);
void check_fill(const Memory& memory, std::size_t offset, std::size_t bytes);
void check_copy(const Memory& target, const Memory& source);

class DriverProgram : public Program {
 public:
  DriverProgram(const ir::Kernel& kernel, Usage usage)
      : header_{kernel.header}, parameters_{kernel.parameters}, usage_{usage} {}

  [[nodiscard]] Usage usage() const override { return usage_; }
  [[nodiscard]] const ir::Header& header() const { return header_; }
  [[nodiscard]] const std::vector<ir::Parameter>& parameters() const { return parameters_; }

  /// Throws Misuse unless the launch has groups, and arguments of the declared types.
  void check(const Launch& launch) const;

 private:
  ir::Header header_;
  std::vector<ir::Parameter> parameters_;
  Usage usage_;
};

/// A device that builds kernels from source, through the cache.
class DriverDevice : public Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const final { return info_; }
  Features features() final;
  bool offers(Feature feature) final;
  ir::Traits traits() final;
  std::unique_ptr<Program> build(const ir::Kernel& kernel) final;
  std::unique_ptr<Memory> allocate(std::size_t bytes) final;

 protected:
  /// Only the `candidates` are probed.
  DriverDevice(DeviceInfo info, Dialect dialect, Features candidates, const DeviceOptions& options);

  struct Recipe {
    const ir::Kernel* kernel;
    std::string source;
    std::string options;
  };
  struct Binary {
    std::string code;
    Usage usage;
  };

  [[nodiscard]] virtual std::string compiler_options(const ir::Kernel& kernel) const = 0;
  /// Also fills `binary`, if it is not null and the driver gives one.
  virtual std::unique_ptr<Program> compile(const Recipe& recipe, Binary* binary) = 0;
  virtual std::unique_ptr<Program> load(const Recipe& recipe, const Binary& binary) = 0;
  virtual std::unique_ptr<Memory> allocate_checked(std::size_t bytes) = 0;

 private:
  [[nodiscard]] Recipe recipe_for(const ir::Kernel& kernel) const;
  [[nodiscard]] std::string cache_key(const Recipe& recipe) const;
  void dump(const Recipe& recipe) const;
  std::unique_ptr<Program> load_cached(const Recipe& recipe, const std::string& key);
  Features probe(std::span<const Feature> wanted);

  DeviceInfo info_;
  Dialect dialect_;
  Features candidates_;
  BinaryCache cache_;
  std::filesystem::path dump_folder_;
  Features probed_;
  Features passed_;
  std::mutex traits_mutex_;
  std::optional<ir::Traits> traits_;
};

}  // namespace lehmer::kernel
