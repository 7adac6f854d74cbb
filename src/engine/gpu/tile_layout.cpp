#include "engine/gpu/tile_layout.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace lehmer::gpu {
namespace {

/// Local memory serves this many bytes at once, from 32 banks, on NVIDIA's and AMD's cards.
constexpr std::uint32_t kBankBytes = 128;
constexpr std::uint32_t kMostBanks = 32;
/// The pattern of conflicts repeats well within this many butterflies.
constexpr std::uint32_t kSampledButterflies = 160;

}  // namespace

std::uint32_t rounds_in_flight(const PassPlan& pass, std::size_t stage,
                               std::uint32_t element_bytes) {
  // A unit has 256 KiB of registers, an item at most 1 KiB, and arithmetic needs the rest of them.
  constexpr std::uint32_t kUnitBytes = 160 * 1024;
  constexpr std::uint32_t kItemBytes = 640;
  const std::uint32_t bytes = std::min(kItemBytes, kUnitBytes / (pass.items * pass.resident));
  return std::max(1U, bytes / (pass.radices[stage] * element_bytes));
}

TileLayout::TileLayout(PassPlan pass, PassKind kind, std::uint32_t element_bytes)
    : pass_{std::move(pass)},
      order_{pass_},
      kind_{kind},
      slot_bytes_{pass_.halves ? element_bytes / 2 : element_bytes},
      banks_{kBankBytes / slot_bytes_},
      length_{pass_.length()},
      planes_{pass_.joined ? pass_.first_rounds() : 1},
      pads_(last_stage()) {
  for (std::uint32_t stride = length_; const std::uint32_t stage_radix : pass_.radices) {
    stride /= stage_radix;
    strides_.push_back(stride);
  }
  deals_by_subgroup_ = subgroups_can_own_blocks();
  choose_padding();
}

bool TileLayout::subgroups_can_own_blocks() const {
  const std::size_t last = last_stage();
  const auto owned = [this](std::size_t stage) {
    return kernel::kSubgroupSize * rounds(stage) * radix(stage) / separate_lines(stage);
  };
  return last > 1 && !pass_.compact && pass_.items % kernel::kSubgroupSize == 0 &&
         rounds(last - 1) != rounds(last) && owned(last - 1) == owned(last) &&
         owned(last) % stride(last - 2) == 0;
}

std::uint32_t TileLayout::busy_items(std::size_t stage, std::uint32_t round) const {
  if (span(stage) > 1) {
    return butterflies(stage) / span(stage);
  }
  const std::uint32_t run = round_step(stage);
  const std::uint32_t share = run * rounds(stage);
  const std::uint32_t rest = butterflies(stage) % share;
  return butterflies(stage) / share * run + std::min(run, rest - std::min(rest, round * run));
}

void TileLayout::choose_padding() {
  const auto cost = [this] {
    double total = 0;
    for (std::size_t stage = 0; stage <= last_stage(); ++stage) {
      const bool is_inner = stage != 0 && stage != last_stage();
      total += bank_load(stage) * (is_inner ? 2 : 1);
    }
    return total + 0.5 * elements() / (length_ * pass_.lines);
  };
  // Coordinate descent: the pads barely interact, and trying all mixtures would slow the planner.
  double best = cost();
  for (std::size_t stage = pads_.size(); stage-- > 0;) {
    std::uint32_t chosen = 0;
    for (pads_[stage] = 1; pads_[stage] < banks_; ++pads_[stage]) {
      if (const double candidate = cost(); candidate < best) {
        best = candidate;
        chosen = pads_[stage];
      }
    }
    pads_[stage] = chosen;
  }
}

double TileLayout::bank_load(std::size_t stage) const {
  const std::uint32_t count = std::min(butterflies(stage) / span(stage), kSampledButterflies);
  std::uint32_t accesses = 0;
  std::uint32_t cycles = 0;
  for (std::uint32_t first = 0; first < count; first += banks_, ++accesses) {
    std::array<std::uint32_t, kMostBanks> hits{};
    for (std::uint32_t butterfly = first; butterfly < std::min(first + banks_, count);
         ++butterfly) {
      ++hits.at(address(stage, butterfly * span(stage)) % banks_);
    }
    cycles += std::ranges::max(hits);
  }
  return static_cast<double>(cycles) / accesses;
}

bool TileLayout::stays_in_subgroup(std::size_t stage) const {
  std::vector<std::uint32_t> owners(elements());
  for (const std::size_t side : {stage, stage + 1}) {
    for (std::uint32_t butterfly = 0; butterfly < butterflies(side); ++butterfly) {
      const std::uint32_t run = round_step(side);
      const std::uint32_t item = span(side) > 1
                                     ? butterfly / span(side)
                                     : butterfly / (run * rounds(side)) * run + butterfly % run;
      const std::uint32_t subgroup = item / kernel::kSubgroupSize;
      const std::uint32_t first = address(side, butterfly);
      const std::uint32_t lines = pass_.lines / separate_lines(side);
      for (std::uint32_t value = 0; value < radix(side) * lines; ++value) {
        std::uint32_t& owner = owners[first + value / lines * pitch(side) + value % lines];
        if (side != stage && owner != subgroup) {
          return false;
        }
        owner = subgroup;
      }
    }
  }
  return true;
}

}  // namespace lehmer::gpu
