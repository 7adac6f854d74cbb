#include "engine/gpu/gpu_engine.h"

#include <cstddef>
#include <cstring>
#include <utility>

#include "engine/gpu/data_layout.h"
#include "engine/packing.h"

namespace lehmer::gpu {
namespace {

/// Squarings in one prepared batch. It divides every Gerbicz block, and hides the gap between two.
constexpr std::uint64_t kBatchSquarings = 50;
/// Words on each side of a bit that decide the 64 bits from there.
constexpr std::size_t kEdgeWords = 32;

}  // namespace

GpuEngine::GpuEngine(kernel::Device& device, std::shared_ptr<const Blueprint> blueprint,
                     int registers)
    : device_{&device},
      blueprint_{std::move(blueprint)},
      column_tables_{upload(blueprint_->columns.tables())},
      status_{device.allocate(sizeof(StatusWords))},
      packets_{device.allocate(blueprint_->columns.packet_size() * sizeof(std::int32_t))},
      words_{device.allocate(blueprint_->columns.transfer_size() * sizeof(std::int32_t))},
      pacer_{device} {
  for (const auto& ring : blueprint_->rings) {
    row_tables_.push_back(upload(ring->rows.tables()));
    if (ring->middle) {
      middle_tables_.push_back(upload(ring->middle->tables()));
    }
  }
  while (std::cmp_less(registers_.size(), registers)) {
    registers_.push_back(allocate_register());
  }
  if (job().plan.middle) {
    spare_ = allocate_register();
  }
  device.fill(*packets_, 0, packets_->bytes(), static_cast<std::uint32_t>(PacketRegion::kEmpty));
  reset_status();
  device.finish();
}

GpuEngine::Buffer GpuEngine::upload(const Tables& tables) {
  Buffer buffer = device_->allocate(tables.words().size_bytes());
  device_->write(*buffer, 0, std::as_bytes(tables.words()));
  return buffer;
}

GpuEngine::Buffers GpuEngine::allocate_register() {
  Buffers buffers;
  for (const auto& ring : job().rings) {
    const std::size_t bytes =
        std::size_t{DataLayout{job().plan}.elements()} * ring->element_bytes();
    device_->fill(*buffers.emplace_back(device_->allocate(bytes)), 0, bytes, 0);
  }
  return buffers;
}

const GpuEngine::Buffers& GpuEngine::spare_copy(Register source) {
  if (spare_.empty()) {
    spare_ = allocate_register();
  }
  for (std::size_t ring = 0; ring < spare_.size(); ++ring) {
    device_->copy(*spare_[ring], *at(source)[ring]);
  }
  return spare_;
}

kernel::Launch GpuEngine::column_launch(const LazyKernel& kernel, const Buffers& data,
                                        std::uint32_t kept, const kernel::Memory& buffer) const {
  std::vector<kernel::Argument> arguments{column_tables_.get()};
  for (const Buffer& ring : data) {
    arguments.emplace_back(ring.get());
  }
  arguments.insert(arguments.end(), {status_.get(), kept, &buffer});
  return kernel.launch(std::move(arguments));
}

void GpuEngine::append_middle(Launches& launches, std::size_t ring, Direction direction,
                              const Buffers& data, std::uint32_t kept) const {
  if (job().plan.middle) {
    const LazyKernel& kernel =
        blueprint_->rings[ring]->middle_kernels[static_cast<std::size_t>(direction)];
    launches.push_back(kernel.launch({middle_tables_[ring].get(), data[ring].get(), kept}));
  }
}

void GpuEngine::append_carry(Launches& launches, const Buffers& data, std::uint32_t kept,
                             Ending ending) const {
  for (const LazyKernel& kernel :
       ending == Ending::kTriple ? blueprint_->tripling_carry : blueprint_->carry) {
    launches.push_back(column_launch(kernel, data, kept, *packets_));
  }
}

kernel::Launch GpuEngine::row_launch(RowKernelOf kernel, std::size_t ring, const Buffers& data,
                                     std::span<const Buffers* const> others, Ending ending) const {
  std::vector<kernel::Argument> arguments{row_tables_[ring].get(), data[ring].get(), status_.get(),
                                          ending == Ending::kLucasLehmer ? 1U : 0U};
  for (const Buffers* other : others) {
    arguments.emplace_back((*other)[ring].get());
  }
  return (*blueprint_->rings[ring].*kernel).launch(std::move(arguments));
}

GpuEngine::Launches GpuEngine::product(RowKernelOf kernel, const Buffers& data,
                                       const std::vector<const Buffers*>& others,
                                       Ending ending) const {
  // A register that is only multiplied now and then must not crowd out the one that is squared.
  const bool other_at_rest = kernel == &RingKernels::multiply;
  const std::uint32_t kept = other_at_rest ? 0 : job().plan.kept_columns();
  Launches launches;
  for (std::size_t ring = 0; ring < data.size(); ++ring) {
    append_middle(launches, ring, Direction::kForward, data, kept);
    if (other_at_rest) {
      append_middle(launches, ring, Direction::kForward, *others.front(), kept);
    }
    launches.push_back(row_launch(kernel, ring, data, others, ending));
    append_middle(launches, ring, Direction::kInverse, data, kept);
  }
  append_carry(launches, data, kept, ending);
  return launches;
}

GpuEngine::Squaring& GpuEngine::squaring(Register target, Ending ending) {
  Squaring& known = squarings_[{target, ending}];
  if (known.launches.empty()) {
    known.launches = product(&RingKernels::square, at(target), {}, ending);
  }
  return known;
}

void GpuEngine::run(const Launches& launches) {
  shift_ = shift_after(shift_, 1, exponent());
  for (const kernel::Launch& launch : launches) {
    device_->launch(launch);
  }
}

void GpuEngine::queue_squarings(Register target, std::uint64_t count, Ending ending) {
  Squaring& squaring = this->squaring(target, ending);
  if (count >= kBatchSquarings && !squaring.batch) {
    Launches all;
    for (std::uint64_t i = 0; i < kBatchSquarings; ++i) {
      all.insert(all.end(), squaring.launches.begin(), squaring.launches.end());
    }
    squaring.batch = device_->record(all);
  }
  for (; count >= kBatchSquarings; count -= kBatchSquarings) {
    device_->submit(*squaring.batch);
    shift_ = shift_after(shift_, kBatchSquarings, exponent());
  }
  for (; count != 0; --count) {
    run(squaring.launches);
  }
}

void GpuEngine::repeat(Register target, std::uint64_t count, Ending ending) {
  while (count != 0) {
    const std::uint64_t part = std::min({count, pacer_.slice(), kBatchSquarings});
    queue_squarings(target, part, ending);
    pacer_.queued(part);
    count -= part;
  }
}

void GpuEngine::square(Register target, std::uint64_t count) {
  or_lost([&] { repeat(target, count, Ending::kNothing); });
}

void GpuEngine::lucas_lehmer(Register target, std::uint64_t count, std::uint32_t shift) {
  or_lost([&] {
    if (std::exchange(shift_, shift) != shift) {
      device_->fill(*status_, offsetof(StatusWords, shifts), sizeof(StatusWords::shifts), shift);
    }
    repeat(target, count, Ending::kLucasLehmer);
  });
}

void GpuEngine::multiply(Register target, Register source) {
  if (target == source) {
    square(target, 1);
    return;
  }
  or_lost([&] {
    // The middle pass works in place, so it gets a copy of the factor that must stay.
    run(product(&RingKernels::multiply, at(target),
                {job().plan.middle ? &spare_copy(source) : &at(source)}, Ending::kNothing));
    pacer_.queued(1);
  });
}

void GpuEngine::combine(Register target, Register source, bool subtract) {
  or_lost([&] {
    const Buffers& other = target == source ? spare_copy(source) : at(source);
    Launches launches;
    for (std::size_t ring = 0; ring < other.size(); ++ring) {
      launches.push_back(blueprint_->rings[ring]->combine.launch(
          {at(target)[ring].get(), status_.get(), subtract ? 1U : 0U, other[ring].get()}));
    }
    append_carry(launches, at(target), 0, Ending::kNothing);
    run(launches);
    pacer_.queued(1);
  });
}

void GpuEngine::copy(Register target, Register source) {
  or_lost([&] {
    for (std::size_t ring = 0; target != source && ring < job().rings.size(); ++ring) {
      device_->copy(*at(target)[ring], *at(source)[ring]);
    }
  });
}

void GpuEngine::start_transfer(const LazyKernel& kernel, Register name) {
  device_->fill(*status_, offsetof(StatusWords, checksum), sizeof(std::uint32_t), 0);
  device_->launch(column_launch(kernel, at(name), 0, *words_));
}

void GpuEngine::verify_transfer(std::span<const std::byte> words) {
  std::uint32_t checksum = 0;
  for (std::size_t offset = 0; offset < words.size(); offset += sizeof checksum) {
    std::uint32_t limb = 0;
    std::memcpy(&limb, &words[offset], sizeof limb);
    checksum += checksum_term(limb, static_cast<std::uint32_t>(offset / sizeof limb));
  }
  transfer_damaged_ = transfer_damaged_ || checksum != read_status().checksum;
}

template <class Word>
std::vector<Word> GpuEngine::read_words(std::size_t first, std::size_t count) {
  std::vector<Word> words(count);
  const std::size_t before_end = std::min<std::size_t>(count, job().words.length - first);
  device_->read(*words_, first * sizeof(Word),
                std::as_writable_bytes(std::span{words}.first(before_end)));
  if (before_end < count) {
    device_->read(*words_, 0, std::as_writable_bytes(std::span{words}.subspan(before_end)));
  }
  return words;
}

template <class Body>
auto GpuEngine::with_word_type(const Body& body) const {
  return or_lost([&] {
    return word_limbs(job().words.small_width()) == 1 ? body(std::int32_t{}) : body(std::int64_t{});
  });
}

void GpuEngine::set(Register target, const mpz_class& value) {
  with_word_type([&]<class Word>(Word) {
    std::vector<Word> words(job().words.length);
    unpack<Word>(value, job().words, words);
    device_->write(*words_, 0, std::as_bytes(std::span{words}));
    start_transfer(blueprint_->write, target);
    verify_transfer(std::as_bytes(std::span{words}));
  });
}

mpz_class GpuEngine::get(Register source) {
  return with_word_type([&]<class Word>(Word) {
    start_transfer(blueprint_->read, source);
    const std::vector<Word> words = read_words<Word>(0, job().words.length);
    verify_transfer(std::as_bytes(std::span{words}));
    return pack<Word>(words, job().words);
  });
}

std::uint64_t GpuEngine::unshifted_res64(Register source, std::uint32_t shift) {
  const auto low = with_word_type([&]<class Word>(Word) {
    const std::size_t length = job().words.length;
    const std::size_t first = job().words.word_of(shift);
    start_transfer(blueprint_->read, source);
    return pack_low64<Word>(read_words<Word>(first, kEdgeWords),
                            read_words<Word>((first + length - kEdgeWords) % length, kEdgeWords),
                            job().words, shift);
  });
  return low ? *low : Engine::unshifted_res64(source, shift);
}

void GpuEngine::reset_status() { device_->fill(*status_, 0, sizeof(StatusWords), 0); }

StatusWords GpuEngine::read_status() {
  StatusWords status{};
  device_->read(*status_, 0, std::as_writable_bytes(std::span{&status, 1}));
  return status;
}

Health GpuEngine::check() {
  return or_lost([&] {
    const StatusWords status = read_status();
    const bool steps_lost = std::exchange(shift_, 0) != status.shifts[0];
    reset_status();
    if (status.faults != 0) {
      device_->fill(*packets_, 0, packets_->bytes(),
                    static_cast<std::uint32_t>(PacketRegion::kEmpty));
    }
    return Health{job().rings.back()->round_off(status.round_off),
                  (status.faults & kFaultOutOfRange) != 0,
                  std::exchange(transfer_damaged_, false) || steps_lost ||
                      (status.faults & ~kFaultOutOfRange) != 0 ||
                      status.seal != seal_of(status.subtrahend_column, status.subtrahend_place)};
  });
}

void GpuEngine::clear() {
  check();
  or_lost([&] {
    for (const Buffers& buffers : registers_) {
      for (const Buffer& buffer : buffers) {
        device_->fill(*buffer, 0, buffer->bytes(), 0);
      }
    }
  });
}

double GpuEngine::time_squaring(double seconds) {
  // Steps with unrelated shifts leave a few stray bits, and each squaring doubles their number.
  constexpr Register kTimed{0};
  constexpr std::uint64_t kFillingSteps = 12;
  for (const std::uint32_t shift : {exponent() / 3, exponent() / 7, exponent() / 11}) {
    lucas_lehmer(kTimed, 1, shift);
  }
  return or_lost([&] {
    const auto timed = [&](std::uint64_t count) {
      const auto start = device_->mark();
      device_->wait(*start);
      queue_squarings(kTimed, count, Ending::kNothing);
      const auto end = device_->mark();
      device_->wait(*end);
      return device_->seconds_between(*start, *end) / static_cast<double>(count);
    };
    const double estimate = timed(kFillingSteps);
    const auto batches = static_cast<std::uint64_t>(seconds / estimate) / kBatchSquarings;
    if (batches == 0) {
      return timed(std::max<std::uint64_t>(2, static_cast<std::uint64_t>(seconds / estimate)));
    }
    timed(kBatchSquarings);
    return timed(batches * kBatchSquarings);
  });
}

std::vector<double> GpuEngine::time_kernels() {
  constexpr int kSquarings = 12;
  return or_lost([&] {
    const Launches launches = squaring(Register{0}, Ending::kNothing).launches;
    queue_squarings(Register{0}, kSquarings, Ending::kNothing);  // Lets the host get ahead.
    std::vector<std::unique_ptr<kernel::Marker>> marks;
    marks.push_back(device_->mark());
    for (std::size_t i = 0; i < kSquarings * launches.size(); ++i) {
      device_->launch(launches[i % launches.size()]);
      marks.push_back(device_->mark());
    }
    shift_ = shift_after(shift_, kSquarings, exponent());
    device_->wait(*marks.back());
    std::vector<double> seconds(launches.size());
    for (std::size_t i = 0; i + 1 < marks.size(); ++i) {
      seconds[i % launches.size()] +=
          device_->seconds_between(*marks[i], *marks[i + 1]) / kSquarings;
    }
    return seconds;
  });
}

}  // namespace lehmer::gpu
