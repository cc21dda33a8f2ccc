#pragma once
// The whole runtime, but for the headers that need Asio's: async_run.hpp and asio.hpp.
#include <rondo/runtime/actor.hpp>
#include <rondo/runtime/actor_group.hpp>
#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/error.hpp>
#include <rondo/runtime/offload.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/result.hpp>
#include <rondo/runtime/run.hpp>
#include <rondo/runtime/simulate.hpp>
#include <rondo/runtime/task.hpp>
#include <rondo/runtime/wire.hpp>
