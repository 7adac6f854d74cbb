#include "maths.h"

#include <limits>

namespace lehmer::kernel {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

double host_rootn(double x, double n) {
  const bool is_even = std::fmod(n, 2) == 0;
  if (n == 0 || (x < 0 && is_even)) {
    return kNan;
  }
  const double size = std::fabs(x);
  double root = std::pow(size, 1 / n);
  if (root > 0 && std::isfinite(root)) {
    // What rounding took from 1/n would cost up to 236 ulp.
    root = std::fma(root, std::fma(-1 / n, n, 1) / n * std::log(size), root);
  }
  return is_even ? root : std::copysign(root, x);
}

}  // namespace

template <std::floating_point T>
T evaluate(ir::Function function, T x, double y) {
  using enum ir::Function;
  const auto second = static_cast<T>(y);
  switch (function) {
    case kFabs:
      return std::fabs(x);
    case kFloor:
      return std::floor(x);
    case kCeil:
      return std::ceil(x);
    case kRint:
      return std::rint(x);
    case kSqrt:
      return std::sqrt(x);
    case kSin:
      return std::sin(x);
    case kCos:
      return std::cos(x);
    case kTan:
      return std::tan(x);
    case kAsin:
      return std::asin(x);
    case kAcos:
      return std::acos(x);
    case kAtan:
      return std::atan(x);
    case kTanh:
      return std::tanh(x);
    case kExp:
      return std::exp(x);
    case kExp2:
      return std::exp2(x);
    case kLog:
      return std::log(x);
    case kLog2:
      return std::log2(x);
    case kAtan2:
      return std::atan2(x, second);
    case kPow:
      return std::pow(x, second);
    case kPowr:
      return std::isnan(second * std::log(x)) ? static_cast<T>(kNan)
                                              : std::pow(std::fabs(x), second);
    case kRootn:
      return static_cast<T>(host_rootn(x, y));
  }
  throw Misuse{"A maths function is unknown."};
}

template float evaluate(ir::Function function, float x, double y);
template double evaluate(ir::Function function, double x, double y);

}  // namespace lehmer::kernel
