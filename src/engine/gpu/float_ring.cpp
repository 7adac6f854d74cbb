#include <bit>

#include "arith/float_field.h"
#include "engine/gpu/ring_of.h"

namespace lehmer::gpu {
namespace {

using kernel::bit_cast;
using kernel::convert;
using kernel::F32;
using kernel::F64;
using kernel::Value;

// The 32 bits of a number that hold its sign and exponent.
U32 top_bits(const F64& x) { return high_half(bit_cast<std::uint64_t>(x)); }
U32 top_bits(const F32& x) { return bit_cast<std::uint32_t>(x); }
F64 with_top_bits(const F64& x, const U32& bits) {
  return bit_cast<double>(join(bits, low_half(bit_cast<std::uint64_t>(x))));
}
F32 with_top_bits(const F32& /*x*/, const U32& bits) { return bit_cast<float>(bits); }

/// A number that may know itself as a sum of products. A butterfly then adds those straight to its
/// other input, which saves an operation.
template <class Scalar>
class FusingSummand : public Value<Scalar> {
  using Real = Value<Scalar>;

 public:
  using Real::Real;
  // NOLINTNEXTLINE(google-explicit-constructor): it stands wherever a plain number does.
  FusingSummand(const Real& value) : Real{value} {}

  static FusingSummand of(const Lane& lane) {
    FusingSummand result{Real{lane.operand}};
    result.products_ = lane.products;
    return result;
  }

  friend FusingSummand operator+(const FusingSummand& a, const FusingSummand& b) {
    Real sum = b.products_.empty() ? a.plain() + b.plain() : a.plain();
    for (const auto& [x, y] : b.products_) {
      sum = fma(Real{x}, Real{y}, sum);
    }
    return sum;
  }
  /// Compilers merge the sum that this repeats.
  friend FusingSummand operator-(const FusingSummand& a, const FusingSummand& b) {
    if (b.products_.size() == 1) {
      return fma(-Real{b.products_[0][0]}, Real{b.products_[0][1]}, a.plain());
    }
    return b.products_.empty() ? a.plain() - b.plain() : fma(Real{2}, a.plain(), -(a + b).plain());
  }
  friend FusingSummand operator-(const FusingSummand& a) { return -a.plain(); }

 private:
  [[nodiscard]] const Real& plain() const { return *this; }

  std::vector<std::array<kernel::Operand, 2>> products_;
};

template <class Scalar>
struct FloatForm {
  using Field = arith::FloatField<Scalar>;
  using Real = Value<Scalar>;
  using Summand = FusingSummand<Scalar>;
  using Stored = Scalar;
  using Exact = typename Field::Exact;

  /// The square of a transform of 50-bit words would overflow a float, so products are scaled down.
  static constexpr Exact kProductGain = sizeof(Scalar) == 4 ? 0x1p-30 : 1;

  static constexpr Exact kResting = 1;

  static constexpr bool has_radix(int radix) {
    return sizeof(Scalar) == 8 || static_cast<std::uint32_t>(radix) <= kLargestModularRadix;
  }
  static Lane wrap(const Real& x) { return {x.operand()}; }
  static Real unwrap(const Lane& lane) { return Real{lane.operand}; }
  static Real loaded(const Real& x, Tightness /*tightness*/) { return x; }
  static Real storable(const Real& x, Tightness /*tightness*/) { return x; }
  /// The same table serves both factors and the product.
  static Exact twist_scale(const RootScale& scale, Direction /*direction*/) {
    return std::cbrt(kProductGain / scale.divisor) / scale.gain;
  }
  static Scalar entry(Exact x) { return static_cast<Scalar>(x); }
  static Real negate_if(const Bool& condition, const Real& x) {
    if (condition.is_literal()) {
      return condition.literal() ? -x : x;
    }
    return with_top_bits(x, top_bits(x) ^ select(condition, U32{1U << 31U}, U32{0}));
  }
};

/// A weight is held as {itself, its inverse}. In a tuple of rings this one comes last, and tells
/// how many times the product of the moduli fits in a coefficient.
template <class Scalar>
class FloatRing final : public RingOf<FloatForm<Scalar>> {
  using Form = FloatForm<Scalar>;
  using Field = typename Form::Field;
  using Real = typename Form::Real;
  using Exact = typename Form::Exact;

  /// All weights lie in one octave. In doubles those of neighbouring phases differ by far more than
  /// an ulp, so setting the exponent of a product undoes any wrap of phases, with no test.
  static constexpr bool kSetsOctave = sizeof(Scalar) == 8;
  /// A fused difference inherits the sum's rounding, and FP32 has no accuracy to spare.
  static constexpr bool kFuses = sizeof(Scalar) == 8;
  static constexpr int kRounderBits = std::numeric_limits<Scalar>::digits - 2;

 public:
  [[nodiscard]] std::vector<std::uint32_t> weights(std::span<const std::uint32_t> phases,
                                                   std::uint32_t length,
                                                   bool by_column) const override {
    std::vector<Scalar> entries;
    for (const std::uint32_t phase : phases) {
      // The inverse weight of word 0 is the only one at the open end of its octave.
      const Exact weight = Field::weight(phase, length);
      const bool at_end = kSetsOctave && phase == 0 && by_column;
      entries.insert(entries.end(),
                     {Form::entry(weight),
                      at_end ? std::nextafter(Scalar{1}, Scalar{0}) : Form::entry(1 / weight)});
    }
    return this->as_words(entries);
  }

  [[nodiscard]] Element multiply(const Element& a, const Element& b) const override {
    Element product = RingOf<Form>::multiply(a, b);
    if constexpr (kFuses) {
      product.re.products = {{a.re.operand, b.re.operand},
                             {(-Form::unwrap(a.im)).operand(), b.im.operand}};
      product.im.products = {{a.im.operand, b.re.operand}, {a.re.operand, b.im.operand}};
    }
    return product;
  }

  [[nodiscard]] Element item_weight(const Element& a, const Element& b,
                                    const Bool& wrapped) const override {
    const auto product = [&](const Lane& x, const Lane& y, Scalar if_wrapped) {
      const Real plain = Form::unwrap(x) * Form::unwrap(y);
      return Form::wrap(kSetsOctave ? plain : select(wrapped, plain * if_wrapped, plain));
    };
    return {product(a.re, b.re, 0.5), product(a.im, b.im, 2)};
  }

  [[nodiscard]] Element times_weight(const Element& value, const Element& weight,
                                     Direction direction) const override {
    return this->wrap(this->unwrap(value) * word_weight({weight, 0, 1, false, 0U}, direction, 1));
  }

  [[nodiscard]] Lane weigh(const Integer& word, const WordWeight& weight) const override {
    const Real value = word.size() == 1 ? convert<Scalar>(convert<std::int32_t>(word.limb(0)))
                                        : convert<Scalar>(convert<std::int64_t>(word.two_limbs(0)));
    const Real factor = word_weight(weight, Direction::kForward, 1);
    Lane product = Form::wrap(value * factor);
    if constexpr (kFuses) {
      product.products = {{value.operand(), factor.operand()}};
    }
    return product;
  }

  void lift(const Lane& lane, const WordWeight& weight, const Lifting& lifting, MixedRadix& known,
            Watch& watch) const override {
    // The powers of two in the scale and in the moduli cost nothing inside the weight.
    const std::uint32_t twos = 1U << std::countr_zero(lifting.scale);
    const Exact scale =
        std::ldexp(twos * (lifting.of_product ? Form::kProductGain : 1), known.modulus_log2());
    const Real value = twos == lifting.scale
                           ? Form::unwrap(lane)
                           : Form::unwrap(lane) * Form::entry(Exact{1} * twos / lifting.scale);
    const Real unweight = word_weight(weight, Direction::kInverse, 1 / scale);
    const auto rounded = known.digits.empty() ? arith::round_product<Scalar>(value, unweight)
                                              : arith::round_product<Scalar>(
                                                    less_known(value * unweight, known), Real{1});

    const double range_log2 =
        std::min(lifting.range_log2 - known.modulus_log2(), kRounderBits - 0.01) -
        lifting.lost_log2;
    watch.round_off.see(top_bits(rounded.error));
    watch.range.see(top_bits(value));
    watch.range_limit = top_bits(Real{Form::entry(std::exp2(range_log2) * scale)}).literal();

    const U32 rounder = top_bits(Real{arith::kRounder<Scalar>});
    if constexpr (sizeof(Scalar) == 4) {
      known.digits.push_back({Integer{{top_bits(rounded.biased) - rounder}}});
    } else {
      const bool rounder_unseen = known.digits.empty() && lifting.bits <= kRounderBits;
      known.digits.push_back(
          {Integer{{low_half(bit_cast<std::uint64_t>(rounded.biased)),
                    top_bits(rounded.biased) - (rounder_unseen ? U32{} : rounder)}}});
    }
  }

  [[nodiscard]] double round_off(std::uint32_t key) const override {
    const double error = with_top_bits(Real{0}, key).literal();
    return error < 0.5 ? error : 0.5;
  }

 private:
  /// The weight or its inverse, times a power of two.
  static Real word_weight(const WordWeight& weight, Direction direction, Exact factor) {
    const bool forward = direction == Direction::kForward;
    const Exact step = std::pow(Field::weight(weight.step_phase, weight.length), forward ? 1 : -1);
    const Exact plain = step * factor;
    const Real constant = select(weight.wraps, Real{Form::entry(forward ? plain / 2 : plain * 2)},
                                 Real{Form::entry(plain)});
    if (!weight.item) {
      return constant;
    }
    const Real item = Form::unwrap(forward ? weight.item->re : weight.item->im);
    if constexpr (kSetsOctave) {
      // An instruction takes only one literal, so the exponent has to come in a register.
      constexpr std::uint32_t kFractionMask = (1U << 20U) - 1;
      const Real product = item * Form::entry(step);
      const U32 exponent =
          top_bits(Real{Form::entry(forward ? factor : factor / 2)}) + weight.hidden_zero;
      return with_top_bits(product, (top_bits(product) & kFractionMask) | exponent);
    } else {
      return item * constant;
    }
  }

  /// (coefficient - known) / moduli, from the coefficient over 2^modulus_log2. Of what is known,
  /// only the top limb of the last digit is large enough to matter.
  static Real less_known(const Real& quotient, const MixedRadix& known) {
    Exact correction = 1;
    for (const MixedRadix::Digit& digit : known.digits) {
      correction /= 1 - std::ldexp(Exact{1}, -digit.modulus_log2);
    }
    const auto& [value, bits] = known.digits.back();
    const Real top = convert<Scalar>(convert<std::int32_t>(value.limb(value.size() - 1)));
    const int below_top = static_cast<int>((value.size() - 1) * Integer::kLimbBits);
    return fma(quotient, Real{Form::entry(correction)},
               top * Form::entry(-std::ldexp(correction, below_top - bits)));
  }
};

}  // namespace

std::shared_ptr<const Ring> make_fp32_ring() { return std::make_shared<FloatRing<float>>(); }
std::shared_ptr<const Ring> make_fp64_ring() { return std::make_shared<FloatRing<double>>(); }

}  // namespace lehmer::gpu
