#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "feature.h"

/// What tracing records: a flat list of typed instructions with structured control flow.
namespace lehmer::kernel::ir {

enum class Type : std::uint8_t { kVoid, kBool, kI32, kU32, kI64, kU64, kF32, kF64 };

constexpr std::size_t size_of(Type type) {
  return type == Type::kI64 || type == Type::kU64 || type == Type::kF64 ? 8 : 4;
}

enum class Op : std::uint8_t {
  // Values that come from outside. `immediate` holds the bits, the parameter or the dimension.
  kConstant,
  kParameter,
  kLocalId,
  kGroupId,
  kGroupCount,
  // Arithmetic, as in C++ on the instruction's type.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kNegate,
  kMin,
  kMax,
  kFma,
  kMultiplyHigh,
  kAnd,
  kOr,
  kXor,
  kNot,
  kShiftLeft,
  kShiftRight,
  kSignExtend,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kSelect,
  kConvert,
  kBitCast,
  kHighHalf,
  kJoin,  ///< high, low
  kLane,  ///< Element `immediate` of a loaded vector.
  // Accesses take an index first, and reach vector number index + `immediate` of their array.
  kLoad,         ///< index
  kCachePolicy,  ///< keep
  kLoadHinted,   ///< index, policy
  // From here on, instructions have effects and keep their order.
  kLoadCoherent,   ///< index
  kStore,          ///< index, lanes...
  kStoreCoherent,  ///< index, lanes...
  kStoreHinted,    ///< index, lanes..., policy
  kAtomicAdd,      ///< index, value; gives the old value
  kAtomicMax,
  kAtomicOr,
  kPin,
  kShuffleUp,
  kBarrier,
  kSubgroupBarrier,
  kReleaseNextKernel,
  kAwaitPreviousKernel,
  kIf,    ///< condition
  kFor,   ///< begin, end, step; gives the counter
  kLoop,  ///< Repeats until a kBreakUnless directly inside it fails.
  kBreakUnless,
  kEnd,  ///< Closes the innermost kIf, kFor or kLoop.
};

constexpr bool has_effect(Op op) { return op >= Op::kLoadCoherent; }

/// An instruction's position in its kernel, which also names its value.
using Id = std::uint32_t;

enum class Space : std::uint8_t { kGlobal, kLocal, kPrivate };

/// An array: a parameter if global, else an entry of the kernel's `locals` or `privates`.
struct Place {
  Space space = Space::kGlobal;
  std::uint32_t number = 0;
};

struct Instruction {
  Op op = Op::kConstant;
  /// The type of the result; for an access, of each lane.
  Type type = Type::kVoid;
  std::vector<Id> operands{};
  std::uint64_t immediate = 0;
  Place place{};
  unsigned lanes = 1;
};

struct Parameter {
  enum class Kind : std::uint8_t { kScalar, kInput, kOutput };
  Kind kind = Kind::kScalar;
  Type type = Type::kVoid;
};

struct Storage {
  Type type = Type::kVoid;
  std::size_t count = 0;
};

/// Local arrays start on multiples of this, so that any vector access to them is aligned.
inline constexpr std::size_t kLocalAlignment = 16;

constexpr std::size_t aligned_bytes(const Storage& storage) {
  return (storage.count * size_of(storage.type) + kLocalAlignment - 1) / kLocalAlignment *
         kLocalAlignment;
}

/// A count of items or groups in up to three dimensions.
struct Extent {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  [[nodiscard]] constexpr std::uint64_t total() const { return std::uint64_t{x} * y * z; }
};

/// What is fixed before a kernel is traced.
struct Header {
  std::string name;
  Extent group_size{};
  Features features{};
  /// How many groups should fit on one compute unit; limits registers where a driver can. 0: any.
  unsigned resident_groups = 0;
};

struct Kernel {
  Header header;
  std::vector<Parameter> parameters{};
  std::vector<Storage> locals{};
  std::vector<Storage> privates{};
  /// Every operand comes before its user, and every value is used.
  std::vector<Instruction> instructions{};

  [[nodiscard]] std::size_t local_bytes() const;
  [[nodiscard]] bool uses(Op op) const;
  [[nodiscard]] bool uses(Type type) const;
};

}  // namespace lehmer::kernel::ir
