#include "printing.h"

#include <cstdio>

#include "group.h"

namespace lehmer::kernel {
namespace {

using ir::Type;

/// Widths and precisions have at most this many digits.
constexpr std::size_t kMostDigits = 3;
/// Above the largest precision plus the 309 digits of the largest double.
constexpr std::size_t kLongestNumber = 1400;

/// Literal text, and the conversion after it.
struct Piece {
  std::string text{};
  std::string options{};  ///< Flags, width and precision.
  std::string length{};
  char conversion = 0;  ///< 0 in the last piece.

  [[nodiscard]] bool is_one_of(std::string_view letters) const {
    return letters.find(conversion) != std::string_view::npos;
  }
};

std::string take(std::string_view& rest, std::string_view allowed, std::size_t most) {
  const std::string_view taken = rest.substr(0, std::min(rest.find_first_not_of(allowed), most));
  rest.remove_prefix(taken.size());
  return std::string{taken};
}

std::vector<Piece> parse(std::string_view format) {
  std::vector<Piece> pieces(1);
  for (std::string_view rest = format; !rest.empty();) {
    Piece& piece = pieces.back();
    if (take(rest, "%", 1).empty() || rest.starts_with('%')) {
      piece.text += rest.front();
      rest.remove_prefix(1);
      continue;
    }
    piece.options = take(rest, "-+ #0", rest.size());
    piece.options += take(rest, "0123456789", kMostDigits);
    if (!take(rest, ".", 1).empty()) {
      piece.options += '.' + take(rest, "0123456789", kMostDigits);
    }
    piece.length = take(rest, "l", 2);
    piece.conversion = take(rest, "diuoxXfFeEgGaA", 1)[0];
    if (piece.conversion == 0) {
      throw Misuse{"printf takes only numeric conversions, of under 1000 digits: " +
                   std::string{format}};
    }
    pieces.emplace_back();
  }
  return pieces;
}

/// Low word first.
std::vector<U32> words_of(const Operand& value) {
  if (ir::size_of(value.type) == 4) {
    return {value.type == Type::kF32   ? bit_cast<std::uint32_t>(F32{value})
            : value.type == Type::kI32 ? convert<std::uint32_t>(I32{value})
                                       : U32{value}};
  }
  const U64 bits = value.type == Type::kF64   ? bit_cast<std::uint64_t>(F64{value})
                   : value.type == Type::kI64 ? convert<std::uint64_t>(I64{value})
                                              : U64{value};
  return {low_half(bits), convert<std::uint32_t>(bits >> 32U)};
}

/// The piece with "l" before the conversion of a 64-bit value, and %u for an unsigned one.
std::string typed_text(Piece piece, Type type) {
  if (ir::is_float(type) != piece.is_one_of("fFeEgGaA")) {
    throw Misuse{std::string{"printf's %"} + piece.conversion +
                 " is given the wrong kind of number."};
  }
  if (piece.is_one_of("di") && (type == Type::kU32 || type == Type::kU64)) {
    piece.conversion = 'u';
  }
  return '%' + piece.options + (ir::size_of(type) == 8 ? "l" : "") + piece.conversion;
}

std::string format_number(const Piece& piece, std::uint32_t low, std::uint32_t high) {
  const bool is_wide = !piece.length.empty();
  const std::uint64_t bits = is_wide ? std::uint64_t{high} << 32U | low : low;
  const auto print = [&](const char* length, auto number) {
    std::array<char, kLongestNumber> text{};
    const std::string format = '%' + piece.options + length + piece.conversion;
    std::snprintf(text.data(), text.size(), format.c_str(), number);
    return std::string{text.data()};
  };
  if (piece.is_one_of("di")) {
    return print("ll", is_wide ? static_cast<long long>(bits) : static_cast<std::int32_t>(low));
  }
  return piece.is_one_of("uoxX")
             ? print("ll", static_cast<unsigned long long>(bits))
             : print("", is_wide ? std::bit_cast<double>(bits) : std::bit_cast<float>(low));
}

}  // namespace

void record_print(Tracer& tracer, std::string_view format, std::span<const Operand> values) {
  const std::vector<Piece> pieces = parse(format);
  if (pieces.size() - 1 != values.size() || values.size() > kMostPrintedValues) {
    throw Misuse{"printf needs one value for each conversion, and takes at most 8: " +
                 std::string{format}};
  }
  std::string typed_format;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    for (const char letter : pieces[i].text) {
      typed_format.append(letter == '%' ? 2 : 1, letter);
    }
    typed_format += i < values.size() ? typed_text(pieces[i], values[i].type) : "";
  }
  const Array<std::uint32_t> log{RawArray{tracer, tracer.log()}};
  const U32 call = log.atomic_add(0, 1U);
  Group{tracer}.when(call < kMostPrintCalls, [&] {
    const Index record{call * kRecordWords, 1};
    log.store(record, tracer.declare_format(typed_format));
    for (std::uint32_t i = 0; i < values.size(); ++i) {
      for (std::uint32_t place = 1 + 2 * i; const U32& word : words_of(values[i])) {
        log.store(record.plus(place++), word);
      }
    }
  });
}

std::string format_records(std::span<const std::string> formats,
                           std::span<const std::uint32_t> records) {
  std::string text;
  for (; !records.empty(); records = records.subspan(kRecordWords)) {
    if (records[0] >= formats.size()) {
      throw Misuse{"printf's log is damaged: a kernel wrote outside its arrays."};
    }
    for (std::size_t place = 1; const Piece& piece : parse(formats[records[0]])) {
      text += piece.text;
      text += piece.conversion == 0 ? "" : format_number(piece, records[place], records[place + 1]);
      place += 2;
    }
  }
  return text;
}

}  // namespace lehmer::kernel
