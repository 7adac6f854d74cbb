#pragma once

namespace lehmer {

/// GMP cannot recover from a lack of memory, and aborts. From here on, it ends the program with a
/// cause, a remedy and status 3 instead. Saves are written atomically, so they stay whole.
void exit_cleanly_when_gmp_lacks_memory();

}  // namespace lehmer
