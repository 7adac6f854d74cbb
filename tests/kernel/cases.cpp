#include "cases.h"

#include <limits>
#include <random>

namespace lehmer::kernel {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

constexpr uint32_t kGroups = 3;

template <class T>
std::vector<std::byte> bytes_of(const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span{values});
  return {bytes.begin(), bytes.end()};
}

template <class T>
std::vector<T> random_values(std::size_t count) {
  std::mt19937_64 random{count};
  std::vector<T> values(count);
  for (T& value : values) {
    const uint64_t bits = random();
    if constexpr (std::integral<T>) {
      value = static_cast<T>(bits);
    } else {
      value = static_cast<T>(static_cast<double>(static_cast<int64_t>(bits)) * 0x1p-50);
    }
  }
  return values;
}

// The plain twins of the functions on values, so that one formula serves both.
template <class T>
T select(bool condition, T yes, T no) {
  return condition ? yes : no;
}
template <class To, Scalar From>
To convert(From value) {
  return static_cast<To>(value);
}
template <class To, Scalar From>
To bit_cast(From value) {
  return std::bit_cast<To>(value);
}
uint64_t multiply_high(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(__extension__ static_cast<unsigned __int128>(a) * b >> 64U);
}
int32_t sign_extend(int32_t value, uint32_t bits) {
  const int64_t sign = int64_t{1} << (bits - 1);
  return static_cast<int32_t>(((value & (2 * sign - 1)) ^ sign) - sign);
}

/// V is T or Value<T>. Signed operands are narrowed first where they would overflow.
template <class T, class V>
std::vector<V> formulas(const V& a, const V& b) {
  using Limits = std::numeric_limits<T>;
  using std::fma, std::max, std::min;
  const V one = T{1};
  std::vector<V> results{
      min(a, b),
      max(a, b),
      select(a < b, a, one),
      select(a <= b, b, one),
      select(a == b, one, a),
      select(a != b, one, b),
      select(!(a > b) ^ ((a >= one) & (b >= one)), V{Limits::lowest()}, V{Limits::max()}),
      convert<T>((a < one) | (b < one))};
  if constexpr (std::integral<T>) {
    constexpr uint32_t kWidth = 8 * sizeof(T);
    constexpr uint32_t kNarrowing = std::is_signed_v<T> ? kWidth / 2 : 0;
    const V x = a >> kNarrowing;
    const V y = b >> kNarrowing;
    const auto count = convert<uint32_t>(b) % kWidth;
    results.insert(
        results.end(),
        {x + y, x - y, x * y, -x, x / (y | one), x % (y | one), a & b, a | b, a ^ b, ~a, a << count,
         a >> count, convert<T>(convert<int32_t>(a)), convert<T>(convert<uint32_t>(a)),
         convert<T>(convert<int64_t>(a) >> 32U), convert<T>(convert<float>(a >> 2U)),
         convert<T>(multiply_high(convert<uint64_t>(a), convert<uint64_t>(b))),
         convert<T>(sign_extend(convert<int32_t>(a), count % 32U + 1U))});
  } else {
    using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    const V product = a * b;
    // The first of these is zero unless the compiler fuses; the second is the rounding error.
    results.insert(results.end(),
                   {a * b - product, fma(a, b, -product), a * b + a, a - b, a / b, a * T(0.1),
                    convert<T>(convert<int32_t>(a)), convert<T>(convert<float>(a)),
                    bit_cast<T>(bit_cast<Bits>(a) ^ Bits{1}),
                    select(a < b, V{-Limits::infinity()}, V{T(-0.0)})});
  }
  return results;
}

template <class T>
Case arithmetic(const std::string& name, uint32_t items) {
  const uint32_t all = items * kGroups;
  using Limits = std::numeric_limits<T>;
  std::vector<T> input = random_values<T>(2 * all);
  input[input.size() - 1] = input[input.size() - 2];
  if constexpr (std::integral<T>) {
    const std::array<T, 5> edges{0, 1, static_cast<T>(-1), Limits::min(), Limits::max()};
    for (std::size_t pair = 0; pair < edges.size() * edges.size(); ++pair) {
      input[2 * pair] = edges.at(pair / edges.size());
      input[2 * pair + 1] = edges.at(pair % edges.size());
    }
  }
  // Each item also stores what tracing folded from the literals of the last but one.
  const T folded_a = input[2 * all - 4];
  const T folded_b = input[2 * all - 3];
  std::vector<T> expected;
  for (std::size_t item = 0; item < all; ++item) {
    std::ranges::copy(formulas<T>(input[2 * item], input[2 * item + 1]),
                      std::back_inserter(expected));
    std::ranges::copy(formulas<T>(folded_a, folded_b), std::back_inserter(expected));
  }
  const auto body = [=](Group& group) {
    const auto in = group.input<T>();
    const auto out = group.output<T>();
    const U32 item = group.global();
    const auto [a, b] = in.template load<2>(item);
    std::vector<Value<T>> results = formulas<T>(a, b);
    std::ranges::copy(formulas<T, Value<T>>(folded_a, folded_b), std::back_inserter(results));
    const U32 first = item * static_cast<uint32_t>(results.size());
    for (uint32_t i = 0; i < results.size(); ++i) {
      out.store({first, i}, results[i]);
    }
  };
  return {name, {items}, {kGroups}, body, bytes_of(input), bytes_of(expected)};
}

/// Moves vectors through every kind of access; each group's come out in reverse order.
template <class T, std::size_t kLanes>
Case accesses(const std::string& name, uint32_t items) {
  const uint32_t all = items * kGroups;
  const std::vector<T> input = random_values<T>(all * kLanes);
  std::vector<T> expected;
  for (std::size_t i = 0; i < input.size(); ++i) {
    expected.push_back(input[i ^ ((items - 1) * kLanes)]);
  }
  const auto body = [=](Group& group) {
    const auto in = group.input<T>();
    const auto out = group.output<T>();
    const auto odd_sized = group.local<int32_t>(items + 1);
    const auto tile = group.local<T>(2 * items * kLanes);
    const U32 item = group.global();
    const Bool keep = group.index() == 1U;
    group.await_previous_kernel();
    group.release_next_kernel();
    odd_sized.store({group.item(), 1}, convert<int32_t>(group.item() ^ (items - 1)));
    tile.store({group.item(), items}, in.template load<kLanes>(item));
    group.barrier();
    const U32 mirror = convert<uint32_t>(odd_sized[{group.item(), 1}]);
    out.store(item, tile.template load<kLanes>({mirror, items}), {.keep = keep});
    const auto coherent = out.template load<kLanes>(item, {.coherent = true});
    out.store(item, std::array<Value<T>, kLanes>{});
    out.store(item, coherent, {.coherent = true});
    out.store(item, out.template load<kLanes>(item, {.keep = Bool{false}}));
  };
  return {name, {items}, {kGroups}, body, bytes_of(input), bytes_of(expected)};
}

Case control_flow(uint32_t items) {
  const uint32_t all = items * kGroups;
  const std::vector<uint32_t> input = random_values<uint32_t>(all);
  std::vector<uint32_t> expected;
  for (const uint32_t x : input) {
    std::array<uint32_t, 4> sums{};
    for (uint32_t i = x % 3; i < x % 23; i += 2) {
      sums.at(i % 4) += i % 3 == 0 ? i * x : 0;
    }
    expected.push_back(sums.at(x >> 30U) + std::max<uint32_t>(std::bit_width(x % 1000), 1));
  }
  const auto body = [=](Group& group) {
    const auto in = group.input<uint32_t>();
    const auto out = group.output<uint32_t>();
    const U32 x = in[group.global()];
    const auto sums = group.private_array<uint32_t>(4);
    group.loop(0U, 4U, 1U, [&](const U32& i) { sums.store(i, 0U); });
    group.loop(x % 3U, x % 23U, 2U, [&](const U32& i) {
      group.when(i % 3U == 0U, [&] { sums.store(i % 4U, sums[i % 4U] + i * x); });
    });
    const auto rest = group.variable(x % 1000U);
    const auto steps = group.variable<uint32_t>(0U);
    group.repeat([&] {
      rest.set(rest.get() >> 1U);
      steps.set(steps.get() + 1U);
      return rest.get() != 0U;
    });
    out.store(group.global(), sums[x >> 30U] + steps.get());
  };
  return {"control_flow", {items}, {kGroups}, body, bytes_of(input), bytes_of(expected)};
}

/// A sum, a maximum and a union within each group, then over the groups; and a count of the items
/// that found the sum untouched.
template <class T>
Case atomics(const std::string& name, uint32_t items) {
  const uint32_t all = items * kGroups;
  const std::vector<T> input = random_values<T>(all);
  std::vector<T> expected{0, 0, 0, kGroups};
  for (const T x : input) {
    expected[0] += (x & 0xffff) + 1;
    expected[1] = std::max(expected[1], x);
    expected[2] |= (x & 7) == 0 ? T{1} << (x >> 3U & 31) : 0;
  }
  const auto body = [=](Group& group) {
    const auto in = group.input<T>();
    const auto out = group.output<T>();
    const auto totals = group.local<T>(3);
    const Value<T> x = in[group.global()];
    group.when(group.item() < 3U, [&] { totals.store(group.item(), T{0}); });
    group.barrier();
    group.when(totals.atomic_add(0, (x & T{0xffff}) + T{1}) == T{0},
               [&] { out.atomic_add(3, T{1}); });
    totals.atomic_max(1, x);
    totals.atomic_or(2, convert<T>((x & T{7}) == T{0}) << (convert<uint32_t>(x) >> 3U & 31U));
    group.barrier();
    group.when(group.item() == 0U, [&] {
      out.atomic_add(0, totals[0]);
      out.atomic_max(1, totals[1]);
      out.atomic_or(2, totals[2]);
    });
  };
  return {name, {items}, {kGroups}, body, bytes_of(input), bytes_of(expected)};
}

/// A sum within each group and then over the groups, and the sum of the old values of a counter.
/// The terms are small whole numbers, so their order does not matter.
template <class T>
Case float_atomics(const std::string& name, uint32_t items) {
  const uint32_t all = items * kGroups;
  std::vector<T> input = random_values<T>(all);
  std::vector<T> expected(3);
  for (T& x : input) {
    x = std::floor(x);
    expected[0] += x;
    expected[2] += expected[1]++;
  }
  const auto body = [](Group& group) {
    const auto in = group.input<T>();
    const auto out = group.output<T>();
    const auto total = group.local<T>(1);
    group.when(group.item() == 0U, [&] { total.store(0, T{0}); });
    group.barrier();
    total.atomic_add(0, in[group.global()]);
    out.atomic_add(2, out.atomic_add(1, T{1}));
    group.barrier();
    group.when(group.item() == 0U, [&] { out.atomic_add(0, total[0]); });
  };
  return {name, {items}, {kGroups}, body, bytes_of(input), bytes_of(expected)};
}

/// Three values are shuffled through scratch space for two, and then swapped between neighbours.
Case shuffles(uint32_t items) {
  const uint32_t all = items * kGroups;
  constexpr uint32_t kValues = 3;
  const std::vector<int32_t> input = random_values<int32_t>(kValues * all);
  std::vector<int32_t> expected;
  for (uint32_t i = 0; i < input.size(); ++i) {
    expected.push_back((i ^ 1U) % kSubgroupSize == 0 ? 0 : input[(i ^ 1U) - 1]);
  }
  const auto body = [=](Group& group) {
    const auto in = group.input<int32_t>();
    const auto out = group.output<int32_t>();
    const auto scratch = group.local<int32_t>(2 * items);
    const U32 item = group.global();
    const std::array values{in[item], in[{item, all}], in[{item, 2 * all}]};
    const std::vector<I32> previous = group.from_previous_item(values, scratch, 2 * items);
    for (uint32_t i = 0; i < kValues; ++i) {
      scratch.store(group.item(), select(item % kSubgroupSize == 0U, I32{0}, previous[i]));
      group.subgroup_barrier();
      out.store({item, i * all}, scratch[group.item() ^ 1U]);
      group.subgroup_barrier();
    }
  };
  return {"shuffles", {items}, {kGroups}, body, bytes_of(input), bytes_of(expected)};
}

/// Each item of a launch in three dimensions copies the element that its coordinates name.
Case positions() {
  static constexpr ir::Extent kSize{4, 3, 2};
  constexpr ir::Extent kCount{2, 5, 3};
  const std::vector<uint32_t> input = random_values<uint32_t>(kSize.total() * kCount.total());
  const auto body = [=](Group& group) {
    const auto in = group.input<uint32_t>();
    const auto out = group.output<uint32_t>();
    U32 place = 0U;
    for (unsigned dimension = 0; const uint32_t size : {kSize.x, kSize.y, kSize.z}) {
      place =
          (place * group.count(dimension) + group.index(dimension)) * size + group.item(dimension);
      ++dimension;
    }
    out.atomic_add(place, in[place]);
  };
  return {"positions", kSize, kCount, body, bytes_of(input), bytes_of(input)};
}

}  // namespace

std::vector<Case> operation_cases(uint32_t items) {
  return {arithmetic<int32_t>("arithmetic_i32", items),
          arithmetic<uint32_t>("arithmetic_u32", items),
          arithmetic<int64_t>("arithmetic_i64", items),
          arithmetic<uint64_t>("arithmetic_u64", items),
          arithmetic<float>("arithmetic_f32", items),
          arithmetic<double>("arithmetic_f64", items),
          accesses<int32_t, 4>("accesses_i32x4", items),
          accesses<float, 2>("accesses_f32x2", items),
          accesses<int64_t, 1>("accesses_i64", items),
          accesses<uint64_t, 2>("accesses_u64x2", items),
          accesses<double, 2>("accesses_f64x2", items),
          atomics<int32_t>("atomics_i32", items),
          atomics<uint32_t>("atomics_u32", items),
          control_flow(items),
          shuffles(items),
          float_atomics<float>("atomics_f32", items),
          float_atomics<double>("atomics_f64", items),
          positions()};
}

}  // namespace lehmer::kernel
