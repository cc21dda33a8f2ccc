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
///
/// Arrays of 4 KiB or more are sent from their container and received into the new one without a
/// buffer between, except inside map keys and types with this hook.
///
/// Ranks compare a hash of each message's definition. It covers the names and types of fields,
/// units of time, and enumerators from -128 to 1,023 or at a power of two. For a type with this
/// hook it covers only the name.
template <class T>
struct Wire {};

}  // namespace rondo
