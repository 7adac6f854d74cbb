#include "typed.h"

#include <fmt/core.h>

#include <cstdio>

#include "printing.h"

namespace lehmer::kernel {
namespace {

/// Kernels count elements and items in 32 bits.
constexpr std::uint64_t kMostPositions = std::uint64_t{1} << 32U;

Extent usual_group(unsigned dimensions) {
  if (dimensions < 1 || dimensions > 3) {
    throw Misuse{"A kernel has 1, 2 or 3 dimensions."};
  }
  return std::array{Extent{256}, Extent{32, 8}, Extent{32, 4, 2}}.at(dimensions - 1);
}

/// The first dimension is halved last, since neighbours in it are neighbours in memory.
Extent halved(Extent size) {
  (size.z > 1 ? size.z : size.y > 1 ? size.y : size.x) /= 2;
  return size;
}

}  // namespace

RawBuffer::RawBuffer(Device& device, std::size_t count, std::size_t element_bytes)
    : device_{&device}, count_{count} {
  if (count == 0 || count > kMostPositions) {
    throw Misuse{fmt::format("A buffer has from 1 to 2^32 elements, not {}.", count)};
  }
  memory_ = device.allocate(count * element_bytes);
}

const Memory& RawBuffer::memory() const {
  if (!memory_) {
    throw Misuse{"A buffer is used after it was moved from."};
  }
  return *memory_;
}

void RawBuffer::clear() { device_->fill(memory(), 0, memory().bytes(), 0); }

void RawBuffer::write_all(std::span<const std::byte> bytes) {
  if (bytes.size() != memory().bytes()) {
    throw Misuse{fmt::format("A buffer of {} elements is given another number of them.", count_)};
  }
  device_->write(memory(), 0, bytes);
}

ir::Kernel RawKernel::trace_over_range(ir::Header header, const Body& body) {
  const auto [x, y, z] = header.group_size;
  Tracer tracer{std::move(header)};
  Group group{tracer};
  Bool is_inside = true;
  for (unsigned dimension = 0; const std::uint32_t side : {x, y, z}) {
    const U32 range = group.scalar<std::uint32_t>();
    if (side > 1) {
      const Bool is_before_end = group.global(dimension) < range;
      is_inside = is_inside.is_literal() ? is_before_end : is_inside & is_before_end;
    }
    ++dimension;
  }
  tracer.open_guard(is_inside.operand().id_in(tracer));
  body(group);
  tracer.record({ir::Op::kEnd});
  return std::move(tracer).finish();
}

RawKernel::RawKernel(Device& device, const KernelOptions& options, const Body& body)
    : device_{&device}, print_{options.print} {
  for (Extent size = options.group_size.value_or(usual_group(options.dimensions)); !program_;
       size = halved(size)) {
    try {
      build(options, size, body);
    } catch (const GroupTooLarge&) {
      if (options.group_size || size.total() == 1) {
        throw;
      }
    }
  }
  needs_whole_groups_ = traced_.has_barriers();
  if (!traced_.formats.empty()) {
    log_ = device.allocate(kLogWords * sizeof(std::uint32_t));
    device.fill(*log_, 0, log_->bytes(), 0);
  }
}

void RawKernel::build(const KernelOptions& options, Extent group_size, const Body& body) {
  traced_ = trace_over_range(
      {.name = options.name, .group_size = group_size, .maths = options.maths}, body);
  for (const ir::Type type : {ir::Type::kF32, ir::Type::kF64}) {
    const Feature native = ir::native_atomic_add(type);
    if (options.native_atomics && traced_.swaps_to_add(type) && device_->offers(native)) {
      traced_.header.features = traced_.header.features.with(native);
    }
  }
  if (traced_.uses(ir::Op::kTrait)) {
    traced_ = ir::with_traits(std::move(traced_), device_->traits());
  }
  program_ = device_->build(traced_);
}

Extent RawKernel::groups_for(Extent range) const {
  const auto groups = [this](std::uint64_t items, std::uint64_t side) {
    const std::uint64_t count = (items + side - 1) / side;
    if (count * side > kMostPositions) {
      throw Misuse{"A range, rounded up to whole groups, is longer than 2^32."};
    }
    if (needs_whole_groups_ && count * side != items) {
      throw Misuse{fmt::format(
          "Kernel {} has barriers, so its range must be whole groups; {} is no multiple of {}.",
          traced_.header.name, items, side)};
    }
    return static_cast<std::uint32_t>(count);
  };
  const Extent size = group_size();
  return {groups(range.x, size.x), groups(range.y, size.y), groups(range.z, size.z)};
}

void RawKernel::check_overlap(const std::vector<Argument>& arguments) const {
  using Kind = ir::Parameter::Kind;
  const std::size_t count = std::min(arguments.size(), traced_.parameters.size());
  for (std::size_t input = 0; input < count; ++input) {
    for (std::size_t output = 0; output < count; ++output) {
      if (traced_.parameters[input].kind == Kind::kInput &&
          traced_.parameters[output].kind == Kind::kOutput &&
          arguments[input] == arguments[output]) {
        throw Misuse{fmt::format("Kernel {} is given one buffer both as In and as Array.",
                                 traced_.header.name)};
      }
    }
  }
}

Launch RawKernel::bind(Extent range, std::initializer_list<Passed> arguments) const {
  Launch launch{program_.get(), groups_for(range), {}};
  launch.arguments.reserve(traced_.parameters.size());
  launch.arguments.insert(launch.arguments.end(), {range.x, range.y, range.z});
  for (const Passed& argument : arguments) {
    const auto* const buffer = std::get_if<const RawBuffer*>(&argument);
    if (buffer != nullptr && &(*buffer)->device() != device_) {
      throw Misuse{
          fmt::format("Kernel {} is given a buffer of another device.", traced_.header.name)};
    }
    launch.arguments.push_back(buffer != nullptr ? &(*buffer)->memory()
                                                 : std::get<Argument>(argument));
  }
  check_overlap(launch.arguments);
  return launch;
}

void RawKernel::run(Launch launch) const {
  if (launch.groups.total() == 0) {
    return;
  }
  if (log_) {
    launch.arguments.emplace_back(log_.get());
    device_->fill(*log_, 0, sizeof(std::uint32_t), 0);
  }
  device_->launch(launch);
  if (log_) {
    print_log();
  }
}

void RawKernel::print_log() const {
  std::uint32_t calls = 0;
  device_->read(*log_, 0, std::as_writable_bytes(std::span{&calls, 1}));
  std::vector<std::uint32_t> records(std::size_t{std::min(calls, kMostPrintCalls)} * kRecordWords);
  device_->read(*log_, sizeof calls, std::as_writable_bytes(std::span{records}));
  std::string text = format_records(traced_.formats, records);
  if (calls > kMostPrintCalls) {
    text += fmt::format("[{} more calls of printf were dropped]\n", calls - kMostPrintCalls);
  }
  if (print_) {
    print_(text);
  } else {
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
}

}  // namespace lehmer::kernel
