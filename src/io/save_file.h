#pragma once

#include <optional>
#include <string_view>

#include "algo/digest.h"
#include "algo/snapshot.h"

namespace lehmer {

/// The bytes of a residue as PRPLL stores it: a CRC, then 32-bit words.
std::size_t stored_residue_size(Exponent p);
Bytes encode_residue(const mpz_class& value, Exponent p);
/// Nothing if the bytes are damaged.
std::optional<mpz_class> decode_residue(std::string_view bytes, Exponent p);

/// No save file is larger.
std::size_t largest_save_size(Exponent p);
/// PRPLL's header and residue, then our trailer. docs/file-formats.md gives the layout.
Bytes encode_save(const Snapshot& snapshot, TestKind kind, Exponent p);
/// Reads our saves and PRPLL's. Nothing if the bytes are damaged or belong to another test.
/// Throws Failure for an intact save of a later release.
std::optional<Snapshot> decode_save(std::string_view bytes, TestKind kind, Exponent p);

}  // namespace lehmer
