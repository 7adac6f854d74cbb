#include "engine/packing.h"

#include <algorithm>
#include <cstddef>

#include "engine/mersenne.h"

namespace lehmer {
namespace {

constexpr unsigned kLimbBits = 64;

/// The widths of consecutive words, without a division for each.
class Widths {
 public:
  explicit Widths(arith::WordLayout layout, std::uint64_t first_word = 0)
      : length_{layout.length},
        small_{layout.small_width()},
        big_below_{layout.big_below()},
        phase_{layout.phase(first_word)} {}

  unsigned next() {
    const bool big = phase_ < big_below_;
    phase_ += (big ? length_ : 0) - big_below_;
    return small_ + (big ? 1 : 0);
  }

 private:
  std::uint32_t length_;
  std::uint32_t small_;
  std::uint32_t big_below_;
  std::uint32_t phase_;
};

std::uint64_t low_bits(std::uint64_t value, unsigned count) {
  return value & ((std::uint64_t{1} << count) - 1);
}

}  // namespace

template <std::signed_integral Word>
void unpack(const mpz_class& value, arith::WordLayout layout, std::span<Word> words) {
  const std::span<const mp_limb_t> limbs{mpz_limbs_read(value.get_mpz_t()),
                                         mpz_size(value.get_mpz_t())};
  const auto limb = [limbs](std::size_t index) { return index < limbs.size() ? limbs[index] : 0; };
  Widths widths{layout};
  std::uint64_t position = 0;
  std::int64_t carry = 0;
  for (Word& word : words) {
    const unsigned width = widths.next();
    const unsigned offset = position % kLimbBits;
    const std::uint64_t window = limb(position / kLimbBits) >> offset |
                                 limb(position / kLimbBits + 1) << 1U << (kLimbBits - 1 - offset);
    const std::int64_t digit = static_cast<std::int64_t>(low_bits(window, width)) + carry;
    carry = (digit + (std::int64_t{1} << (width - 1))) >> width;
    word = static_cast<Word>(digit - (carry << width));
    position += width;
  }
  words.front() += static_cast<Word>(carry);
}

template <std::signed_integral Word>
mpz_class pack(std::span<const Word> words, arith::WordLayout layout) {
  mpz_class value;
  const std::size_t size = layout.exponent / kLimbBits + 1;
  const std::span<mp_limb_t> limbs{mpz_limbs_write(value.get_mpz_t(), static_cast<mp_size_t>(size)),
                                   size};
  Widths widths{layout};
  std::size_t filled = 0;
  std::uint64_t pending = 0;
  unsigned pending_bits = 0;
  std::int64_t carry = 0;
  for (const Word word : words) {
    const unsigned width = widths.next();
    const std::int64_t sum = word + carry;
    const std::uint64_t digit = low_bits(sum, width);
    carry = sum >> width;
    pending |= digit << pending_bits;
    pending_bits += width;
    if (pending_bits >= kLimbBits) {
      limbs[filled++] = pending;
      pending_bits -= kLimbBits;
      pending = digit >> (width - pending_bits);
    }
  }
  limbs[filled] = pending;
  mpz_limbs_finish(value.get_mpz_t(), static_cast<mp_size_t>(size));
  value += static_cast<double>(carry);
  return reduce(std::move(value), layout.exponent);
}

template <std::signed_integral Word>
std::optional<std::uint64_t> pack_low64(std::span<const Word> first, std::span<const Word> last,
                                        arith::WordLayout layout, std::uint32_t start) {
  // The words below `last` can add at most a few units to it, so they change the carry that
  // reaches `first` only if its upper digits come out as all zeros or all ones.
  const std::uint64_t first_word = layout.word_of(start);
  Widths widths{layout, first_word + layout.length - last.size()};
  std::int64_t carry = 0;
  bool all_zeros = true;
  bool all_ones = true;
  for (std::size_t i = 0; i < last.size(); ++i) {
    const unsigned width = widths.next();
    const std::int64_t sum = last[i] + carry;
    carry = sum >> width;
    if (i >= last.size() / 2) {
      all_zeros = all_zeros && low_bits(sum, width) == 0;
      all_ones = all_ones && low_bits(~sum, width) == 0;
    }
  }
  if (all_zeros || all_ones) {
    return std::nullopt;
  }
  std::uint64_t result = 0;
  for (std::size_t i = 0;
       i < first.size() && layout.position(first_word + i) < std::uint64_t{start} + kLimbBits;
       ++i) {
    const unsigned width = widths.next();
    const std::int64_t sum = first[i] + carry;
    const std::uint64_t position = layout.position(first_word + i);
    carry = sum >> width;
    result |= position < start ? low_bits(sum, width) >> (start - position)
                               : low_bits(sum, width) << (position - start);
  }
  return result;
}

template void unpack(const mpz_class&, arith::WordLayout, std::span<std::int32_t>);
template void unpack(const mpz_class&, arith::WordLayout, std::span<std::int64_t>);
template mpz_class pack(std::span<const std::int32_t>, arith::WordLayout);
template mpz_class pack(std::span<const std::int64_t>, arith::WordLayout);
template std::optional<std::uint64_t> pack_low64(std::span<const std::int32_t>,
                                                 std::span<const std::int32_t>, arith::WordLayout,
                                                 std::uint32_t);
template std::optional<std::uint64_t> pack_low64(std::span<const std::int64_t>,
                                                 std::span<const std::int64_t>, arith::WordLayout,
                                                 std::uint32_t);

}  // namespace lehmer
