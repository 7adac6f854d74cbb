#include "opencl_device.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <deque>
#include <map>
#include <thread>
#include <utility>

#include "driver.h"
#include "opencl_api.h"
#include "probes.h"

namespace lehmer::kernel::opencl {
namespace {

using Clock = std::chrono::steady_clock;

/// OpenCL itself keeps a released object for as long as queued work uses it.
template <class Handle>
using Held = Owned<std::remove_pointer_t<Handle>>;

template <class Signature, class Handle, class... Arguments>
Held<Handle> create(const Entry<Signature>& make, const Entry<cl_int(Handle)>& release,
                    Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Held<Handle> object{make(arguments..., &status), release};
  check(status, make.name());
  return object;
}

struct ClMemory final : Memory {
  [[nodiscard]] std::size_t bytes() const override { return size; }

  Held<cl_mem> buffer;
  std::size_t size = 0;
};

cl_mem buffer_of(const Memory* memory) { return own<ClMemory>(memory).buffer.get(); }

struct ClProgram final : DriverProgram {
  ClProgram(const ir::Kernel& traced, Usage usage, Held<cl_program> built)
      : DriverProgram{traced, usage}, program{std::move(built)}, kernel{new_kernel()} {}

  [[nodiscard]] Held<cl_kernel> new_kernel() const {
    return create(api().kernel_create, api().kernel_release, program.get(),
                  entry_name(header()).c_str());
  }

  Held<cl_program> program;
  Held<cl_kernel> kernel;  ///< For launches outside batches.
};

/// A launch of a kernel whose arguments are set.
struct Step {
  cl_kernel kernel;
  std::array<std::size_t, 3> items;
  std::array<std::size_t, 3> group_size;
};

struct ClBatch final : Batch {
  std::map<std::pair<const Program*, std::vector<Argument>>, Held<cl_kernel>> kernels;
  std::vector<Step> steps;
};

struct Milestone {
  Held<cl_event> event;
  std::uint64_t commands;  ///< How many were queued before it.
  std::optional<Clock::time_point> passed{};
};

struct ClMarker final : Marker {
  std::shared_ptr<Milestone> milestone;
};

Step prepare(const Launch& launch, cl_kernel kernel) {
  const auto& program = own<ClProgram>(launch.program);
  program.check(launch);
  for (cl_uint number = 0; number < launch.arguments.size(); ++number) {
    std::visit(
        [&]<class T>(T value) {
          if constexpr (std::is_pointer_v<T>) {
            cl_mem buffer = buffer_of(value);
            call(api().set_argument, kernel, number, sizeof(cl_mem), &buffer);
          } else {
            call(api().set_argument, kernel, number, sizeof value, &value);
          }
        },
        launch.arguments[number]);
  }
  const auto [x, y, z] = program.header().group_size;
  const ir::Extent& groups = launch.groups;
  return {kernel,
          {std::size_t{x} * groups.x, std::size_t{y} * groups.y, std::size_t{z} * groups.z},
          {x, y, z}};
}

/// Features are written in PTX, so other compilers are not troubled with them.
Features candidates(cl_device_id device, const DeviceInfo& info) {
  return is_nvidia(device) ? nvidia_candidates(info) : Features{};
}

std::string common_options(cl_device_id device) {
  const bool divides_exactly = (property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) &
                                CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  // Some drivers print their warnings on standard error.
  return fmt::format("-cl-std=CL1.2 {}{}", is_nvidia(device) ? "-cl-nv-verbose" : "-w",
                     divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

class ClDevice final : public DriverDevice {
 public:
  ClDevice(cl_device_id device, const DeviceInfo& info, const DeviceOptions& options)
      : DriverDevice{info, Dialect::kOpenCl, candidates(device, info), options},
        device_{device},
        is_nvidia_{is_nvidia(device)},
        options_{common_options(device)},
        context_{create(api().context_create, api().context_release, nullptr, 1U, &device, nullptr,
                        nullptr)},
        queue_{create(api().queue_create, api().queue_release, context_.get(), device,
                      cl_command_queue_properties{0})} {}

  ~ClDevice() override {
    try {
      finish();
    } catch (const DeviceError&) {
      return;  // A device that has failed runs nothing more.
    }
  }

  // Drivers may spin until a transfer is done, so the queue is first slept out.
  void write(const Memory& target, std::size_t offset, std::span<const std::byte> data) override {
    check_transfer(target, offset, data.size());
    finish();
    if (is_oclgrind() && data.size() < target.bytes()) {
      std::vector<std::byte> whole(target.bytes());
      read(target, 0, whole);
      std::ranges::copy(data, whole.data() + offset);
      write(target, 0, whole);
    } else if (!data.empty()) {
      queue(api().write, buffer_of(&target), cl_bool{CL_TRUE}, offset, data.size(), data.data());
    }
  }

  void read(const Memory& source, std::size_t offset, std::span<std::byte> data) override {
    check_transfer(source, offset, data.size());
    finish();
    if (!data.empty()) {
      queue(api().read, buffer_of(&source), cl_bool{CL_TRUE}, offset, data.size(), data.data());
    }
  }

  void fill(const Memory& target, std::size_t offset, std::size_t bytes,
            std::uint32_t word) override {
    check_fill(target, offset, bytes);
    if (is_oclgrind()) {
      const std::vector<std::uint32_t> words(bytes / sizeof word, word);
      write(target, offset, std::as_bytes(std::span{words}));
    } else if (bytes > 0) {
      queue(api().fill, buffer_of(&target), &word, sizeof word, offset, bytes);
    }
  }

  void copy(const Memory& target, const Memory& source) override {
    check_copy(target, source);
    if (&target != &source) {
      queue(api().copy, buffer_of(&source), buffer_of(&target), 0U, 0U, source.bytes());
    }
  }

  void launch(const Launch& launch) override {
    run(prepare(launch, own<ClProgram>(launch.program).kernel.get()));
  }

  void submit(const Batch& batch) override {
    for (const Step& step : own<ClBatch>(&batch).steps) {
      run(step);
    }
  }

  std::unique_ptr<Batch> record(std::span<const Launch> launches) override {
    auto batch = std::make_unique<ClBatch>();
    for (const Launch& launch : launches) {
      Held<cl_kernel>& kernel = batch->kernels[{launch.program, bits_of(launch.arguments)}];
      if (!kernel) {
        kernel = own<ClProgram>(launch.program).new_kernel();
      }
      batch->steps.push_back(prepare(launch, kernel.get()));
    }
    return batch;
  }

  std::unique_ptr<Marker> mark() override {
    cl_event event = nullptr;
    call(api().mark, queue_.get(), 0U, nullptr, &event);
    auto marker = std::make_unique<ClMarker>();
    marker->milestone =
        std::make_shared<Milestone>(Milestone{{event, api().event_release}, commands_});
    pending_.push_back(marker->milestone);
    call(api().flush, queue_.get());
    note_progress();
    return marker;
  }

  void wait(const Marker& marker) override {
    // A marker's time is when the host sees it passed.
    constexpr int kPrecision = 32;
    const Milestone& milestone = *own<ClMarker>(&marker).milestone;
    sleep_until(
        [&] {
          note_progress();
          if (!milestone.passed && pending_.empty()) {
            throw Misuse{"A marker belongs to another device."};
          }
          return milestone.passed.has_value();
        },
        kPrecision);
  }

  double seconds_between(const Marker& earlier, const Marker& later) override {
    const auto time_of = [this](const Marker& marker) {
      wait(marker);
      return *own<ClMarker>(&marker).milestone->passed;
    };
    const Clock::time_point start = time_of(earlier);
    return std::chrono::duration<double>{time_of(later) - start}.count();
  }

 private:
  /// After a fill, or a write of a part, it calls the rest of the buffer uninitialised.
  [[nodiscard]] bool is_oclgrind() const { return info().name.starts_with("Oclgrind"); }

  /// Floats as integers, so that the two zeros differ and NaNs have an order.
  static std::vector<Argument> bits_of(std::vector<Argument> arguments) {
    for (Argument& argument : arguments) {
      if (const auto* const narrow = std::get_if<float>(&argument)) {
        argument = std::bit_cast<std::uint32_t>(*narrow);
      } else if (const auto* const wide = std::get_if<double>(&argument)) {
        argument = std::bit_cast<std::uint64_t>(*wide);
      }
    }
    return arguments;
  }

  template <class Signature, class... Arguments>
  void queue(const Entry<Signature>& function, Arguments... arguments) {
    constexpr unsigned kCommandsPerLook = 8;
    call(function, queue_.get(), arguments..., 0U, nullptr, nullptr);
    if (++commands_ % kCommandsPerLook == 0) {
      note_progress();
    }
    if (is_nvidia_) {
      keep_room_in_queue();
    }
  }

  /// NVIDIA's queue holds about 1024 commands, and a call that finds it full spins.
  void keep_room_in_queue() {
    constexpr unsigned kCommandsPerMark = 128;
    constexpr unsigned kMostCommands = 896;
    if (commands_ % kCommandsPerMark == 0) {
      mark();
    }
    while (commands_ - passed_commands_ >= kMostCommands) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
      note_progress();
    }
  }

  void run(const Step& step) {
    queue(api().launch, step.kernel, 3U, nullptr, step.items.data(), step.group_size.data());
  }

  /// Gives the markers that the device has passed their time. A profiling queue would give the
  /// device's own, but makes every launch slower.
  void note_progress() {
    while (!pending_.empty()) {
      const auto status = query<cl_int>(api().event_info, pending_.front()->event.get(),
                                        cl_uint{CL_EVENT_COMMAND_EXECUTION_STATUS});
      if (status > CL_COMPLETE) {
        return;
      }
      check(status, "Work on the device");
      pending_.front()->passed = Clock::now();
      passed_commands_ = pending_.front()->commands;
      pending_.pop_front();
    }
  }

  [[nodiscard]] std::string compiler_options(const ir::Kernel& kernel) const override {
    std::string options = options_;
    if (kernel.header.maths == ir::Maths::kRelaxed) {
      options += " -cl-fast-relaxed-math";
    }
    if (is_nvidia_ && kernel.header.resident_groups > 0) {
      options += fmt::format(" -cl-nv-maxrregcount={}", nvidia_register_limit(kernel.header));
    }
    return options;
  }

  /// Builds `program`, and returns the log.
  std::string run_compiler(const Recipe& recipe, cl_program program) const {
    // Oclgrind 21.10 crashes if two threads build at once.
    const auto lock = is_oclgrind() ? std::unique_lock{building_} : std::unique_lock<std::mutex>{};
    const cl_int status =
        api().program_build(program, 1, &device_, recipe.options.c_str(), nullptr, nullptr);
    auto log =
        query<std::string>(api().build_info, program, device_, cl_uint{CL_PROGRAM_BUILD_LOG});
    if (status != CL_SUCCESS) {
      throw_build_error(recipe.source, fmt::format("{}\nerror {} of clBuildProgram", log, status));
    }
    return log;
  }

  std::unique_ptr<ClProgram> adopt(const Recipe& recipe, Usage usage,
                                   Held<cl_program> built) const {
    auto program = std::make_unique<ClProgram>(*recipe.kernel, usage, std::move(built));
    // NVIDIA's driver answers 256 for kernels that run with more; its compiler makes the group fit.
    if (!is_nvidia_) {
      check_group_size(*recipe.kernel,
                       query<std::size_t>(api().kernel_info, program->kernel.get(), device_,
                                          cl_uint{CL_KERNEL_WORK_GROUP_SIZE}),
                       recipe.source);
    }
    return program;
  }

  /// Empty if the driver gives none.
  static std::string binary_of(cl_program program) {
    std::size_t bytes = 0;
    api().program_info(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, nullptr);
    std::string code(bytes, '\0');
    char* target = code.data();
    const bool is_given =
        bytes > 0 && api().program_info(program, CL_PROGRAM_BINARIES, sizeof target, &target,
                                        nullptr) == CL_SUCCESS;
    return is_given ? code : "";
  }

  std::unique_ptr<Program> compile(const Recipe& recipe, Binary* binary) override {
    const char* text = recipe.source.c_str();
    auto built =
        create(api().from_source, api().program_release, context_.get(), 1U, &text, nullptr);
    const Usage usage = usage_in_log(run_compiler(recipe, built.get()));
    auto program = adopt(recipe, usage, std::move(built));
    if (binary != nullptr) {
      *binary = {binary_of(program->program.get()), usage};
    }
    return program;
  }

  std::unique_ptr<Program> load(const Recipe& recipe, const Binary& binary) override {
    const std::size_t bytes = binary.code.size();
    const auto* code = reinterpret_cast<const unsigned char*>(binary.code.data());
    auto built = create(api().from_binary, api().program_release, context_.get(), 1U, &device_,
                        &bytes, &code, nullptr);
    run_compiler(recipe, built.get());
    return adopt(recipe, binary.usage, std::move(built));
  }

  std::optional<std::uint64_t> free_bytes() override {
    constexpr cl_device_info kAmdFreeMemory = 0x4039;
    std::array<std::size_t, 2> kibibytes{};  // In all, and in the largest block.
    const bool told = api().device_info(device_, kAmdFreeMemory, sizeof kibibytes, kibibytes.data(),
                                        nullptr) == CL_SUCCESS;
    return told ? std::optional{std::uint64_t{kibibytes[0]} * 1024} : std::nullopt;
  }

  std::unique_ptr<Memory> allocate_checked(std::size_t bytes) override {
    auto memory = std::make_unique<ClMemory>();
    memory->size = bytes;
    try {
      memory->buffer = create(api().buffer_create, api().buffer_release, context_.get(),
                              cl_mem_flags{CL_MEM_READ_WRITE}, bytes, nullptr);
      // Drivers take the memory at its first use, so a lack would otherwise show only later.
      if (bytes >= sizeof(cl_uint) && !is_oclgrind()) {
        fill(*memory, 0, sizeof(cl_uint), 0);
      }
    } catch (const OutOfMemory&) {
      throw OutOfMemory{fmt::format("A buffer of {} bytes does not fit in what is left of {}.",
                                    bytes, info().memory_bytes)};
    }
    return memory;
  }

  cl_device_id device_;
  bool is_nvidia_;
  std::string options_;
  Held<cl_context> context_;
  Held<cl_command_queue> queue_;
  std::deque<std::shared_ptr<Milestone>> pending_;
  std::uint64_t commands_ = 0;
  std::uint64_t passed_commands_ = 0;
  mutable std::mutex building_;
};

}  // namespace

unsigned nvidia_register_limit(const ir::Header& header) {
  constexpr std::uint64_t kSchedulers = 4;
  constexpr std::uint64_t kRegistersPerScheduler = 16384;
  const auto divide_up = [](std::uint64_t a, std::uint64_t b) { return (a + b - 1) / b; };
  const std::uint64_t warps =
      divide_up(header.group_size.total(), kSubgroupSize) * std::max(header.resident_groups, 1U);
  const std::uint64_t registers =
      kRegistersPerScheduler / (divide_up(warps, kSchedulers) * kSubgroupSize);
  return static_cast<unsigned>(std::clamp<std::uint64_t>(registers / 8 * 8, 24, 255));
}

std::unique_ptr<Device> open_device(const DeviceInfo& info, const DeviceOptions& options) {
  std::vector<std::string> problems;
  cl_device_id device = device_ids(problems).at(info.index);
  const auto version = property<std::string>(device, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    throw DeviceError{fmt::format("{} has only {}; OpenCL 1.2 is needed.", info.name, version)};
  }
  return std::make_unique<ClDevice>(device, info, options);
}

}  // namespace lehmer::kernel::opencl
