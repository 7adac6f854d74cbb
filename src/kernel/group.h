#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "array.h"

namespace lehmer::kernel {

/// What a kernel sees of the device while it is traced: one item of one group.
class Group {
 public:
  explicit Group(Tracer& tracer) : tracer_{&tracer} {}

  /// Each call declares the kernel's next parameter, so give each a statement of its own.
  /// An input must not overlap an output.
  template <Number T>
  In<T> input() {
    return In<T>{buffer({ir::Parameter::Kind::kInput, kTypeOf<T>})};
  }
  template <Number T>
  Array<T> output() {
    return Array<T>{buffer({ir::Parameter::Kind::kOutput, kTypeOf<T>})};
  }
  template <Number T>
  Value<T> scalar() {
    const ir::Place place = tracer_->declare_parameter({ir::Parameter::Kind::kScalar, kTypeOf<T>});
    return Value<T>{source(ir::Op::kParameter, kTypeOf<T>, place.number)};
  }

  /// An array that the items of a group share. It starts undefined.
  template <Number T>
  Array<T> local(std::size_t count) {
    return Array<T>{{*tracer_, tracer_->declare_array(ir::Space::kLocal, {kTypeOf<T>, count})}};
  }
  /// An array that each item has to itself. It starts undefined.
  template <Number T>
  Array<T> private_array(std::size_t count) {
    return Array<T>{{*tracer_, tracer_->declare_array(ir::Space::kPrivate, {kTypeOf<T>, count})}};
  }
  template <Number T>
  Variable<T> variable(const Value<T>& initial) {
    return {private_array<T>(1), initial};
  }

  /// The number of items in a group.
  [[nodiscard]] std::uint32_t size() const {
    return static_cast<std::uint32_t>(tracer_->header().group_size.total());
  }
  [[nodiscard]] bool has(Feature feature) const { return tracer_->has(feature); }

  /// The item's position in its group, the group's in the launch, and the number of groups.
  U32 item(unsigned dimension = 0) { return position(ir::Op::kLocalId, dimension); }
  U32 index(unsigned dimension = 0) { return position(ir::Op::kGroupId, dimension); }
  U32 count(unsigned dimension = 0) { return position(ir::Op::kGroupCount, dimension); }

  /// The item's position in the launch.
  U32 global(unsigned dimension = 0);

  /// The device's ir::Traits, and the maths in force.
  U32 subgroup_width() { return trait(ir::Trait::kSubgroupWidth); }
  U32 architecture() { return trait(ir::Trait::kArchitecture); }
  U32 abi_version() { return trait(ir::Trait::kAbiVersion); }
  [[nodiscard]] ir::Maths maths() const { return tracer_->header().maths; }

  /// As C's, for numbers. The values' types decide their width, so `%d` and `%u` suit all integers.
  template <Number... T>
  void printf(std::string_view format, const Value<T>&... values) {
    print(format, {values.operand()...});
  }

  void when(const Bool& condition, const std::function<void()>& body);
  /// body(i) for i = begin, begin + step, ... while i < end, as a loop on the device.
  void loop(const U32& begin, const U32& end, const U32& step,
            const std::function<void(const U32&)>& body);
  /// Runs `body`, and again for as long as it returns true.
  void repeat(const std::function<Bool()>& body);

  /// Waits for the whole group, and orders its accesses to memory. Tracing refuses a barrier
  /// that only some items might reach.
  void barrier();
  /// The same among each kSubgroupSize consecutive items at least.
  void subgroup_barrier();

  /// Each value as the item before this one holds it; unspecified in every kSubgroupSize-th item.
  /// Without Feature::kSubgroups, the values pass through `scratch`, between barriers: a local
  /// array of `scratch_count` elements, at least size().
  std::vector<I32> from_previous_item(std::span<const I32> values,
                                      const Array<std::int32_t>& scratch,
                                      std::size_t scratch_count);

  /// The value itself. With Feature::kBitFields it is computed by here, and the compiler forgets
  /// how: that keeps work from sinking towards its use, which would hold its inputs in registers.
  template <Integer T>
    requires(sizeof(T) == 4)
  Value<T> pin(const Value<T>& value) {
    return Value<T>{pin(value.operand())};
  }

  /// With Feature::kEarlyLaunch, the kernel may start before the previous one has ended, and must
  /// call this before it touches memory that any kernel writes. It does not start early while one
  /// of its inputs is being written, so declare what the previous kernel writes as an output.
  void await_previous_kernel();
  /// Lets the next kernel start, once every group has called this or ended.
  void release_next_kernel();

 private:
  void print(std::string_view format, const std::vector<Operand>& values);
  U32 loop_disguise();
  U32 trait(ir::Trait which);
  RawArray buffer(ir::Parameter parameter);
  Operand pin(const Operand& value);
  Operand source(ir::Op op, ir::Type type, std::uint64_t immediate);
  U32 position(ir::Op op, unsigned dimension);
  [[nodiscard]] bool has_whole_subgroups() const;

  Tracer* tracer_;
};

/// Runs `body` once, and returns what it did as a kernel.
ir::Kernel trace(ir::Header header, const std::function<void(Group&)>& body);

}  // namespace lehmer::kernel
