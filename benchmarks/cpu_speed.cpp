// Times the CPU engine beside GMP, and checks that they agree.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <exception>
#include <limits>
#include <string>
#include <vector>

#include "engine/cpu/cpu_engine.h"
#include "engine/cpu/system.h"
#include "engine/exact_engine.h"
#include "engine/length_limits.h"

namespace lehmer {
namespace {

constexpr const char* kUsage =
    "Usage: cpu_speed [-threads N] [-set INSTRUCTION_SET] [-fft LENGTH] [-plans N]\n"
    "                 [-seconds S] EXPONENT...\n"
    "-plans N times the planner's first N choices; -seconds is the time spent on each.\n";
constexpr Register kValue{0};

struct Options {
  cpu::Machine machine{cpu::supported_kernels(), 1, cpu::level2_cache_size()};
  TransformChoice choice;
  std::size_t plans = 1;
  double seconds = 1;
  std::vector<Exponent> exponents;
};

Options parse(const std::vector<std::string>& arguments) {
  Options options;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = arguments[i];
    if (name == "-threads") {
      options.machine.threads = std::max(1, std::stoi(arguments.at(++i)));
    } else if (name == "-set") {
      const std::string& wanted = arguments.at(++i);
      std::erase_if(options.machine.kernels, [&](auto* set) { return set->name != wanted; });
    } else if (name == "-fft") {
      options.choice = parse_transform(arguments.at(++i));
    } else if (name == "-plans") {
      options.plans = std::stoul(arguments.at(++i));
    } else if (name == "-seconds") {
      options.seconds = std::stod(arguments.at(++i));
    } else {
      options.exponents.push_back(static_cast<Exponent>(std::stoul(name)));
    }
  }
  if (options.exponents.empty() || options.machine.kernels.empty()) {
    throw std::invalid_argument{"No exponent, or an instruction set that this processor lacks."};
  }
  return options;
}

/// One thread is timed by its use of the processor, which other programs disturb less.
double now(int threads) {
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now().time_since_epoch();
  return threads == 1 ? static_cast<double>(std::clock()) / CLOCKS_PER_SEC : wall.count();
}

/// Milliseconds per squaring in the fastest of at least two batches.
double best_time(Engine& engine, int threads, double seconds) {
  const std::uint64_t batch = 1 + 5'000'000 / engine.exponent();
  const double end = now(threads) + seconds;
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < 2 || now(threads) < end; ++round) {
    const double start = now(threads);
    engine.square(kValue, batch);
    best = std::min(best, now(threads) - start);
  }
  return 1000 * best / static_cast<double>(batch);
}

bool measure(Exponent p, const Options& options) {
  gmp_randclass random{gmp_randinit_default};
  const mpz_class value = random.get_z_bits(p);
  const auto exact = make_exact_engine(p, 1);
  exact->set(kValue, value);
  exact->square(kValue, 1);
  const mpz_class square = exact->get(kValue);
  const double gmp_time = best_time(*exact, 1, options.seconds / 2);

  const auto lengths =
      usable_lengths({.exponent = p, .choice = options.choice}, TransformType::kFp64);
  const auto plans = cpu::ranked_plans(p, lengths, options.machine);
  bool all_right = !plans.empty();
  for (std::size_t i = 0; i < std::min(options.plans, plans.size()); ++i) {
    const double start = now(plans[i].threads);
    const auto engine = cpu::make_engine(p, 1, plans[i]);
    engine->set(kValue, value);
    engine->square(kValue, 1);
    const double start_up = now(plans[i].threads) - start;
    const bool right = engine->get(kValue) == square;
    const double time = best_time(*engine, plans[i].threads, options.seconds);
    fmt::print(
        "{} {}: {:.4g} ms, GMP {:.4g} ms, ratio {:.1f}, round-off {:.3f}, start {:.2f} s, {}{}\n",
        p, to_string(engine->transform()), time, gmp_time, gmp_time / time,
        engine->check().round_off, start_up, engine->plan(), right ? "" : ", WRONG");
    all_right = all_right && right;
  }
  return all_right;
}

}  // namespace
}  // namespace lehmer

int main(int argc, char** argv) {
  try {
    const lehmer::Options options = lehmer::parse({argv + 1, argv + argc});
    bool all_right = true;
    for (const lehmer::Exponent p : options.exponents) {
      all_right = lehmer::measure(p, options) && all_right;
    }
    return all_right ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n{}", error.what(), lehmer::kUsage);
    return 2;
  }
}
