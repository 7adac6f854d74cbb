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

constexpr bool is_float(Type type) { return type == Type::kF32 || type == Type::kF64; }

constexpr Feature native_atomic_add(Type type) {
  return type == Type::kF32 ? Feature::kAtomicAddF32 : Feature::kAtomicAddF64;
}

/// Those of the device's maths library. From kAtan2 on, they take two operands.
enum class Function : std::uint8_t {
  kFabs,
  kFloor,
  kCeil,
  kRint,
  kSqrt,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kTanh,
  kExp,
  kExp2,
  kLog,
  kLog2,
  kAtan2,
  kPow,
  kPowr,
  kRootn,
};

enum class Trait : std::uint8_t { kSubgroupWidth, kArchitecture, kAbiVersion };

/// What a kernel can ask about its device; 0 where the device has none, or does not say.
struct Traits {
  std::uint32_t subgroup_width = 0;
  /// NVIDIA: 90 for sm_90. AMD: 1000 major + 100 minor + stepping, so 9006 for gfx906.
  std::uint32_t architecture = 0;
  /// Of the binaries that its compiler makes: AMD's code object version, or a cubin's ELF ABI.
  std::uint32_t abi_version = 0;
};

enum class Maths : std::uint8_t {
  kStrict,   ///< Each operation is rounded as written.
  kRelaxed,  ///< The compiler may fuse, reorder, approximate, and assume that values are finite.
};

enum class Op : std::uint8_t {
  // Values that come from outside. `immediate` holds the bits, the parameter or the dimension.
  kConstant,
  kParameter,
  kLocalId,
  kGroupId,
  kGroupCount,
  kTrait,  ///< Becomes a constant when the kernel is built.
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
  kMultiplyAddWide,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kSelect,
  kConvert,
  kBitCast,
  kHighHalf,
  kJoin,           ///< high, low
  kUnaryFunction,  ///< `immediate` is the Function.
  kBinaryFunction,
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
  kPrefetch,       ///< index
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
constexpr bool is_store(Op op) { return op >= Op::kStore && op <= Op::kStoreHinted; }
constexpr bool opens_scope(Op op) { return op == Op::kIf || op == Op::kFor || op == Op::kLoop; }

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
  Maths maths = Maths::kStrict;
};

struct Kernel {
  Header header;
  std::vector<Parameter> parameters{};
  std::vector<Storage> locals{};
  std::vector<Storage> privates{};
  /// Every operand comes before its user, and every value is used.
  std::vector<Instruction> instructions{};
  /// The formats of its printf calls. If there are any, one parameter is the log; see printing.h.
  std::vector<std::string> formats{};

  [[nodiscard]] std::size_t local_bytes() const;
  [[nodiscard]] bool uses(Op op) const;
  [[nodiscard]] bool uses(Type type) const;
  [[nodiscard]] bool uses(Op op, Type type) const;
  [[nodiscard]] bool has_barriers() const;
  /// Whether an atomic addition of this type goes by compare-and-swap.
  [[nodiscard]] bool swaps_to_add(Type type) const;
};

/// The kernel, with constants in place of the traits that it reads.
Kernel with_traits(Kernel kernel, const Traits& traits);

}  // namespace lehmer::kernel::ir
