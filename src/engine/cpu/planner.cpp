#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <span>
#include <utility>

#include "engine/cpu/costs.h"
#include "engine/cpu/plan.h"
#include "engine/cpu/stages.h"
#include "engine/length_limits.h"

namespace lehmer::cpu {
namespace {

/// The bytes of blocks that stay in the first-level cache.
constexpr std::size_t kFirstLevelSize = 28 << 10;
/// With less work than this for each, in complex values, threads mostly wait for one another.
constexpr std::size_t kLeastWorkPerThread = 32768;
/// Rounding products before sums raises the round-off as much as these bits per word do.
constexpr double kUnfusedBits = 0.08;

double cost_of(std::span<const int> radices, const Costs& costs) {
  double cost = 0;
  for (const int radix : radices) {
    cost += costs.stage[radix];
  }
  return cost;
}

double fused_step_cost(int radix, const Costs& costs) {
  return costs.fused_step + (radix > 4 ? costs.wide_fused_step : 0);
}

/// With the stage that the carry step includes.
double column_stage_cost(const Radices& radices, const Costs& costs) {
  const std::size_t plain = coprime_stages(radices);
  return fused_step_cost(radices.front(), costs) +
         costs.plain_share * cost_of(std::span{radices}.subspan(1, plain - 1), costs) +
         cost_of(std::span{radices}.subspan(plain), costs);
}

/// Finds the cheapest stages for a length that has no prime factor above 7.
class Factoriser {
 public:
  explicit Factoriser(const Kernels& kernels)
      : kernels_{kernels}, costs_{costs_of(kernels.family)} {}

  /// The largest radix first, so that blocks soon fit the first-level cache.
  const Radices& operator()(std::size_t length) {
    if (const auto found = known_.find(length); found != known_.end()) {
      return found->second;
    }
    Radices best;
    for (int radix = kMaxRadix; radix > 1; --radix) {
      if (length % radix == 0) {
        Radices radices = (*this)(length / radix);
        radices.push_back(radix);
        if (best.empty() || cost_of(radices, costs_) < cost_of(best, costs_)) {
          best = std::move(radices);
        }
      }
    }
    std::ranges::sort(best, std::greater{});
    return known_[length] = std::move(best);
  }

  /// A radix of the carry step, any that can be plain after it, and the rest.
  Radices for_columns(std::size_t length) {
    constexpr std::size_t kAllPlain = 8 * 3 * 5 * 7;
    Radices best;
    for (int first = 1; first <= kMaxRadix; ++first) {
      if (kernels_.carries[first][0] == nullptr || length % first != 0) {
        continue;
      }
      const std::size_t most = std::gcd(kAllPlain, length / first);
      for (std::size_t plain = most; plain != 0; --plain) {
        if (most % plain != 0 || std::gcd(plain, first) != 1) {
          continue;
        }
        const Radices rest = (*this)(length / first / plain);
        Radices radices = (*this)(plain);
        // Measured to be the better order, by 1 to 3%.
        std::ranges::stable_partition(radices, [](int radix) { return radix % 2 != 0; });
        radices.insert(radices.begin(), first);
        radices.insert(radices.end(), rest.begin(), rest.end());
        if (best.empty() || column_stage_cost(radices, costs_) < column_stage_cost(best, costs_)) {
          best = std::move(radices);
        }
      }
    }
    return best;
  }

 private:
  const Kernels& kernels_;
  const Costs& costs_;
  std::map<std::size_t, Radices> known_;
};

/// For stages that start with a block of `bytes`.
double uncached_cost(std::span<const int> radices, std::size_t bytes, const Costs& costs) {
  double cost = 0;
  for (const int radix : radices) {
    cost += bytes > kFirstLevelSize ? costs.uncached_stage : 0;
    bytes /= radix;
  }
  return cost;
}

/// How much `bytes`, and as much again that is being fetched, crowd a cache.
double crowding(std::size_t bytes, std::size_t cache_size) {
  const double doublings =
      std::log2(8.0 * static_cast<double>(bytes) / static_cast<double>(cache_size));
  return doublings > 0 ? doublings * doublings : 0;
}

/// The longest share of `count` items, against an even share.
double imbalance(std::size_t count, int threads) {
  return std::ceil(static_cast<double>(count) / threads) * threads / static_cast<double>(count);
}

double column_cost(const Plan& plan, std::size_t cache_size) {
  const Costs& costs = costs_of(plan.kernels->family);
  const auto width = static_cast<double>(plan.tile_width);
  const std::size_t piece = plan.tile_row_size() * sizeof(double);
  const bool in_cache = plan.register_size() * sizeof(double) <= cache_size;
  const std::size_t tile = plan.rows() * piece;
  const double stages = column_stage_cost(plan.column_radices, costs) +
                        uncached_cost(plan.column_radices, tile, costs);
  const double short_loops = costs.tile_row / width;
  const double many_rows = std::max(0.0, std::log2(static_cast<double>(plan.rows()) / 256));
  const double scattered_reads =
      in_cache ? 0 : costs.distant_tile_row / width + costs.many_rows * many_rows;
  const double repeated_carries =
      20.0 * plan.threads / static_cast<double>(plan.tiles() * plan.tile_width);
  return (stages + short_loops + scattered_reads + repeated_carries +
          costs.tile_crowding * crowding(tile, cache_size)) *
         imbalance(plan.tiles(), plan.threads);
}

double row_cost(const Plan& plan, std::size_t cache_size) {
  const Costs& costs = costs_of(plan.kernels->family);
  // The one or two rows that are their own partners cost as much as a pair.
  const std::size_t pairs = plan.rows() / 2 + 1;
  const std::size_t pair_size = 4 * plan.columns() * sizeof(double);
  const double work = 2 * static_cast<double>(pairs) / static_cast<double>(plan.rows());
  const double stages = fused_step_cost(plan.kernels->product_radix, costs) +
                        cost_of(plan.row_radices, costs) +
                        uncached_cost(plan.row_radices, pair_size, costs);
  const double twiddles = costs.twiddles / plan.row_radices.back();
  const double set_up = costs.row / static_cast<double>(plan.tiles() * plan.tile_width);
  const double copies = costs.own_partner / static_cast<double>(plan.rows());
  return (stages + twiddles + set_up + copies +
          costs.pair_crowding * crowding(pair_size, cache_size)) *
         work * imbalance(pairs, plan.threads);
}

double cost_of(const Plan& plan, std::size_t cache_size) {
  const double cells = plan.length() / static_cast<double>(plan.cell_size());
  const double operations = column_cost(plan, cache_size) + row_cost(plan, cache_size);
  return cells * operations * (plan.kernels->fused ? 1 : 1.3) / plan.threads;
}

/// Whether the plan's round-off is no worse than what the limit of its length allows for.
bool accurate_enough(const Plan& plan, std::uint32_t p) {
  const double bits = plan.kernels->fused ? 0 : kUnfusedBits;
  return p + bits * plan.length() <=
         static_cast<double>(max_exponent({TransformType::kFp64, plan.length()}));
}

/// The shapes of one length on one instruction set.
void add_plans(std::uint32_t length, const Kernels& kernels, int threads, Factoriser& factorise,
               std::vector<Plan>& plans) {
  const std::size_t blocks = length / 2 / kernels.product_radix;
  const std::size_t useful_threads = std::max<std::size_t>(1, length / 2 / kLeastWorkPerThread);
  const auto add_shape = [&](std::size_t rows, int last_radix) {
    Plan plan{&kernels, factorise.for_columns(rows), factorise(blocks / rows / last_radix), 0, 0};
    plan.row_radices.push_back(last_radix);
    for (std::size_t width = 2;
         width <=
         std::min(kMaxTileWidth, costs_of(kernels.family).longest_tile_row / plan.cell_size());
         width *= 2) {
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

}  // namespace

std::vector<Plan> ranked_plans(std::uint32_t p, const std::vector<std::uint32_t>& lengths,
                               const Machine& machine) {
  std::vector<Plan> plans;
  for (const Kernels* kernels : machine.kernels) {
    Factoriser factorise{*kernels};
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
