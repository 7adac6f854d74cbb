#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "value.h"

namespace lehmer::kernel {

/// A position in an array, counted in the vectors that are accessed. The part known while tracing
/// is kept apart, so that it can ride in the instruction instead of in a register.
struct Index {
  // NOLINTBEGIN(google-explicit-constructor): a plain number or value is the usual index.
  Index(const U32& traced_part, std::uint32_t fixed_part = 0)
      : traced{traced_part}, fixed{fixed_part} {}
  Index(std::uint32_t fixed_part) : fixed{fixed_part} {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] Index plus(std::uint32_t offset) const { return {traced, fixed + offset}; }
  [[nodiscard]] U32 value() const { return traced + fixed; }

  U32 traced;
  std::uint32_t fixed;
};

/// How a global access meets the caches. Without Feature::kCacheHints only coherence matters.
struct Caching {
  /// Set for data that no item of this compute unit reads again: whether the last-level cache
  /// should hold on to it, or drop it first.
  std::optional<Bool> keep{};
  /// The access goes to memory that all groups share, every time it is reached. Each lane is
  /// indivisible; nothing else is ordered.
  bool coherent = false;
};

/// An array without its element type, which does the recording for In and Array.
class RawArray {
 public:
  RawArray(Tracer& tracer, ir::Place place) : tracer_{&tracer}, place_{place} {}

  [[nodiscard]] std::vector<Operand> load(ir::Type type, unsigned lanes, const Index& index,
                                          const Caching& caching) const;
  void store(std::span<const Operand> lanes, const Index& index, const Caching& caching) const;
  void prefetch(ir::Type type, const Index& index) const;
  [[nodiscard]] Operand atomic(ir::Op op, const Index& index, const Operand& value) const;

 private:
  [[nodiscard]] ir::Instruction access(ir::Op op, ir::Type type, unsigned lanes,
                                       const Index& index) const;
  [[nodiscard]] bool hinted(unsigned bytes) const;
  [[nodiscard]] ir::Id policy(const Bool& keep) const;

  Tracer* tracer_;
  ir::Place place_;
};

template <class T, std::size_t kLanes>
concept Vectorisable = (kLanes == 1 || kLanes == 2 || kLanes == 4) && sizeof(T) * kLanes <= 16;

/// An array that the kernel only reads.
template <Number T>
class In {
 public:
  explicit In(RawArray raw) : raw_{raw} {}

  Value<T> operator[](const Index& index) const { return load<1>(index)[0]; }

  /// Elements kLanes * index and those after it, in one access.
  template <std::size_t kLanes>
    requires Vectorisable<T, kLanes>
  [[nodiscard]] std::array<Value<T>, kLanes> load(const Index& index,
                                                  const Caching& caching = {}) const {
    std::array<Value<T>, kLanes> values;
    std::ranges::transform(raw_.load(kTypeOf<T>, kLanes, index, caching), values.begin(),
                           [](const Operand& lane) { return Value<T>{lane}; });
    return values;
  }

  /// With Feature::kCacheHints, asks the last-level cache for the bytes around an element.
  void prefetch(const Index& index) const { raw_.prefetch(kTypeOf<T>, index); }

  [[nodiscard]] const RawArray& raw() const { return raw_; }

 private:
  RawArray raw_;
};

/// An array in global, local or private memory that the kernel may read and write.
template <Number T>
class Array : public In<T> {
 public:
  using In<T>::In;
  using In<T>::raw;

  void store(const Index& index, const Value<T>& value) const { store<1>(index, {value}); }

  template <std::size_t kLanes>
    requires Vectorisable<T, kLanes>
  void store(const Index& index, const std::array<Value<T>, kLanes>& values,
             const Caching& caching = {}) const {
    std::array<Operand, kLanes> lanes;
    std::ranges::transform(values, lanes.begin(), &Value<T>::operand);
    raw().store(lanes, index, caching);
  }

  /// The same memory with another element type. A barrier must part the uses of two types.
  template <Number Other>
  [[nodiscard]] Array<Other> as() const {
    return Array<Other>{raw()};
  }

  /// Each returns the element's old value. They take 32-bit integers; addition takes floats too.
  // NOLINTBEGIN(modernize-use-nodiscard): the old value is rarely wanted.
  Value<T> atomic_add(const Index& index, const Value<T>& value) const
    requires(std::floating_point<T> || sizeof(T) == 4)
  {
    return atomic(ir::Op::kAtomicAdd, index, value);
  }
  Value<T> atomic_max(const Index& index, const Value<T>& value) const
    requires(Integer<T> && sizeof(T) == 4)
  {
    return atomic(ir::Op::kAtomicMax, index, value);
  }
  Value<T> atomic_or(const Index& index, const Value<T>& value) const
    requires(Integer<T> && sizeof(T) == 4)
  {
    return atomic(ir::Op::kAtomicOr, index, value);
  }
  // NOLINTEND(modernize-use-nodiscard)

 private:
  [[nodiscard]] Value<T> atomic(ir::Op op, const Index& index, const Value<T>& value) const {
    return Value<T>{raw().atomic(op, index, value.operand())};
  }
};

/// A value of each item that can change inside a branch or loop, and be read after it.
template <Number T>
class Variable {
 public:
  Variable(Array<T> cell, const Value<T>& initial) : cell_{cell} { set(initial); }

  [[nodiscard]] Value<T> get() const { return cell_[0]; }
  void set(const Value<T>& value) const { cell_.store(0, value); }

 private:
  Array<T> cell_;
};

}  // namespace lehmer::kernel
