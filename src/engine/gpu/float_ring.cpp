#include <bit>

#include "arith/float_field.h"
#include "engine/gpu/ring_of.h"

namespace lehmer::gpu {
namespace {

using kernel::bit_cast;
using kernel::convert;
using kernel::F64;

constexpr std::uint32_t kSignBit = 1U << 31U;
constexpr std::uint32_t kFractionMask = (1U << 20U) - 1;  // In the high half of a double.
constexpr std::uint32_t kRounderBits = 51;

U32 high_half(const F64& x) { return kernel::high_half(bit_cast<std::uint64_t>(x)); }
U32 low_half(const F64& x) { return kernel::low_half(bit_cast<std::uint64_t>(x)); }
F64 with_high_half(const F64& x, const U32& high) {
  return bit_cast<double>(join(high, low_half(x)));
}

/// x times the power of two that brings it into [floor, 2 floor): one integer operation.
F64 in_octave(const F64& x, double floor, const U32& hidden_zero) {
  // An instruction takes only one literal, so the other has to come in a register.
  return with_high_half(x, (high_half(x) & kFractionMask) | (high_half(floor) + hidden_zero));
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
  /// The same table serves both factors and the product.
  static Field::Exact twist_scale(std::uint32_t divisor, Direction /*direction*/) {
    return 1 / std::cbrt(Field::Exact{1} * divisor);
  }
  static double entry(Field::Exact x) { return static_cast<double>(x); }
  static F64 negate_if(const Bool& condition, const F64& x) {
    if (condition.is_literal()) {
      return condition.literal() ? -x : x;
    }
    return with_high_half(x, high_half(x) ^ select(condition, U32{kSignBit}, U32{0}));
  }
};

/// A weight is held as {itself, its inverse}. All lie within one octave, and neighbouring phases
/// differ by far more than an ulp, so setting the exponent of a product undoes any wrap of phases.
class Fp64Ring final : public RingOf<Fp64Form> {
 public:
  [[nodiscard]] std::vector<std::uint32_t> weights(std::span<const std::uint32_t> phases,
                                                   std::uint32_t length,
                                                   bool by_column) const override {
    std::vector<double> entries;
    for (const std::uint32_t phase : phases) {
      // The inverse weight of word 0 is the only one at the open end of the octave.
      const Exact weight = Field::weight(phase, length);
      const double inverse =
          phase == 0 && by_column ? std::nextafter(1.0, 0.0) : Fp64Form::entry(1 / weight);
      entries.insert(entries.end(), {Fp64Form::entry(weight), inverse});
    }
    return as_words(entries);
  }

  [[nodiscard]] Element item_weight(const Element& a, const Element& b,
                                    const Bool& /*wrapped*/) const override {
    return wrap({unwrap(a).re * unwrap(b).re, unwrap(a).im * unwrap(b).im});
  }

  [[nodiscard]] Lane weigh(const Integer& word, const WordWeight& weight) const override {
    const F64 value = word.size() == 1 ? convert<double>(convert<std::int32_t>(word.limb(0)))
                                       : convert<double>(convert<std::int64_t>(word.two_limbs(0)));
    const F64 step = Fp64Form::entry(Field::weight(weight.step_phase, weight.length));
    return Fp64Form::wrap(value * in_octave(unwrap(weight.item).re * step, 1, weight.hidden_zero));
  }

  void lift(const Lane& lane, const WordWeight& weight, const Lifting& lifting, Congruence& known,
            Watch& watch) const override {
    const std::uint32_t scale = 1U << std::countr_zero(lifting.scale);
    const F64 value = scale == lifting.scale
                          ? Fp64Form::unwrap(lane)
                          : Fp64Form::unwrap(lane) * (static_cast<double>(scale) / lifting.scale);
    const F64 step = Fp64Form::entry(1 / Field::weight(weight.step_phase, weight.length));
    const auto rounded = arith::round_product<double>(
        value, in_octave(unwrap(weight.item).im * step, 0.5 / scale, weight.hidden_zero));

    watch.round_off.see(high_half(rounded.error));
    watch.range.see(high_half(value));
    watch.range_limit =
        high_half(std::exp2(std::min(lifting.range_log2, kRounderBits - 0.01)) * scale).literal();

    const U32 rounder = lifting.bits <= kRounderBits ? U32{} : high_half(arith::kRounder<double>);
    known.value = Integer{{low_half(rounded.biased), high_half(rounded.biased) - rounder}};
  }
};

}  // namespace

std::shared_ptr<const Ring> make_fp64_ring() { return std::make_shared<Fp64Ring>(); }

double round_off_from_key(std::uint32_t key) {
  const auto error = std::bit_cast<double>(std::uint64_t{key} << 32U);
  return error < 0.5 ? error : 0.5;
}

}  // namespace lehmer::gpu
