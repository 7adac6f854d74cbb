#include "probes.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <future>

#include "driver.h"
#include "group.h"

namespace lehmer::kernel {
namespace {

using Word = std::uint32_t;

// Each probe reads one vector of four words per item, and writes one.
constexpr Word kItems = 2 * kSubgroupSize;
constexpr Word kGroups = 4;
constexpr Word kLanes = 4;
constexpr Word kWords = kGroups * kItems * kLanes;
/// Launches in a row. Only the early-launch probe changes its answer with each.
constexpr Word kLaunches = 8;

constexpr Word input_word(Word position) { return (position + 1) * 0x9e3779b9U; }

struct Frame {
  Group& group;
  In<Word> input;
  Array<Word> output;
  U32 item;
  U32 vector;  ///< The item's number in the launch.
  Word large_local_words;
};

/// A kernel, and the word that it leaves at each position of its output, which starts as zeros.
struct Method {
  void (*kernel)(const Frame&);
  Word (*expected)(Word position);
};

/// Vectors go to the neighbour through local memory, and are then shuffled up.
void subgroups(const Frame& frame) {
  const auto tile = frame.group.local<Word>(std::size_t{kItems} * kLanes);
  tile.store(frame.item, frame.input.load<kLanes>(frame.vector));
  frame.group.subgroup_barrier();
  auto words = tile.load<kLanes>(frame.item ^ 1U);
  for (U32& word : words) {
    const std::array value{convert<std::int32_t>(word)};
    const I32 previous = frame.group.from_previous_item(value, tile.as<std::int32_t>(), kItems)[0];
    word = select(frame.item % kSubgroupSize == 0U, word, convert<Word>(previous));
  }
  frame.output.store(frame.vector, words);
}

Word subgroups_word(Word position) {
  const bool is_first = position / kLanes % kSubgroupSize == 0;
  return input_word((is_first ? position : position - kLanes) ^ kLanes);
}

void cache_hints(const Frame& frame) {
  const Caching hinted{.keep = frame.group.index() < kGroups / 2};
  const Caching coherent{.coherent = true};
  frame.input.prefetch(frame.vector * kLanes);
  frame.output.store(frame.vector, frame.input.load<kLanes>(frame.vector, hinted), hinted);
  auto words = frame.output.load<kLanes>(frame.vector, coherent);
  std::ranges::reverse(words);
  frame.output.store(frame.vector, words, coherent);
}

Word cache_hints_word(Word position) { return input_word(position ^ (kLanes - 1)); }

void bit_fields(const Frame& frame) {
  auto words = frame.input.load<kLanes>(frame.vector);
  for (U32& word : words) {
    word = convert<Word>(sign_extend(convert<std::int32_t>(word), frame.vector % 32U + 1U));
    word = high_half(multiply_add_wide(frame.group.pin(word), word, join(word, word)));
    const I32 number = convert<std::int32_t>(word);
    word = word ^ high_half(convert<std::uint64_t>(multiply_add_wide(number, ~number, I64{1})));
  }
  frame.output.store(frame.vector, words);
}

Word bit_fields_word(Word position) {
  const Word spare = 31 - position / kLanes % 32;
  const std::uint64_t word =
      static_cast<Word>(static_cast<std::int32_t>(input_word(position) << spare) >> spare);
  const auto number = static_cast<std::int32_t>((word * word + (word << 32U | word)) >> 32U);
  return static_cast<Word>(number ^ (std::int64_t{number} * ~number + 1) >> 32U);
}

/// The input with the vectors of each group in reverse order.
Word mirrored_word(Word position) { return input_word(position ^ ((kItems - 1) * kLanes)); }

/// Each launch adds the input to what the one before it left.
void early_launch(const Frame& frame) {
  frame.group.release_next_kernel();
  frame.group.await_previous_kernel();
  auto sums = frame.output.load<kLanes>(frame.vector);
  std::ranges::transform(sums, frame.input.load<kLanes>(frame.vector), sums.begin(), std::plus{});
  frame.output.store(frame.vector, sums);
}

Word early_launch_word(Word position) { return kLaunches * input_word(position); }

/// Fills the whole array, checks it from other items, and passes vectors through its far end.
void large_local(const Frame& frame) {
  Group& group = frame.group;
  const Word count = frame.large_local_words;
  const auto tile = group.local<Word>(count);
  const U32 mirror = frame.item ^ (kItems - 1);
  const auto faults = group.variable<Word>(0U);
  group.loop(frame.item, count, kItems, [&](const U32& i) { tile.store(i, i); });
  group.barrier();
  group.loop(mirror, count, kItems,
             [&](const U32& i) { faults.set(faults.get() | (tile[i] ^ i)); });
  group.barrier();
  const Word last_vectors = count / kLanes - kItems;
  tile.store({frame.item, last_vectors}, frame.input.load<kLanes>(frame.vector));
  group.barrier();
  auto words = tile.load<kLanes>({mirror, last_vectors});
  words[0] = words[0] ^ faults.get();
  frame.output.store(frame.vector, words);
}

/// Items draw ranks in local memory, and sum them and count themselves in global memory. The
/// sums are small whole numbers, so their order does not matter.
template <class T>
void atomic_add(const Frame& frame) {
  Group& group = frame.group;
  const auto tile = group.local<T>(1);
  group.when(frame.item == 0U, [&] { tile.store(0, T{0}); });
  group.barrier();
  const Value<T> rank = tile.atomic_add(0, T{1});
  const auto sums = frame.output.as<T>();
  const Value<T> before = sums.atomic_add(0, rank);
  sums.atomic_add(1, convert<T>(before >= T{0}));
}

template <class T>
Word atomic_add_word(Word position) {
  constexpr Word kAdditions = kLaunches * kGroups * kItems;
  constexpr Word kRanks = kAdditions * (kItems - 1) / 2;
  const auto words = std::bit_cast<std::array<Word, 2 * sizeof(T) / sizeof(Word)>>(
      std::array{T{kRanks}, T{kAdditions}});
  return position < words.size() ? words.at(position) : 0;
}

Method method_for(Feature feature) {
  switch (feature) {
    case Feature::kSubgroups:
      return {subgroups, subgroups_word};
    case Feature::kCacheHints:
      return {cache_hints, cache_hints_word};
    case Feature::kBitFields:
      return {bit_fields, bit_fields_word};

    case Feature::kEarlyLaunch:
      return {early_launch, early_launch_word};
    case Feature::kLargeLocal:
      return {large_local, mirrored_word};
    case Feature::kAtomicAddF32:
      return {atomic_add<float>, atomic_add_word<float>};
    case Feature::kAtomicAddF64:
      return {atomic_add<double>, atomic_add_word<double>};
  }
  throw Misuse{"A feature has no probe."};
}

std::vector<Word> tabulate(Word (*word)(Word)) {
  std::vector<Word> words(kWords);
  for (Word position = 0; position < kWords; ++position) {
    words[position] = word(position);
  }
  return words;
}

// What the cache holds for a probe, besides the verdicts "wrong" and "refused".
constexpr std::string_view kRight = "right";
/// Open: it may be tried again. Probes are first built side by side, which takes long enough for a
/// user to interrupt it, so a probe found in this state is tried once more, alone.
constexpr std::string_view kOpen = "open";
/// Whatever stops the process or the device in this state is blamed on the probe. The clock_time()
/// of the start follows.
constexpr std::string_view kStarted = "started";

/// Throws unless the device still works.
void require_alive(Device& device, Feature suspect) {
  try {
    device.fill(*device.allocate(sizeof(Word)), 0, sizeof(Word), 0);
    device.finish();
  } catch (const DeviceError& error) {
    throw DeviceError{"The probe of " + std::string{to_string(suspect)} +
                      " stopped the device; with a cache, the next start skips it. " +
                      error.what()};
  }
}

std::chrono::milliseconds clock_time() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::system_clock::now().time_since_epoch());
}

/// A probe that has only just started may be running in another thread or process.
std::optional<std::string> settled_state(const BinaryCache& cache, const std::string& key,
                                         std::chrono::milliseconds patience) {
  std::optional<std::string> state;
  sleep_until(
      [&] {
        state = cache.find(key);
        std::int64_t start = 0;
        if (state && state->starts_with(kStarted)) {
          std::from_chars(state->data() + kStarted.size(), state->data() + state->size(), start);
        }
        return std::chrono::abs(clock_time() - std::chrono::milliseconds{start}) > patience;
      },
      1);
  return state;
}

}  // namespace

Probe make_probe(Feature feature, const DeviceInfo& device, Features traced_with) {
  const Method method = method_for(feature);
  const auto local_words =
      static_cast<Word>(std::max(device.local_bytes, device.large_local_bytes) / sizeof(Word));
  std::string name = "probe_" + std::string{to_string(feature)};
  std::ranges::replace(name, '-', '_');
  const auto body = [&](Group& group) {
    const auto input = group.input<Word>();
    const auto output = group.output<Word>();
    const U32 item = group.item();
    method.kernel({group, input, output, item, group.index() * kItems + item, local_words});
  };
  return {feature, trace({name, {kItems}, traced_with}, body), tabulate(method.expected)};
}

bool gives_right_answer(Device& device, const Program& program, const Probe& probe) {
  std::vector<Word> words = tabulate(input_word);
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span{words});
  const auto input = device.allocate(bytes.size());
  const auto output = device.allocate(bytes.size());
  device.write(*input, 0, bytes);
  device.fill(*output, 0, bytes.size(), 0);
  // Half go singly and half in a batch, since a driver may support a feature in only one of them.
  const std::vector launches(kLaunches / 2,
                             Launch{&program, {kGroups}, {input.get(), output.get()}});
  for (const Launch& launch : launches) {
    device.launch(launch);
  }
  const auto batch = device.record(launches);
  device.submit(*batch);
  device.read(*output, 0, bytes);
  return words == probe.expected;
}

Features run_trials(Device& device, const BinaryCache& cache, std::span<const Trial> trials,
                    std::chrono::milliseconds patience) {
  Features passed;
  std::vector<std::pair<const Trial*, std::future<std::unique_ptr<Program>>>> builds;
  for (const Trial& trial : trials) {
    const std::optional<std::string> state = settled_state(cache, trial.key, patience);
    passed = state == kRight ? passed.with(trial.probe.feature) : passed;
    if (!state) {
      cache.store(trial.key, kOpen);
    }
    if (!state || state == kOpen) {
      builds.emplace_back(&trial, std::async(state ? std::launch::deferred : std::launch::async,
                                             [&] { return device.build(trial.probe.kernel); }));
    }
  }
  for (auto& [trial, build] : builds) {
    build.wait_for(std::chrono::minutes{10});  // At once, if it is deferred.
  }
  for (auto& [trial, build] : builds) {
    cache.store(trial->key, std::string{kStarted} + std::to_string(clock_time().count()));
    try {
      const bool is_right = gives_right_answer(device, *build.get(), trial->probe);
      passed = is_right ? passed.with(trial->probe.feature) : passed;
      cache.store(trial->key, is_right ? kRight : "wrong");
    } catch (const BuildError&) {
      // A compiler that has built nothing may be broken for now, so its word is not kept.
      cache.store(trial->key, passed != Features{} ? "refused" : kOpen);
    } catch (const OutOfMemory&) {
      cache.store(trial->key, kOpen);
    } catch (const DeviceError&) {
      require_alive(device, trial->probe.feature);
    }
  }
  return passed;
}

Features nvidia_candidates(const DeviceInfo& device) {
  constexpr std::array<std::pair<Feature, unsigned>, 6> kOldestCards{{{Feature::kSubgroups, 30},
                                                                      {Feature::kAtomicAddF32, 30},
                                                                      {Feature::kAtomicAddF64, 60},
                                                                      {Feature::kBitFields, 70},
                                                                      {Feature::kCacheHints, 80},
                                                                      {Feature::kEarlyLaunch, 90}}};
  Features features = device.large_local_bytes > 0 ? Features{Feature::kLargeLocal} : Features{};
  for (const auto& [feature, architecture] : kOldestCards) {
    features = device.architecture >= architecture ? features.with(feature) : features;
  }
  return device.route == Route::kCuda ? features : features.without(Feature::kEarlyLaunch);
}

}  // namespace lehmer::kernel
