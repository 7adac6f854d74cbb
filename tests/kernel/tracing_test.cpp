#include <gtest/gtest.h>

#include "cases.h"
#include "kernel/printer.h"

namespace lehmer::kernel {
namespace {

using std::uint32_t;
using Body = std::function<void(Group&)>;

static_assert(!std::is_constructible_v<bool, Bool>);
static_assert(!std::is_convertible_v<U32, U64>);

ir::Kernel traced(const Body& body) { return trace({"example", {64}}, body); }

TEST(Tracing, RefusesBarriersThatMayDiverge) {
  const auto barrier_when = [](const std::function<U32(Group&)>& value) {
    return traced([&](Group& group) {
      group.when(value(group) == 0U,
                 [&] { group.loop(0U, group.count(), 1U, [&](const U32&) { group.barrier(); }); });
    });
  };
  EXPECT_TRUE(barrier_when([](Group& g) {
                return g.index() + g.scalar<uint32_t>();
              }).uses(ir::Op::kBarrier));
  EXPECT_THROW(barrier_when([](Group& g) { return g.item() + 1U; }), Misuse);
  EXPECT_THROW(barrier_when([](Group& g) { return g.input<uint32_t>()[g.item()]; }), Misuse);
  EXPECT_THROW(barrier_when([](Group& g) { return g.variable(g.item()).get(); }), Misuse);
  EXPECT_THROW(barrier_when([](Group& g) { return g.output<uint32_t>().atomic_add(0, 1U); }),
               Misuse);
}

TEST(Tracing, RefusesBrokenRules) {
  const std::vector<Body> bodies{
      [](Group& g) { g.loop(g.item(), 9U, 1U, [&](const U32&) { g.subgroup_barrier(); }); },
      [](Group& g) {
        g.repeat([&] {
          g.barrier();
          return g.item() == 0U;
        });
      },
      [](Group& g) {
        U32 inner;
        g.when(g.index() == 0U, [&] { inner = g.item(); });
        g.output<uint32_t>().store(0, inner);
      },
      [](Group& g) {
        U32 counter;
        g.loop(0U, 9U, 1U, [&](const U32& i) { counter = i; });
        g.output<uint32_t>().store(0, counter);
      },
      [](Group& g) { traced([&](Group& other) { other.output<uint32_t>().store(0, g.item()); }); },
      [](Group& g) { g.item() / 0U; },
      [](Group& g) { g.item() % 0U; },
      [](Group& g) { g.item(3); },
      [](Group& g) { g.local<float>(0); },
      [](Group& g) { g.private_array<float>(2).store<2>(0, {}); },
      [](Group& g) { g.private_array<uint32_t>(1).atomic_or(0, 1U); },
      [](Group& g) { g.private_array<float>(2).as<double>().store(0, 1.0); },
      [](Group& g) { g.printf("%d"); },
      [](Group& g) { g.printf("", g.item()); },
      [](Group& g) { g.printf("%f", g.item()); },
      [](Group& g) { g.printf("%d", F32{1}); },
      [](Group& g) { g.printf("%s", g.item()); },
      [](Group& g) { g.printf("%n", g.item()); },
      [](Group& g) { g.printf("%1000d", g.item()); },
      [](Group& g) { g.printf("100%"); },
      [](Group& g) { g.from_previous_item({}, g.local<std::int32_t>(63), 63); },
  };
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    EXPECT_THROW(traced(bodies[i]), Misuse) << "Body " << i;
  }
  EXPECT_THROW(trace({"empty", {0}}, [](Group&) {}), Misuse);
  for (const char* const name : {"", "3d", "a(){} void b"}) {
    EXPECT_THROW(trace({name}, [](Group&) {}), Misuse) << name;
  }
}

TEST(Tracing, GivesOneTextWhateverTheOrderOfOperands) {
  const auto text = [](bool left_first, Dialect dialect) {
    const auto body = [left_first](Group& group) {
      const auto in = group.input<uint32_t>();
      const auto out = group.output<uint32_t>();
      std::array<U32, 2> sides;
      for (const bool is_left : {left_first, !left_first}) {
        sides.at(is_left ? 0 : 1) = is_left ? in[group.item()] * 3U : in[group.index()] ^ 5U;
      }
      if (left_first) {
        static_cast<void>(in[7] + sides[0]);  // Unused values leave no trace.
      }
      out.store(0, sides[0] - sides[1]);
    };
    return print(traced(body), dialect);
  };
  for (const Dialect dialect : {Dialect::kOpenCl, Dialect::kCuda}) {
    EXPECT_EQ(text(true, dialect), text(false, dialect));
  }
}

TEST(Tracing, TakesAChainDeeperThanTheCallStack) {
  constexpr std::size_t kLength = 200000;
  const ir::Kernel kernel = traced([](Group& group) {
    U32 x = group.item();
    for (std::size_t i = 0; i < kLength; ++i) {
      x = x * x;
    }
    group.output<uint32_t>().store(x, x);
  });
  EXPECT_EQ(kernel.instructions.size(), kLength + 2);
}

TEST(Tracing, WritesNoAssemblyWithoutFeatures) {
  for (const Case& example : operation_cases()) {
    EXPECT_EQ(print(example.traced({}), Dialect::kOpenCl).find("asm"), std::string::npos)
        << example.name;
  }
}

}  // namespace
}  // namespace lehmer::kernel
