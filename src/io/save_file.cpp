#include "io/save_file.h"

#include <fmt/core.h>
#include <zlib.h>

#include <cmath>

#include "engine/failure.h"
#include "io/text.h"

namespace lehmer {
namespace {

constexpr std::size_t kCrcSize = 4;
constexpr std::size_t kLongestHeader = 256;
constexpr std::uint32_t kLongestBlock = 10'000;
constexpr std::string_view kTrailerMagic = "lehmer\r\n";
constexpr std::uint32_t kTrailerVersion = 1;

std::size_t words_size(Exponent p) { return (std::size_t{p} + 31) / 32 * 4; }

std::uint32_t crc(std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

template <class Number>
void put(Bytes& bytes, Number number) {
  for (std::size_t i = 0; i < sizeof number; ++i) {
    bytes += static_cast<char>(number >> (8 * i));
  }
}

/// Takes fields off the front of some bytes. After any misfit, `good` is false for ever.
struct Cursor {
  std::string_view rest;
  bool good = true;

  std::string_view bytes(std::size_t size) {
    good = good && size <= rest.size();
    const std::string_view front = rest.substr(0, size);
    rest.remove_prefix(front.size());
    return front;
  }

  template <class Number>
  void binary(Number& number) {
    number = static_cast<Number>(low64(from_bytes(bytes(sizeof number))));
  }

  /// A label, then a number in text.
  template <class Number, class... Base>
  void labelled(std::string_view label, Number& number, Base... base) {
    good = consume(rest, label) && good;
    const auto parsed = parse_number<Number>(bytes(rest.find_first_of(" \r\n")), base...);
    good = good && parsed.has_value();
    number = parsed.value_or(0);
  }

  void end_of_line() {
    consume(rest, "\r");
    good = consume(rest, "\n") && good;
  }

  mpz_class words(std::uint32_t expected_crc, Exponent p) {
    const std::string_view data = bytes(words_size(p));
    good = good && crc(data) == expected_crc;
    mpz_class value = from_bytes(data);
    good = good && mpz_sizeinbase(value.get_mpz_t(), 2) <= p;
    return reduce(std::move(value), p);
  }

  mpz_class residue(Exponent p) {
    std::uint32_t expected_crc = 0;
    binary(expected_crc);
    return words(expected_crc, p);
  }
};

/// Visits the trailer's numbers in their order in the file.
template <class AnySnapshot, class Visit>
void visit_trailer(AnySnapshot& snapshot, Visit visit) {
  visit(snapshot.iteration);
  visit(snapshot.checked);
  visit(snapshot.shift);
  visit(snapshot.trusted);
  visit(snapshot.longer_than);
  visit(snapshot.errors.jacobi);
  visit(snapshot.errors.round_off);
  visit(snapshot.errors.zeroed);
  visit(snapshot.errors.damaged);
  visit(snapshot.errors.gerbicz);
  visit(snapshot.errors.repeatable);
}

/// Visits the numbers that P-1 adds to the header, with their labels.
template <class AnyState, class Visit>
void visit_pm1(AnyState& state, Visit visit) {
  visit(" B1=", state.bounds.b1);
  visit(" B2=", state.bounds.b2);
  visit(" stage1=", state.first_stage);
  visit(" of=", state.length);
}

std::string header_start(TestKind kind, Exponent p) {
  const char* const name = kind == TestKind::kLucasLehmer ? "OWL LL 13"
                           : kind == TestKind::kPrp       ? "OWL PRP 13"
                           : kind == TestKind::kCert      ? "LEHMER CERT 1"
                                                          : "LEHMER PM1 1";
  return fmt::format("{} N=1*2^{}-1", name, p);
}

/// Reads all that PRPLL writes, in its present and its previous format.
Snapshot read_front(Cursor& cursor, TestKind kind, Exponent p) {
  Snapshot snapshot;
  if (consume(cursor.rest, header_start(kind, p))) {
    cursor.labelled(" k=", snapshot.iteration);
    if (kind != TestKind::kLucasLehmer) {
      cursor.labelled(" block=", snapshot.block);
      cursor.labelled(" res64=", snapshot.res64, 16);
      cursor.labelled(" err=", snapshot.errors.gerbicz);
    }
    if (kind == TestKind::kPm1) {
      visit_pm1(snapshot.pm1.emplace(),
                [&](const char* label, std::uint64_t& number) { cursor.labelled(label, number); });
    }
    cursor.labelled(" time=", snapshot.seconds);
    cursor.end_of_line();
    snapshot.value = cursor.residue(p);
    return snapshot;
  }
  std::uint32_t expected_crc = 0;
  if (kind == TestKind::kLucasLehmer) {
    cursor.labelled(fmt::format("OWL LL 1 E={} k=", p), snapshot.iteration);
    cursor.labelled(" CRC=", expected_crc);
  } else {
    cursor.labelled(fmt::format("OWL PRP 12 {} ", p), snapshot.iteration);
    cursor.labelled(" ", snapshot.block);
    cursor.labelled(" ", snapshot.res64, 16);
    cursor.labelled(" ", snapshot.errors.gerbicz);
    cursor.labelled(" ", expected_crc);
  }
  cursor.end_of_line();
  snapshot.value = cursor.words(expected_crc, p);
  return snapshot;
}

/// Every version of the trailer starts with the magic and its number, and ends with the digest.
bool read_trailer(Cursor& cursor, std::string_view file, Snapshot& snapshot, Exponent p) {
  if (cursor.rest.size() < Sha3::kSize) {
    return false;
  }
  const std::size_t digest_at = file.size() - Sha3::kSize;
  cursor.rest.remove_suffix(Sha3::kSize);
  if (Sha3{}.add(file.substr(0, digest_at)).finish() != file.substr(digest_at) ||
      !consume(cursor.rest, kTrailerMagic)) {
    return false;
  }
  std::uint32_t version = 0;
  cursor.binary(version);
  if (version > kTrailerVersion) {
    throw Failure{Exit::kFileError, fmt::format("A save of {} is from a later release.", p),
                  "Go on with that release."};
  }
  const std::uint64_t block_start = snapshot.iteration;
  visit_trailer(snapshot, [&](auto& number) { cursor.binary(number); });
  if (snapshot.iteration != block_start) {
    snapshot.within_block = cursor.residue(p);
  }
  if (snapshot.pm1 && snapshot.iteration >= snapshot.pm1->first_stage) {
    snapshot.pm1->power = cursor.residue(p);
  }
  return cursor.good && cursor.rest.empty() && snapshot.block_start() == block_start &&
         snapshot.shift < p && snapshot.trusted <= snapshot.iteration;
}

}  // namespace

std::size_t stored_residue_size(Exponent p) { return kCrcSize + words_size(p); }

Bytes encode_residue(const mpz_class& value, Exponent p) {
  const Bytes words = to_bytes(value, words_size(p));
  Bytes bytes;
  put(bytes, crc(words));
  return bytes + words;
}

std::optional<mpz_class> decode_residue(std::string_view bytes, Exponent p) {
  Cursor cursor{bytes};
  mpz_class value = cursor.residue(p);
  return cursor.good && cursor.rest.empty() ? std::optional{std::move(value)} : std::nullopt;
}

// The slack leaves room for later trailers, which must be recognised and not taken for damage.
std::size_t largest_save_size(Exponent p) {
  return 4 * stored_residue_size(p) + 16 * kLongestHeader;
}

Bytes encode_save(const Snapshot& snapshot, TestKind kind, Exponent p) {
  Bytes bytes = fmt::format("{} k={}", header_start(kind, p), snapshot.block_start());
  if (kind != TestKind::kLucasLehmer) {
    bytes += fmt::format(" block={} res64={:016x} err={}", snapshot.block, snapshot.res64,
                         snapshot.errors.gerbicz);
  }
  if (snapshot.pm1) {
    visit_pm1(*snapshot.pm1, [&](const char* label, std::uint64_t number) {
      bytes += fmt::format("{}{}", label, number);
    });
  }
  bytes += fmt::format(" time={:.6f}\n", snapshot.seconds);
  const auto& second =
      snapshot.pm1 && snapshot.pm1->power ? snapshot.pm1->power : snapshot.within_block;
  bytes.reserve((second ? 2 : 1) * stored_residue_size(p) + 2 * kLongestHeader);
  bytes += encode_residue(snapshot.value, p);
  bytes += kTrailerMagic;
  put(bytes, kTrailerVersion);
  visit_trailer(snapshot, [&](auto number) { put(bytes, number); });
  if (second) {
    bytes += encode_residue(*second, p);
  }
  bytes += Sha3{}.add(bytes).finish();
  return bytes;
}

std::optional<Snapshot> decode_save(std::string_view bytes, TestKind kind, Exponent p) {
  Cursor cursor{bytes};
  Snapshot snapshot = read_front(cursor, kind, p);
  const bool sound =
      cursor.good && snapshot.block != 0 && snapshot.block <= kLongestBlock &&
      snapshot.iteration % snapshot.block == 0 && std::isfinite(snapshot.seconds) &&
      snapshot.seconds >= 0 && (kind == TestKind::kPm1) == snapshot.pm1.has_value() &&
      ((cursor.rest.empty() && !snapshot.pm1) || read_trailer(cursor, bytes, snapshot, p));
  return sound ? std::optional{std::move(snapshot)} : std::nullopt;
}

}  // namespace lehmer
