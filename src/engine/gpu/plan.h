#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/transform.h"
#include "kernel/feature.h"

namespace lehmer::gpu {

/// The lengths of the transforms that an item does in its registers.
inline constexpr std::array<std::uint32_t, 21> kRadices{2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12,
                                                        14, 15, 16, 18, 20, 21, 24, 25, 28, 32};

/// With residues a larger radix saves no products, and only makes kernels slow to build.
inline constexpr std::uint32_t kLargestModularRadix = 12;

inline constexpr std::uint32_t kCacheLineBytes = 128;

enum class PassKind : std::uint8_t { kColumns, kMiddle, kRows };

/// One pass over the data: each group transforms a tile of `lines` sequences in local memory.
struct PassPlan {
  /// The stages of the forward transform, in order; at least two.
  std::vector<std::uint32_t> radices;
  std::uint32_t lines = 2;
  std::uint32_t items = 0;
  /// Groups that should fit on one compute unit.
  std::uint32_t resident = 1;
  /// Orders the last stage so that it needs less padding, at the price of a full barrier.
  bool compact = false;
  /// The last two radices, of three or more, are coprime, and no twiddles lie between them.
  bool coprime = false;
  /// The tile stays in registers, and passes through half as much local memory: real parts first.
  bool halves = false;
  /// For the columns of a plan with two levels: items that hold opposite frequencies are
  /// neighbours, and so are those rows in memory. Both passes then move runs of twice a tile's
  /// width.
  bool paired = false;
  /// A group reads its first round's tables when it starts, and holds them in registers. Later
  /// reads that miss the unit's cache would hold up all its items.
  bool eager = false;
  /// For columns: Plan::drops_reads spares them, since the next tile needs the same cache lines.
  bool shares = false;
  /// For columns: an item's rounds of the first stage are neighbouring lines. They share twiddles,
  /// and the item works on the others while the carries of the first line are on their way.
  bool joined = false;
  /// For FP64 columns that multiply their twiddles out: the fused carry step works as Turn says.
  bool turned = false;
  /// If not 0, a group asks the cache for the tile this many after its own. Memory would otherwise
  /// idle while all groups of a wave compute.
  std::uint32_t prefetch = 0;

  [[nodiscard]] std::uint32_t length() const;
  [[nodiscard]] bool may_be_coprime() const;
  [[nodiscard]] bool may_be_joined() const;
  [[nodiscard]] bool suits_carry_step() const;
  /// Of the first stage.
  [[nodiscard]] std::uint32_t first_rounds() const;
  bool operator==(const PassPlan&) const = default;
};

/// Everything that decides the generated kernels. The words, packed in pairs, form a matrix. One
/// pass transforms its columns and carries; another transforms its rows and multiplies.
struct Plan {
  TransformType type = TransformType::kFp64;
  PassPlan columns;
  /// Where whole columns fit no tile, this pass does the rest of their transform.
  std::optional<PassPlan> middle{};
  PassPlan rows;
  /// Carries go to the next group within one kernel. Otherwise no group waits for another.
  bool fused = false;
  /// How many bands of columns, of rows.radices.front() in all, ask to stay in the cache.
  std::uint32_t kept_bands = 0;

  /// Values that were read are the first to leave the cache.
  bool drops_reads = false;
  /// Reads every twiddle, for arithmetic whose products are dear. Otherwise most are multiplied
  /// out.
  bool tabled = false;
  kernel::Features features{};

  [[nodiscard]] std::uint32_t row_count() const {
    return columns.length() * (middle ? middle->length() : 1);
  }
  [[nodiscard]] std::uint32_t pair_count() const { return row_count() * rows.length(); }
  /// The number of columns that the column pass sees.
  [[nodiscard]] std::uint32_t column_count() const { return pair_count() / columns.length(); }
  /// The first columns of the row pass ask to stay in the cache.
  [[nodiscard]] std::uint32_t kept_columns() const {
    return kept_bands * (rows.length() / rows.radices.front());
  }
  /// The transforms multiply a product by pair_count(). The row pass divides by its odd part, and
  /// leaves this power of two, which costs the carry step nothing.
  [[nodiscard]] std::uint32_t product_scale() const { return pair_count() & (0 - pair_count()); }
  [[nodiscard]] Transform transform() const { return {type, 2 * pair_count()}; }
  bool operator==(const Plan&) const = default;
};

/// Why the generator cannot build the plan, or nothing if it can.
std::optional<std::string_view> find_flaw(const Plan& plan);

/// For example "fp64 columns=16x8x9,w4,t288,r2 rows=16x16x8,w2,t256,r2 fused +subgroups".
std::string to_string(const Plan& plan);
std::string to_string(const PassPlan& pass);

/// Reads what to_string writes. Nothing if the text is not a plan that can be built.
std::optional<Plan> parse_plan(std::string_view text);

}  // namespace lehmer::gpu
