#include "engine/gpu/modular.h"
#include "engine/gpu/ring_of.h"

namespace lehmer::gpu {
namespace {

template <int kQ>
struct ModularForm {
  using Field = arith::MersenneField<kQ>;
  using Real = Modular<kQ>;
  using Summand = Real;
  using Stored = typename Real::Word;
  using Bits = typename Real::Bits;
  using Exact = typename Field::Exact;

  static constexpr Exact kProductGain{1};
  static constexpr Exact kResting{0x9e3779b97f4a7c15};

  static constexpr bool has_radix(int radix) {
    const auto length = static_cast<std::uint32_t>(radix);
    return length <= kLargestModularRadix &&
           Field::kOddOrder % (length >> std::countr_zero(length)) == 0;
  }
  static Lane wrap(const Real& x) { return x.lane(); }
  static Real unwrap(const Lane& lane) { return Real::of(lane); }

  /// A 31-bit residue must be reduced before any use, so nothing is gained by storing it loose.
  static Real loaded(const Bits& bits, Tightness tightness) {
    if (tightness == Tightness::kExact) {
      return {bits, 0, Real::kModulus};
    }
    return {bits, 0,
            tightness == Tightness::kLoose && kQ == 61 ? Real::kLargestWord : Real::kReduced};
  }
  static Bits storable(const Real& x, Tightness tightness) {
    return (tightness == Tightness::kLoose && kQ == 61 ? x.natural() : x.reduced()).bits();
  }
  static Exact twist_scale(const RootScale& scale, Direction direction) {
    return direction == Direction::kForward ? Exact{1}
                                            : Exact{1} / (Exact{scale.divisor} * kResting);
  }
  static Stored entry(Exact x) { return static_cast<Stored>(x.value()); }

  static Real negate_if(const Bool& condition, const Real& x) {
    if (condition.is_literal()) {
      return condition.literal() ? -x : x;
    }
    const Real yes = (-x.reduced()).natural();
    const Real no = x.reduced();
    return {select(condition, yes.bits(), no.bits()), 0, std::max(yes.highest(), no.highest())};
  }
};

/// A weight is held as the two counts that rotate by it and by its inverse, each below kQ.
template <int kQ>
class ModularRing final : public RingOf<ModularForm<kQ>> {
  using Form = ModularForm<kQ>;
  using Field = typename Form::Field;
  using Real = typename Form::Real;
  using Exact = typename Form::Exact;

 public:
  [[nodiscard]] std::vector<std::uint32_t> weights(std::span<const std::uint32_t> phases,
                                                   std::uint32_t length,
                                                   bool /*by_column*/) const override {
    std::vector<typename Form::Stored> entries;
    for (const std::uint32_t phase : phases) {
      const std::uint32_t shift = Field::weight_shift(phase, length);
      entries.insert(entries.end(), {shift, (kQ - shift) % kQ});
    }
    return this->as_words(entries);
  }

  /// An element's worth of each prepared root, and after all those what is left of each.
  [[nodiscard]] std::vector<std::uint32_t> factors(
      std::vector<std::uint32_t> roots) const override {
    const std::size_t count = roots.size() / kElementWords;
    std::vector<std::uint32_t> entries((kElementWords + kExtraWords) * count);
    for (std::size_t i = 0; i < count; ++i) {
      std::array<typename Form::Stored, 2> root{};
      std::memcpy(root.data(), &roots[i * kElementWords], sizeof root);
      const auto limbs = Real::prepare({Exact{root[0]}, Exact{root[1]}});
      std::copy_n(limbs.begin(), kElementWords, &entries[kElementWords * i]);
      std::copy_n(limbs.begin() + kElementWords, kExtraWords,
                  entries.data() + kElementWords * count + kExtraWords * i);
    }
    return entries;
  }

  [[nodiscard]] Element times_factor(const Element& value, const FactorTable& table,
                                     const kernel::Index& index) const override {
    using Limb = typename Prepared::value_type;
    const kernel::In<Limb> entries{table.array};
    std::array<kernel::Value<Limb>, kElementWords + kExtraWords> limbs;
    std::ranges::copy(entries.template load<kElementWords>(index.plus(table.start)), limbs.begin());
    if constexpr (kExtraWords != 0) {
      const std::uint32_t start = (table.start + table.count) * (kElementWords / kExtraWords);
      std::ranges::copy(entries.template load<kExtraWords>(index.plus(start)),
                        &limbs[kElementWords]);
    }
    return this->wrap(Real::times_prepared(this->unwrap(value), limbs));
  }

  [[nodiscard]] Element item_weight(const Element& a, const Element& b,
                                    const Bool& wrapped) const override {
    const auto count = [](const Lane& lane) {
      return kernel::convert<std::uint32_t>(typename Form::Bits{lane.operand});
    };
    const U32 forward =
        add_counts(add_counts(count(a.re), count(b.re)), select(wrapped, U32{kQ - 1}, U32{0}));
    return {{forward.operand()}, {add_counts(kQ - forward, 0U).operand()}};
  }

  [[nodiscard]] Lane weigh(const Integer& word, const WordWeight& weight) const override {
    const std::uint32_t step = Field::weight_shift(weight.step_phase, weight.length);
    const U32 count = add_counts(U32{weight.item->re.operand},
                                 select(weight.wraps, U32{(step + kQ - 1) % kQ}, U32{step}));
    return Form::wrap(residue_of(word).rotated(count, kQ - 1));
  }

  void lift(const Lane& lane, const WordWeight& weight, const Lifting& lifting, MixedRadix& known,
            Watch& watch) const override {
    const auto twos = static_cast<std::uint32_t>(std::countr_zero(lifting.scale));
    const std::uint32_t step =
        (2 * kQ - Field::weight_shift(weight.step_phase, weight.length) - twos) % kQ;
    const U32 count = add_counts(U32{weight.item->im.operand},
                                 select(weight.wraps, U32{(step + 1) % kQ}, U32{step}));
    Real digit =
        (Form::unwrap(lane) * Real{Exact{1} / Exact{lifting.scale >> twos}}).rotated(count, kQ - 1);
    // Garner's rule. Only M31 can come before M61, and its inverse there is 2^31 + 1.
    if (!known.digits.empty()) {
      const Real difference = digit - residue_of(known.digits.front().value);
      digit = difference.rotated(31U, 31) + difference;
    }
    const auto bits = digit.balanced();
    Integer value;
    if constexpr (kQ == 31) {
      value = Integer{{bits}};
    } else {
      value = Integer{kernel::convert<std::int64_t>(bits)};
    }
    if (lifting.is_last) {
      const I32 top = kernel::convert<std::int32_t>(value.limb(value.size() - 1));
      watch.round_off.positive = max(max(watch.round_off.positive, top), -top);
      watch.range = watch.round_off;
      const double range_log2 =
          lifting.unweighted_range_log2 - known.modulus_log2() - kBitsBelowTop;
      watch.range_limit = static_cast<std::uint32_t>(std::exp2(std::min(range_log2, 31.0)));
    }
    known.digits.push_back({value, kQ});
  }

  /// The last digit's share of its modulus, which plays the part of round-off: at a half it wraps.
  [[nodiscard]] double round_off(std::uint32_t key) const override {
    return std::min(0.5, std::ldexp(key, kBitsBelowTop - kQ));
  }

 private:
  using Prepared = decltype(Real::prepare({}));
  static constexpr std::size_t kElementWords = 2 * sizeof(typename Form::Stored) / 4;
  static constexpr std::size_t kExtraWords = std::tuple_size_v<Prepared> - kElementWords;
  static constexpr int kBitsBelowTop = kQ / 32 * 32;

  /// (a + b) mod kQ, for a sum below 2 kQ.
  static U32 add_counts(const U32& a, const U32& b) { return min(a + b, a + b - kQ); }

  /// Of a word, or of a digit modulo M31: below 2^30 in size if of one limb, else below 2^56.
  static Real residue_of(const Integer& value) {
    constexpr Bound kNarrow = 1 << 30;
    constexpr Bound kWide = Bound{1} << 56;
    if constexpr (kQ == 61) {
      // In ones' complement the bits are the residue, and rotate with no carry.
      const U32 sign = value.limb(2);
      const U64 bits = value.size() == 1 ? kernel::join(sign, value.limb(0) + sign)
                                         : value.two_limbs(0) + kernel::join(sign, sign);
      return {bits & Real::kModulus, 0, Real::kModulus};
    } else if (value.size() == 1) {
      return {value.limb(0), -kNarrow, kNarrow};
    } else {
      constexpr std::uint64_t kLift = std::uint64_t{Real::kModulus} << 26U;
      return Real::from_wide(value.two_limbs(0) + kLift, kWide + kLift);
    }
  }
};

}  // namespace

std::shared_ptr<const Ring> make_m31_ring() { return std::make_shared<ModularRing<31>>(); }
std::shared_ptr<const Ring> make_m61_ring() { return std::make_shared<ModularRing<61>>(); }

}  // namespace lehmer::gpu
