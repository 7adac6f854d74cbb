#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "ir.h"

namespace lehmer::kernel {

/// A driver refused a call, or the device failed. The message is one line.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The device has too little memory for a buffer.
class OutOfMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A kernel did not build, or needs more than the device gives to one group.
class BuildError : public DeviceError {
 public:
  BuildError(const std::string& summary, std::string source_text, std::string build_log)
      : DeviceError{summary}, source{std::move(source_text)}, log{std::move(build_log)} {}

  std::string source;
  std::string log;
};

/// The same kernel may build with fewer items in a group.
class GroupTooLarge : public BuildError {
 public:
  using BuildError::BuildError;
};

/// kCpu is the thread pool, which needs no driver.
enum class Route : std::uint8_t { kCuda, kOpenCl, kCpu };

struct DeviceInfo {
  Route route = Route::kOpenCl;
  unsigned index = 0;  ///< Among all devices of its route.
  std::string name;
  std::string vendor;
  std::string driver;       ///< Changes whenever the driver or its compiler does.
  std::string pci_address;  ///< As "0000:0c:00.0"; empty if the driver does not say.
  bool is_gpu = false;
  bool has_fp64 = false;
  unsigned compute_units = 1;
  unsigned max_group_size = 1;
  std::size_t local_bytes = 0;  ///< For one group, as the driver reports it.
  std::uint64_t memory_bytes = 0;
  std::uint64_t max_buffer_bytes = 0;
  // The rest is 0 where it is not known.
  std::size_t large_local_bytes = 0;  ///< For one group, with Feature::kLargeLocal.
  std::size_t local_bytes_per_unit = 0;
  unsigned registers_per_unit = 0;  ///< Of 32 bits.
  std::uint64_t cache_bytes = 0;    ///< The last-level cache.
  unsigned subgroup_width = 0;
  unsigned architecture = 0;  ///< As in ir::Traits.
  bool has_int64_atomics = false;

  /// As "cuda:0", "opencl:1" or "cpu".
  [[nodiscard]] std::string id() const;
};

/// The base of what a device hands out. It must not outlive the device, but may be destroyed while
/// queued work still uses it.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

class Memory : public Resource {
 public:
  [[nodiscard]] virtual std::size_t bytes() const = 0;
};

/// What the driver says of a built kernel; 0 where it does not.
struct Usage {
  unsigned registers = 0;
  std::size_t spilled_bytes = 0;
};

class Program : public Resource {
 public:
  [[nodiscard]] virtual Usage usage() const = 0;
};

using Argument = std::variant<const Memory*, std::int32_t, std::uint32_t, std::int64_t,
                              std::uint64_t, float, double>;

struct Launch {
  const Program* program = nullptr;
  ir::Extent groups;
  std::vector<Argument> arguments;
};

/// Launches prepared to be queued again and again at little cost to the host. Their programs and
/// memory must outlive it.
class Batch : public Resource {};

/// A point in a device's queue.
class Marker : public Resource {};

/// A device with one queue, which runs in order. `build` may be called from several threads at
/// once, and beside the rest; the rest from one thread at a time, though not always the same one.
/// Waits sleep rather than spin. Failures throw DeviceError; wrong arguments throw Misuse.
class Device : public Resource {
 public:
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  /// The features whose probes pass here. The first call may run them; the answer is cached.
  virtual Features features() = 0;
  /// The same for one feature, which may be an atomic one.
  virtual bool offers(Feature feature) { return features().has(feature); }
  /// What kernels read here. The first call may build a kernel, to see its ABI.
  virtual ir::Traits traits() { return {info().subgroup_width, info().architecture}; }

  /// The memory that no program has taken, where the driver tells.
  virtual std::optional<std::uint64_t> free_bytes() { return std::nullopt; }

  /// Builds a kernel, or loads it from the binary cache.
  virtual std::unique_ptr<Program> build(const ir::Kernel& kernel) = 0;
  /// The contents start undefined.
  virtual std::unique_ptr<Memory> allocate(std::size_t bytes) = 0;

  /// These two wait for the queue and for the transfer.
  virtual void write(const Memory& target, std::size_t offset, std::span<const std::byte> data) = 0;
  virtual void read(const Memory& source, std::size_t offset, std::span<std::byte> data) = 0;

  /// These are queued.
  virtual void fill(const Memory& target, std::size_t offset, std::size_t bytes,
                    std::uint32_t word) = 0;
  /// All of `source`, to the start of `target`.
  virtual void copy(const Memory& target, const Memory& source) = 0;
  virtual void launch(const Launch& launch) = 0;
  virtual void submit(const Batch& batch) = 0;

  virtual std::unique_ptr<Batch> record(std::span<const Launch> launches) = 0;

  /// Marks the end of what is queued so far, and makes sure that the device starts on it.
  virtual std::unique_ptr<Marker> mark() = 0;
  virtual void wait(const Marker& marker) = 0;
  /// The time that the device took between two markers; waits for both. With CUDA it is the
  /// device's own. With OpenCL, whose profiling slows launches, it is the host's when it first saw
  /// each passed, so be in `wait` by then, and measure spans of several milliseconds.
  virtual double seconds_between(const Marker& earlier, const Marker& later) = 0;

  void finish() { wait(*mark()); }
};

}  // namespace lehmer::kernel
