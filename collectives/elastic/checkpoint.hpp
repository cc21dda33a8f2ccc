#pragma once
#include <rondo/collectives/elastic/replica.hpp>

#include <optional>

// A checkpoint of format 1 is the 8 bytes "rondo-ck", and five little-endian words of 64 bits: the
// format, the steps, the bytes of the head and of the blocks, and a hash of all the rest. The head
// and the blocks follow.

namespace rondo::detail {

/// The file is replaced whole or not at all. Throws `Code::system`.
Task<> save_checkpoint(std::string path, std::int64_t steps, Replica& replica);
/// Gives the steps, or nothing if there is no such file. Throws `Code::bad_input` for a damaged
/// one, and `Code::system` if one could not be saved there.
Task<std::optional<std::int64_t>> load_checkpoint(std::string path, Replica& replica);

}  // namespace rondo::detail
