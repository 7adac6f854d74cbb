#include "pool_device.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <thread>

#include "driver.h"
#include "interpreter.h"

namespace lehmer::kernel::pool {
namespace {

using Clock = std::chrono::steady_clock;

/// Threads that sleep between jobs.
class Crew {
 public:
  explicit Crew(unsigned threads) {
    for (unsigned i = 1; i < threads; ++i) {
      helpers_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
    }
  }

  /// On this thread, and on each other that wakes before it is done here. It must not throw.
  void run(const std::function<void()>& job) {
    std::unique_lock lock{mutex_};
    job_ = &job;
    ++jobs_;
    lock.unlock();
    posted_.notify_all();
    job();
    lock.lock();
    job_ = nullptr;
    idle_.wait(lock, [this] { return busy_ == 0; });
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    std::uint64_t seen = 0;
    while (posted_.wait(lock, stop, [&] { return job_ != nullptr && jobs_ != seen; })) {
      const std::function<void()>& job = *job_;
      seen = jobs_;
      ++busy_;
      lock.unlock();
      job();
      lock.lock();
      if (--busy_ == 0) {
        idle_.notify_one();
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::condition_variable idle_;
  const std::function<void()>* job_ = nullptr;
  std::uint64_t jobs_ = 0;
  unsigned busy_ = 0;
  std::vector<std::jthread> helpers_;
};

struct PoolMemory final : Memory {
  explicit PoolMemory(std::size_t count) : data{new std::byte[count]}, size{count} {}
  [[nodiscard]] std::size_t bytes() const override { return size; }

  std::unique_ptr<std::byte[]> data;
  std::size_t size;
};

std::span<std::byte> bytes_of(const Memory* memory) {
  const auto& held = own<PoolMemory>(memory);
  return {held.data.get(), held.size};
}

struct PoolProgram final : DriverProgram {
  explicit PoolProgram(const ir::Kernel& kernel) : DriverProgram{kernel, {}}, code{kernel} {}

  Bytecode code;
};

struct Task {
  const Bytecode* code;
  ir::Extent groups;
  std::vector<Input> inputs{};
};

struct PoolBatch final : Batch {
  std::vector<Task> tasks;
};

struct PoolMarker final : Marker {
  Clock::time_point time = Clock::now();
};

Task prepare(const Launch& launch) {
  const auto& program = own<PoolProgram>(launch.program);
  program.check(launch);
  Task task{&program.code, launch.groups};
  for (const Argument& argument : launch.arguments) {
    task.inputs.push_back(std::visit(
        []<class T>(T value) -> Input {
          if constexpr (std::is_pointer_v<T>) {
            return {bytes_of(value)};
          } else {
            using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
            return {{}, std::bit_cast<Bits>(value)};
          }
        },
        argument));
  }
  return task;
}

/// Everything is done before the call that queues it returns.
class PoolDevice final : public DriverDevice {
 public:
  explicit PoolDevice(const DeviceOptions& options)
      : DriverDevice{describe(options.threads),
                     Dialect::kOpenCl,
                     {Feature::kAtomicAddF32, Feature::kAtomicAddF64},
                     {.dump_folder = options.dump_folder}},
        crew_{info().compute_units} {}

  void write(const Memory& target, std::size_t offset, std::span<const std::byte> data) override {
    check_transfer(target, offset, data.size());
    std::ranges::copy(data, bytes_of(&target).data() + offset);
  }

  void read(const Memory& source, std::size_t offset, std::span<std::byte> data) override {
    check_transfer(source, offset, data.size());
    std::copy_n(bytes_of(&source).data() + offset, data.size(), data.data());
  }

  void fill(const Memory& target, std::size_t offset, std::size_t bytes,
            std::uint32_t word) override {
    check_fill(target, offset, bytes);
    std::fill_n(reinterpret_cast<std::uint32_t*>(bytes_of(&target).data() + offset),
                bytes / sizeof word, word);
  }

  void copy(const Memory& target, const Memory& source) override {
    check_copy(target, source);
    std::memmove(bytes_of(&target).data(), bytes_of(&source).data(), source.bytes());
  }

  void launch(const Launch& launch) override { run(prepare(launch)); }

  void submit(const Batch& batch) override {
    for (const Task& task : own<PoolBatch>(&batch).tasks) {
      run(task);
    }
  }

  std::unique_ptr<Batch> record(std::span<const Launch> launches) override {
    auto batch = std::make_unique<PoolBatch>();
    for (const Launch& launch : launches) {
      batch->tasks.push_back(prepare(launch));
    }
    return batch;
  }

  std::unique_ptr<Marker> mark() override { return std::make_unique<PoolMarker>(); }
  void wait(const Marker& marker) override { own<PoolMarker>(&marker); }

  double seconds_between(const Marker& earlier, const Marker& later) override {
    return std::chrono::duration<double>{own<PoolMarker>(&later).time -
                                         own<PoolMarker>(&earlier).time}
        .count();
  }

 private:
  /// Groups are taken in order, so one that waits for an earlier one never waits in vain.
  void run(const Task& task) {
    constexpr std::uint64_t kLargestShare = 16;
    const std::uint64_t total = task.groups.total();
    const std::uint64_t share =
        std::clamp<std::uint64_t>(total / 64 / info().compute_units, 1, kLargestShare);
    std::atomic<std::uint64_t> next = 0;
    std::atomic_flag has_failed;
    std::exception_ptr failure;
    const auto job = [&] {
      try {
        std::optional<Interpreter> interpreter;
        for (std::uint64_t first = 0; (first = next.fetch_add(share)) < total;) {
          if (!interpreter) {
            interpreter.emplace(*task.code, task.groups, task.inputs);
          }
          for (std::uint64_t group = first; group < std::min(first + share, total); ++group) {
            interpreter->run(group);
          }
        }
      } catch (...) {
        next = total;
        if (!has_failed.test_and_set()) {
          failure = std::current_exception();
        }
      }
    };
    total == 1 ? job() : crew_.run(job);
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

  [[nodiscard]] std::string compiler_options(const ir::Kernel& /*kernel*/) const override {
    return "";
  }

  std::unique_ptr<Program> compile(const Recipe& recipe, Binary* /*binary*/) override {
    return std::make_unique<PoolProgram>(*recipe.kernel);
  }

  std::unique_ptr<Program> load(const Recipe& recipe, const Binary& /*binary*/) override {
    return compile(recipe, nullptr);
  }

  std::unique_ptr<Memory> allocate_checked(std::size_t bytes) override {
    try {
      return std::make_unique<PoolMemory>(bytes);
    } catch (const std::bad_alloc&) {
      throw OutOfMemory{
          fmt::format("A buffer of {} bytes does not fit in the host's memory.", bytes)};
    }
  }

  Crew crew_;
};

}  // namespace

DeviceInfo describe(unsigned threads) {
  constexpr unsigned kMostThreads = 4096;
  // 2^32 elements of 8 bytes, which is all that an index can reach.
  constexpr std::uint64_t kLargestBuffer = std::uint64_t{8} << 32U;
  if (threads > kMostThreads) {
    throw Misuse{fmt::format("The thread pool has at most {} threads.", kMostThreads)};
  }
  const unsigned count = threads != 0 ? threads : std::max(std::thread::hardware_concurrency(), 1U);
  return {.route = Route::kCpu,
          .name = fmt::format("pool of {} thread{}", count, count == 1 ? "" : "s"),
          .vendor = "lehmer",
          .driver = "interpreter",
          .pci_address = "",
          .has_fp64 = true,
          .compute_units = count,
          .max_group_size = 1024,
          .local_bytes = std::size_t{256} << 10U,
          .memory_bytes = kLargestBuffer,
          .max_buffer_bytes = kLargestBuffer,
          .subgroup_width = 1,
          .has_int64_atomics = true};
}

std::unique_ptr<Device> open_device(const DeviceOptions& options) {
  return std::make_unique<PoolDevice>(options);
}

}  // namespace lehmer::kernel::pool
