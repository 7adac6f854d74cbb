#include "cuda_device.h"

#include <fmt/core.h>

#include <cstring>
#include <mutex>
#include <set>
#include <utility>

#include "cuda_api.h"
#include "driver.h"
#include "nvrtc.h"
#include "probes.h"

namespace lehmer::kernel::cuda {
namespace {

/// The first with cuLaunchKernelEx.
constexpr int kOldestDriver = 11080;
constexpr std::uint32_t kMostOuterGroups = 65535;

struct CudaMemory final : Memory {
  CudaMemory(Pointer start, std::size_t count, std::function<void()> on_destruction)
      : pointer{start}, size{count}, release{std::move(on_destruction)} {}
  ~CudaMemory() override { release(); }
  [[nodiscard]] std::size_t bytes() const override { return size; }

  Pointer pointer;
  std::size_t size;
  std::function<void()> release;
};

struct CudaProgram final : DriverProgram {
  CudaProgram(const ir::Kernel& kernel, Usage usage)
      : DriverProgram{kernel, usage},
        local_bytes{static_cast<unsigned>(kernel.local_bytes())},
        starts_early{kernel.uses(ir::Op::kAwaitPreviousKernel)} {}

  unsigned local_bytes;
  bool starts_early;
  Owned<Module> module;
  Function* function = nullptr;
};

struct CudaBatch final : Batch {
  Owned<GraphExec> graph;  ///< Null if there is no launch.
};

struct CudaMarker final : Marker {
  Owned<Event> event;
};

Pointer address(const Memory* memory) { return own<CudaMemory>(memory).pointer; }

/// The kernels at the end of a queue that may all be running at once.
class Overlap {
 public:
  /// Adds a launch, and says whether it may start before the previous one has ended. Not if one of
  /// its inputs is still being written: the compiler may move loads of those above the wait.
  bool admit(const CudaProgram& program, const Launch& launch) {
    const auto& parameters = program.parameters();
    const auto buffer = [&](std::size_t i) { return std::get<const Memory*>(launch.arguments[i]); };
    bool is_early = program.starts_early && !written_.empty();
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i].kind == ir::Parameter::Kind::kInput && written_.contains(buffer(i))) {
        is_early = false;
      }
    }
    if (!is_early) {
      end();
    }
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i].kind == ir::Parameter::Kind::kOutput) {
        written_.insert(buffer(i));
      }
    }
    return is_early;
  }

  /// What is queued next starts after all of them.
  void end() { written_.clear(); }

 private:
  std::set<const Memory*> written_;
};

void enqueue(const Launch& launch, Stream* stream, Overlap& overlap) {
  const auto& program = own<CudaProgram>(launch.program);
  program.check(launch);
  if (std::max(launch.groups.y, launch.groups.z) > kMostOuterGroups) {
    throw DeviceError{"CUDA allows 65535 groups in the second and third dimension."};
  }
  std::vector<std::uint64_t> slots(launch.arguments.size());
  std::vector<void*> pointers;
  for (const Argument& argument : launch.arguments) {
    std::uint64_t& slot = slots[pointers.size()];
    std::visit(
        [&]<class T>(T value) {
          if constexpr (std::is_pointer_v<T>) {
            slot = address(value);
          } else {
            std::memcpy(&slot, &value, sizeof value);
          }
        },
        argument);
    pointers.push_back(&slot);
  }
  EarlyLaunchAttribute early;
  LaunchConfig config{launch.groups, program.header().group_size, program.local_bytes, stream};
  if (overlap.admit(program, launch)) {
    config.attributes = &early;
    config.attribute_count = 1;
  }
  call(api().launch, &config, program.function, pointers.data(), nullptr);
}

class CudaDevice final : public DriverDevice {
 public:
  CudaDevice(const DeviceInfo& info, Nvrtc compiler, const DeviceOptions& options)
      : DriverDevice{info, Dialect::kCuda, nvidia_candidates(info), options},
        compiler_{std::move(compiler)},
        context_{retain_context(device_at(info.index))},
        stream_{create(api().stream_create, api().stream_destroy, kNonBlockingStream)},
        capture_stream_{create(api().stream_create, api().stream_destroy, kNonBlockingStream)} {}

  ~CudaDevice() override { drain(); }

  void write(const Memory& target, std::size_t offset, std::span<const std::byte> data) override {
    check_transfer(target, offset, data.size());
    transfer(api().write, address(&target) + offset, data.data(), data.size());
  }

  void read(const Memory& source, std::size_t offset, std::span<std::byte> data) override {
    check_transfer(source, offset, data.size());
    transfer(api().read, data.data(), address(&source) + offset, data.size());
  }

  void fill(const Memory& target, std::size_t offset, std::size_t bytes,
            std::uint32_t word) override {
    check_fill(target, offset, bytes);
    if (bytes > 0) {
      queue(api().fill, address(&target) + offset, word, bytes / sizeof word);
    }
  }

  void copy(const Memory& target, const Memory& source) override {
    check_copy(target, source);
    if (&target != &source) {
      queue(api().copy, address(&target), address(&source), source.bytes());
    }
  }

  void launch(const Launch& launch) override {
    enter();
    enqueue(launch, stream_.get(), overlap_);
  }

  void submit(const Batch& batch) override {
    if (const auto& graph = own<CudaBatch>(&batch).graph) {
      queue(api().graph_launch, graph.get());
    }
  }

  std::unique_ptr<Batch> record(std::span<const Launch> launches) override {
    auto batch = std::make_unique<CudaBatch>();
    if (!launches.empty()) {
      // The driver keeps a graph that is destroyed in flight until it has run.
      batch->graph = create(api().graph_instantiate, api().graph_exec_destroy,
                            capture(launches).get(), std::uint64_t{0});
      queue(api().graph_upload, batch->graph.get());
    }
    return batch;
  }

  std::unique_ptr<Marker> mark() override {
    overlap_.end();
    auto marker = std::make_unique<CudaMarker>();
    marker->event = record_event();
    return marker;
  }

  void wait(const Marker& marker) override { await(own<CudaMarker>(&marker).event.get()); }

  double seconds_between(const Marker& earlier, const Marker& later) override {
    wait(earlier);
    wait(later);
    float milliseconds = 0;
    call(api().event_elapsed, &milliseconds, own<CudaMarker>(&earlier).event.get(),
         own<CudaMarker>(&later).event.get());
    return milliseconds / 1e3;
  }

 private:
  static Owned<Context> retain_context(int device) {
    Context* context = nullptr;
    call(api().context_retain, &context, device);
    return {context, [device](Context*) { api().context_release(device); }};
  }

  /// The driver keeps a current context for each thread.
  void enter() const { call(api().context_set, context_.get()); }

  template <class T, class... Parameters>
  Owned<T> create(const Entry<int(T**, Parameters...)>& make, const Entry<int(T*)>& destroy,
                  std::type_identity_t<Parameters>... arguments) const {
    enter();
    T* object = nullptr;
    call(make, &object, arguments...);
    return {object, [this, &destroy](T* done) {
              api().context_set(context_.get());
              destroy(done);
            }};
  }

  /// Queues anything but a kernel.
  template <class Signature, class... Arguments>
  void queue(const Entry<Signature>& function, Arguments... arguments) {
    enter();
    overlap_.end();
    call(function, arguments..., stream_.get());
  }

  /// The driver spins until a transfer is done, so the queue is first slept out.
  template <class Signature, class Target, class Source>
  void transfer(const Entry<Signature>& function, Target target, Source source, std::size_t bytes) {
    finish();
    if (bytes > 0) {
      queue(function, target, source, bytes);
      call(api().stream_synchronize, stream_.get());
    }
  }

  [[nodiscard]] Owned<Event> record_event() const {
    Owned<Event> event = create(api().event_create, api().event_destroy, 0U);
    call(api().event_record, event.get(), stream_.get());
    // Windows holds work back until someone asks after it.
    api().event_query(event.get());
    return event;
  }

  void await(Event* event) const {
    // Times come from the device, so few looks will do.
    constexpr int kPrecision = 4;
    enter();
    sleep_until(
        [event] {
          const int status = api().event_query(event);
          check(status == kNotReady ? 0 : status, "Work on the device");
          return status != kNotReady;
        },
        kPrecision);
  }

  /// Waits out the queue, from any thread, before something that it may use is destroyed.
  void drain() const noexcept {
    try {
      await(record_event().get());
    } catch (const DeviceError&) {
      return;  // A device that has failed runs nothing more.
    }
  }

  Owned<Graph> capture(std::span<const Launch> launches) {
    enter();
    const std::scoped_lock lock{capture_mutex_};
    Stream* const stream = capture_stream_.get();
    call(api().capture_begin, stream, kRelaxedCapture);
    Graph* graph = nullptr;
    try {
      Overlap overlap;
      for (const Launch& launch : launches) {
        enqueue(launch, stream, overlap);
      }
    } catch (...) {
      if (api().capture_end(stream, &graph) == 0) {
        api().graph_destroy(graph);
      }
      throw;
    }
    call(api().capture_end, stream, &graph);
    return {graph, api().graph_destroy};
  }

  [[nodiscard]] std::string compiler_options(const ir::Kernel& kernel) const override {
    return compiler_.options(kernel.header.maths);
  }

  std::unique_ptr<Program> compile(const Recipe& recipe, Binary* binary) override {
    Nvrtc::Output output = compiler_.compile(recipe.source, recipe.kernel->header.maths);
    Binary built{std::move(output.cubin), usage_in_log(output.log)};
    std::unique_ptr<Program> program = load(recipe, built);
    if (binary != nullptr) {
      *binary = std::move(built);
    }
    return program;
  }

  std::unique_ptr<Program> load(const Recipe& recipe, const Binary& binary) override {
    const ir::Header& header = recipe.kernel->header;
    auto program = std::make_unique<CudaProgram>(*recipe.kernel, binary.usage);
    enter();
    const std::scoped_lock lock{capture_mutex_};
    Module* module = nullptr;
    call(api().module_load, &module, binary.code.data());
    program->module = {module, [this](Module* done) {
                         drain();
                         const std::scoped_lock unloading{capture_mutex_};
                         api().module_unload(done);
                       }};
    call(api().module_function, &program->function, module, entry_name(header).c_str());
    if (program->local_bytes > info().local_bytes) {
      call(api().function_set, program->function, FunctionAttribute::kMaxDynamicShared,
           static_cast<int>(program->local_bytes));
    }
    int limit = 0;
    call(api().function_get, &limit, FunctionAttribute::kMaxThreadsPerBlock, program->function);
    check_group_size(*recipe.kernel, limit, recipe.source);
    return program;
  }

  std::optional<std::uint64_t> free_bytes() override {
    enter();
    std::size_t left = 0;
    std::size_t total = 0;
    return api().memory_left(&left, &total) == 0 ? std::optional{left} : std::nullopt;
  }

  std::unique_ptr<Memory> allocate_checked(std::size_t bytes) override {
    enter();
    Pointer pointer = 0;
    const int status = api().allocate(&pointer, bytes);
    if (status == kOutOfMemory) {
      throw OutOfMemory{fmt::format("A buffer of {} bytes is needed; the device has {} left.",
                                    bytes, free_bytes().value_or(0))};
    }
    check(status, api().allocate.name());
    return std::make_unique<CudaMemory>(pointer, bytes, [this, pointer] {
      drain();
      const std::scoped_lock lock{capture_mutex_};
      api().free(pointer);
    });
  }

  Nvrtc compiler_;
  Owned<Context> context_;
  Owned<Stream> stream_;
  /// Runs nothing. With batches captured here, other threads may wait on the real stream meanwhile.
  Owned<Stream> capture_stream_;
  /// Loading and freeing may synchronise the context, which would spoil a capture.
  std::mutex capture_mutex_;
  Overlap overlap_;
};

}  // namespace

std::unique_ptr<Device> open_device(DeviceInfo info, const DeviceOptions& options) {
  const int version = driver_version();
  if (version < kOldestDriver) {
    throw DeviceError{fmt::format("The driver runs {}; CUDA 11.8 is needed.", info.driver)};
  }
  Nvrtc compiler{static_cast<int>(info.architecture), version / 1000};
  info.driver += ", NVRTC " + compiler.version();
  return std::make_unique<CudaDevice>(info, std::move(compiler), options);
}

}  // namespace lehmer::kernel::cuda
