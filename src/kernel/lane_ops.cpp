#include "lane_ops.h"

#include <limits>
#include <utility>

#include "maths.h"

namespace lehmer::kernel::pool {
namespace {

using ir::Op;
using std::uint32_t;
using std::uint64_t;

template <class Function, class Result, class... In>
[[gnu::always_inline]] inline void loop(std::size_t count, Result* __restrict result,
                                        const In*... in) {
  for (std::size_t i = 0; i < count; ++i) {
    result[i] = Function{}(in[i]...);
  }
}

template <class Function, class... In>
[[gnu::always_inline]] inline void apply(const Lanes& lanes) {
  using Result = std::invoke_result_t<Function, In...>;
  const auto [first, second, third] = lanes.operands;
  auto* const result = static_cast<Result*>(lanes.result);
  using Types = std::tuple<In..., int, int>;
  const auto* const a = static_cast<const std::tuple_element_t<0, Types>*>(first);
  const auto* const b = static_cast<const std::tuple_element_t<1, Types>*>(second);
  const auto* const c = static_cast<const std::tuple_element_t<2, Types>*>(third);
  if constexpr (sizeof...(In) == 1) {
    loop<Function>(lanes.count, result, a);
  } else if constexpr (sizeof...(In) == 2) {
    loop<Function>(lanes.count, result, a, b);
  } else {
    loop<Function>(lanes.count, result, a, b, c);
  }
}

#ifdef __x86_64__
/// Plain x86-64 has no vector products or minima of integers, and calls the C library for each fma.
template <class Function, class... In>
[[gnu::target("avx2,fma")]] void apply_with_avx2(const Lanes& lanes) {
  apply<Function, In...>(lanes);
}
#endif

template <class... In, class Function>
LaneOp each(Function /*stateless*/) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return apply_with_avx2<Function, In...>;
  }
#endif
  return [](const Lanes& lanes) { apply<Function, In...>(lanes); };
}

template <class T, bool kIsBinary>
void call(const Lanes& lanes) {
  const auto function = static_cast<ir::Function>(lanes.immediate);
  const auto second = [&](std::size_t i) -> double {
    return !kIsBinary ? 0
           : function == ir::Function::kRootn
               ? static_cast<double>(static_cast<const std::int32_t*>(lanes.operands[1])[i])
               : static_cast<const T*>(lanes.operands[1])[i];
  };
  for (std::size_t i = 0; i < lanes.count; ++i) {
    static_cast<T*>(lanes.result)[i] =
        evaluate(function, static_cast<const T*>(lanes.operands[0])[i], second(i));
  }
}

template <class T>
constexpr uint32_t kCountMask = 8 * sizeof(T) - 1;

/// What depends only on the width of a type.
template <std::unsigned_integral T>
LaneOp on_bits(Op op) {
  switch (op) {
    case Op::kAnd:
      return each<T, T>(std::bit_and{});
    case Op::kOr:
      return each<T, T>(std::bit_or{});
    case Op::kXor:
      return each<T, T>(std::bit_xor{});
    case Op::kShiftLeft:
      return each<T, uint32_t>([](T a, uint32_t n) { return a << (n & kCountMask<T>); });
    case Op::kSelect:
      return each<Flag, T, T>(
          [](Flag condition, T yes, T no) { return condition != 0 ? yes : no; });
    case Op::kBitCast:
    case Op::kLane:
      return each<T>([](T a) { return a; });
    default:
      return nullptr;
  }
}

/// What is the same for signed and unsigned integers, which here wrap.
template <class T>
LaneOp signless(Op op) {
  switch (op) {
    case Op::kAdd:
      return each<T, T>(std::plus{});
    case Op::kSubtract:
      return each<T, T>(std::minus{});
    case Op::kMultiply:
      return each<T, T>(std::multiplies{});
    case Op::kNegate:
      return each<T>(std::negate{});
    case Op::kEqual:
      return each<T, T>([](T a, T b) -> Flag { return a == b; });
    case Op::kNotEqual:
      return each<T, T>([](T a, T b) -> Flag { return a != b; });
    default:
      return nullptr;
  }
}

/// 1 in place of a divisor that would trap.
template <class T>
T divisor(T a, T b) {
  const bool overflows = std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == T(-1);
  return b == 0 || overflows ? 1 : b;
}

template <std::integral T>
LaneOp of_kind(Op op) {
  switch (op) {
    case Op::kDivide:
      return each<T, T>([](T a, T b) { return a / divisor(a, b); });
    case Op::kRemainder:
      return each<T, T>([](T a, T b) { return a % divisor(a, b); });
    case Op::kShiftRight:
      return each<T, uint32_t>([](T a, uint32_t n) { return a >> (n & kCountMask<T>); });
    default:
      return signless<std::make_unsigned_t<T>>(op);
  }
}

template <std::floating_point T>
LaneOp of_kind(Op op) {
  switch (op) {
    case Op::kDivide:
      return each<T, T>(std::divides{});
    case Op::kFma:
      return each<T, T, T>([](T a, T b, T c) { return std::fma(a, b, c); });
    case Op::kUnaryFunction:
      return call<T, false>;
    case Op::kBinaryFunction:
      return call<T, true>;
    default:
      return signless<T>(op);
  }
}

template <class T>
LaneOp on_numbers(Op op, ir::Type result) {
  switch (op) {
    case Op::kMin:
      return each<T, T>([](T a, T b) { return b < a ? b : a; });
    case Op::kMax:
      return each<T, T>([](T a, T b) { return a < b ? b : a; });
    case Op::kLess:
      return each<T, T>([](T a, T b) -> Flag { return a < b; });
    case Op::kLessEqual:
      return each<T, T>([](T a, T b) -> Flag { return a <= b; });
    case Op::kConvert:
      return with_type(
          result, []<class To>(To) { return each<T>([](T a) { return static_cast<To>(a); }); });
    default:
      return of_kind<T>(op);
  }
}

}  // namespace

LaneOp lane_op(Op op, ir::Type result, ir::Type operand) {
  switch (op) {
    case Op::kNot:
      return each<Flag>([](Flag a) { return a ^ 1U; });
    case Op::kHighHalf:
      return each<uint64_t>([](uint64_t a) { return static_cast<uint32_t>(a >> 32U); });
    case Op::kJoin:
      return each<uint32_t, uint32_t>(
          [](uint64_t high, uint32_t low) { return high << 32U | low; });
    case Op::kMultiplyHigh:
      return each<uint64_t, uint64_t>([](uint64_t a, uint64_t b) {
        return static_cast<uint64_t>(__extension__ static_cast<unsigned __int128>(a) * b >> 64U);
      });
    default:
      break;
  }
  if (const LaneOp found =
          ir::size_of(result) == 8 ? on_bits<uint64_t>(op) : on_bits<uint32_t>(op)) {
    return found;
  }
  return with_type(operand, [&]<class T>(T) { return on_numbers<T>(op, result); });
}

}  // namespace lehmer::kernel::pool
