#include <gtest/gtest.h>
#include <lehmer/kernel.h>

#include "cases.h"
#include "kernel/printing.h"
#include "test_device.h"

namespace lehmer::kernel {
namespace {

using std::uint32_t;
using Words = std::vector<uint32_t>;

void scale(Group& group, In<float> in, Array<float> out, const F32& factor) {
  out.store(group.global(), in[group.global()] * factor);
}

using Floats = Buffer<float>;
template <class... Arguments>
constexpr bool kScaleTakes = std::invocable<KernelFor<decltype(&scale)>, Extent, Arguments...>;
static_assert(kScaleTakes<const Floats&, Floats&, float>);
static_assert(!kScaleTakes<Floats&, Floats&>);
static_assert(!kScaleTakes<Floats&, Floats&, double>);
static_assert(!kScaleTakes<Floats&, const Floats&, float>);
static_assert(!kScaleTakes<Floats&, Floats, float>);
static_assert(!kScaleTakes<Buffer<double>&, Floats&, float>);
static_assert(!kScaleTakes<float, Floats&, float>);

template <class Error>
std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "Nothing was thrown.";
}

TEST(Library, RunsEachPointOfARangeOnce) {
  for (unsigned dimensions = 1; const Extent range : {Extent{301}, {33, 9}, {35, 5, 3}}) {
    const auto kernel = make_kernel(
        test_device(), {.dimensions = dimensions++}, [range](Group& g, Array<uint32_t> counts) {
          counts.atomic_add((g.global(2) * range.y + g.global(1)) * range.x + g.global(0), 1U);
        });
    Buffer<uint32_t> counts{test_device(), 4096};
    kernel(range, counts);
    kernel({0}, counts);
    Words expected(range.total(), 1);
    expected.resize(counts.size());
    EXPECT_EQ(counts.read(), expected);
  }
}

TEST(Library, RefusesWhatTypesCannotRuleOut) {
  Device& device = test_device();
  const auto other = open_device("cpu");
  const auto kernel = make_kernel(device, {}, scale);
  Floats here{device, 4};
  Floats there{*other, 4};
  EXPECT_THROW(kernel({4}, here, here, 1.0F), Misuse);
  EXPECT_THROW(kernel({4}, there, here, 1.0F), Misuse);
  EXPECT_THROW(here.write(std::vector<float>(3)), Misuse);
  EXPECT_THROW((Floats{device, 0}), Misuse);
  EXPECT_THROW((Floats{device, ~std::size_t{0}}), Misuse);
  EXPECT_THROW(make_kernel(device, {.dimensions = 4}, scale), Misuse);
  EXPECT_THROW(make_kernel(device, {.group_size = Extent{1 << 20}}, scale), GroupTooLarge);
  const auto waits = make_kernel(device, {.group_size = Extent{8}}, [](Group& g) { g.barrier(); });
  waits({16});
  EXPECT_THROW(waits({17}), Misuse);
}

TEST(Library, PrintsAsCDoes) {
  std::string text;
  const auto kernel =
      make_kernel(test_device(), {.print = [&](const std::string& s) { text = s; }},
                  [](Group& g, const I32& n, const U64& big, const F32& x) {
                    g.printf("%+05d %d%% %x %lu %i \"{}\\ %-7.2f|%e\n", n, convert<uint32_t>(n), n,
                             big, convert<std::int64_t>(big), x, F32{0.5F});
                  });
  const std::string line =
      "-0003 4294967293% fffffffd 18446744069414584320 -4294967296 \"{}\\ 2.25   |5.000000e-01\n";
  kernel({2}, -3, ~std::uint64_t{0} << 32U, 2.25F);
  EXPECT_EQ(text, line + line);
  kernel({kMostPrintCalls + 5}, -3, ~std::uint64_t{0} << 32U, 2.25F);
  EXPECT_EQ(text.substr(line.size() * kMostPrintCalls), "[5 more calls of printf were dropped]\n");
}

TEST(Library, PassesItsMathsCheckWhichCanFail) {
  for (const Maths maths : {Maths::kStrict, Maths::kRelaxed}) {
    MathsReport report = check_maths(test_device(), maths);
    EXPECT_TRUE(report.passed()) << report.text();
    EXPECT_NEAR(report.lines.at(1).value, 8.9835089, 0.01);
    report.lines[1].error = std::nan("");
    EXPECT_FALSE(report.passed());
  }
}

template <class T>
void expect_functions_right() {
  using Wide = long double;
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  constexpr T kHuge = std::numeric_limits<T>::max() / 3;
  const auto kernel = make_kernel(
      test_device(), {.group_size = Extent{}},
      [](Group&, Array<T> out, const Value<T>& x, const Value<T>& y, const I32& n) {
        for (uint32_t i = 0;
             const Value<T>& result :
             {rootn(x, n), powr(x, y), pow(x, y), atan2(x, y), fabs(x), floor(x), ceil(x),
              rint(x),     sqrt(x),    sin(x),    cos(x),      tan(x),  asin(x),  acos(x),
              atan(x),     tanh(x),    exp(x),    exp2(x),     log(x),  log2(x)}) {
          out.store(i++, result);
        }
      });
  Buffer<T> out{test_device(), 20};
  const auto expect = [&](T x, T y, int n, std::initializer_list<Wide> exact) {
    kernel({}, out, x, y, n);
    const std::vector<T> values = out.read();
    for (std::size_t i = 0; const Wide wanted : exact) {
      const T value = values[i++];
      const Wide bound =
          std::isinf(wanted) ? 0 : 16 * std::numeric_limits<T>::epsilon() * std::fabs(wanted);
      EXPECT_TRUE(std::isnan(wanted) ? std::isnan(value)
                                     : value == wanted || std::fabs(value - wanted) <= bound)
          << "Function " << i - 1 << " of " << x << ", " << y << ", " << n << " gives " << value;
    }
  };
  const Wide x = 0.625;
  const Wide nan = std::nan("");
  expect(T(x), 3, 3,
         {std::cbrt(x),
          x * x * x,
          x * x * x,
          std::atan2(x, 3),
          x,
          0,
          1,
          1,
          std::sqrt(x),
          std::sin(x),
          std::cos(x),
          std::tan(x),
          std::asin(x),
          std::acos(x),
          std::atan(x),
          std::tanh(x),
          std::exp(x),
          std::exp2(x),
          std::log(x),
          std::log2(x)});
  expect(-8, 2, -3, {-0.5, nan, 64});
  expect(-8, 2, 2, {nan});
  expect(0, 0, -2, {kInfinity, nan, 1});
  expect(1, kInfinity, 0, {nan, nan, 1});
  expect(kHuge, 0, 3, {std::cbrt(Wide{kHuge}), 1});
}

TEST(Library, HasEveryFunctionWithItsSpecialCases) {
  expect_functions_right<float>();
  if (test_device().info().has_fp64) {
    expect_functions_right<double>();
  }
}

TEST(Pool, ReportsTheFirstAccessOutOfRange) {
  const auto device = open_device("cpu");
  Floats small{*device, 9};
  Floats large{*device, 10};
  const auto kernel = make_kernel(*device, {.name = "scale", .group_size = Extent{4}}, scale);
  EXPECT_EQ(
      message_of<OutOfRange>([&] { kernel({10}, small, large, 2.0F); }),
      "Kernel scale, item (1, 0, 0) of group (2, 0, 0), reads element 9 of buffer 0, which has 9.");
  EXPECT_NE(message_of<OutOfRange>([&] {
              kernel({10}, large, small, 2.0F);
            }).find("writes element 9 of buffer 1"),
            std::string::npos);
  kernel({9}, large, small, 2.0F);

  const std::vector<std::function<void(Group&, Array<float>)>> strays{
      [](Group& g, Array<float>) { g.private_array<float>(3).store(g.item(), 0.0F); },
      [](Group& g, Array<float>) { g.private_array<float>(3).store(3, 0.0F); },
      [](Group& g, Array<float>) { g.local<float>(3).store(3U - g.item(), 0.0F); },
      [](Group& g, Array<float> out) { out.store(g.item() - 1U, 0.0F); },
      [](Group& g, Array<float> out) { out.store({g.item(), ~0U}, 0.0F); },
      [](Group& g, Array<float> out) { out.store<2>({g.item(), 1}, {}); },
      [](Group& g, Array<float> out) { out.atomic_add(g.item() * 3U, 1.0F); }};
  for (const auto& stray : strays) {
    EXPECT_THROW(make_kernel(*device, {}, stray)({4}, small), OutOfRange) << &stray - strays.data();
  }
}

TEST(Pool, AgreesWithTheDeviceOnRandomKernels) {
  constexpr uint32_t kGroups = 3;
  const char* const count = std::getenv("LEHMER_RANDOM_KERNELS");
  const uint32_t seeds = count != nullptr                              ? std::atoi(count)
                         : std::getenv("LEHMER_SLOW_TESTS") != nullptr ? 100
                                                                       : 6;
  const auto pool = open_device("cpu", {.threads = 3});
  std::vector<std::uint64_t> words(std::size_t{kGroups * 32 + 1} * kRandomWords);
  std::ranges::generate(words, std::mt19937_64{});
  // PoCL 3.1 is known to miscompile the loops of 1, 4 and 79 unless they are disguised.
  for (uint32_t turn = 0; turn < seeds; ++turn) {
    const uint32_t seed = turn == 0 ? 79 : turn - 1;
    const ir::Kernel kernel = random_kernel(seed, test_device().info().has_fp64);
    const auto run = [&](Device& device) {
      const auto program = device.build(kernel);
      const auto input = upload(device, words);
      const auto output = upload(device, words);
      device.launch({program.get(), {kGroups}, {input.get(), output.get()}});
      return download<std::uint64_t>(device, *output);
    };
    const auto answer = run(*pool);
    EXPECT_TRUE(answer != words && answer == run(test_device())) << "Seed " << seed;
  }
}

TEST(Pool, IsAnAnnouncedLastResortThatCanBeForbidden) {
  std::string notice;
  const auto best = open_device("best", {.announce = [&](const std::string& s) { notice = s; }});
  if (best->info().is_gpu) {
    EXPECT_EQ(notice, "");
  } else {
    EXPECT_EQ(best->info().id(), "cpu");
    EXPECT_NE(notice.find("thread pool"), std::string::npos);
    EXPECT_THROW(open_device("best", {.may_fall_back = false}), DeviceError);
  }
  for (const char* const name : {"", "gpu", "cuda:", "opencl:-1", "opencl:0x", "opencl:999"}) {
    EXPECT_THROW(open_device(name), DeviceError) << name;
  }
}

}  // namespace
}  // namespace lehmer::kernel
