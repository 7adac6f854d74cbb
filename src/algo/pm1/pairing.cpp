#include "algo/pm1/pairing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "algo/pm1/primes.h"

namespace lehmer::pm1 {
namespace {

/// No two pairs of offsets have the same difference, so two primes share at most one partner, and
/// the graph of possible pairs matches as well as a random one.
constexpr std::array kOffsets{0, 1, 3, 7, 12, 20, 30, 44, 65, 80, 96, 122, 147, 181, 203, 251};

/// Giant steps that have few residues for their size, with their largest prime factors.
constexpr std::pair<std::uint32_t, std::uint32_t> kSteps[] = {
    {4, 2},   {6, 3},    {12, 3},   {18, 3},   {30, 5},   {42, 7},   {60, 5},
    {90, 5},  {120, 5},  {150, 5},  {210, 7},  {330, 11}, {420, 7},  {630, 7},
    {840, 7}, {1050, 7}, {1260, 7}, {1470, 7}, {1680, 7}, {1890, 7}, {2310, 11}};

/// Giant steps in a segment. Pairs do not cross its ends, which loses about 1% of the choices.
constexpr int kSegment = 8192;
constexpr int kNone = -1;

// In products: two and a transform for a giant step; the powers that start and check a row of the
// table; what a baby takes to allocate, store, sign and check.
constexpr double kGiantCost = 2.5;
constexpr double kRowCost = 120;
constexpr double kBabyCost = 4;

/// The share of vertices that a largest matching leaves out, in a random graph where each has
/// `choices` edges with this chance each: Karp and Sipser's bound.
double unmatched_share(double choices, double chance) {
  constexpr int kPoints = 20;
  double share = 0;
  for (int point = 0; point <= kPoints; ++point) {
    const double t = static_cast<double>(point) / kPoints;
    const double others_absent = std::pow(1 - chance * t, choices - 1);
    share = std::max(share, others_absent * (choices * chance * t + 1 - chance * t) +
                                std::pow(1 - chance * others_absent, choices) - 1);
  }
  return share;
}

/// The primes mD + u and mD - u of one segment and one residue u. Each place holds a prime's
/// number, or kNone.
class Lines {
 public:
  Lines(int length, std::span<const int> offsets)
      : above(length, kNone), below(length, kNone), partner(length, kNone), offsets_{offsets} {}

  /// Finds a nearly largest matching, by rounds of augmenting paths that share no place. Each round
  /// takes linear time.
  void match() {
    std::vector<int> single;
    for (int upper = 0; std::cmp_less(upper, above.size()); ++upper) {
      if (above[upper] != kNone) {
        single.push_back(upper);
      }
    }
    const std::size_t negligible = single.size() / 1000;
    do {
      seen_.assign(below.size(), 0);
    } while (std::erase_if(single, [&](int upper) { return augment(upper); }) > negligible);
  }

  std::vector<int> above;
  std::vector<int> below;
  /// For each place below, the place above that it is paired with.
  std::vector<int> partner;

 private:
  bool augment(int upper) {
    for (const bool displace : {false, true}) {
      for (auto offset = offsets_.rbegin(); offset != offsets_.rend(); ++offset) {
        const int lower = upper - 2 * *offset;
        if (lower >= 0 && below[lower] != kNone &&
            (displace ? std::exchange(seen_[lower], 1) == 0 && augment(partner[lower])
                      : partner[lower] == kNone)) {
          partner[lower] = upper;
          return true;
        }
      }
    }
    return false;
  }

  std::span<const int> offsets_;
  std::vector<char> seen_;
};

/// Appends the terms of one residue, each with the number of its lower prime as `covered`.
void append_terms(Lines& lines, std::uint64_t first_giant, std::size_t residue,
                  std::size_t residues, std::vector<Term>& terms) {
  const auto append = [&](int place, int offset, int prime) {
    const auto row =
        static_cast<std::size_t>(std::ranges::find(kOffsets, offset) - kOffsets.begin());
    terms.push_back({first_giant + place + offset,
                     static_cast<std::uint32_t>(row * residues + residue),
                     static_cast<std::uint64_t>(prime)});
  };
  for (int place = 0; std::cmp_less(place, lines.below.size()); ++place) {
    if (const int upper = lines.partner[place]; upper != kNone) {
      append(place, (upper - place) / 2, lines.below[place]);
      lines.above[upper] = kNone;
    } else if (lines.below[place] != kNone) {
      append(place, 0, lines.below[place]);
    }
    if (lines.above[place] != kNone) {
      append(place, 0, lines.above[place]);
    }
  }
}

}  // namespace

std::vector<std::uint32_t> Wheel::residues() const {
  std::vector<std::uint32_t> all;
  for (std::uint32_t residue = 1; residue < step / 2; residue += 2) {
    if (std::gcd(residue, step) == 1) {
      all.push_back(residue);
    }
  }
  return all;
}

std::vector<std::uint32_t> Wheel::babies() const {
  std::vector<std::uint32_t> all;
  for (const int offset : std::span{kOffsets}.first(depth)) {
    for (const std::uint32_t residue : residues()) {
      all.push_back(offset * step + residue);
    }
  }
  return all;
}

WheelChoice best_wheel(Bounds bounds, int most_babies) {
  const auto range = static_cast<double>(bounds.b2 - bounds.b1);
  const double density = 1 / std::log(static_cast<double>(bounds.b1) + range / 2.5 + 1);
  WheelChoice best{.wheel = {}, .products = std::numeric_limits<double>::infinity()};
  for (const auto& [step, largest_factor] : kSteps) {
    const auto residues = static_cast<double>(Wheel{step}.residues().size());
    const double giants = range / step + 1;
    double offsets = 0;
    for (std::uint32_t depth = 1;
         largest_factor <= bounds.b1 && depth <= kOffsets.size() && depth * residues <= most_babies;
         ++depth) {
      offsets += std::min(2 * kOffsets[depth - 1] / std::min<double>(giants, kSegment), 1.0);
      const double chance = std::min(density * step / (2 * residues), 1.0) * (1 - offsets / depth);
      const double products = range * density * (1 + unmatched_share(depth, chance)) / 2 +
                              kGiantCost * giants +
                              depth * (step / 2.0 + kRowCost + kBabyCost * residues);
      if (products < best.products) {
        best = {{step, depth}, products};
      }
    }
  }
  return best;
}

Pairing::Pairing(Wheel wheel, std::uint64_t after, std::uint64_t last)
    : wheel_{wheel}, after_{after}, last_{last} {}

std::vector<Term> Pairing::next_segment() {
  const std::uint64_t step = wheel_.step;
  const auto nearest_giant = [&](std::uint64_t number) { return (number + step / 2) / step; };
  std::vector<std::uint64_t> primes;
  std::uint64_t first_giant = 0;
  while (primes.empty() && after_ < last_) {
    first_giant = nearest_giant(after_);
    const std::uint64_t end = std::min(last_, (first_giant + kSegment) * step - step / 2);
    primes = primes_between(after_, end);
    after_ = end;
  }
  if (primes.empty()) {
    return {};
  }

  const std::vector<std::uint32_t> residues = wheel_.residues();
  const auto length = static_cast<int>(nearest_giant(primes.back()) - first_giant + 1);
  std::vector lines(residues.size(), Lines{length, std::span{kOffsets}.first(wheel_.depth)});
  std::vector<Lines*> by_residue(step / 2);
  for (std::size_t i = 0; i < residues.size(); ++i) {
    by_residue[residues[i]] = &lines[i];
  }
  for (int number = 0; const std::uint64_t prime : primes) {
    const std::uint64_t middle = nearest_giant(prime) * step;
    std::vector<int>& line =
        prime > middle ? by_residue[prime - middle]->above : by_residue[middle - prime]->below;
    line[middle / step - first_giant] = number++;
  }

  std::vector<Term> terms;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    lines[i].match();
    append_terms(lines[i], first_giant, i, lines.size(), terms);
  }
  std::ranges::sort(terms, {},
                    [](const Term& term) { return std::tuple{term.giant, term.covered}; });
  // The primes that a term leaves uncovered start with the lowest of all later terms.
  std::uint64_t lowest = primes.size();
  for (auto term = terms.rbegin(); term != terms.rend(); ++term) {
    const std::uint64_t own = std::exchange(term->covered, covered_ + lowest);
    lowest = std::min(lowest, own);
  }
  covered_ += primes.size();
  return terms;
}

}  // namespace lehmer::pm1
