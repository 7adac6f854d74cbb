#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "engine/cpu/plan.h"
#include "engine/length_limits.h"

namespace lehmer::cpu {
namespace {

// Costs are about vector operations per cell, adjusted to timings with AVX2. Shapes of one length
// lie within a few percent of one another, so a rough model is enough.

/// A stage forwards and backwards, by radix.
constexpr std::array<double, kMaxRadix + 1> kStageCost{0, 10, 14, 16, 16, 23, 22, 32, 23};
/// The carry step, the product, and the stages that are fused with them.
constexpr double kFixedCost = 90;
/// With less work than this for each, in complex values, threads mostly wait for one another.
constexpr std::size_t kLeastWorkPerThread = 32768;
/// Measured rises in round-off, as the bits per word that would cause the same: for rounding
/// products before sums, and for each stage of radix 3 or 5.
constexpr double kUnfusedBits = 0.08;
constexpr double kOddStageBits = 0.03;

double cost_of(const Radices& radices) {
  double cost = 0;
  for (const int radix : radices) {
    cost += kStageCost[radix];
  }
  return cost;
}

/// Finds the cheapest stages for a length that has no prime factor above 7.
class Factoriser {
 public:
  const Radices& operator()(std::size_t length) {
    if (const auto found = known_.find(length); found != known_.end()) {
      return found->second;
    }
    Radices best;
    for (int radix = kMaxRadix; radix > 1; --radix) {
      if (length % radix == 0) {
        Radices radices = (*this)(length / radix);
        radices.push_back(radix);
        if (best.empty() || cost_of(radices) < cost_of(best)) {
          best = std::move(radices);
        }
      }
    }
    // An even radix goes last, where it saves the row pass from conjugating some rows.
    std::ranges::sort(best, {}, [](int radix) { return std::pair{radix % 2 == 0, radix}; });
    return known_[length] = std::move(best);
  }

 private:
  std::map<std::size_t, Radices> known_;
};

/// What it costs that `bytes`, and as much again that is being fetched, crowd a cache.
double crowding(std::size_t bytes, std::size_t cache_size) {
  return std::max(0.0,
                  std::log2(4.0 * static_cast<double>(bytes) / static_cast<double>(cache_size)));
}

/// The longest share of `count` items, against an even share.
double imbalance(std::size_t count, int threads) {
  return std::ceil(static_cast<double>(count) / threads) * threads / static_cast<double>(count);
}

double column_cost(const Plan& plan, std::size_t cache_size) {
  const std::size_t piece = plan.tile_row_size() * sizeof(double);
  const bool in_cache = plan.register_size() * sizeof(double) <= cache_size;
  const double stages = cost_of(plan.column_radices) - kStageCost[kCarryRadix];
  const double unfused_carry = plan.column_radices.front() == 1 ? 10 : 0;
  const double conjugations = plan.column_radices.back() % 2 != 0 ? 2 : 0;
  const double short_loops = 12.0 / static_cast<double>(plan.tile_width);
  const double short_reads = in_cache ? 0 : 2000.0 / static_cast<double>(piece);
  const double repeated_carries =
      60.0 * plan.threads / static_cast<double>(plan.tiles() * plan.tile_width);
  return (kFixedCost / 2 + stages + unfused_carry + conjugations + short_loops + short_reads +
          repeated_carries + 10 * crowding(plan.rows() * piece, cache_size)) *
         imbalance(plan.tiles(), plan.threads);
}

double row_cost(const Plan& plan, std::size_t cache_size) {
  // The one or two rows that are their own partners cost as much as a pair.
  const std::size_t pairs = plan.rows() / 2 + 1;
  const double work = 2 * static_cast<double>(pairs) / static_cast<double>(plan.rows());
  const double set_up = 400.0 / static_cast<double>(plan.tiles() * plan.tile_width);
  return (kFixedCost / 2 + cost_of(plan.row_radices) + set_up +
          5 * crowding(4 * plan.columns() * sizeof(double), cache_size)) *
         work * imbalance(pairs, plan.threads);
}

double cost_of(const Plan& plan, std::size_t cache_size) {
  const double cells = plan.length() / static_cast<double>(plan.cell_size());
  const double operations = column_cost(plan, cache_size) + row_cost(plan, cache_size);
  return cells * operations * (plan.kernels->fused ? 1 : 1.3) / plan.threads;
}

/// Whether the plan's round-off is no worse than what the limit of its length allows for.
bool accurate_enough(const Plan& plan, std::uint32_t p) {
  const auto odd = [](int radix) { return radix == 3 || radix == 5; };
  const auto odd_stages = std::ranges::count_if(plan.column_radices, odd) +
                          std::ranges::count_if(plan.row_radices, odd);
  const double bits =
      (plan.kernels->fused ? 0 : kUnfusedBits) + kOddStageBits * static_cast<double>(odd_stages);
  return p + bits * plan.length() <=
         static_cast<double>(max_exponent({TransformType::kFp64, plan.length()}));
}

/// The shapes of one length on one instruction set.
void add_plans(std::uint32_t length, const Kernels& kernels, int threads, Factoriser& factorise,
               std::vector<Plan>& plans) {
  const std::size_t blocks = length / 2 / kProductRadix;
  const std::size_t useful_threads = std::max<std::size_t>(1, length / 2 / kLeastWorkPerThread);
  const auto add_shape = [&](std::size_t rows, int last_radix) {
    Plan plan{&kernels, {}, factorise(blocks / rows / last_radix), 0, 0};
    plan.row_radices.push_back(last_radix);
    const int first_radix = rows % kCarryRadix == 0 ? kCarryRadix : 1;
    plan.column_radices = factorise(rows / first_radix);
    plan.column_radices.insert(plan.column_radices.begin(), first_radix);
    if (plan.column_radices.size() == 1) {
      plan.column_radices.push_back(1);
    }
    for (std::size_t width = 2; width <= kMaxTileWidth; width *= 2) {
      if (plan.columns() % (width * plan.lanes()) != 0) {
        continue;
      }
      plan.tile_width = width;
      plan.threads = static_cast<int>(
          std::min({static_cast<std::size_t>(threads), useful_threads, plan.tiles()}));
      plans.push_back(plan);
    }
  };
  for (int last_radix = kMaxRadix; last_radix >= kernels.lanes; last_radix /= 2) {
    const std::size_t rest = blocks % last_radix == 0 ? blocks / last_radix : 0;
    for (std::size_t divisor = 1; divisor * divisor <= rest; ++divisor) {
      if (rest % divisor == 0) {
        add_shape(divisor, last_radix);
        if (divisor * divisor != rest) {
          add_shape(rest / divisor, last_radix);
        }
      }
    }
  }
}

std::string joined(const Radices& radices) {
  std::string text;
  for (const int radix : radices) {
    text += (text.empty() ? "" : "x") + std::to_string(radix);
  }
  return text;
}

}  // namespace

std::string to_string(const Plan& plan) {
  return fmt::format("{}, columns {} by {}, rows {}x{}, {} thread{}", plan.kernels->name,
                     joined(plan.column_radices), plan.tile_width * plan.lanes(),
                     joined(plan.row_radices), kProductRadix, plan.threads,
                     plan.threads == 1 ? "" : "s");
}

std::vector<Plan> ranked_plans(std::uint32_t p, const std::vector<std::uint32_t>& lengths,
                               const Machine& machine) {
  Factoriser factorise;
  std::vector<Plan> plans;
  for (const Kernels* kernels : machine.kernels) {
    for (const std::uint32_t length : lengths) {
      add_plans(length, *kernels, machine.threads, factorise, plans);
    }
  }
  // The longest length stays in any case: it may be the one that the user named.
  std::erase_if(plans, [&](const Plan& plan) {
    return plan.length() != lengths.back() && !accurate_enough(plan, p);
  });
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    order.emplace_back(cost_of(plans[i], machine.cache_size), i);
  }
  std::ranges::sort(order);
  std::vector<Plan> ranked;
  for (const auto& [cost, index] : order) {
    ranked.push_back(std::move(plans[index]));
  }
  return ranked;
}

}  // namespace lehmer::cpu
