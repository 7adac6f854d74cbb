#include <random>

#include "cases.h"
#include "kernel/maths.h"

namespace lehmer::kernel {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

constexpr uint32_t kItems = 32;
constexpr unsigned kDeepest = 3;

/// Keeps its state as 64-bit words, which each formula reads as a type of its own choice. Each draw
/// has its own statement, since C++ leaves the order of operands open.
class Writer {
 public:
  Writer(Group& group, uint32_t seed, bool with_fp64)
      : group_{group}, random_{seed}, with_fp64_{with_fp64} {}

  void write() {
    const U32 first = group_.global() * kRandomWords;
    for (uint32_t i = 0; i < kRandomWords; ++i) {
      words_.push_back(input_[{first, i}]);
      state_.store(i, words_.back());
    }
    for (int i = 0; i < 24; ++i) {
      statement(0, true);
    }
    for (uint32_t i = 0; i < kRandomWords; ++i) {
      output_.store({first, i}, state_[i] ^ words_[words_.size() - 1 - i]);
    }
  }

 private:
  uint32_t draw(std::size_t count) { return static_cast<uint32_t>(random_() % count); }
  U64 word() { return words_[draw(words_.size())]; }
  U32 below(uint32_t bound) { return high_half(word() * uint64_t{0x9e3779b97f4a7c15}) % bound; }

  /// Only unsigned types may wrap.
  template <class T>
  U64 integer_formula(const U64& x, const U64& y) {
    using V = Value<T>;
    using Unsigned = std::make_unsigned_t<T>;
    const V a = convert<T>(x);
    const V b = convert<T>(y);
    const auto u = convert<Unsigned>(x);
    const auto v = convert<Unsigned>(y);
    const U32 count = below(8 * sizeof(T));
    const V divisor = (b >> count & T{~T{2}}) | T{1};  // Neither 0 nor -1.
    const std::array results{convert<T>(u + v),
                             convert<T>(u - v),
                             convert<T>(u * v),
                             convert<T>(u << count),
                             a / divisor,
                             a % divisor,
                             a >> count,
                             a & b,
                             a | ~b,
                             min(a, b),
                             max(a, b),
                             select(a < b, a ^ b, b),
                             convert<T>(multiply_high(x, y))};
    return convert<uint64_t>(results.at(draw(results.size())));
  }

  /// Operands are never zero, and too moderate to overflow or to give subnormals.
  template <class T, class Bits>
  U64 float_formula(const U64& x, const U64& y) {
    const Value<T> a = convert<T>(convert<int32_t>(x) >> 8U | 1) * T(0.001);
    const Value<T> b = convert<T>(convert<int32_t>(y) >> 12U | 1) * T(0.3);
    const std::array results{a + b,
                             a * b - a,
                             fma(a, b, a),
                             a / b,
                             sqrt(fabs(a)),
                             floor(a),
                             rint(b),
                             min(a, -b),
                             select(a <= b, a, b),
                             convert<T>(convert<int64_t>(a * b))};
    return convert<uint64_t>(bit_cast<Bits>(results.at(draw(results.size()))));
  }

  U64 formula() {
    const U64 x = word();
    const U64 y = word();
    constexpr std::array kKinds{
        &Writer::integer_formula<int32_t>,       &Writer::integer_formula<uint32_t>,
        &Writer::integer_formula<int64_t>,       &Writer::integer_formula<uint64_t>,
        &Writer::float_formula<float, uint32_t>, &Writer::float_formula<double, uint64_t>};
    return (this->*kKinds.at(draw(kKinds.size() - (with_fp64_ ? 0 : 1))))(x, y) + (x << 1U);
  }

  void update_state() {
    const U32 place = draw(2) == 0 ? below(kRandomWords) : U32{draw(kRandomWords)};
    const U64 old = state_[place];
    state_.store(place, old * uint64_t{3} + formula());
    words_.push_back(old);
  }

  void block(unsigned depth, bool is_converged, const U32& counter = {}) {
    const std::vector<U64> outer = words_;
    words_.push_back(word() + convert<uint64_t>(counter));
    for (uint32_t count = 1 + draw(3); count > 0; --count) {
      statement(depth + 1, is_converged);
    }
    update_state();
    words_ = outer;
  }

  void exchange() {
    group_.barrier();
    tile_.store(group_.item(), word());
    group_.barrier();
    words_.push_back(tile_[below(kItems)]);
  }

  void statement(unsigned depth, bool is_converged) {
    const uint32_t kind = draw(depth < kDeepest ? 12 : 8);
    if (kind < 4) {
      words_.push_back(formula());
    } else if (kind == 4) {
      const U32 place = group_.count() * (2 * kItems * kRandomWords) + below(2 * kRandomWords);
      output_.as<uint32_t>().atomic_add(place, low_half(word()));
    } else if (kind == 5 && is_converged) {
      exchange();
    } else if (kind < 8) {
      update_state();
    } else if (kind == 8) {
      group_.when(below(3) != 0U, [&] { block(depth, false); });
    } else if (kind == 9) {
      const U32 begin = below(3);
      const U32 end = below(6);
      group_.loop(begin, end, 1U + below(2), [&](const U32& i) { block(depth, false, i); });
    } else if (kind == 10) {
      group_.loop(0U, group_.index() + 1U, 1U,
                  [&](const U32& i) { block(depth, is_converged, i); });
    } else {
      const auto left = group_.variable(below(8));
      group_.repeat([&] {
        block(depth, false, left.get());
        left.set(left.get() >> 1U);
        return left.get() != 0U;
      });
    }
  }

  Group& group_;
  std::mt19937 random_;
  bool with_fp64_;
  In<uint64_t> input_ = group_.input<uint64_t>();
  Array<uint64_t> output_ = group_.output<uint64_t>();
  Array<uint64_t> state_ = group_.private_array<uint64_t>(kRandomWords);
  Array<uint64_t> tile_ = group_.local<uint64_t>(kItems);
  std::vector<U64> words_;
};

}  // namespace

ir::Kernel random_kernel(uint32_t seed, bool with_fp64) {
  return trace({"random", {kItems}}, [&](Group& group) { Writer{group, seed, with_fp64}.write(); });
}

}  // namespace lehmer::kernel
