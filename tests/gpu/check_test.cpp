// Each check of each kind of carry step, in a case where no other check can stand in for it.
#include <gtest/gtest.h>

#include <ranges>

#include "arith/word_layout.h"
#include "drivers/faulty_gpu.h"
#include "engine/contract.h"
#include "engine/gpu/gpu_engine.h"

namespace lehmer::gpu {
namespace {

constexpr Register kValue{0};
constexpr std::uint32_t kLength = 1U << 19U;

/// Gives the first pair's carry to the second pair too, in each packet that a fused step sends.
class DamagingGpu final : public ForwardingDevice {
 public:
  DamagingGpu() : ForwardingDevice{pool()} {}

  std::unique_ptr<kernel::Program> build(const Kernel& code) override {
    Kernel changed = code;
    auto sent = changed.instructions | std::views::filter([](const auto& instruction) {
                  return instruction.op == kernel::ir::Op::kStoreCoherent;
                });
    if (!sent.empty()) {
      std::next(sent.begin())->operands.back() = sent.front().operands.back();
    }
    return pool().build(changed);
  }

 private:
  void around(Call /*kind*/, const std::function<void()>& call) override { call(); }
};

class CarryStep : public testing::TestWithParam<const char*> {
 protected:
  static Health square(kernel::Device& device, Exponent p, const mpz_class& value) {
    const Plan plan =
        parse_plan(std::string{"fp64 rows=16x8x8,t128 fused columns="} + GetParam()).value();
    GpuEngine engine{device, std::make_shared<Blueprint>(device, plan, p), 1};
    engine.set(kValue, value);
    engine.square(kValue, 1);
    return engine.check();
  }

  static Health square_random(kernel::Device& device, double bits_per_word) {
    const Exponent p = prime_below(bits_per_word * kLength);
    return square(device, p, gmp_randclass{gmp_randinit_default}.get_z_bits(p));
  }
};

TEST_P(CarryStep, ReportsItsRoundOff) {
  const Health near_limit = square_random(pool(), 19.1);
  EXPECT_TRUE(near_limit.good());
  EXPECT_GT(near_limit.round_off, 0.05);
  EXPECT_GT(square_random(pool(), 20.4).round_off, Health::kRoundOffLimit);
}

TEST_P(CarryStep, ReportsACarryThatIsTooLarge) {
  // Every word is nearly as large as it can be.
  const arith::WordLayout layout{prime_below(14.8 * kLength), kLength};
  mpz_class value;
  for (std::uint32_t word = kLength; word > 0; --word) {
    for (const std::uint64_t below_top : {2, 3, 4}) {
      mpz_setbit(value.get_mpz_t(), static_cast<mp_bitcnt_t>(layout.position(word) - below_top));
    }
  }
  const Health health = square(pool(), layout.exponent, value);
  EXPECT_TRUE(health.out_of_range);
  EXPECT_LT(health.round_off, Health::kRoundOffLimit);
}

TEST_P(CarryStep, ReportsADamagedPacket) {
  DamagingGpu device;
  const Health health = square_random(device, 18);
  EXPECT_TRUE(health.damaged);
  EXPECT_FALSE(health.too_short());
}

INSTANTIATE_TEST_SUITE_P(Kinds, CarryStep,
                         testing::Values("16x16,w2,t32", "16x16,w2,t32,turned",
                                         "8x4x8,w2,t32,joined,turned"));

}  // namespace
}  // namespace lehmer::gpu
