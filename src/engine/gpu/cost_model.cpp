#include "engine/gpu/cost_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "arith/dft.h"
#include "engine/gpu/tile_layout.h"

namespace lehmer::gpu {
namespace {

using kernel::kSubgroupSize;

enum Term : std::uint8_t {
  kLaunch,
  kWaves,       ///< Latency that nothing hides, once for each set of resident groups.
  kSerial,      ///< One subgroup's instructions, in every wave.
  kArithmetic,  ///< On the busiest scheduler.
  kLocal,       ///< Accesses to local memory and to tables.
  kCachedBytes,
  kMissedBytes,
  kExposedBytes,  ///< Missed, with few other groups to work meanwhile.
  kSegments,      ///< Separate pieces of global memory, which narrow tiles have more of.
  kMissedSegments,
  kSpills,
  kSmallCache,  ///< Local memory leaves the unit little cache for reads in flight.
  kBarriers,
  kSplitLines,   ///< Missed by a column pass in rows that lie apart from their partners.
  kLoadRounds,   ///< Further waits for memory, where a row's first stage has several rounds.
  kCarryWaits,   ///< Of columns that are not joined, and so have no other work meanwhile.
  kMissedWaits,  ///< The same, where neighbouring groups' loads arrive far apart.
  kLateTables,   ///< Of rows that have no registers to read their tables ahead.
};

/// Microseconds for each unit of a term, fitted on an H100. For passes over columns and over rows
/// where products are cheap, and then where they are dear, so that arithmetic hides most else.
constexpr std::array<CostTerms, 4> kWeights{{
    {1.68, 0.0001, 1.35, 0.119, 0.0154, 0.0502, 0.0088, 0.00639, 0.273, 0.403, 3.69, 0.488, 0.204,
     0.00778, 0.0001, 0.129, 0.0455, 0.0001},
    {1.84, 0.0001, 0.844, 0.218, 0.06, 0.0194, 0.000103, 0.0131, 0.0001, 0.0001, 6.44, 0.0654,
     0.225, 0.0001, 0.149, 0.0001, 0.0001, 0.0792},
    {2.9, 0.0001, 0.99, 0.228, 0.0239, 0.0219, 0.0376, 0.0443, 0.723, 3.58, 0.516, 0.449, 0.296,
     0.005, 0.0001, 0.0001, 0.0001, 0.0001},
    {2.03, 0.0001, 0.732, 0.218, 0.212, 0.0216, 0.0001, 0.00256, 0.0001, 0.0001, 2.27, 0.0001,
     0.226, 0.0001, 0.00109, 0.0001, 0.0001, 0.0001},
}};

/// Operations to read weights and to hand carries over, however few pairs an item holds.
constexpr double kCarrySetUp = 60;
/// Such kernels outgrow the instruction cache.
constexpr double kUnrolledResidues = 1.25;
/// What a row pass needs to hold all the twiddles of its forward transform.
constexpr double kEagerRegisters = 32;
constexpr std::uint32_t kSchedulers = 4;
constexpr std::uint32_t kMostRegisters = 255;
constexpr std::uint32_t kMostSubgroups = 48;
/// What a driver keeps of local memory for each group.
constexpr std::uint32_t kGroupOverhead = 1024;

std::uint32_t divide_up(std::uint32_t a, std::uint32_t b) { return (a + b - 1) / b; }

/// Real operations in arith::dft where products fuse with sums, and real products where they do
/// not.
struct Operations {
  double fused = 0;
  double products = 0;
};

constexpr Operations dft_operations(int n) {
  const int prime = arith::smallest_factor(n);
  const int power = arith::smallest_prime_power(n);
  if (n == prime) {
    const int rank = n / 2 - 1;
    return n == 2 ? Operations{4, 0} : Operations{(n - 1.0) * (n + 3), 5.0 * (rank * rank + 1)};
  }
  const int outer = power == n ? prime : power;
  const int inner = n / outer;
  const double twiddles = power != n   ? 0
                          : prime == 2 ? 2.0 * (inner - 2)
                                       : 4.0 * (outer - 1) * (inner - 1);
  const Operations a = dft_operations(inner);
  const Operations b = dft_operations(outer);
  return {outer * a.fused + inner * b.fused + twiddles,
          outer * a.products + inner * b.products + twiddles * (n == 8 ? 0.4 : 1)};
}

constexpr auto kDftOperations = [] {
  std::array<Operations, kRadices.back() + 1> table{};
  for (const std::uint32_t radix : kRadices) {
    table.at(radix) = dft_operations(static_cast<int>(radix));
  }
  return table;
}();

/// What one butterfly's twiddles take in one direction, as Twiddles makes them.
struct TwiddleWork {
  double reads = 0;
  double products = 0;
};

TwiddleWork twiddle_work(PassKind kind, const PassPlan& pass, std::size_t stage, bool tabled) {
  const PassOrder order{pass};
  const std::uint32_t radix = pass.radices[stage];
  const bool twists = stage == 0 && kind != PassKind::kColumns;
  if (!order.has_twiddles(stage)) {
    return {};
  }
  if (tabled) {
    const double count =
        radix - 1 + (twists ? radix : 0) + (kind == PassKind::kRows && stage == 1 ? 1 : 0);
    return {count, count};
  }
  const std::uint32_t highest = radix / 2;
  const std::uint32_t reads = 1 + (highest + 1) / 3;
  const double sharers = stage == 0 && pass.joined ? pass.first_rounds() : 1;
  const double plain = radix - 1 + 0.8 * (highest - std::min(highest, reads)) / sharers;
  return twists ? TwiddleWork{2.0 * reads + 1, plain + 1.75 * radix}
                : TwiddleWork{reads / sharers, plain};
}

/// Registers that the column pass holds beside the values of one round of one ring.
struct Held {
  double in_carry_step = 0;  ///< For each pair of a round: the other rounds' words and carries.
  double throughout = 0;     ///< The values of earlier rings, or the words for later ones.
};

double stage_registers(PassKind kind, const PassPlan& pass, std::size_t stage, const RingCost& ring,
                       bool tabled, const Held& held) {
  const std::size_t last = pass.radices.size() - 1;
  const bool waits_in_tile = tabled && ring.element_bytes > 8 && ring.product > 0 && !pass.halves;
  const bool both_lines = kind == PassKind::kRows && stage == last && !waits_in_tile;
  const std::uint32_t own = pass.radices[stage] * (both_lines ? 2 : 1);
  const std::uint32_t rounds = divide_up(pass.length() * pass.lines / own, pass.items);
  const bool carries = kind == PassKind::kColumns && stage == 0;
  const bool loads = !tabled && stage == (kind == PassKind::kColumns ? last : 0);
  const double other_rounds =
      pass.halves ? rounds - 1
      : loads     ? 0.8 * (std::min(rounds, rounds_in_flight(pass, stage, ring.element_bytes)) - 1)
                  : 0;
  const double temporaries = (both_lines ? 48
                              : tabled   ? 40
                                         : 34) +
                             (both_lines && own % 4 != 0 ? 0.5 * own : 0);
  return ring.element_bytes / 4.0 * (own * (1 + other_rounds) + 2) +
         (carries ? held.in_carry_step * own : 0) + held.throughout +
         (pass.halves ? 16 + 6 * ring.product : 0) + temporaries;
}

void add_ring(TileWork& tile, PassKind kind, const PassPlan& pass, const RingCost& ring,
              bool tabled, const Held& held, bool exact_layout) {
  const std::size_t last = pass.radices.size() - 1;
  const std::uint32_t values = pass.length() * pass.lines;
  // Subgroups work by themselves only if all are full. Otherwise carries pass between barriers too.
  const bool is_whole = pass.items % kSubgroupSize == 0 || tabled;
  tile.barriers += kind == PassKind::kColumns && !is_whole ? 1 : 0;
  std::optional<TileLayout> layout;
  if (exact_layout) {
    layout.emplace(pass, kind, ring.element_bytes);
  }
  for (std::size_t stage = 0; stage <= last; ++stage) {
    const std::uint32_t radix = pass.radices[stage];
    const bool both_lines = kind == PassKind::kRows && stage == last;
    const std::uint32_t own = radix * (both_lines ? 2 : 1);
    const std::uint32_t rounds = divide_up(values / own, pass.items);
    const auto [reads, twiddles] = twiddle_work(kind, pass, stage, tabled);
    const double fused_work =
        both_lines ? 2.5 * own * ring.multiplication()
        : stage == 0 && kind == PassKind::kColumns
            ? (12.0 * own + 2 * ring.product * own + kCarrySetUp / (pass.joined ? rounds : 1)) *
                  ring.sum
            : 0;
    const double operations =
        (2 * (ring.dft(radix) * own / radix + twiddles * ring.multiplication()) + fused_work) *
        (pass.halves && ring.product > 0 && rounds > 1 ? kUnrolledResidues : 1);
    const double accesses =
        own * (stage == 0 || stage == last ? 2 : 4) * (layout ? layout->bank_load(stage) : 1) +
        2 * reads;
    const std::uint32_t subgroups =
        divide_up(pass.halves ? rounds * pass.items : values / own, kSubgroupSize);
    tile.arithmetic += operations * subgroups;
    tile.local += accesses * ring.element_bytes / 4 * subgroups;
    tile.serial += operations * rounds;
    tile.barriers += stage == last                                            ? 0
                     : pass.halves                                            ? 3
                     : layout && is_whole && layout->stays_in_subgroup(stage) ? 0
                                                                              : 1;
    tile.registers =
        std::max(tile.registers, stage_registers(kind, pass, stage, ring, tabled, held));
  }
  const double padding =
      pass.compact ? 1.005
                   : 1 + 0.5 * (kind == PassKind::kRows ? 1 : 2 * (1 - pass.radices[last] % 2)) /
                             pass.radices[last];
  const auto estimated =
      static_cast<std::uint32_t>(values * padding) * ring.element_bytes / (pass.halves ? 2 : 1);
  tile.local_bytes = std::max(tile.local_bytes, layout ? layout->local_bytes() : estimated);
  tile.bytes += ring.element_bytes;
}

}  // namespace

double RingCost::dft(std::uint32_t radix) const {
  const Operations operations = kDftOperations.at(radix);
  return operations.fused * sum + operations.products * product;
}

RingCost nominal_cost(FieldKind field) {
  constexpr std::array kCosts{RingCost{8, 1.2, 2}, RingCost{16, 1.8, 9}, RingCost{8, 0.6, 0},
                              RingCost{16, 1, 0}};
  return kCosts.at(static_cast<std::size_t>(field));
}

bool Workload::tabled() const {
  return std::ranges::any_of(rings,
                             [](const RingCost& ring) { return ring.multiplication() > 10; });
}

TileWork tile_work(PassKind kind, const PassPlan& pass, const Workload& work, bool exact_layout) {
  const double pairs = 1.0 * pass.length() * pass.lines / pass.items;
  const double rounds = pairs / pass.radices.front();
  const double other_rounds = (rounds - 1) * (2 * work.word_limbs + work.carry_limbs);
  Held held{.in_carry_step = other_rounds + (work.tabled() ? 0 : 0.5 * work.carry_limbs)};
  double earlier_rings = 0;
  TileWork tile;
  for (const RingCost& ring : work.rings) {
    const double words = &ring == &work.rings.back() ? 0 : 2 * work.word_limbs;
    held.throughout = kind == PassKind::kColumns ? pairs * std::max(earlier_rings, words) : 0;
    add_ring(tile, kind, pass, ring, work.tabled(), held, exact_layout);
    earlier_rings += ring.element_bytes / 4.0;
  }
  // Compilers overlap the unrolled rounds of a column pass, and so hold nearly all its values.
  if (kind == PassKind::kColumns && !work.tabled()) {
    tile.registers = std::max(tile.registers, 1.25 * earlier_rings * pairs + 28);
  }
  return tile;
}

Limits limits_of(const kernel::DeviceInfo& device, kernel::Features features) {
  constexpr std::size_t kTypicalLocalPerUnit = 65536;
  constexpr unsigned kTypicalRegisters = 65536;
  constexpr unsigned kMostItems = 768;
  const bool large = features.has(kernel::Feature::kLargeLocal);
  const std::size_t local = std::max(device.local_bytes, large ? device.large_local_bytes : 0);
  return {.units = device.compute_units,
          .items = std::min(device.max_group_size, kMostItems),
          .local_bytes = static_cast<std::uint32_t>(local),
          .local_bytes_per_unit = static_cast<std::uint32_t>(
              device.local_bytes_per_unit != 0
                  ? device.local_bytes_per_unit
                  : std::max(local, kTypicalLocalPerUnit) + std::size_t{2} * kGroupOverhead),
          .registers_per_unit =
              device.registers_per_unit != 0 ? device.registers_per_unit : kTypicalRegisters,
          .cache_bytes = device.cache_bytes,
          .features = features};
}

double PassCost::microseconds() const { return std::reduce(terms.begin(), terms.end()); }

PassCost estimate(PassKind kind, const PassPlan& pass, const TileWork& tile, const Workload& work,
                  const Limits& limits) {
  const std::uint32_t values = pass.length() * pass.lines;
  const std::uint32_t tasks = work.pairs / values + (kind == PassKind::kMiddle ? 0 : 1);
  const std::uint32_t busiest = divide_up(tasks, limits.units);
  const std::uint32_t subgroups = divide_up(pass.items, kSubgroupSize);
  const std::uint32_t resident = std::min(
      {pass.resident, busiest, limits.local_bytes_per_unit / (tile.local_bytes + kGroupOverhead),
       kMostSubgroups / subgroups});
  if (tile.local_bytes > limits.local_bytes || pass.items > limits.items || resident == 0) {
    return {};
  }

  const std::uint32_t per_scheduler = divide_up(subgroups * resident, kSchedulers);
  const std::uint32_t registers =
      std::min(kMostRegisters,
               limits.registers_per_unit / kSchedulers / per_scheduler / kSubgroupSize / 8 * 8);
  const double imbalance =
      static_cast<double>(per_scheduler * kSchedulers) / (subgroups * resident);
  const double waves =
      (divide_up(busiest, resident) + std::max(1.0, 1.0 * tasks / limits.units / resident)) / 2;
  const double unit_values = 1e-3 * values * (busiest + 1.0 * tasks / limits.units) / 2;
  const double share = unit_values / values;
  const double missed = std::clamp(
      1 - 0.45 * static_cast<double>(limits.cache_bytes) / (work.pairs * tile.bytes), 0.0, 1.0);
  const double occupied =
      1.0 * resident * (tile.local_bytes + kGroupOverhead) / limits.local_bytes_per_unit;

  PassCost cost{resident, registers - tile.registers >= kEagerRegisters};
  CostTerms& terms = cost.terms;
  terms[kLaunch] = kind == PassKind::kColumns ? 1 : static_cast<double>(work.rings.size());
  terms[kWaves] = waves * static_cast<double>(work.rings.size());
  terms[kSerial] = waves * tile.serial * 1e-3;
  terms[kArithmetic] = share * tile.arithmetic * imbalance;
  terms[kLocal] = share * tile.local;
  terms[kCachedBytes] = unit_values * tile.bytes;
  terms[kMissedBytes] = unit_values * tile.bytes * missed * work.memory;
  terms[kExposedBytes] = terms[kMissedBytes] / resident;
  terms[kSegments] =
      kind == PassKind::kRows
          ? 0
          : unit_values * static_cast<double>(work.rings.size()) / (pass.lines * pass.lines);
  terms[kMissedSegments] = terms[kSegments] * missed * work.memory;
  const std::uint32_t blocks = pass.radices.front();
  terms[kSplitLines] = kind != PassKind::kColumns || work.tabled() ? 0
                       : pass.paired ? terms[kMissedBytes] * (2 - blocks % 2) / blocks
                                     : terms[kMissedBytes];
  const double excess = std::max(0.0, tile.registers - registers);
  if (pass.halves && excess > 0) {
    return {};
  }
  terms[kSpills] = share * subgroups * excess * (1 + excess / 40) *
                   (1 + std::ranges::max(work.rings, {}, &RingCost::product).product / 2);
  terms[kSmallCache] = occupied > 0.86 ? unit_values : 0;
  const std::uint32_t in_flight =
      work.tabled() ? 1 : rounds_in_flight(pass, 0, work.rings.front().element_bytes);
  terms[kLoadRounds] =
      kind == PassKind::kRows ? unit_values * (divide_up(pass.first_rounds(), in_flight) - 1) : 0;
  terms[kCarryWaits] = kind == PassKind::kColumns && !pass.joined ? unit_values : 0;
  terms[kMissedWaits] = terms[kCarryWaits] * missed;
  terms[kLateTables] = kind == PassKind::kRows && !cost.has_room ? unit_values : 0;
  terms[kBarriers] = unit_values * tile.barriers / resident;
  // The middle pass goes over the data once in each direction.
  for (const Term term :
       {kLaunch, kCachedBytes, kMissedBytes, kExposedBytes, kSegments, kMissedSegments}) {
    terms[term] *= kind == PassKind::kMiddle ? 2 : 1;
  }
  const CostTerms& weights =
      kWeights.at((kind == PassKind::kRows ? 1 : 0) + (work.tabled() ? 2 : 0));
  std::ranges::transform(terms, weights, terms.begin(), std::multiplies{});
  return cost;
}

}  // namespace lehmer::gpu
