#include "algo/pm1/bounds.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "algo/monitor.h"
#include "algo/pm1/pairing.h"

namespace lehmer::pm1 {
namespace {

constexpr std::uint64_t kLeastChosenB1 = 100;

/// Dickman's function: the chance that no prime factor of n exceeds n^(1/u).
class Dickman {
 public:
  static constexpr int kLargest = 12;  // It is 1e-14 there.

  // u rho(u) is the integral of rho over [u - 1, u]. Unlike the derivative, that sums no errors.
  Dickman() : values_(kPerUnit + 1, 1.0) {
    for (int i = kPerUnit + 1; i <= kLargest * kPerUnit; ++i) {
      double sum = values_[i - kPerUnit] / 2;
      for (int j = i - kPerUnit + 1; j < i; ++j) {
        sum += values_[j];
      }
      values_.push_back(sum / (i - 0.5));
    }
  }

  double operator()(double u) const {
    if (u < 0 || u >= kLargest) {
      return 0;
    }
    const double place = u * kPerUnit;
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(values_[below], values_[below + 1], place - std::floor(place));
  }

 private:
  static constexpr int kPerUnit = 64;
  std::vector<double> values_;
};

/// To two digits, since the gain is flat around its peak and the costs are not exact.
std::uint64_t tidy(double bound, std::uint64_t least, std::uint64_t most) {
  const double unit = std::pow(10.0, std::max(std::floor(std::log10(bound)) - 1, 0.0));
  return static_cast<std::uint64_t>(std::llround(std::clamp(
      std::round(bound / unit) * unit, static_cast<double>(least), static_cast<double>(most))));
}

double first_seconds(Bounds bounds, const Costs& costs) {
  return static_cast<double>(bounds.b1) / std::numbers::ln2 * costs.first_stage_step;
}

double second_seconds(Bounds bounds, const Costs& costs) {
  return bounds.b2 > bounds.b1 ? best_wheel(bounds, costs.babies).products * costs.product : 0;
}

/// The bound in [least, most] at which `too_large` starts to hold.
std::uint64_t bisect(std::uint64_t least, std::uint64_t most,
                     const std::function<bool(std::uint64_t)>& too_large) {
  auto low = static_cast<double>(least);
  auto high = static_cast<double>(most);
  while (high > 1.01 * low) {
    const double middle = std::sqrt(low * high);
    (too_large(static_cast<std::uint64_t>(middle)) ? high : low) = middle;
  }
  return low == static_cast<double>(least) ? least : tidy(low, least, most);
}

Bounds balance(Bounds given, Costs costs) {
  const auto second_is_longer = [&](Bounds bounds) {
    return second_seconds(bounds, costs) > first_seconds(bounds, costs);
  };
  if (given.b2 == 0) {
    const std::uint64_t most = costs.babies < 1 ? given.b1 : kMostB2;
    given.b2 = bisect(given.b1, most, [&](auto b2) { return second_is_longer({given.b1, b2}); });
  } else if (given.b1 == 0) {
    const std::uint64_t most = std::min(given.b2, kMostB1);
    // A stage 1 up to B2 would take far longer than what was asked, so it is no way round memory.
    costs.babies = std::max(costs.babies, 1);
    given.b1 = bisect(kLeastB1, most, [&](auto b1) { return !second_is_longer({b1, given.b2}); });
  }
  return given;
}

/// Climbs from `best` by ever smaller factors on B1, on B2 and on both.
Choice climb(Choice best, bool with_second_stage, const std::function<Choice(Bounds)>& weigh) {
  for (const double factor : {2.0, 1.4, 1.15}) {
    for (bool moved = true; moved;) {
      moved = false;
      for (const double by : {factor, 1 / factor}) {
        for (const auto& [first, second] : {std::pair{by, by}, {by, 1.0}, {1.0, by}}) {
          const std::uint64_t b1 =
              tidy(static_cast<double>(best.bounds.b1) * first, kLeastChosenB1, kMostB1);
          const Choice next = weigh({b1, tidy(static_cast<double>(best.bounds.b2) * second, b1,
                                              with_second_stage ? kMostB2 : b1)});
          if (next.seconds_saved > best.seconds_saved) {
            best = next;
            moved = true;
          }
        }
      }
    }
  }
  return best;
}

/// The seconds for one of the operations that `run` does so many of.
double seconds_each(Engine& engine, const std::function<void(std::size_t)>& run) {
  constexpr double kEnoughSeconds = 0.02;
  for (std::size_t count = 2;; count *= 2) {
    const Stopwatch watch;
    run(count);
    engine.res64(Register{0});
    if (watch.seconds() > kEnoughSeconds && count > 2) {
      const double whole = watch.seconds();
      const Stopwatch reading;
      engine.res64(Register{0});
      return std::max(whole - reading.seconds(), whole / 4) / static_cast<double>(count);
    }
  }
}

}  // namespace

// Three more bits for each doubling of the exponent, and 77 at 110 million.
double usual_factored_bits(Exponent p) { return std::max(std::round(3 * std::log2(p) - 3.2), 0.0); }

// A factor 2kp + 1 lies between 2^b and 2^(b + db) with chance db / b, and k is as likely to be
// smooth as any number of its size.
Chance chance_of_factor(Exponent p, double factored_bits, Bounds bounds) {
  constexpr double kSliceBits = 0.5;
  constexpr int kParts = 16;
  static const Dickman rho;
  const double given_bits = std::log2(2.0 * p);
  const double bits1 = std::log2(static_cast<double>(bounds.b1));
  const double part_bits = (std::log2(static_cast<double>(bounds.b2)) - bits1) / kParts;
  double first = 0;
  double second = 0;
  const double start = std::max(factored_bits, given_bits) + kSliceBits / 2;
  const double end = std::min(p / 2.0, given_bits + bits1 * Dickman::kLargest + kParts * part_bits);
  for (int slice = 0; start + slice * kSliceBits < end; ++slice) {
    const double bits = start + slice * kSliceBits;
    first += kSliceBits / bits * rho((bits - given_bits) / bits1);
    for (int part = 0; part < kParts; ++part) {
      const double prime_bits = bits1 + (part + 0.5) * part_bits;
      second += kSliceBits / bits * part_bits / prime_bits *
                rho((bits - given_bits - prime_bits) / bits1);
    }
  }
  return {-std::expm1(-first), -std::expm1(-first - second)};
}

Costs measure_costs(Engine& engine) {
  constexpr Register kValue{0};
  constexpr Register kLeft{1};
  constexpr Register kRight{2};
  gmp_randclass random{gmp_randinit_default};
  engine.set(kValue, random.get_z_bits(engine.exponent()) | 1);
  engine.make_factor(kLeft, kValue);
  engine.square(kValue, 1);
  engine.make_factor(kRight, kValue);
  Costs costs;
  costs.squaring = seconds_each(engine, [&](std::size_t count) { engine.square(kValue, count); });
  costs.first_stage_step = seconds_each(engine, [&](std::size_t count) {
    std::vector triples(count / 2, true);
    triples.resize(count, false);
    engine.square_and_triple(kValue, triples);
  });
  costs.product = seconds_each(engine, [&](std::size_t count) {
    for (; count != 0; --count) {
      engine.multiply_by_difference(kValue, kLeft, kRight);
    }
  });
  return costs;
}

Choice choose_bounds(Exponent p, const Request& request, const Costs& costs) {
  const double bits = request.factored_bits.value_or(usual_factored_bits(p));
  const auto weigh = [&](Bounds bounds) {
    const Chance chance = chance_of_factor(p, bits, bounds);
    return Choice{bounds, chance.any * request.tests_saved * p * costs.squaring -
                              first_seconds(bounds, costs) -
                              (1 - chance.first) * second_seconds(bounds, costs)};
  };
  if (request.bounds != Bounds{}) {
    return weigh(balance(request.bounds, costs));
  }
  // Stage 2 has a fixed cost, so the gain has one peak with it and one without.
  const std::uint64_t guess = tidy(p / 200.0 + 1, kLeastChosenB1, kMostB1);
  const Choice alone = climb(weigh({guess, guess}), false, weigh);
  const Choice both = costs.babies < 1 ? alone : climb(weigh({guess, 20 * guess}), true, weigh);
  return both.seconds_saved > alone.seconds_saved ? both : alone;
}

}  // namespace lehmer::pm1
