#include "engine/gpu/integer.h"

#include <algorithm>

namespace lehmer::gpu {
namespace {

using kernel::convert;

constexpr std::uint32_t kLimbBits = Integer::kLimbBits;
constexpr std::uint32_t kLaneBits = 31;

I32 as_signed(const U32& value) { return convert<std::int32_t>(value); }

/// 32 bits of `value`, from `offset` (at most `largest_offset`) bits into limb `index`.
U32 window(const Integer& value, std::uint32_t index, const U32& offset,
           std::uint32_t largest_offset) {
  if (index + 1 >= value.size() && largest_offset < kLimbBits) {
    return convert<std::uint32_t>(as_signed(value.limb(index)) >> offset);
  }
  return low_half(value.two_limbs(index) >> offset);
}

}  // namespace

Integer::Integer(const I64& value)
    : limbs_{convert<std::uint32_t>(value), high_half(convert<std::uint64_t>(value))} {}

U32 Integer::limb(std::uint32_t index) const {
  return index < size() ? limbs_[index]
                        : convert<std::uint32_t>(as_signed(limbs_.back()) >> (kLimbBits - 1));
}

U64 Integer::two_limbs(std::uint32_t index) const {
  if (index + 1 >= size()) {
    return convert<std::uint64_t>(convert<std::int64_t>(as_signed(limb(index))));
  }
  return kernel::join(limb(index + 1), limb(index));
}

Integer Integer::resized(std::uint32_t limbs) const {
  std::vector<U32> result;
  for (std::uint32_t i = 0; i < limbs; ++i) {
    result.push_back(limb(i));
  }
  return Integer{std::move(result)};
}

std::vector<I32> Integer::lanes() const {
  std::vector<I32> result;
  for (std::uint32_t i = 0; i < size(); ++i) {
    const std::uint32_t offset = i * kLaneBits % kLimbBits;
    const U32 bits = i == 0 ? limb(0) : window(*this, i * kLaneBits / kLimbBits, offset, offset);
    result.push_back(as_signed(i + 1 == size() ? bits : bits & ((1U << kLaneBits) - 1)));
  }
  return result;
}

Integer Integer::from_lanes(std::span<const I32> lanes) {
  std::vector<U32> limbs;
  for (std::uint32_t i = 0; i < lanes.size(); ++i) {
    const U32 own = convert<std::uint32_t>(i == 0 ? lanes[0] : lanes[i] >> i);
    limbs.push_back(i + 1 == lanes.size()
                        ? own
                        : own | convert<std::uint32_t>(lanes[i + 1]) << (kLaneBits - i));
  }
  return Integer{std::move(limbs)};
}

namespace {

Integer add_or_subtract(const Integer& a, const Integer& b, bool subtract) {
  const auto join_with = [subtract](const auto& x, const auto& y) {
    return subtract ? x - y : x + y;
  };
  const auto wrapped = [subtract](const U64& before, const U64& after) {
    return subtract ? before < after : after < before;
  };
  const std::uint32_t size = std::max(a.size(), b.size());
  std::vector<U32> limbs;
  U32 carry;
  for (std::uint32_t i = 0; i + 1 < size; i += 2) {
    const U64 left = a.two_limbs(i);
    const U64 partial = join_with(left, b.two_limbs(i));
    const U64 sum = join_with(partial, convert<std::uint64_t>(carry));
    limbs.insert(limbs.end(), {low_half(sum), high_half(sum)});
    carry = convert<std::uint32_t>(i == 0 ? wrapped(left, partial)
                                          : wrapped(left, partial) | wrapped(partial, sum));
  }
  if (size % 2 != 0) {
    limbs.push_back(join_with(join_with(a.limb(size - 1), b.limb(size - 1)), carry));
  }
  return Integer{std::move(limbs)};
}

/// value 2^count, in `size` limbs. The count is not a multiple of a limb.
Integer shifted_left(const Integer& value, std::uint32_t count, std::uint32_t size) {
  const std::uint32_t part = count % kLimbBits;
  std::vector<U32> limbs(count / kLimbBits);
  limbs.push_back(value.limb(0) << part);
  for (std::uint32_t i = 0; limbs.size() < size; ++i) {
    limbs.push_back(window(value, i, kLimbBits - part, kLimbBits - part));
  }
  limbs.resize(size);
  return Integer{std::move(limbs)};
}

}  // namespace

Integer operator+(const Integer& a, const Integer& b) { return add_or_subtract(a, b, false); }

int MixedRadix::modulus_log2() const {
  int bits = 0;
  for (const Digit& digit : digits) {
    bits += digit.modulus_log2;
  }
  return bits;
}

Integer MixedRadix::value(std::uint32_t limbs) const {
  Integer number = digits.back().value;
  for (std::size_t i = digits.size() - 1; i-- > 0;) {
    const auto bits = static_cast<std::uint32_t>(digits[i].modulus_log2);
    const std::uint32_t size = std::min(limbs, number.size() + bits / kLimbBits + 1);
    // The digit and the number each leave a bit spare, so their difference fits.
    const Integer low = add_or_subtract(digits[i].value, number, true);
    number = shifted_left(number, bits, size) + low.resized(size);
  }
  return number;
}

Integer select(const Bool& condition, const Integer& yes, const Integer& no) {
  std::vector<U32> limbs;
  for (std::uint32_t i = 0; i < std::max(yes.size(), no.size()); ++i) {
    limbs.push_back(select(condition, yes.limb(i), no.limb(i)));
  }
  return Integer{std::move(limbs)};
}

arith::Split<Integer> split(const Integer& value, const Width& width) {
  Integer digit;
  if (word_limbs(width.small) == 1) {
    digit = Integer{{convert<std::uint32_t>(sign_extend(as_signed(value.limb(0)), width.bits))}};
  } else if (width.small > kLimbBits) {
    const I32 high = sign_extend(as_signed(value.limb(1)), width.bits - kLimbBits);
    digit = Integer{{value.limb(0), convert<std::uint32_t>(high)}};
  } else {
    const U32 spare = 2 * kLimbBits - width.bits;
    digit = Integer{convert<std::int64_t>(value.two_limbs(0) << spare) >> spare};
  }

  // The floor of value / 2^width, and one more if the digit is negative.
  const std::uint32_t whole = width.small / kLimbBits;
  std::vector<U32> floor;
  for (std::uint32_t i = 0;
       i < std::min(width.carry_limbs, std::max(value.size(), whole + 1) - whole); ++i) {
    floor.push_back(
        window(value, whole + i, width.bits - whole * kLimbBits, width.small % kLimbBits + 1));
  }
  std::vector<U32> borrow(floor.size());
  borrow.front() = digit.limb(digit.size() - 1) >> (kLimbBits - 1);
  return {digit, Integer{std::move(floor)} + Integer{std::move(borrow)}};
}

}  // namespace lehmer::gpu
