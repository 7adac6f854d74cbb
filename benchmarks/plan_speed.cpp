// Times GPU plans, for work on the generator and on the planner's cost model.
//
//   plan_speed DEVICE CACHE          Reads lines "EXPONENT PLAN". At each empty line it builds
//   those
//                                    plans, then prints a line for each. DEVICE is as cuda:0.
//   plan_speed DEVICE CACHE -build   Only fills the cache. NVRTC barely scales within a process, so
//                                    a long list is best shared among several of these first.
//   plan_speed -source FOLDER        Writes the CUDA sources of one plan; needs no device.
//   plan_speed -terms                Prints the terms of the cost model for each plan.
//   plan_speed -rank EXPONENT COUNT TRANSFORM [small]
//                                    Prints the plans that the model likes best for an H100.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <semaphore>
#include <sstream>
#include <thread>

#include "engine/gpu/gpu_engine.h"
#include "engine/gpu/planner.h"
#include "engine/length_limits.h"
#include "kernel/discovery.h"
#include "kernel/printer.h"

namespace {

using namespace lehmer;  // NOLINT(google-build-using-namespace)

constexpr double kTimedSeconds = 0.008;

constexpr gpu::Limits kH100{.units = 132,
                            .items = 768,
                            .local_bytes = 231424,
                            .local_bytes_per_unit = 233472,
                            .registers_per_unit = 65536,
                            .cache_bytes = 50U << 20U,
                            .features = {kernel::Feature::kSubgroups, kernel::Feature::kCacheHints,
                                         kernel::Feature::kBitFields, kernel::Feature::kEarlyLaunch,
                                         kernel::Feature::kLargeLocal}};

/// An H100 held to what every card has.
constexpr gpu::Limits kSmall{.units = 132,
                             .items = 256,
                             .local_bytes = 32768,
                             .local_bytes_per_unit = 233472,
                             .registers_per_unit = 65536,
                             .cache_bytes = 50U << 20U};

struct Case {
  Exponent exponent = 0;
  std::optional<gpu::Plan> plan;
};

std::vector<Case> read_cases() {
  std::vector<Case> cases;
  for (std::string line; std::getline(std::cin, line) && !line.empty();) {
    std::istringstream words{line};
    Case& next = cases.emplace_back();
    std::getline(words >> next.exponent >> std::ws, line);
    next.plan = gpu::parse_plan(line);
  }
  return cases;
}

void write_sources(const Case& one, const std::filesystem::path& folder) {
  const gpu::Job job = gpu::make_job(one.plan.value(), one.exponent);
  const auto write = [&](const gpu::TracedKernel& traced, std::size_t ring) {
    std::ofstream{folder / fmt::format("{}{}.cu", traced.code.header.name, ring)}
        << print(traced.code, kernel::Dialect::kCuda);
  };
  write(gpu::ColumnPass{job}.kernel(job.plan.fused ? gpu::ColumnWork::kCarry
                                                   : gpu::ColumnWork::kCarryOut),
        0);
  for (std::size_t ring = 0; ring < job.rings.size(); ++ring) {
    write(gpu::RowPass{job, ring}.kernel(gpu::RowWork::kSquare), ring);
  }
}

/// The cost model's terms for the column, the middle and the row pass, as for an H100.
void print_terms(const Case& one) {
  const gpu::Plan& plan = one.plan.value();
  const gpu::Workload work =
      gpu::workload_of(gpu::nominal_speeds(plan.type), plan.transform().length, one.exponent);
  for (const auto& [kind, pass] : {std::pair{gpu::PassKind::kColumns, std::optional{plan.columns}},
                                   {gpu::PassKind::kMiddle, plan.middle},
                                   {gpu::PassKind::kRows, plan.rows}}) {
    const gpu::PassCost cost =
        pass ? estimate(kind, *pass, tile_work(kind, *pass, work, true), work, kH100)
             : gpu::PassCost{};
    fmt::print("{} ", fmt::join(cost.terms, " "));
  }
  fmt::print("\n");
}

void print_ranking(Exponent exponent, const TransformChoice& choice, std::size_t count,
                   const gpu::Limits& limits) {
  const TransformType type = choice.type.value_or(TransformType::kFp64);
  const auto lengths = usable_lengths({.exponent = exponent, .choice = choice}, type);
  for (const auto& [plan, microseconds] :
       gpu::rank_plans(gpu::nominal_speeds(type), lengths, exponent, limits, count)) {
    fmt::print("{} {} # {:.1f}\n", exponent, to_string(plan), microseconds);
  }
}

std::string measure(kernel::Device& device,
                    const std::shared_ptr<const gpu::Blueprint>& blueprint) {
  try {
    gpu::GpuEngine engine{device, blueprint, 1};
    const double seconds = engine.time_squaring(kTimedSeconds);
    const Health health = engine.check();
    std::string usage = "kernels";
    for (const double part : engine.time_kernels()) {
      usage += fmt::format(" {:.2f}", part * 1e6);
    }
    usage += " registers";
    for (const gpu::LazyKernel* hot : blueprint->hot_kernels()) {
      usage += fmt::format(" {}+{}", hot->program().usage().registers,
                           hot->program().usage().spilled_bytes);
    }
    return fmt::format("{:.2f} us {} round-off {:.3f} {}", seconds * 1e6,
                       health.good() ? "good" : "BAD", health.round_off, usage);
  } catch (const std::runtime_error& error) {
    return fmt::format("failed: {}", error.what());
  }
}

void time_cases(kernel::Device& device, const std::vector<Case>& cases, bool only_build) {
  std::vector<std::future<std::shared_ptr<const gpu::Blueprint>>> blueprints;
  std::counting_semaphore<> cores{only_build ? 1 : std::thread::hardware_concurrency()};
  for (const Case& one : cases) {
    blueprints.push_back(
        std::async(std::launch::async, [&]() -> std::shared_ptr<const gpu::Blueprint> {
          if (!one.plan) {
            return nullptr;
          }
          cores.acquire();
          auto blueprint = std::make_shared<gpu::Blueprint>(device, *one.plan, one.exponent);
          build_in_parallel(blueprint->hot_kernels(), 1);
          cores.release();
          return blueprint;
        }));
  }
  // Loading a kernel can stall the device, so nothing is timed until all are built.
  std::ranges::for_each(blueprints, [](const auto& blueprint) { blueprint.wait(); });
  if (only_build) {
    return;
  }
  for (auto& future : blueprints) {
    const auto blueprint = future.get();
    std::cout << (blueprint ? measure(device, blueprint) : "failed: not a plan") << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string& target = arguments.at(0);
  if (target == "-source") {
    write_sources(read_cases().at(0), arguments.at(1));
    return 0;
  }
  if (target == "-terms") {
    std::ranges::for_each(read_cases(), print_terms);
    return 0;
  }
  if (target == "-rank") {
    print_ranking(static_cast<Exponent>(std::stoul(arguments.at(1))),
                  parse_transform(arguments.at(3)), std::stoul(arguments.at(2)),
                  arguments.back() == "small" ? kSmall : kH100);
    return 0;
  }
  const auto device = kernel::open_device(target, {.cache_folder = arguments.at(1)});
  while (std::cin) {
    time_cases(*device, read_cases(), arguments.back() == "-build");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
