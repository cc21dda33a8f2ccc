#pragma once

namespace rondo::test {

/// From now on, this process raises `signal` when it is about to release a spin lock in one of the
/// files that the provider shm has mapped. `choice` picks the file, counting round them.
void raise_inside_provider(int signal, unsigned choice);

}  // namespace rondo::test
