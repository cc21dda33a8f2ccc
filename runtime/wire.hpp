#pragma once

namespace rondo {

/// The hook that lets a type of your own travel between ranks. These need none: numbers, enums,
/// strings, durations, `Error`, `ActorRef`, `Reply`, the standard containers, arrays, pairs,
/// tuples, optionals, variants, `unique_ptr`, and plain structs of up to 24 such fields with no
/// base class.
///
/// For another type, convert to and from one of those:
///
///     template <>
///     struct rondo::Wire<std::filesystem::path> {
///       static std::string to_wire(const std::filesystem::path& path) { return path.string(); }
///       static std::filesystem::path from_wire(std::string text) { return text; }
///     };
///
/// To be a field of a plain struct, the type also needs a default constructor.
template <class T>
struct Wire {};

}  // namespace rondo
