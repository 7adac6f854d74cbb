#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <type_traits>

#include "tracer.h"

namespace lehmer::kernel {

template <class T>
inline constexpr ir::Type kTypeOf = std::same_as<T, bool>            ? ir::Type::kBool
                                    : std::same_as<T, std::int32_t>  ? ir::Type::kI32
                                    : std::same_as<T, std::uint32_t> ? ir::Type::kU32
                                    : std::same_as<T, std::int64_t>  ? ir::Type::kI64
                                    : std::same_as<T, std::uint64_t> ? ir::Type::kU64
                                    : std::same_as<T, float>         ? ir::Type::kF32
                                    : std::same_as<T, double>        ? ir::Type::kF64
                                                                     : ir::Type::kVoid;

template <class T>
concept Scalar = kTypeOf<T> != ir::Type::kVoid;
template <class T>
concept Number = Scalar<T> && !std::same_as<T, bool>;
template <class T>
concept Integer = Number<T> && std::integral<T>;

/// A value without its C++ type: an instruction of a tracer, or a literal that has no tracer yet.
struct Operand {
  Tracer* tracer = nullptr;
  std::uint64_t id_or_bits = 0;
  ir::Type type = ir::Type::kVoid;

  /// Its instruction in `target`, recorded now if it is a literal.
  [[nodiscard]] ir::Id id_in(Tracer& target) const;
};

/// Records an operation, of whose operands at least one is traced.
Operand record(ir::Op op, ir::Type type, std::initializer_list<Operand> operands,
               std::uint64_t immediate = 0);

/// A number that exists when the kernel runs. Arithmetic on it is recorded, and means what it
/// means on T. There are no implicit conversions between values, and none to bool.
template <Scalar T>
class Value {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint8_t>>;
  using Shift = Value<std::uint32_t>;

 public:
  Value() : Value{T{}} {}
  // NOLINTNEXTLINE(google-explicit-constructor): a literal stands wherever a value may.
  Value(T literal) : operand_{nullptr, std::bit_cast<Bits>(literal), kTypeOf<T>} {}
  explicit Value(Operand operand) : operand_{operand} {}

  [[nodiscard]] const Operand& operand() const { return operand_; }
  /// Whether the value is known while tracing.
  [[nodiscard]] bool is_literal() const { return operand_.tracer == nullptr; }
  [[nodiscard]] T literal() const {
    return std::bit_cast<T>(static_cast<Bits>(operand_.id_or_bits));
  }

  /// `op` on the operands, or `fold` on them at once if all are literals.
  template <class Fold, class... Operands>
  static Value apply(ir::Op op, Fold fold, const Operands&... operands) {
    if ((operands.is_literal() && ...)) {
      return static_cast<T>(fold(operands.literal()...));
    }
    return Value{record(op, kTypeOf<T>, {operands.operand()...})};
  }

  friend Value operator+(const Value& a, const Value& b)
    requires Number<T>
  {
    return a.is(0) ? b : b.is(0) ? a : apply(ir::Op::kAdd, std::plus{}, a, b);
  }
  friend Value operator-(const Value& a, const Value& b)
    requires Number<T>
  {
    return b.is(0) ? a : apply(ir::Op::kSubtract, std::minus{}, a, b);
  }
  friend Value operator*(const Value& a, const Value& b)
    requires Number<T>
  {
    if (a.is(0) || b.is(1)) {
      return a;
    }
    return b.is(0) || a.is(1) ? b : apply(ir::Op::kMultiply, std::multiplies{}, a, b);
  }
  friend Value operator/(const Value& a, const Value& b)
    requires Number<T>
  {
    return b.divisor().is(1) ? a : apply(ir::Op::kDivide, std::divides{}, a, b);
  }
  friend Value operator%(const Value& a, const Value& b)
    requires Integer<T>
  {
    return b.divisor().is(1) ? Value{} : apply(ir::Op::kRemainder, std::modulus{}, a, b);
  }
  friend Value operator-(const Value& a)
    requires Number<T>
  {
    return apply(ir::Op::kNegate, std::negate{}, a);
  }
  friend Value operator&(const Value& a, const Value& b)
    requires std::integral<T>
  {
    return apply(ir::Op::kAnd, std::bit_and{}, a, b);
  }
  friend Value operator|(const Value& a, const Value& b)
    requires std::integral<T>
  {
    return a.is(0) ? b : b.is(0) ? a : apply(ir::Op::kOr, std::bit_or{}, a, b);
  }
  friend Value operator^(const Value& a, const Value& b)
    requires std::integral<T>
  {
    return apply(ir::Op::kXor, std::bit_xor{}, a, b);
  }
  friend Value operator~(const Value& a)
    requires Integer<T>
  {
    return a ^ static_cast<T>(~T{});
  }
  friend Value operator!(const Value& a)
    requires std::same_as<T, bool>
  {
    return apply(ir::Op::kNot, std::logical_not{}, a);
  }
  /// The count must be below the width of T.
  friend Value operator<<(const Value& a, const Shift& count)
    requires Integer<T>
  {
    return apply(ir::Op::kShiftLeft, [](T x, std::uint32_t n) { return x << n; }, a, count);
  }
  friend Value operator>>(const Value& a, const Shift& count)
    requires Integer<T>
  {
    return apply(ir::Op::kShiftRight, [](T x, std::uint32_t n) { return x >> n; }, a, count);
  }

  friend Value<bool> operator==(const Value& a, const Value& b) {
    return Value<bool>::apply(ir::Op::kEqual, std::equal_to{}, a, b);
  }
  friend Value<bool> operator!=(const Value& a, const Value& b) {
    return Value<bool>::apply(ir::Op::kNotEqual, std::not_equal_to{}, a, b);
  }
  friend Value<bool> operator<(const Value& a, const Value& b)
    requires Number<T>
  {
    return Value<bool>::apply(ir::Op::kLess, std::less{}, a, b);
  }
  friend Value<bool> operator<=(const Value& a, const Value& b)
    requires Number<T>
  {
    return Value<bool>::apply(ir::Op::kLessEqual, std::less_equal{}, a, b);
  }
  friend Value<bool> operator>(const Value& a, const Value& b)
    requires Number<T>
  {
    return b < a;
  }
  friend Value<bool> operator>=(const Value& a, const Value& b)
    requires Number<T>
  {
    return b <= a;
  }

  friend Value min(const Value& a, const Value& b)
    requires Number<T>
  {
    return apply(ir::Op::kMin, [](T x, T y) { return std::min(x, y); }, a, b);
  }
  friend Value max(const Value& a, const Value& b)
    requires Number<T>
  {
    return apply(ir::Op::kMax, [](T x, T y) { return std::max(x, y); }, a, b);
  }
  /// a * b + c, rounded once. Products and sums are never fused otherwise.
  friend Value fma(const Value& a, const Value& b, const Value& c)
    requires std::floating_point<T>
  {
    return apply(ir::Op::kFma, [](T x, T y, T z) { return std::fma(x, y, z); }, a, b, c);
  }
  friend Value select(const Value<bool>& condition, const Value& yes, const Value& no) {
    if (condition.is_literal()) {
      return condition.literal() ? yes : no;
    }
    return Value{
        record(ir::Op::kSelect, kTypeOf<T>, {condition.operand(), yes.operand_, no.operand_})};
  }

 private:
  /// Only for integers: with floats, identities such as x + 0 = x fail for -0 and NaN.
  [[nodiscard]] bool is(int number) const {
    return std::integral<T> && is_literal() && literal() == static_cast<T>(number);
  }
  [[nodiscard]] const Value& divisor() const {
    if (is(0)) {
      throw Misuse{"A kernel divides an integer by zero."};
    }
    return *this;
  }

  Operand operand_;
};

using Bool = Value<bool>;
using I32 = Value<std::int32_t>;
using U32 = Value<std::uint32_t>;
using I64 = Value<std::int64_t>;
using U64 = Value<std::uint64_t>;
using F32 = Value<float>;
using F64 = Value<double>;

/// As static_cast.
template <Number To, Scalar From>
Value<To> convert(const Value<From>& value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else {
    return Value<To>::apply(ir::Op::kConvert, std::identity{}, value);
  }
}

/// As std::bit_cast.
template <Number To, Number From>
  requires(sizeof(To) == sizeof(From))
Value<To> bit_cast(const Value<From>& value) {
  return Value<To>::apply(ir::Op::kBitCast, [](From x) { return std::bit_cast<To>(x); }, value);
}

/// high 2^32 + low, and its parts.
U64 join(const U32& high, const U32& low);
U32 high_half(const U64& value);
inline U32 low_half(const U64& value) { return convert<std::uint32_t>(value); }

/// The high half of the 128-bit product.
U64 multiply_high(const U64& a, const U64& b);

/// a b + c, with the whole 64-bit product.
U64 multiply_add_wide(const U32& a, const U32& b, const U64& c);
I64 multiply_add_wide(const I32& a, const I32& b, const I64& c);

/// The low `bits` bits of `value` as a signed number; `bits` lies in [1, 32].
I32 sign_extend(const I32& value, const U32& bits);

}  // namespace lehmer::kernel
