// The part of GpuEngine that only P-1 uses.

#include <algorithm>
#include <array>
#include <utility>

#include "engine/gpu/gpu_engine.h"
#include "engine/host_memory.h"

namespace lehmer::gpu {
namespace {

/// Steps of stage 1 in one prepared batch, of which there is one for each pattern of bits. On an
/// H100 at 136279841, a step then costs 1.034 squarings; launched singly, 1.059.
constexpr std::ptrdiff_t kPatternSteps = 5;

/// Drivers hand out large buffers in pages of 2 MiB.
std::uint64_t held_bytes(std::span<const std::unique_ptr<kernel::Memory>> buffers) {
  std::uint64_t sum = 0;
  for (const auto& buffer : buffers) {
    const std::uint64_t page = buffer->bytes() > (1U << 20U) ? 2U << 20U : 4096;
    sum += (buffer->bytes() + page - 1) / page * page;
  }
  return sum;
}

}  // namespace

void GpuEngine::square_and_triple(Register target, const std::vector<bool>& triples) {
  or_lost([&] {
    for (auto next = triples.begin(); next != triples.end();) {
      if (triples.end() - next < kPatternSteps || std::cmp_less(pacer_.slice(), kPatternSteps)) {
        repeat(target, 1, *next++ ? Ending::kTriple : Ending::kNothing);
      } else {
        queue_pattern(target, {next, next + kPatternSteps});
        next += kPatternSteps;
      }
    }
  });
}

void GpuEngine::queue_pattern(Register target, const std::vector<bool>& triples) {
  std::unique_ptr<kernel::Batch>& batch = patterns_[{target, triples}];
  if (!batch) {
    Launches all;
    for (const bool triple : triples) {
      std::ranges::copy(squaring(target, triple ? Ending::kTriple : Ending::kNothing).launches,
                        std::back_inserter(all));
    }
    batch = device_->record(all);
  }
  device_->submit(*batch);
  shift_ = shift_after(shift_, triples.size(), exponent());
  pacer_.queued(triples.size());
}

void GpuEngine::make_factor(Register target, Register source) {
  or_lost([&] {
    const Buffers& data = job().plan.middle || target == source ? spare_copy(source) : at(source);
    Launches launches;
    for (std::size_t ring = 0; ring < data.size(); ++ring) {
      append_middle(launches, ring, Direction::kForward, data, 0);
      launches.push_back(row_launch(&RingKernels::make_factor, ring, data, std::array{&at(target)},
                                    Ending::kNothing));
    }
    for (const kernel::Launch& launch : launches) {
      device_->launch(launch);
    }
    pacer_.queued(1);
  });
}

void GpuEngine::multiply_by_difference(Register target, Register left, Register right) {
  or_lost([&] {
    run(product(&RingKernels::multiply_by_difference, at(target), {&at(left), &at(right)},
                Ending::kNothing));
    pacer_.queued(1);
  });
}

Footprint GpuEngine::footprint() {
  Footprint footprint{
      .fixed = held_bytes(row_tables_) + held_bytes(middle_tables_) + held_bytes(spare_),
      .per_register = held_bytes(registers_.front())};
  for (const Buffer* buffer : {&column_tables_, &status_, &packets_, &words_}) {
    footprint.fixed += held_bytes({buffer, 1});
  }
  // The rest is for the driver, a desktop and other programs.
  const kernel::DeviceInfo& info = device_->info();
  const std::uint64_t used = footprint.fixed + registers_.size() * footprint.per_register;
  const auto free = or_lost([&] { return device_->free_bytes(); });
  footprint.room = !info.is_gpu ? room_on_host(info.memory_bytes, used)
                   : free       ? (used + *free) / 10 * 9
                                : info.memory_bytes / 4 * 3;
  return footprint;
}

int GpuEngine::resize(int registers) {
  return or_lost([&] {
    const auto dropped = [&](const auto& known) {
      return known.first.first >= Register{registers};
    };
    std::erase_if(squarings_, dropped);
    std::erase_if(patterns_, dropped);
    registers_.resize(std::min<std::size_t>(registers_.size(), registers));
    try {
      while (std::cmp_less(registers_.size(), registers)) {
        registers_.push_back(allocate_register());
      }
    } catch (const kernel::OutOfMemory&) {
      return static_cast<int>(registers_.size());
    }
    return registers;
  });
}

}  // namespace lehmer::gpu
