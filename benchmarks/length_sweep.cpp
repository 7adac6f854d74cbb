// Checks both ends of the range of each length on a GPU, and prints the round-off there.
//
//   length_sweep DEVICE TYPE[:LENGTH] [PART PARTS [EVERY]]
//
// Lengths up to 8M words are compared with GMP; ten longer ones pass a Gerbicz check. Several
// processes can share the work, each taking one of PARTS parts. EVERY skips all but each n-th
// length.
#include <fmt/core.h>

#include <iostream>

#include "engine/exact_engine.h"
#include "engine/gpu/gpu_engine.h"
#include "engine/gpu/planner.h"
#include "engine/length_limits.h"
#include "kernel/discovery.h"

namespace {

using namespace lehmer;  // NOLINT(google-build-using-namespace)

constexpr std::uint32_t kLongestForGmp = 8U << 20U;
constexpr std::size_t kLongLengths = 10;
constexpr std::uint64_t kLargestExponent = 4294967291;
constexpr std::uint64_t kBlock = 50;
constexpr Register kValue{0};
constexpr Register kProduct{1};
constexpr Register kScratch{2};

Exponent nearest_prime(std::uint64_t start, int step) {
  mpz_class number{static_cast<double>(start)};
  while (mpz_probab_prime_p(number.get_mpz_t(), 1) == 0) {
    number += step;
  }
  return static_cast<Exponent>(number.get_ui());
}

bool matches_gmp(Engine& engine) {
  const Exponent p = engine.exponent();
  const auto exact = make_exact_engine(p, 1);
  gmp_randclass random{gmp_randinit_default};
  const mpz_class start = random.get_z_bits(p);
  for (Engine* each : {&engine, exact.get()}) {
    each->set(kValue, start);
    each->lucas_lehmer(kValue, 2, p / 3);
  }
  const bool equal = engine.get(kValue) == exact->get(kValue);
  engine.square(kValue, 4 * kBlock);
  return equal;
}

/// With x(i) = 3^(2^(i L)) and d = x(0) x(1): d x(2) = 3 d^(2^L).
bool passes_gerbicz_check(Engine& engine) {
  engine.set(kScratch, 3);
  engine.copy(kValue, kScratch);
  engine.square(kValue, kBlock);
  engine.copy(kProduct, kValue);
  engine.multiply(kProduct, kScratch);
  engine.square(kValue, kBlock);
  engine.multiply(kValue, kProduct);
  engine.square(kProduct, kBlock);
  engine.multiply(kProduct, kScratch);
  return engine.res64(kValue) == engine.res64(kProduct) && engine.res64(kValue) != 0;
}

bool check(kernel::Device& device, const Transform& transform, Exponent p) {
  const auto limits = gpu::limits_of(device.info(), device.features());
  const auto plans = gpu::rank_plans(gpu::nominal_speeds(transform.type),
                                     std::array{transform.length}, p, limits, 1);
  gpu::GpuEngine engine{device, std::make_shared<gpu::Blueprint>(device, plans.at(0).plan, p), 3};
  const bool right =
      transform.length <= kLongestForGmp ? matches_gmp(engine) : passes_gerbicz_check(engine);
  const Health health = engine.check();
  std::cout << fmt::format("{} {} {} {:.3f} bits, round-off {:.3f}, {}\n",
                           right && health.good() ? "ok" : "WRONG", to_string(transform), p,
                           1.0 * p / transform.length, health.round_off, engine.plan())
            << std::flush;
  return right && health.good();
}

std::vector<std::uint32_t> lengths_to_check(TransformType type, std::size_t every) {
  std::vector<std::uint32_t> all = offered_lengths(type);
  std::erase_if(all, [type](std::uint32_t length) {
    const std::uint64_t largest = max_exponent({type, length});
    return largest < kSmallestTransformed || largest > kLargestExponent + kLargestExponent / 16;
  });
  const std::size_t short_ones = std::ranges::upper_bound(all, kLongestForGmp) - all.begin();
  std::vector<std::uint32_t> lengths;
  for (std::size_t i = 0; i < short_ones + kLongLengths; i += every) {
    const std::size_t above = (i + 1 - short_ones) * (all.size() - short_ones) / kLongLengths;
    lengths.push_back(all[i < short_ones ? i : short_ones + above - 1]);
  }
  return lengths;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto number = [&](std::size_t index, std::size_t otherwise) {
    return index < arguments.size() ? std::stoul(arguments[index]) : otherwise;
  };
  const auto device = kernel::open_device(arguments.at(0));
  const TransformChoice choice = parse_transform(arguments.at(1));
  const TransformType type = choice.type.value();
  const auto lengths =
      choice.length ? std::vector{*choice.length} : lengths_to_check(type, number(4, 1));
  bool all_right = true;
  for (std::size_t i = number(2, 0); i < lengths.size(); i += number(3, 1)) {
    const Transform transform{type, lengths[i]};
    all_right = check(*device, transform, nearest_prime(min_exponent(transform), 1)) && all_right;
    all_right = check(*device, transform,
                      nearest_prime(std::min(max_exponent(transform), kLargestExponent), -1)) &&
                all_right;
  }
  return all_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
