#pragma once

#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "engine/failure.h"

namespace lehmer {

/// Feeds seeded mutations of the samples to a parser, which may throw Failure but nothing else.
/// Returns how many it refused. It finds most when built with -fsanitize=address,undefined.
template <class Parse>
int fuzz(const std::vector<std::string>& samples, int rounds, Parse parse) {
  const std::vector<std::string> words{
      "-1", "0", "4294967291", "99999999999999999999", "1e999", "nan", ",", "\"", "\r\n", " ", "=",
      "x",  "/", {'\0'},       "\xef\xbb\xbf"};
  std::mt19937 random{7};
  int refused = 0;
  rounds *= std::getenv("LEHMER_SLOW_TESTS") == nullptr ? 1 : 100;
  for (int round = 0; round < rounds; ++round) {
    std::string text = samples[random() % samples.size()];
    for (auto edits = 1 + random() % 3; edits != 0; --edits) {
      const std::size_t at =
          random() % (std::min<std::size_t>(text.size(), 1U << (6 + random() % 6)) + 1);
      const std::string& other = samples[random() % samples.size()];
      const std::string pieces[] = {"",
                                    words[random() % words.size()],
                                    {static_cast<char>(random())},
                                    other.substr(random() % other.size(), random() % 12)};
      text.replace(at, random() % 16 == 0 ? text.size() : random() % 4, pieces[random() % 4]);
    }
    try {
      refused += parse(text) ? 0 : 1;
    } catch (const Failure&) {
      ++refused;
    }
  }
  return refused;
}

}  // namespace lehmer
