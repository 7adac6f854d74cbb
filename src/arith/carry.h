#pragma once

#include "arith/unrolled.h"

/// The carry step on a pair of words. No pair waits for another's carry before it sends its own,
/// so all pairs can work at once; the price is that the high word ends slightly out of balance.
///
/// A Number has +, and split(value, width), which gives a Split. No Split is const here, because
/// g++ 12 then leaves copies of vectors on the stack.
namespace lehmer::arith {

/// value = digit + carry 2^width, with the digit in [-2^(width - 1), 2^(width - 1)].
template <class Number>
struct Split {
  Number digit;
  Number carry;
};

template <class Number>
struct WordPair {
  Number low;
  Number high;
};

template <class Number>
struct CarriedPair {
  WordPair<Number> words;
  Number carry;  ///< For the next pair.
};

/// Two coefficients as two balanced words and a carry.
template <class Number, class Width>
LEHMER_INLINE CarriedPair<Number> carry_out(const WordPair<Number>& coefficients,
                                            const WordPair<Width>& widths) {
  Split<Number> low = split(coefficients.low, widths.low);
  Split<Number> high = split(coefficients.high + low.carry, widths.high);
  return {{low.digit, high.digit}, high.carry};
}

/// Adds the carry of the pair before. It dies out within the high word at every length that
/// `min_exponent` admits.
template <class Number, class Width>
LEHMER_INLINE WordPair<Number> carry_in(const WordPair<Number>& words, const Number& carry,
                                        const Width& low_width) {
  Split<Number> low = split(words.low + carry, low_width);
  return {low.digit, words.high + low.carry};
}

}  // namespace lehmer::arith
