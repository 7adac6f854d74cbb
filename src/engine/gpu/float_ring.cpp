#include <bit>

#include "arith/float_field.h"
#include "engine/gpu/ring_of.h"

namespace lehmer::gpu {
namespace {

using kernel::bit_cast;
using kernel::convert;
using kernel::F64;

constexpr std::uint32_t kExponentUnit = 1U << 20U;  // In the high half of a double.
constexpr std::uint32_t kSignBit = 1U << 31U;
constexpr std::uint32_t kRounderBits = 51;

U32 high_half(const F64& x) { return convert<std::uint32_t>(bit_cast<std::uint64_t>(x) >> 32U); }

F64 with_high_half(const F64& x, const U32& high) {
  return bit_cast<double>(kernel::join(high, convert<std::uint32_t>(bit_cast<std::uint64_t>(x))));
}

/// x 2^log2 where the condition holds, else x; one integer operation.
F64 scale_if(const Bool& condition, const F64& x, int log2) {
  const U32 high = high_half(x);
  return with_high_half(x, select(condition, high + log2 * kExponentUnit, high));
}

/// Grows with |x|, and is largest for a NaN, which a floating-point maximum would drop.
U32 magnitude_key(const F64& x) {
  const U32 high = high_half(x);
  return high + high;
}

struct Fp64Form {
  using Field = arith::Fp64;
  using Real = F64;
  using Stored = double;

  static constexpr bool has_radix(int /*radix*/) { return true; }
  static Lane wrap(const F64& x) { return {x.operand()}; }
  static F64 unwrap(const Lane& lane) { return F64{lane.operand}; }
  static F64 loaded(const F64& x) { return x; }
  static F64 storable(const F64& x) { return x; }
  static double entry(Field::Exact x) { return static_cast<double>(x); }
  static F64 negate_if(const Bool& condition, const F64& x) {
    if (condition.is_literal()) {
      return condition.literal() ? -x : x;
    }
    return with_high_half(x, high_half(x) ^ select(condition, U32{kSignBit}, U32{0}));
  }
};

/// A weight is held as {itself, its inverse}.
class Fp64Ring final : public RingOf<Fp64Form> {
 public:
  [[nodiscard]] std::vector<std::uint32_t> weights(std::span<const std::uint32_t> phases,
                                                   std::uint32_t length) const override {
    std::vector<double> entries;
    for (const std::uint32_t phase : phases) {
      const Exact weight = Field::weight(phase, length);
      entries.insert(entries.end(), {Fp64Form::entry(weight), Fp64Form::entry(1 / weight)});
    }
    return as_words(entries);
  }

  [[nodiscard]] Element item_weight(const Element& a, const Element& b,
                                    const Bool& wrapped) const override {
    const Complex x = unwrap(a);
    const Complex y = unwrap(b);
    return wrap({scale_if(wrapped, x.re * y.re, -1), scale_if(wrapped, x.im * y.im, 1)});
  }

  [[nodiscard]] Lane weigh(const Integer& word, const WordWeight& weight) const override {
    const F64 value = word.size() == 1 ? convert<double>(convert<std::int32_t>(word.limb(0)))
                                       : convert<double>(convert<std::int64_t>(word.two_limbs(0)));
    const F64 item = scale_if(weight.wraps, unwrap(weight.item).re, -1);
    const F64 step = Fp64Form::entry(Field::weight(weight.step_phase, weight.length));
    return Fp64Form::wrap(value * (item * step));
  }

  void lift(const Lane& lane, const WordWeight& weight, const Lifting& lifting, Congruence& known,
            Watch& watch) const override {
    const F64 value = Fp64Form::unwrap(lane);
    const F64 item = scale_if(weight.wraps, unwrap(weight.item).im, 1);
    const F64 step =
        Fp64Form::entry(1 / Field::weight(weight.step_phase, weight.length) / lifting.scale);
    const auto rounded = arith::round_product<double>(value, item * step);

    const double range = std::exp2(std::min(lifting.range_log2, kRounderBits - 0.01));
    watch.round_off = max(watch.round_off, magnitude_key(rounded.error));
    watch.range = max(watch.range, magnitude_key(value));
    watch.range_limit = magnitude_key(range * lifting.scale).literal();

    const U32 rounder = lifting.bits <= kRounderBits ? U32{} : high_half(arith::kRounder<double>);
    known.value = Integer{{convert<std::uint32_t>(bit_cast<std::uint64_t>(rounded.biased)),
                           high_half(rounded.biased) - rounder}};
  }
};

}  // namespace

std::shared_ptr<const Ring> make_fp64_ring() { return std::make_shared<Fp64Ring>(); }

double round_off_from_key(std::uint32_t key) {
  const auto error = std::bit_cast<double>(std::uint64_t{key} << 31U);
  return error < 0.5 ? error : 0.5;
}

}  // namespace lehmer::gpu
