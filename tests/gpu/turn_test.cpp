// Whole engines are tested at short lengths only, where fractions of 2^32 are far finer than
// phases.
#include "engine/gpu/turn.h"

#include <gtest/gtest.h>

#include <random>

#include "arith/mersenne_field.h"

namespace lehmer::gpu {
namespace {

constexpr std::uint32_t kWordsInItem = 4;

void expect_exact(arith::WordLayout words, std::uint32_t pairs, std::uint32_t first) {
  const std::uint64_t step = words.length / pairs;
  const Turn turn{words, pairs, first};
  const std::uint64_t start = first + turn.steps().literal() * step;
  ASSERT_LT(words.phase(start), step);
  for (std::uint64_t i = 0; i < std::uint64_t{pairs} * kWordsInItem; ++i) {
    const std::uint64_t distance = i / kWordsInItem * step + i % kWordsInItem;
    const std::uint32_t phase = words.phase(start + distance);
    ASSERT_EQ(turn.wraps(distance).literal(), phase < words.phase(distance));
    ASSERT_EQ(turn.is_big(distance).literal(), phase < words.big_below());
  }
  const auto earlier = static_cast<std::uint32_t>((first + step - kWordsInItem) % step);
  const Turn::Lead lead = turn.lead_over(kWordsInItem);
  const std::uint64_t place = Turn{words, pairs, earlier}.steps().literal() +
                              (lead.is_first.literal() ? lead.first : lead.second);
  ASSERT_EQ((earlier + place * step + kWordsInItem) % words.length, start % words.length);
}

TEST(Turn, AgreesWithTheLayoutAtEveryEdgeOfAPhase) {
  std::mt19937 random{1};
  for (const auto& [words, pairs] : {std::pair{arith::WordLayout{84239371, 9U << 19U}, 12U},
                                     {{136279841, 15U << 19U}, 15U},
                                     {{4294967291, 1U << 29U}, 8U},
                                     {{4294967291, 231U << 21U}, 11U}}) {
    const std::uint64_t step = words.length / pairs;
    const std::uint64_t word_of_phase_1 = arith::inverse_modulo(words.phase(1) % step, step);
    for (std::uint32_t distance = 0; distance <= kWordsInItem; ++distance) {
      for (const std::uint64_t edge :
           {step - words.phase(distance) % step, words.phase(distance) % step, random() % step}) {
        for (const std::uint64_t phase : {edge + step - 1, edge, edge + 1}) {
          expect_exact(words, pairs, static_cast<std::uint32_t>(phase * word_of_phase_1 % step));
        }
      }
    }
  }
}

}  // namespace
}  // namespace lehmer::gpu
