// Without subgroups on the test device, a wrong claim that no barrier is needed would go unseen.
#include <gtest/gtest.h>

#include <map>

#include "engine/gpu/tile_layout.h"

namespace lehmer::gpu {
namespace {

TileLayout columns_of(const std::string& pass) {
  return {parse_plan("fp64 columns=" + pass + " rows=4x8,t8").value().columns, PassKind::kColumns,
          16};
}

/// Which subgroup touches each slot, found by going through every item's rounds.
std::map<std::uint32_t, std::uint32_t> owners(const TileLayout& layout, std::size_t stage) {
  std::map<std::uint32_t, std::uint32_t> found;
  for (std::uint32_t round = 0; round < layout.rounds(stage); ++round) {
    for (std::uint32_t item = 0; item < layout.busy_items(stage, round); ++item) {
      const std::uint32_t first = layout.address(stage, layout.dealt(stage, item, round));
      for (std::uint32_t j = 0; j < layout.radix(stage); ++j) {
        EXPECT_TRUE(
            found.emplace(first + j * layout.pitch(stage), item / kernel::kSubgroupSize).second);
      }
    }
  }
  EXPECT_EQ(found.size(), layout.pass().length() * layout.pass().lines);
  return found;
}

TEST(TileLayout, KnowsWhereValuesStayInASubgroup) {
  for (const auto& [pass, stays] : {std::pair{"15x8x16,w4,t512", true},
                                    {"15x8x16,w2,t256,paired", true},
                                    {"15x16x8,w2,t128,paired", true},
                                    {"24x2x24,w4,t192,paired", true},
                                    {"4x4x4x8,w2,t64", true},
                                    {"12x8x24,w2,t192,paired,joined", true},
                                    {"8x16x15,w2,t256,paired,joined", false},
                                    {"4x8,w4,t16,joined", true},
                                    {"15x8x16,w4,t512,paired", false},
                                    {"15x8x16,w2,t256,compact,paired", false},
                                    {"10x8x16,w4,t256", false}}) {
    const TileLayout layout = columns_of(pass);
    const std::size_t last = layout.last_stage();
    EXPECT_EQ(layout.stays_in_subgroup(last - 1), stays) << pass;
    for (std::size_t stage = 0; stage < last; ++stage) {
      EXPECT_EQ(layout.stays_in_subgroup(stage), owners(layout, stage) == owners(layout, stage + 1))
          << pass;
    }
  }
}

}  // namespace
}  // namespace lehmer::gpu
