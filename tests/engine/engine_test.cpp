#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "engine/exact_engine.h"
#include "engine/failure.h"
#include "engine/length_limits.h"
#include "engine/packing.h"

namespace lehmer {
namespace {

constexpr std::uint32_t kMega = 1U << 20U;

TEST(Packing, UnbalancedWordsAddUpToTheirValue) {
  std::mt19937_64 random{1};
  for (const arith::WordLayout layout : {arith::WordLayout{1279, 64}, {4423, 96}, {521, 64}}) {
    for (int trial = 0; trial < 50; ++trial) {
      std::vector<std::int64_t> words(layout.length);
      mpz_class sum;
      for (std::uint32_t i = 0; i < layout.length; ++i) {
        const bool sparse = trial % 2 == 0 && i > 0;
        words[i] = sparse ? 0 : static_cast<std::int64_t>(random()) >> (62 - layout.small_width());
        sum += mpz_class{static_cast<double>(words[i])}
               << static_cast<mp_bitcnt_t>(layout.position(i));
      }
      const mpz_class value = pack<std::int64_t>(words, layout);
      EXPECT_TRUE(value == reduce(sum, layout.exponent));
      const std::span<const std::int64_t> all{words};
      const auto low = pack_low64(all.first(16), all.last(16), layout);
      EXPECT_EQ(low.has_value(), trial % 2 != 0);
      EXPECT_EQ(low.value_or(low64(value)), low64(value));

      unpack<std::int64_t>(value, layout, words);
      EXPECT_TRUE(pack<std::int64_t>(words, layout) == value);
      for (const std::int64_t word : words) {
        EXPECT_LE(std::abs(word), std::int64_t{1} << layout.small_width());
      }
    }
  }
}

TEST(ExactEngine, ShiftedLucasLehmerFindsThePrimes) {
  for (const Exponent p : {89U, 97U, 107U, 109U}) {
    const auto engine = make_exact_engine(p, 1);
    engine->set(Register{0}, mpz_class{4} << 17);
    engine->lucas_lehmer(Register{0}, p - 2, 17);
    EXPECT_EQ(engine->get(Register{0}) == 0, p == 89 || p == 107);
  }
}

TEST(Transform, NamesReadBack) {
  for (const std::uint32_t length : {96U, 720U * 1024, 9 * kMega / 2, 4480U * 1024, 256 * kMega}) {
    EXPECT_EQ(parse_transform(to_string(Transform{TransformType::kFp64, length})).length, length);
  }
  EXPECT_EQ(to_string(Transform{TransformType::kFp64, 9 * kMega / 2}), "fp64:4.5M");
  for (const char* text :
       {"", "fp65", "fp64:", "fp64:0", "fp64:1.3", "fp64:-4M", "fp64:9e99", "512:9:512"}) {
    EXPECT_THROW(parse_transform(text), Failure) << text;
  }
}

TEST(LengthLimits, EveryExponentHasALength) {
  for (std::uint64_t p = kSmallestTransformed; p < (std::uint64_t{1} << 32U); p += p / 9) {
    const auto lengths =
        usable_lengths({.exponent = static_cast<Exponent>(p)}, TransformType::kFp64);
    EXPECT_GE(max_exponent({TransformType::kFp64, lengths.front()}), p);
  }
  EXPECT_NO_THROW(usable_lengths({.exponent = 4294967291U}, TransformType::kFp64));
}

TEST(LengthLimits, StepsAreSmallAbove256K) {
  const auto lengths = offered_lengths(TransformType::kFp64);
  for (auto next = std::ranges::upper_bound(lengths, 256U * 1024); next != lengths.end(); ++next) {
    EXPECT_LE(*next, 1.07 * next[-1]);
  }
}

TEST(LengthLimits, ANamedLengthIsKeptOrRefused) {
  const auto lengths = [](std::uint32_t named) {
    return usable_lengths({.exponent = 84239371, .choice = {.type = {}, .length = named}},
                          TransformType::kFp64);
  };
  EXPECT_EQ(lengths(5 * kMega), std::vector{5 * kMega});
  EXPECT_THROW(lengths(4 * kMega), Failure);
  EXPECT_THROW(lengths(64 * kMega), Failure);
  EXPECT_THROW(lengths(13 * kMega / 2), Failure);
}

}  // namespace
}  // namespace lehmer
