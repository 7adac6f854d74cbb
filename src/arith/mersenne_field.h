#pragma once

#include <bit>
#include <cstdint>

#include "arith/complex.h"

namespace lehmer::arith {

__extension__ using Unsigned128 = unsigned __int128;

template <class T>
constexpr T power(T base, std::uint64_t exponent, T one) {
  for (; exponent != 0; exponent /= 2, base = base * base) {
    one = exponent % 2 != 0 ? one * base : one;
  }
  return one;
}

/// The x below `modulus` with a x = 1 modulo it; 0 if the modulus is 1. The two must be coprime.
constexpr std::uint64_t inverse_modulo(std::uint64_t a, std::uint64_t modulus) {
  a %= modulus;
  return a <= 1 ? a : (1 + modulus * (a - inverse_modulo(modulus, a))) / a;
}

/// A residue modulo the prime 2^kQ - 1, on the host.
template <int kQ>
class Residue {
 public:
  static constexpr std::uint64_t kModulus = (std::uint64_t{1} << kQ) - 1;

  constexpr Residue() = default;
  constexpr explicit Residue(std::uint64_t value) : value_{value % kModulus} {}

  [[nodiscard]] constexpr std::uint64_t value() const { return value_; }

  bool operator==(const Residue&) const = default;
  friend constexpr Residue operator+(Residue a, Residue b) { return Residue{a.value_ + b.value_}; }
  friend constexpr Residue operator-(Residue a) { return Residue{kModulus - a.value_}; }
  friend constexpr Residue operator-(Residue a, Residue b) { return a + -b; }
  friend constexpr Residue operator*(Residue a, Residue b) {
    const Unsigned128 product = Unsigned128{a.value_} * b.value_;
    return Residue{static_cast<std::uint64_t>((product & kModulus) + (product >> kQ))};
  }
  friend constexpr Residue operator/(Residue a, Residue b) { return power(b, kModulus - 2, a); }
  friend constexpr Residue fma(Residue a, Residue b, Residue c) { return a * b + c; }

 private:
  std::uint64_t value_ = 0;
};

/// GF(M^2) for the Mersenne prime M = 2^kQ - 1, as a field in the sense of FloatField.
///
/// Roots whose order is a power of two have norm 1, and conjugation inverts them. Roots of odd
/// order lie in GF(M). Every root of 2 is a power of 2, so weights are rotations of bits.
template <int kQ>
struct MersenneField {
  using Exact = Residue<kQ>;

  static constexpr bool kFusesProducts = false;
  static constexpr bool kConjugateInverts = false;
  /// The odd part of a length must divide this, which divides M - 1.
  static constexpr std::uint64_t kOddOrder = 9 * 7 * 11 * (kQ == 61 ? 25 : 1);

  /// A root of order n, to the power k. All roots belong together: root(k d, n d) = root(k, n).
  static constexpr Complex<Exact> root(std::uint64_t k, std::uint64_t n) {
    const int twos = std::countr_zero(n);
    const std::uint64_t even = std::uint64_t{1} << twos;
    const std::uint64_t odd = n / even;
    // k / n = x / even + y / odd, modulo 1.
    const std::uint64_t x = k % even * inverse_modulo(odd, even) % even;
    const std::uint64_t y = k % odd * inverse_modulo(even, odd) % odd;
    return power(kEvenRoot, x << (kEvenBits - twos), kOne) *
           power(kOddRoot, y * (kOddOrder / odd), Exact{1});
  }

  /// The weight of a phase is 2 to this power.
  static constexpr std::uint32_t weight_shift(std::uint32_t phase, std::uint32_t n) {
    return static_cast<std::uint32_t>(phase * inverse_modulo(n, kQ) % kQ);
  }

  template <class Real>
  static Real constant(Exact value) {
    return Real{value};
  }

 private:
  static constexpr int kEvenBits = 30;
  static constexpr Complex<Exact> kOne{Exact{1}, Exact{0}};

  /// Of order 2^kEvenBits, and such that its fourth root of unity is -i.
  static constexpr Complex<Exact> kEvenRoot = [] {
    for (std::uint64_t re = 1;; ++re) {
      const Complex<Exact> z{Exact{re}, Exact{1}};
      const auto candidate =
          power(power(z, Exact::kModulus - 1, kOne), std::uint64_t{1} << (kQ - kEvenBits), kOne);
      const auto fourth = power(candidate, std::uint64_t{1} << (kEvenBits - 2), kOne);
      if (fourth.re == Exact{0}) {
        return fourth.im == Exact{1} ? conjugate(candidate) : candidate;
      }
    }
  }();

  /// 7 and 37 are the least primitive roots.
  static constexpr Exact kOddRoot =
      power(Exact{kQ == 31 ? 7 : 37}, (Exact::kModulus - 1) / kOddOrder, Exact{1});
};

}  // namespace lehmer::arith
