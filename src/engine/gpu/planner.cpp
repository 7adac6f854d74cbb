#include "engine/gpu/planner.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "engine/gpu/carry_step.h"

namespace lehmer::gpu {
namespace {

using kernel::Feature;
using kernel::kSubgroupSize;
using Radices = std::vector<std::uint32_t>;

/// A tidy shape can make up for a length that is this much longer than the shortest.
constexpr double kLongestDetour = 1.2;
constexpr std::uint32_t kLongestPass = 8192;
/// No limit on radices may rule this one out, since nothing smaller makes it up.
constexpr std::uint32_t kLargestPrime = 11;
constexpr std::uint32_t kMostUneven = 12;
constexpr std::uint32_t kMostRounds = 4;
constexpr std::uint32_t kEvenGroup = 384;
constexpr std::uint32_t kMostResident = 8;
/// With fewer in an item, the twiddles of a turn cost what its constant weights save.
constexpr std::uint32_t kFewestTurnedPairs = 7;
/// Passes of one length, and matrices, that go on to the next and slower kind of estimate.
constexpr std::size_t kKeptPasses = 8;
constexpr std::size_t kRefinedPasses = 4;
constexpr std::size_t kKeptMatrices = 20;
/// A register may claim this share of the cache, less a share of its own size. More gained nothing
/// on an H100.
constexpr double kKeptShare = 0.25;
constexpr double kKeptLoss = 0.05;
// Sizes of the cache, in registers, at which the best options change on an H100.
/// Above this, pairing and dropping reads cost more than they save.
constexpr double kRoomyCache = 8;
/// Above this, all data stays in the cache, and each unit takes few rows.
constexpr double kAmpleCache = 2.5;
/// Below this, asking for the next wave's tiles pays.
constexpr double kTightCache = 1.2;
/// Below this, a dropped line is gone before a second group can read it.
constexpr double kScantCache = 0.55;

struct RankedPass {
  PassPlan pass;
  TileWork tile;
  double microseconds;
};

template <class Ranked>
void keep_best(std::vector<Ranked>& list, std::size_t count) {
  std::ranges::stable_sort(list, {}, &Ranked::microseconds);
  list.resize(std::min(list.size(), count));
}

/// The model errs alike on plans that share a pass, so each repeat of one counts against a plan.
void keep_varied(std::vector<RankedPlan>& plans, std::size_t count) {
  constexpr double kRepeatPenalty = 0.03;
  count = std::min(count, plans.size());
  for (auto next = plans.begin(); next != plans.begin() + static_cast<std::ptrdiff_t>(count);
       ++next) {
    const auto score = [&](const RankedPlan& one) {
      double repeats = 0;
      for (auto kept = plans.begin(); kept != next; ++kept) {
        const Plan& plan = kept->plan;
        repeats += (plan.rows.length() == one.plan.rows.length() ? 1 : 0) +
                   (plan.columns.length() == one.plan.columns.length() ? 0.5 : 0) +
                   (plan.columns.resident == one.plan.columns.resident ? 0.3 : 0);
      }
      return one.microseconds * (1 + kRepeatPenalty * repeats);
    };
    std::iter_swap(next, std::ranges::min_element(next, plans.end(), {}, score));
  }
  plans.resize(count);
}

void add_factorings(std::uint32_t rest, std::size_t stages, std::uint32_t largest, Radices& radices,
                    std::vector<Radices>& all) {
  if (stages == 0 && rest == 1) {
    all.push_back(radices);
  }
  for (const std::uint32_t radix : kRadices) {
    if (stages != 0 && (radix <= largest || radix == kLargestPrime) && rest % radix == 0) {
      radices.push_back(radix);
      add_factorings(rest / radix, stages - 1, largest, radices, all);
      radices.pop_back();
    }
  }
}

/// Two or three stages; four only where the radices must be small.
std::vector<Radices> factorings(std::uint32_t length, std::uint32_t largest) {
  std::vector<Radices> all;
  Radices radices;
  for (std::size_t stages = 2; stages <= (largest > 12 ? 3 : 4); ++stages) {
    add_factorings(length, stages, largest, radices, all);
  }
  return all;
}

/// Whether so many items can do the carry step in so many rounds, joined if there are several.
bool carries_in(PassPlan pass, std::uint32_t items, std::uint32_t rounds) {
  pass.items = items;
  pass.joined = pass.may_be_joined();
  return pass.first_rounds() == rounds && (rounds == 1 || pass.joined) && pass.suits_carry_step();
}

/// Group sizes that fill some stage's rounds.
std::set<std::uint32_t> group_sizes(PassKind kind, const PassPlan& pass, const Limits& limits,
                                    bool joins) {
  std::set<std::uint32_t> sizes;
  for (std::size_t stage = 0; stage < (kind == PassKind::kColumns ? 1 : pass.radices.size());
       ++stage) {
    const bool both_lines = kind == PassKind::kRows && stage + 1 == pass.radices.size();
    const std::uint32_t butterflies =
        pass.length() / pass.radices[stage] * (both_lines ? 1 : pass.lines);
    for (std::uint32_t rounds = 1; rounds <= kMostRounds; ++rounds) {
      const std::uint32_t items = (butterflies + rounds - 1) / rounds;
      const std::uint32_t whole = (items + kSubgroupSize - 1) / kSubgroupSize * kSubgroupSize;
      if (kind != PassKind::kColumns) {
        sizes.insert(std::min(whole, limits.items / pass.lines * pass.lines));
      } else if (joins && whole <= limits.items && carries_in(pass, whole, rounds)) {
        sizes.insert(whole);
      } else if (butterflies % (rounds * pass.lines) == 0) {
        sizes.insert(items);
      }
    }
  }
  // Rounds that are a loop need not be full, and this size loads all schedulers of a unit alike.
  if (kind == PassKind::kRows && *sizes.rbegin() > kEvenGroup && limits.items >= kEvenGroup) {
    sizes.insert(kEvenGroup);
  }
  return sizes;
}

class Search {
 public:
  Search(const Speeds& speeds, std::uint32_t exponent, const Limits& limits)
      : speeds_{&speeds}, exponent_{exponent}, limits_{&limits} {}

  /// Adds a plan for each way to lay this length out as a matrix, by the quick estimate.
  void add_matrices(std::uint32_t length, std::vector<RankedPlan>& plans) {
    start(length);
    std::vector<std::uint32_t> sides;
    for (std::uint32_t side = 4; side <= kLongestPass; ++side) {
      if (work_.pairs % side == 0) {
        sides.push_back(side);
      }
    }
    // Three levels can win only once two passes need nearly the largest tiles.
    const std::uint32_t longest = limits_->local_bytes / 2 / largest_element();
    const bool tries_middle = work_.pairs > std::uint64_t{longest} * longest / 8;
    for (const std::uint32_t row_length : sides) {
      for (const std::uint32_t column_length : sides) {
        const std::uint32_t middle_length = work_.pairs / row_length / column_length;
        const std::uint32_t shortest =
            std::min({row_length, column_length, middle_length == 1 ? row_length : middle_length});
        if (work_.pairs / row_length % column_length != 0 ||
            (middle_length != 1 && !tries_middle) ||
            std::max({row_length, column_length, middle_length}) >
                std::min(kLongestPass, kMostUneven * shortest)) {
          continue;
        }
        if (auto plan = assemble(column_length, middle_length, row_length, false)) {
          plans.push_back(std::move(*plan));
        }
      }
    }
  }

  /// The best plan for the same matrix, by the exact estimate.
  std::optional<RankedPlan> refine(const Plan& plan) {
    start(plan.transform().length);
    return assemble(plan.columns.length(), plan.middle ? plan.middle->length() : 1,
                    plan.rows.length(), true);
  }

 private:
  [[nodiscard]] std::uint32_t largest_element() const {
    return std::ranges::max(speeds_->rings, {}, &RingCost::element_bytes).element_bytes;
  }

  /// How many registers the cache could hold.
  [[nodiscard]] double cached() const {
    double bytes = 0;
    std::ranges::for_each(speeds_->rings, [&](const RingCost& ring) {
      bytes += 1.0 * ring.element_bytes * work_.pairs;
    });
    return static_cast<double>(limits_->cache_bytes) / bytes;
  }

  void start(std::uint32_t length) {
    work_ = workload_of(*speeds_, length, exponent_);
    best_.clear();
  }

  /// Adds the pass with its best number of resident groups: fewer get more registers each.
  void rank(PassKind kind, PassPlan pass, const TileWork& tile,
            std::vector<RankedPass>& ranked) const {
    std::optional<RankedPass> best;
    for (pass.resident = kMostResident; pass.resident > 0; --pass.resident) {
      const PassCost cost = estimate(kind, pass, tile, work_, *limits_);
      if (cost.resident == 0 && pass.halves) {
        continue;
      }
      if (cost.resident == 0 || (best && cost.microseconds() > 1.2 * best->microseconds)) {
        break;
      }
      pass.resident = cost.resident;
      pass.eager = kind == PassKind::kRows && cost.has_room;
      if (!best || cost.microseconds() < best->microseconds) {
        best = {pass, tile, cost.microseconds()};
      }
    }
    if (best) {
      ranked.push_back(std::move(*best));
    }
  }

  /// The promising passes of one length and width, judged once, by the first workload that asks.
  const std::vector<RankedPass>& shortlist(PassKind kind, std::uint32_t length,
                                           std::uint32_t lines) {
    const auto [entry, is_new] = shortlists_.try_emplace({kind, length, lines});
    std::vector<RankedPass>& ranked = entry->second;

    // Only a tile that is too large to lie whole in local memory, with padding, is halved.
    const std::uint32_t bytes = length * lines * largest_element();
    if (is_new && bytes < 2 * limits_->local_bytes) {
      for (const Radices& radices :
           factorings(length, std::min(limits_->largest_radix, speeds_->type == TransformType::kFp64
                                                                   ? kRadices.back()
                                                                   : kLargestModularRadix))) {
        PassPlan pass{.radices = radices,
                      .lines = lines,
                      .compact = true,
                      .halves = bytes * 1.02 > limits_->local_bytes};
        // With three stages, the tables of such a row pass would be as large as the data.
        pass.coprime = pass.may_be_coprime() &&
                       (kind != PassKind::kRows || !work_.tabled() || radices.size() > 3);
        const bool joins = kind == PassKind::kColumns && !work_.tabled() && !pass.halves;
        for (const std::uint32_t items : group_sizes(kind, pass, *limits_, joins)) {
          pass.items = items;
          pass.joined = joins && pass.may_be_joined();
          rank(kind, pass, tile_work(kind, pass, work_, false), ranked);
        }
      }
      keep_best(ranked, kKeptPasses);
    }
    return ranked;
  }

  /// The best pass, if any fits.
  const std::vector<RankedPass>& best_passes(PassKind kind, std::uint32_t length,
                                             std::uint32_t widest, bool exact,
                                             bool paired = false) {
    const auto [entry, is_new] = best_.try_emplace({{kind, length, widest}, paired});
    std::vector<RankedPass>& ranked = entry->second;
    if (!is_new) {
      return ranked;
    }
    for (std::uint32_t lines = 2; lines <= widest; lines *= 2) {
      for (RankedPass one : shortlist(kind, length, lines)) {
        one.pass.paired = paired;
        rank(kind, one.pass, one.tile, ranked);
      }
    }
    keep_best(ranked, kRefinedPasses);
    for (RankedPass& one : exact ? std::exchange(ranked, {}) : std::vector<RankedPass>{}) {
      for (const bool compact : {false, true}) {
        one.pass.compact = compact;
        rank(kind, one.pass, tile_work(kind, one.pass, work_, true), ranked);
      }
    }
    keep_best(ranked, 1);
    return ranked;
  }

  std::optional<RankedPlan> assemble(std::uint32_t column_length, std::uint32_t middle_length,
                                     std::uint32_t row_length, bool exact) {
    const std::uint32_t widest = std::gcd(row_length / (row_length < 16 ? 2 : 1), 8U);
    const bool paired =
        speeds_->type == TransformType::kFp64 && middle_length == 1 && cached() < kRoomyCache;
    const auto& rows = best_passes(PassKind::kRows, row_length, 2, exact);
    const auto& columns = best_passes(PassKind::kColumns, column_length, widest, exact, paired);
    const auto& middle = best_passes(PassKind::kMiddle, middle_length, widest, exact);
    if (rows.empty() || columns.empty() || (middle_length != 1 && middle.empty())) {
      return std::nullopt;
    }
    RankedPlan ranked{{.type = speeds_->type, .columns = columns[0].pass, .rows = rows[0].pass},
                      columns[0].microseconds + rows[0].microseconds};
    if (middle_length != 1) {
      ranked.plan.middle = middle[0].pass;
      ranked.microseconds += middle[0].microseconds;
    }
    choose_options(ranked.plan);
    return find_flaw(ranked.plan) ? std::nullopt : std::optional{ranked};
  }

  void choose_options(Plan& plan) const {
    plan.fused = limits_->fused;
    plan.tabled = work_.tabled();
    plan.columns.turned =
        speeds_->type == TransformType::kFp64 && !plan.tabled && plan.fused &&
        plan.columns.radices.front() * plan.columns.first_rounds() >= kFewestTurnedPairs;
    const bool has_room = std::exchange(plan.rows.eager, false);
    plan.features = limits_->features;
    plan.columns.paired = plan.columns.paired && !find_flaw(plan);
    if (plan.features.has(Feature::kCacheHints)) {
      const bool is_huge = cached() < kScantCache;
      // With several rings, such reads also let their kernels overlap.
      const bool is_tiny = cached() > kRoomyCache && speeds_->rings.size() == 1;
      plan.drops_reads = plan.columns.paired || !(is_huge || is_tiny);
      plan.columns.shares = plan.columns.paired && is_huge &&
                            2 * plan.columns.lines * largest_element() < kCacheLineBytes;
      for (PassPlan* pass : {&plan.columns, &plan.rows}) {
        const bool pays = cached() < kTightCache && !work_.tabled();
        pass->prefetch = pays ? limits_->units * pass->resident : 0;
      }
      // Rows without registers to spare gain only while each unit takes few of them.
      plan.columns.eager = !work_.tabled() && !plan.columns.halves;
      plan.rows.eager =
          !work_.tabled() && !plan.rows.halves && (has_room || cached() > kAmpleCache);
      const double share =
          cached() > kAmpleCache ? 1 : std::max(0.0, kKeptShare * cached() - kKeptLoss);
      plan.kept_bands = static_cast<std::uint32_t>(std::lround(share * plan.rows.radices.front()));
    }
  }

  using Key = std::tuple<PassKind, std::uint32_t, std::uint32_t>;

  const Speeds* speeds_;
  std::uint32_t exponent_;

  const Limits* limits_;
  Workload work_{};
  std::map<Key, std::vector<RankedPass>> shortlists_;
  std::map<std::pair<Key, bool>, std::vector<RankedPass>> best_;
};

}  // namespace

Speeds nominal_speeds(TransformType type) {
  Speeds speeds{type, {}};
  std::ranges::transform(fields_of(type), std::back_inserter(speeds.rings), nominal_cost);
  return speeds;
}

Workload workload_of(const Speeds& speeds, std::uint32_t length, std::uint32_t exponent) {
  const arith::WordLayout words{exponent, length};
  return {length / 2, speeds.rings, word_limbs(words.small_width()),
          carry_limbs(speeds.type, words), speeds.memory};
}

std::vector<RankedPlan> rank_plans(const Speeds& speeds, std::span<const std::uint32_t> lengths,
                                   std::uint32_t exponent, const Limits& limits,
                                   std::size_t count) {
  Search search{speeds, exponent, limits};
  std::vector<RankedPlan> rough;
  double longest = 0;
  for (const std::uint32_t length : lengths) {
    if (!rough.empty() && length > longest) {
      break;
    }
    longest = rough.empty() ? kLongestDetour * length : longest;
    search.add_matrices(length, rough);
    keep_varied(rough, std::max(count, kKeptMatrices));
  }
  std::vector<RankedPlan> plans;
  for (const RankedPlan& one : rough) {
    if (auto refined = search.refine(one.plan)) {
      plans.push_back(std::move(*refined));
    }
  }
  keep_varied(plans, count);
  return plans;
}

}  // namespace lehmer::gpu
