#pragma once

#include <functional>
#include <optional>
#include <tuple>

#include "device.h"
#include "group.h"

/// Buffers and kernels that carry their types, so that a wrong argument does not compile.
namespace lehmer::kernel {

using ir::Extent;
using ir::Maths;

/// A buffer without its element type.
class RawBuffer {
 public:
  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] Device& device() const { return *device_; }
  /// Throws Misuse if the buffer was moved from.
  [[nodiscard]] const Memory& memory() const;
  /// Sets every element to zero.
  void clear();

 protected:
  RawBuffer(Device& device, std::size_t count, std::size_t element_bytes);
  void write_all(std::span<const std::byte> bytes);

 private:
  Device* device_;
  std::size_t count_;
  std::unique_ptr<Memory> memory_;
};

/// From 1 to 2^32 numbers on a device, which must outlive it.
template <Number T>
class Buffer : public RawBuffer {
 public:
  /// It starts as zeros.
  Buffer(Device& device, std::size_t count) : RawBuffer{device, count, sizeof(T)} { clear(); }
  Buffer(Device& device, std::span<const T> values) : RawBuffer{device, values.size(), sizeof(T)} {
    write(values);
  }

  /// Both wait for earlier launches, and move the whole buffer.
  void write(std::span<const T> values) { write_all(std::as_bytes(values)); }
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size());
    device().read(memory(), 0, std::as_writable_bytes(std::span{values}));
    return values;
  }
};

template <Number T>
Buffer(Device&, const std::vector<T>&) -> Buffer<T>;

struct KernelOptions {
  std::string name = "unnamed";
  /// Of the ranges that it is launched over: 1, 2 or 3. Matters only for the choice of a group.
  unsigned dimensions = 1;
  /// Unset: the largest that the device takes, up to 256 items; each side is a power of two.
  std::optional<Extent> group_size{};
  Maths maths = Maths::kStrict;
  /// False: atomic additions of floats go by compare-and-swap, even if the device has better.
  bool native_atomics = true;
  /// Gets what each launch printed. Empty: standard output.
  std::function<void(const std::string&)> print{};
};

/// How a parameter of a kernel's function is declared, and what a launch may pass for it.
template <class P>
struct Binding {
  static_assert(!std::same_as<P, P>, "After Group&, a kernel takes In<T>, Array<T> or Value<T>.");
};
template <Number T>
struct Binding<In<T>> {
  static In<T> declare(Group& group) { return group.input<T>(); }
  static const RawBuffer* pass(const Buffer<T>& buffer) { return &buffer; }
};
template <Number T>
struct Binding<Array<T>> {
  static Array<T> declare(Group& group) { return group.output<T>(); }
  static const RawBuffer* pass(Buffer<T>& buffer) { return &buffer; }
};
template <Number T>
struct Binding<Value<T>> {
  static Value<T> declare(Group& group) { return group.scalar<T>(); }
  static Argument pass(std::same_as<T> auto number) { return number; }
};

template <class Passed, class Parameter>
concept Suits =
    requires(Passed&& argument) { Binding<Parameter>::pass(std::forward<Passed>(argument)); };

/// A kernel without the types of its parameters.
class RawKernel {
 public:
  using Body = std::function<void(Group&)>;

  /// The kernel with a guard that keeps out the items beyond its range, whose three sides are its
  /// first parameters. Needs no device.
  static ir::Kernel trace_over_range(ir::Header header, const Body& body);

  /// What was traced, for `print`.
  [[nodiscard]] const ir::Kernel& traced() const { return traced_; }
  [[nodiscard]] Extent group_size() const { return traced_.header.group_size; }
  [[nodiscard]] Usage usage() const { return program_->usage(); }

 protected:
  using Passed = std::variant<const RawBuffer*, Argument>;

  RawKernel(Device& device, const KernelOptions& options, const Body& body);
  [[nodiscard]] Launch bind(Extent range, std::initializer_list<Passed> arguments) const;
  void run(Launch launch) const;

 private:
  void build(const KernelOptions& options, Extent group_size, const Body& body);
  [[nodiscard]] Extent groups_for(Extent range) const;
  void check_overlap(const std::vector<Argument>& arguments) const;
  void print_log() const;

  Device* device_;
  std::function<void(const std::string&)> print_;
  ir::Kernel traced_;
  bool needs_whole_groups_ = false;
  std::unique_ptr<Program> program_;
  std::unique_ptr<Memory> log_;
};

/// A C++ function, traced and built for a device, which must outlive it.
template <class... Parameters>
class Kernel : public RawKernel {
 public:
  using Function = std::function<void(Group&, Parameters...)>;

  Kernel(Device& device, const KernelOptions& options, const Function& function)
      : RawKernel{device, options, body_of(function)} {}

  /// Queues the function for each point of `range`. With barriers, the range is whole groups.
  template <class... Arguments>
    requires(Suits<Arguments, Parameters> && ...)
  void operator()(Extent range, Arguments&&... arguments) const {
    run(bind(range, {Binding<Parameters>::pass(std::forward<Arguments>(arguments))...}));
  }

  /// The same launch, for Device::record. Its buffers must outlive it, and it may not use printf.
  template <class... Arguments>
    requires(Suits<Arguments, Parameters> && ...)
  [[nodiscard]] Launch prepare(Extent range, Arguments&&... arguments) const {
    return bind(range, {Binding<Parameters>::pass(std::forward<Arguments>(arguments))...});
  }

  /// Declares the function's parameters, and calls it.
  static Body body_of(Function function) {
    return [function = std::move(function)](Group& group) {
      // Braces evaluate from left to right.
      std::apply(function,
                 std::tuple<Group&, Parameters...>{group, Binding<Parameters>::declare(group)...});
    };
  }
};

template <class... Parameters>
Kernel<std::remove_cvref_t<Parameters>...> kernel_for(std::function<void(Group&, Parameters...)>);

/// The type of kernel that a function's signature gives.
template <class Function>
using KernelFor = decltype(kernel_for(std::function{std::declval<Function>()}));

template <class Function>
KernelFor<Function> make_kernel(Device& device, const KernelOptions& options, Function function) {
  return {device, options, std::move(function)};
}

/// What make_kernel traces, for a device that need not be here.
template <class Function>
ir::Kernel trace_kernel(ir::Header header, Function function) {
  return RawKernel::trace_over_range(std::move(header),
                                     KernelFor<Function>::body_of(std::move(function)));
}

}  // namespace lehmer::kernel
