#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "arith/dft.h"
#include "arith/pointwise.h"
#include "engine/gpu/integer.h"
#include "engine/transform.h"
#include "kernel/array.h"

namespace lehmer::gpu {

using arith::Direction;

__extension__ using Bound = __int128;

/// A traced real number of some ring, which alone knows what it holds.
struct Lane {
  kernel::Operand operand;
  Bound lowest = 0;
  Bound highest = 0;
  /// In FP64, the factors of the products whose sum this is, if a butterfly may fuse them.
  std::vector<std::array<kernel::Operand, 2>> products{};
};

/// How far a residue in memory has been reduced. Its writer and its reader must agree.
enum class Tightness : std::uint8_t {
  kExact,    ///< A table entry.
  kReduced,  ///< As after a product; right for values that are added next.
  kLoose,    ///< As after a sum; right for values that are multiplied next.
};

using Element = arith::Complex<Lane>;
using Elements = std::vector<Element>;

struct RootScale {
  enum class Kind : std::uint8_t {
    kPlain,
    /// The roots twist two factors and untwist their product, and only that product is divided.
    kTwist,
    /// Residues rest times a constant. Their weights and eighth roots are powers of two, so without
    /// it a flipped bit could stay one bit in every word of a column, too small for the checks.
    kResting,
  };
  std::uint32_t divisor = 1;
  Kind kind = Kind::kPlain;
  /// Of a whole transform, as Ring::gain has it. A twist makes up for that.
  long double gain = 1;
};

/// What Ring::factors made of `count` roots, from element `start` of an array.
struct FactorTable {
  kernel::RawArray array;
  std::uint32_t start;
  std::uint32_t count;
};

/// A value, and the conjugate of its partner.
using Partners = arith::Partners<Lane>;

/// A word's weight is its item's times a constant step, and half that if their phases wrap.
struct WordWeight {
  std::optional<Element> item;  ///< From Ring::item_weight; none if twiddles carry it.
  std::uint32_t step_phase;
  std::uint32_t length;
  Bool wraps;
  U32 hidden_zero;  ///< 0, but no compiler knows that.
};

/// What the carry step asks of a coefficient.
struct Lifting {
  std::uint32_t scale;  ///< The transforms have multiplied it by this.
  bool of_product;      ///< It comes from the row pass, or is scaled as if it did.
  /// Of the largest value that the carry step can take, with its weight and without.
  double range_log2;
  double unweighted_range_log2;
  double
      lost_log2;  ///< Of the largest part of its weight that twiddles can have taken off already.
  std::uint32_t bits;   ///< Only these low bits of the result are used.
  bool is_last = true;  ///< No other ring follows, so this one does the checks.
};

/// The largest magnitude among floating-point numbers, from their high 32 bits. Unlike their own
/// maximum it keeps a NaN, and a chip with three-way maxima needs one operation for each number.
struct Largest {
  I32 positive;
  U32 negative;

  void see(const U32& bits) {
    positive = max(positive, kernel::convert<std::int32_t>(bits));
    negative = max(negative, bits);
  }
  [[nodiscard]] U32 key() const {
    return max(kernel::convert<std::uint32_t>(positive), negative & ~0U >> 1U);
  }
};

/// What an item has seen of its coefficients.
struct Watch {
  Largest round_off;  ///< Of the errors, as Ring::round_off reads them.
  Largest range;      ///< Of the values, in a form that only the ring can compare.
  std::uint32_t range_limit = 0;
};

/// The arithmetic of one ring on traced values, with its type erased, so that each schedule is
/// written and compiled once for all rings.
class Ring {
 public:
  Ring() = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  virtual ~Ring() = default;

  [[nodiscard]] virtual kernel::ir::Type lane_type() const = 0;
  [[nodiscard]] std::uint32_t element_bytes() const {
    return 2 * static_cast<std::uint32_t>(kernel::ir::size_of(lane_type()));
  }
  /// If not, roots of odd order are real: inverse roots need tables of their own, and partner
  /// frequencies are opposite only modulo the power of two in the length.
  [[nodiscard]] virtual bool conjugate_inverts() const = 0;

  /// Table entries: root(k, order) for each k, or its inverse, scaled.
  [[nodiscard]] virtual std::vector<std::uint32_t> roots(std::span<const std::uint32_t> powers,
                                                         std::uint32_t order, RootScale scale,
                                                         Direction direction) const = 0;
  /// Those roots, prepared for `times_factor`.
  [[nodiscard]] virtual std::vector<std::uint32_t> factors(std::vector<std::uint32_t> roots) const {
    return roots;
  }
  /// Table entries: the weight of each phase, for the words of row 0 or of column 0.
  [[nodiscard]] virtual std::vector<std::uint32_t> weights(std::span<const std::uint32_t> phases,
                                                           std::uint32_t length,
                                                           bool by_column) const = 0;

  [[nodiscard]] virtual Element load(const kernel::RawArray& array, const kernel::Index& index,
                                     Tightness tightness, const kernel::Caching& caching) const = 0;
  virtual void store(const kernel::RawArray& array, const kernel::Index& index,
                     const Element& value, Tightness tightness,
                     const kernel::Caching& caching) const = 0;
  /// The same for one part, in an array of parts.
  [[nodiscard]] virtual Lane load_part(const kernel::RawArray& array, const kernel::Index& index,
                                       Tightness tightness) const = 0;
  virtual void store_part(const kernel::RawArray& array, const kernel::Index& index,
                          const Lane& part, Tightness tightness) const = 0;

  [[nodiscard]] virtual Element multiply(const Element& a, const Element& b) const = 0;
  [[nodiscard]] virtual Element times_factor(const Element& value, const FactorTable& table,
                                             const kernel::Index& index) const {
    return multiply(value, load(table.array, index.plus(table.start), Tightness::kExact, {}));
  }
  [[nodiscard]] virtual Element subtract(const Element& a, const Element& b) const = 0;
  [[nodiscard]] virtual Element conjugate_if(const Bool& condition, const Element& a) const = 0;
  /// a + b or a - b, times numerator / denominator.
  [[nodiscard]] virtual Element combine(const Element& a, const Element& b, const Bool& subtract,
                                        std::uint32_t numerator,
                                        std::uint32_t denominator) const = 0;
  /// The size is one of kRadices.
  virtual void dft(Elements& values, Direction direction) const = 0;
  /// The arith::dft_gain of that; 1 where arithmetic is exact.
  [[nodiscard]] virtual long double gain(std::uint32_t radix) const = 0;
  /// For each of `count` frequencies, whose roots are 4 quarter_root root(j, count), what
  /// `pointwise` needs to know of it.
  [[nodiscard]] virtual Elements pair_factors(const Element& quarter_root,
                                              std::uint32_t count) const = 0;
  /// The square of `a`, or its product with `b`, at one frequency and its partner.
  [[nodiscard]] virtual Partners pointwise(const Partners& a, const std::optional<Partners>& b,
                                           const Element& pair_factor) const = 0;

  /// From two entries of `weights`, whose phases may have wrapped.
  [[nodiscard]] virtual Element item_weight(const Element& a, const Element& b,
                                            const Bool& wrapped) const = 0;
  /// For FP64: the value times an item's weight, or its inverse.
  [[nodiscard]] virtual Element times_weight(const Element& /*value*/, const Element& /*weight*/,
                                             Direction /*direction*/) const {
    throw std::logic_error{"This ring's twiddles carry no weights."};
  }
  [[nodiscard]] virtual Lane weigh(const Integer& word, const WordWeight& weight) const = 0;
  /// Unweights this ring's image of a coefficient, and adds a digit to `known`.
  virtual void lift(const Lane& value, const WordWeight& weight, const Lifting& lifting,
                    MixedRadix& known, Watch& watch) const = 0;
  /// The error that Watch::round_off stands for; at most 0.5.
  [[nodiscard]] virtual double round_off(std::uint32_t key) const = 0;
};

using Rings = std::vector<std::shared_ptr<const Ring>>;

std::shared_ptr<const Ring> make_m31_ring();
std::shared_ptr<const Ring> make_m61_ring();
std::shared_ptr<const Ring> make_fp32_ring();
std::shared_ptr<const Ring> make_fp64_ring();
std::shared_ptr<const Ring> make_ring(FieldKind field);

}  // namespace lehmer::gpu
