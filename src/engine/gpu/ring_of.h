#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "arith/dft_gain.h"
#include "engine/gpu/plan.h"
#include "engine/gpu/ring.h"

namespace lehmer::gpu {

/// What all rings share: the templates of arith, applied to one field and one traced type.
///
/// Form supplies Field, Real, Summand (a Real inside a transform) and Stored (a lane's type in
/// memory), and turns values into each other: `wrap` and `unwrap` (Real and Lane), `loaded` and
/// `storable` (Real and memory), `entry` (Exact to memory) `negate_if` and `twist_scale`. Its
/// `has_radix` says which transforms exist, and `kProductGain` what else the row pass scales a
/// product by. `kResting` is as in RootScale.
template <class Form>
class RingOf : public Ring {
 public:
  using Field = typename Form::Field;
  using Real = typename Form::Real;
  using Stored = typename Form::Stored;
  using Exact = typename Field::Exact;
  using Complex = arith::Complex<Real>;

  [[nodiscard]] kernel::ir::Type lane_type() const final { return kernel::kTypeOf<Stored>; }
  [[nodiscard]] bool conjugate_inverts() const final { return Field::kConjugateInverts; }

  /// Each root is the product of two from short tables, which is far quicker than a series.
  [[nodiscard]] std::vector<std::uint32_t> roots(std::span<const std::uint32_t> powers,
                                                 std::uint32_t order, RootScale scaling,
                                                 Direction direction) const final {
    const auto step = static_cast<std::uint32_t>(std::sqrt(order)) + 1;
    const Exact resting =
        direction == Direction::kForward ? Form::kResting : Exact{1} / Form::kResting;
    const Exact scale = scaling.kind == RootScale::Kind::kTwist
                            ? Form::twist_scale(scaling, direction)
                        : scaling.kind == RootScale::Kind::kResting
                            ? resting
                            : Exact{1} / static_cast<Exact>(scaling.divisor);
    std::vector<arith::Complex<Exact>> low;
    std::vector<arith::Complex<Exact>> high;
    for (std::uint32_t i = 0; i < step; ++i) {
      low.push_back(Field::root(i, order) * scale);
      high.push_back(Field::root(std::uint64_t{i} * step, order));
    }
    std::vector<Stored> entries;
    entries.reserve(2 * powers.size());
    for (const std::uint32_t given : powers) {
      const std::uint32_t power =
          direction == Direction::kForward ? given : (order - given) % order;
      const auto& a = low[power % step];
      const auto& b = high[power / step];
      entries.push_back(Form::entry(a.re * b.re - a.im * b.im));
      entries.push_back(Form::entry(a.re * b.im + a.im * b.re));
    }
    return as_words(entries);
  }

  [[nodiscard]] Element load(const kernel::RawArray& array, const kernel::Index& index,
                             Tightness tightness, const kernel::Caching& caching) const final {
    const auto lanes = kernel::In<Stored>{array}.template load<2>(index, caching);
    return wrap({Form::loaded(lanes[0], tightness), Form::loaded(lanes[1], tightness)});
  }

  void store(const kernel::RawArray& array, const kernel::Index& index, const Element& value,
             Tightness tightness, const kernel::Caching& caching) const final {
    const Complex z = unwrap(value);
    kernel::Array<Stored>{array}.template store<2>(
        index, {Form::storable(z.re, tightness), Form::storable(z.im, tightness)}, caching);
  }

  [[nodiscard]] Lane load_part(const kernel::RawArray& array, const kernel::Index& index,
                               Tightness tightness) const final {
    return Form::wrap(Form::loaded(kernel::In<Stored>{array}[index], tightness));
  }

  void store_part(const kernel::RawArray& array, const kernel::Index& index, const Lane& part,
                  Tightness tightness) const final {
    kernel::Array<Stored>{array}.store(index, Form::storable(Form::unwrap(part), tightness));
  }

  [[nodiscard]] Element multiply(const Element& a, const Element& b) const override {
    return wrap(unwrap(a) * unwrap(b));
  }

  [[nodiscard]] Element subtract(const Element& a, const Element& b) const final {
    return wrap(unwrap(a) - unwrap(b));
  }

  [[nodiscard]] Element conjugate_if(const Bool& condition, const Element& a) const final {
    return {a.re, Form::wrap(Form::negate_if(condition, Form::unwrap(a.im)))};
  }

  [[nodiscard]] Element combine(const Element& a, const Element& b, const Bool& subtract,
                                std::uint32_t numerator, std::uint32_t denominator) const final {
    const Complex z = unwrap(b);
    const Complex term{Form::negate_if(subtract, z.re), Form::negate_if(subtract, z.im)};
    return wrap((unwrap(a) + term) *
                Field::template constant<Real>(Form::kProductGain * static_cast<Exact>(numerator) /
                                               static_cast<Exact>(denominator)));
  }

  void dft(Elements& values, Direction direction) const final {
    with_radix(values.size(), [&]<int kRadix>() {
      using Summand = typename Form::Summand;
      arith::Values<Summand, kRadix> x;
      std::ranges::transform(values, x.begin(), [](const Element& z) {
        return arith::Complex<Summand>{Summand::of(z.re), Summand::of(z.im)};
      });
      x = direction == Direction::kForward ? arith::dft<Field, Direction::kForward>(x)
                                           : arith::dft<Field, Direction::kInverse>(x);
      std::ranges::transform(x, values.begin(), [](const auto& z) {
        return Element{Form::wrap(z.re), Form::wrap(z.im)};
      });
    });
  }

  [[nodiscard]] long double gain(std::uint32_t radix) const final {
    long double result = 1;
    if constexpr (std::is_floating_point_v<Exact>) {
      with_radix(radix, [&]<int kRadix>() { result = arith::dft_gain<Field, kRadix>(); });
    }
    return result;
  }

  [[nodiscard]] Elements pair_factors(const Element& quarter_root,
                                      std::uint32_t count) const final {
    Elements factors;
    with_radix(count, [&]<int kRadix>() {
      for (const Complex& root : arith::times_each_root<Field, kRadix>(unwrap(quarter_root))) {
        factors.push_back(wrap(arith::pair_factor<Field>(root)));
      }
    });
    return factors;
  }

  [[nodiscard]] Partners pointwise(const Partners& a, const std::optional<Partners>& b,
                                   const Element& pair_factor) const final {
    const arith::Partners<Real> first{unwrap(a.x), unwrap(a.y)};
    const auto product =
        b ? multiply_partners(first, {unwrap(b->x), unwrap(b->y)}, unwrap(pair_factor))
          : square_partners(first, unwrap(pair_factor));
    return {wrap(product.x), wrap(product.y)};
  }

 protected:
  static Element wrap(const Complex& z) { return {Form::wrap(z.re), Form::wrap(z.im)}; }
  static Complex unwrap(const Element& z) { return {Form::unwrap(z.re), Form::unwrap(z.im)}; }

  static std::vector<std::uint32_t> as_words(const std::vector<Stored>& entries) {
    std::vector<std::uint32_t> words(entries.size() * sizeof(Stored) / sizeof(std::uint32_t));
    std::memcpy(words.data(), entries.data(), entries.size() * sizeof(Stored));
    return words;
  }

 private:
  template <class Body>
  static void with_radix(std::size_t radix, const Body& body) {
    bool found = false;
    arith::unrolled<kRadices.size()>([&](auto index) {
      constexpr int kRadix = kRadices[decltype(index)::value];
      if constexpr (Form::has_radix(kRadix)) {
        if (radix == kRadix) {
          body.template operator()<kRadix>();
          found = true;
        }
      }
    });
    if (!found) {
      throw kernel::Misuse{"The ring has no transform of this length."};
    }
  }
};

}  // namespace lehmer::gpu
