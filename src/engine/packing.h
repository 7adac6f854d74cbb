#pragma once

#include <gmpxx.h>

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>

#include "arith/word_layout.h"

/// Between an integer and its signed words. Word is std::int32_t or std::int64_t, with at least two
/// bits to spare above the widest word.
namespace lehmer {

/// Fills `words`, one for each of the layout, with balanced digits of a value in [0, 2^p - 1].
template <std::signed_integral Word>
void unpack(const mpz_class& value, arith::WordLayout layout, std::span<Word> words);

/// The value of any words, balanced or not, in [0, 2^p - 1).
template <std::signed_integral Word>
mpz_class pack(std::span<const Word> words, arith::WordLayout layout);

/// 64 bits of `pack` from bit `start`, wrapping round at the top, from only the words around it:
/// `first` begin with the word that holds that bit, and `last` end just before it. Each must hold
/// at least 128 bits. Empty in the rare case that they do not decide it, as for small values.
template <std::signed_integral Word>
std::optional<std::uint64_t> pack_low64(std::span<const Word> first, std::span<const Word> last,
                                        arith::WordLayout layout, std::uint32_t start = 0);

}  // namespace lehmer
