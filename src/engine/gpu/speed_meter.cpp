#include "engine/gpu/speed_meter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "engine/gpu/tile.h"

namespace lehmer::gpu {
namespace {

// One unit of an H100: the time for a subgroup's FP64 operation, and for copying a byte.
constexpr double kOperationSeconds = 0.27e-9;
constexpr double kByteSeconds = 0.1e-9;
/// A device this close to an H100 gets exactly the figures that the model was fitted with.
constexpr double kAlike = 1.6;
constexpr double kShortestRun = 0.0004;
constexpr std::uint32_t kRuns = 16;
constexpr std::uint32_t kMostRepetitions = 10000;

constexpr std::uint32_t kRadix = 8;
constexpr std::uint32_t kStagesInLoop = 3;
constexpr std::uint32_t kGroupsPerUnit = 32;

/// The time for one repetition. Another program may share the device in slices of a few
/// milliseconds, so this takes one of the best of many runs that are shorter than that.
double time_each(kernel::Device& device, const std::function<void(std::uint32_t)>& queue) {
  std::vector<double> times;
  for (std::uint32_t count = 1; times.size() < kRuns;) {
    queue(count);  // Holds the device until the timed run is queued behind it.
    const auto start = device.mark();
    queue(count);
    const double seconds = device.seconds_between(*start, *device.mark());
    if (seconds > kShortestRun || count > kMostRepetitions) {
      times.push_back(seconds / count);
    } else {
      count *= 2;
    }
  }
  // The very best may come from a host that noticed the start late.
  std::ranges::sort(times);
  return std::max(times[kRuns / 4], 1e-9);
}

void butterflies(Group& group, const Ring& ring) {
  const RawArray data = group.output<std::uint32_t>().raw();
  const U32 count = group.scalar<std::uint32_t>();
  const RawArray local = declare_local(group, kRadix * group.size() * ring.element_bytes()).raw();
  const auto slot = [&](std::uint32_t j) { return Index{group.item(), j * group.size()}; };
  const Element twiddle = ring.load(data, group.item(), Tightness::kExact, {});
  for (std::uint32_t j = 0; j < kRadix; ++j) {
    ring.store(local, slot(j), twiddle, Tightness::kReduced, {});
  }
  group.loop(0U, count, 1U, [&](const U32&) {
    Elements values;
    for (std::uint32_t j = 0; j < kRadix; ++j) {
      values.push_back(ring.load(local, slot(j), Tightness::kReduced, {}));
    }
    for (std::uint32_t stage = 0; stage < kStagesInLoop; ++stage) {
      ring.dft(values, Direction::kForward);
      std::ranges::for_each(values, [&](Element& value) { value = ring.multiply(value, twiddle); });
    }
    for (std::uint32_t j = 0; j < kRadix; ++j) {
      ring.store(local, slot(j), values[j], Tightness::kReduced, {});
    }
  });
  ring.store(data, (group.index() + 1U) * group.size() + group.item(),
             ring.load(local, slot(0), Tightness::kReduced, {}), Tightness::kReduced, {});
}

}  // namespace

Speeds SpeedMeter::speeds(TransformType type) {
  Speeds speeds = nominal_speeds(type);
  const std::vector<FieldKind> fields = fields_of(type);
  for (std::size_t i = 0; device_->info().is_gpu && i < fields.size(); ++i) {
    const double factor = slowness(fmt::format("field {}", static_cast<int>(fields[i])),
                                   [&] { return ring_slowness(fields[i]); });
    speeds.rings[i].sum *= factor;
    speeds.rings[i].product *= factor;
    speeds.memory = slowness("memory", [this] { return memory_slowness(); });
  }
  return speeds;
}

double SpeedMeter::slowness(const std::string& name, const std::function<double()>& measure) {
  double& factor = known_[name];
  const std::string key =
      fmt::format("slowness\n{}\n{}\n{}", device_->info().name, device_->info().driver, name);
  if (factor == 0) {
    factor = std::strtod(cache_->find(key).value_or("0").c_str(), nullptr);
  }
  if (factor == 0) {
    factor = measure();
    cache_->store(key, fmt::format("{}", factor));
  }
  return factor < kAlike && factor > 1 / kAlike ? 1 : factor;
}

double SpeedMeter::ring_slowness(FieldKind field) {
  const auto ring = make_ring(field);
  const std::uint32_t items = std::min(64U, device_->info().max_group_size);
  const std::uint32_t groups = device_->info().compute_units * kGroupsPerUnit;
  const auto program = device_->build(
      kernel::trace({.name = "butterflies", .group_size = {items}, .features = device_->features()},
                    [&](Group& group) { butterflies(group, *ring); }));
  const auto data = device_->allocate(std::size_t{groups + 1} * items * ring->element_bytes());
  device_->fill(*data, 0, data->bytes(), 0);
  const double seconds = time_each(*device_, [&](std::uint32_t count) {
    device_->launch({program.get(), {groups}, {data.get(), count}});
  });
  const RingCost cost = nominal_cost(field);
  const double operations = kStagesInLoop * (cost.dft(kRadix) + kRadix * cost.multiplication());
  return seconds /
         (operations * kGroupsPerUnit * items / kernel::kSubgroupSize * kOperationSeconds);
}

double SpeedMeter::memory_slowness() {
  const std::uint64_t bytes =
      std::min(std::uint64_t{128} << 20U, device_->info().memory_bytes / 32 * 4);
  const auto source = device_->allocate(bytes);
  const auto target = device_->allocate(bytes);
  device_->fill(*source, 0, bytes, 1);
  const double seconds = time_each(*device_, [&](std::uint32_t count) {
    for (; count != 0; --count) {
      device_->copy(*target, *source);
    }
  });
  return seconds * device_->info().compute_units / (static_cast<double>(bytes) * kByteSeconds);
}

}  // namespace lehmer::gpu
