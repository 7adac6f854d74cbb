#include "app/doctor.h"

#include <fmt/core.h>

#include <algorithm>

#include "algo/squaring_chain.h"
#include "app/backends.h"
#include "app/gpu_setup.h"
#include "engine/cpu/cpu_backend.h"
#include "engine/gpu/ladder.h"
#include "io/json.h"
#include "io/result.h"
#include "kernel/maths_check.h"

namespace lehmer {
namespace {

/// Unless the user names an exponent: one for the self-tests, and two for the memory.
constexpr Exponent kTested = 1'257'787;
constexpr std::array<Exponent, 2> kTypical{136'279'841, 332'220'523};
constexpr std::size_t kLongestFinding = 240;

std::uint64_t mebibytes(std::uint64_t bytes) { return (bytes + (1U << 20U) - 1) >> 20U; }

class Doctor {
 public:
  Doctor(const Options& options, Console& console) : options_{options}, console_{console} {}

  Exit run() {
    const SystemName system = system_name();
    find("program", fmt::format("lehmer {} on {} {} {}", kVersion, system.os, system.version,
                                system.architecture));
    Inventory inventory = this_machine();
    bool usable = true;
    try {
      for (const Placement& placement : place(inventory, options_.devices)) {
        usable = examine(placement, inventory) && usable;
      }
    } catch (const Failure& failure) {
      usable = false;
      find("verdict", failure.what());
    }
    if (options_.json) {
      console_.print(Json::object().add("usable", usable).add("findings", findings_).text());
    }
    return usable ? Exit::kFinished : Exit::kNoUsableDevice;
  }

 private:
  void find(const std::string& topic, const std::string& text) {
    findings_.append(Json::object().add("topic", topic).add("text", text));
    if (!options_.json) {
      console_.print(fmt::format("{:13}{:.{}}", topic, text, kLongestFinding));
    }
  }

  bool examine(const Placement& placement, Inventory& inventory) {
    if (!placement.remark.empty()) {
      find("note", placement.remark);
    }
    for (const kernel::DeviceInfo& route : placement.routes) {
      troubles_ = 0;
      if (examine(route)) {
        find("verdict", troubles_ == 0 ? fmt::format("{} works.", route.id())
                                       : fmt::format("{} works, by avoiding what failed above. A "
                                                     "newer driver may make it faster.",
                                                     route.id()));
        return true;
      }
    }
    if (!placement.routes.empty()) {
      find("verdict",
           "Nothing works on this device. Update or reinstall its driver, or use -d cpu. If that "
           "does not help, post this report.");
      return false;
    }
    if (!placement.remark.empty()) {
      for (const kernel::Route route : {kernel::Route::kCuda, kernel::Route::kOpenCl}) {
        std::ranges::for_each(inventory.problems(route),
                              [this](const std::string& line) { find("driver", line); });
      }
    }
    const auto cpu = make_cpu_backend(options_.threads, notify_);
    find("device", fmt::format("cpu ({})", cpu->name()));
    const auto engine = cpu->make_engine(request(options_.transform));
    find("self-test", fmt::format("ok: {} ({})", to_string(engine->transform()), engine->plan()));
    find("verdict", placement.remark.empty()
                        ? "The CPU works."
                        : "The CPU works. To use a GPU, install its OpenCL or CUDA driver.");
    return true;
  }

  bool examine(const kernel::DeviceInfo& route) {
    find("device", fmt::format("{} ({}), driver {}", route.id(), route.name, route.driver));
    find("limits", fmt::format("{} units, {} items, {} KiB local, {} MiB, {} MiB a buffer, {}FP64",
                               route.compute_units, route.max_group_size, route.local_bytes >> 10U,
                               route.memory_bytes >> 20U, route.max_buffer_bytes >> 20U,
                               route.has_fp64 ? "" : "no "));
    if (!step(route, "features", [&] { return review_record(); })) {
      return false;
    }
    step(route, "maths", [&] { return maths(); });
    bool works = false;
    for (const TransformType type : all_transform_types()) {
      if (options_.transform.type.value_or(type) != type || console_.stop_requested()) {
        continue;
      }
      if (gpu::needs_fp64(type) && !route.has_fp64) {
        find(to_string(type), "not on this device, which lacks FP64");
        continue;
      }
      works |= step(route, to_string(type), [&] {
        return "ok: " + ladder_->make_engine(request({type, options_.transform.length}))->plan();
      });
    }
    for (const Exponent p : options_.job ? std::vector{options_.job->exponent}
                                         : std::vector(kTypical.begin(), kTypical.end())) {
      step(route, "memory", [&] { return memory(p); });
    }
    close();
    return works;
  }

  /// One finding, or why there is none. A device that is lost is opened again for the next.
  bool step(const kernel::DeviceInfo& route, const std::string& topic,
            const std::function<std::string()>& body) {
    std::string text;
    try {
      if (!device_) {
        device_ = open_gpu(route, options_, notify_);
        GpuOptions untuned = gpu_options(route, options_, notify_);
        untuned.tuned.clear();
        ladder_.emplace(*device_, untuned);
      }
      find(topic, body());
      return true;
    } catch (const Failure& failure) {
      if (failure.status() == Exit::kBadInput) {
        find(topic, fmt::format("not tried: {}", failure.what()));
        return false;
      }
      text = failure.what();
    } catch (const std::runtime_error& error) {
      text = error.what();
    }
    close();
    ++troubles_;
    find(topic, "FAILED: " + text);
    return false;
  }

  void close() {
    ladder_.reset();
    device_.reset();
  }

  [[nodiscard]] EngineRequest request(const TransformChoice& choice) const {
    return {.exponent = options_.job ? options_.job->exponent : kTested, .choice = choice};
  }

  /// What had failed is tried again, but for what ended a process.
  std::string review_record() {
    ladder_->record().forgive();
    for (const std::string& thing : ladder_->record().avoided()) {
      notify_(fmt::format("Avoiding {}, which ended a run.", thing));
    }
    std::string names;
    for (const kernel::Feature feature : kernel::kAllFeatures) {
      names += device_->features().has(feature) ? fmt::format(" {}", to_string(feature)) : "";
    }
    return names.empty() ? "none; none is needed" : names.substr(1);
  }

  std::string maths() {
    const kernel::MathsReport report = kernel::check_maths(*device_);
    const auto wrong = std::ranges::find_if_not(report.lines, &kernel::MathsReport::Line::passed);
    return report.passed() ? fmt::format("ok: {} values", report.lines.size())
                           : fmt::format("{} is off, but tests do not use it",
                                         wrong == report.lines.end() ? "printf" : wrong->what);
  }

  std::string memory(Exponent p) {
    const auto plans = ladder_->ranked({.exponent = p, .choice = options_.transform}, 1);
    if (plans.empty()) {
      return fmt::format("no plan for {} fits the device's limits", p);
    }
    const kernel::DeviceInfo& info = device_->info();
    const auto [bytes, largest] =
        memory_need(gpu::Blueprint{*device_, plans[0].plan, p}, SquaringChain::kRegisters);
    const bool fits = bytes <= info.memory_bytes && largest <= info.max_buffer_bytes;
    return fmt::format("a PRP test of {} at {} needs {} MiB, {} in one buffer{}", p,
                       to_string(plans[0].plan.transform()), mebibytes(bytes), mebibytes(largest),
                       fits ? "" : ": too much");
  }

  const Options& options_;
  Console& console_;
  Json findings_ = Json::array();
  int troubles_ = 0;
  /// A report must stay short enough to paste.
  Notify notify_ = [this](const std::string& line) {
    constexpr int kMostNotes = 4;
    if (++troubles_ <= kMostNotes) {
      find("note", line);
    }
  };
  std::unique_ptr<kernel::Device> device_;
  std::optional<gpu::Ladder> ladder_;
};

}  // namespace

Exit run_doctor(const Options& options, Console& console) { return Doctor{options, console}.run(); }

}  // namespace lehmer
