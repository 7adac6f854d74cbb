#pragma once

#include "value.h"

/// Calls of the device's maths library. They mean what OpenCL says, within its bounds of error.
namespace lehmer::kernel {

/// What a function gives on the host, for float or double. Only binary ones read `y`.
template <std::floating_point T>
T evaluate(ir::Function function, T x, double y);

template <std::floating_point T>
Value<T> call_function(ir::Function function, const Value<T>& x) {
  if (x.is_literal()) {
    return evaluate(function, x.literal(), 0);
  }
  return Value<T>{record(ir::Op::kUnaryFunction, kTypeOf<T>, {x.operand()},
                         static_cast<std::uint64_t>(function))};
}

template <std::floating_point T, Number Second>
Value<T> call_function(ir::Function function, const Value<T>& x, const Value<Second>& y) {
  if (x.is_literal() && y.is_literal()) {
    return evaluate(function, x.literal(), y.literal());
  }
  return Value<T>{record(ir::Op::kBinaryFunction, kTypeOf<T>, {x.operand(), y.operand()},
                         static_cast<std::uint64_t>(function))};
}

// clang-format off
template <std::floating_point T>
Value<T> fabs(const Value<T>& x) { return call_function(ir::Function::kFabs, x); }
template <std::floating_point T>
Value<T> floor(const Value<T>& x) { return call_function(ir::Function::kFloor, x); }
template <std::floating_point T>
Value<T> ceil(const Value<T>& x) { return call_function(ir::Function::kCeil, x); }
template <std::floating_point T>
Value<T> rint(const Value<T>& x) { return call_function(ir::Function::kRint, x); }
template <std::floating_point T>
Value<T> sqrt(const Value<T>& x) { return call_function(ir::Function::kSqrt, x); }
template <std::floating_point T>
Value<T> sin(const Value<T>& x) { return call_function(ir::Function::kSin, x); }
template <std::floating_point T>
Value<T> cos(const Value<T>& x) { return call_function(ir::Function::kCos, x); }
template <std::floating_point T>
Value<T> tan(const Value<T>& x) { return call_function(ir::Function::kTan, x); }
template <std::floating_point T>
Value<T> asin(const Value<T>& x) { return call_function(ir::Function::kAsin, x); }
template <std::floating_point T>
Value<T> acos(const Value<T>& x) { return call_function(ir::Function::kAcos, x); }
template <std::floating_point T>
Value<T> atan(const Value<T>& x) { return call_function(ir::Function::kAtan, x); }
template <std::floating_point T>
Value<T> tanh(const Value<T>& x) { return call_function(ir::Function::kTanh, x); }
template <std::floating_point T>
Value<T> exp(const Value<T>& x) { return call_function(ir::Function::kExp, x); }
template <std::floating_point T>
Value<T> exp2(const Value<T>& x) { return call_function(ir::Function::kExp2, x); }
template <std::floating_point T>
Value<T> log(const Value<T>& x) { return call_function(ir::Function::kLog, x); }
template <std::floating_point T>
Value<T> log2(const Value<T>& x) { return call_function(ir::Function::kLog2, x); }
// clang-format on

template <std::floating_point T>
Value<T> atan2(const Value<T>& y, const std::type_identity_t<Value<T>>& x) {
  return call_function(ir::Function::kAtan2, y, x);
}
template <std::floating_point T>
Value<T> pow(const Value<T>& x, const std::type_identity_t<Value<T>>& y) {
  return call_function(ir::Function::kPow, x, y);
}
/// exp(y log x), so NaN for a negative x.
template <std::floating_point T>
Value<T> powr(const Value<T>& x, const std::type_identity_t<Value<T>>& y) {
  return call_function(ir::Function::kPowr, x, y);
}
/// The n-th root; n may be negative.
template <std::floating_point T>
Value<T> rootn(const Value<T>& x, const I32& n) {
  return call_function(ir::Function::kRootn, x, n);
}

}  // namespace lehmer::kernel
