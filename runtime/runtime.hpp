#pragma once
// All of the runtime except the ways to embed it, which take longer to compile: async_run.hpp,
// asio.hpp, background_rank.hpp, handle.hpp and polled_rank.hpp.
#include <rondo/runtime/actor.hpp>
#include <rondo/runtime/actor_group.hpp>
#include <rondo/runtime/channel.hpp>
#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/error.hpp>
#include <rondo/runtime/log.hpp>
#include <rondo/runtime/metrics.hpp>
#include <rondo/runtime/offload.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/result.hpp>
#include <rondo/runtime/run.hpp>
#include <rondo/runtime/simulate.hpp>
#include <rondo/runtime/task.hpp>
#include <rondo/runtime/ticker.hpp>
#include <rondo/runtime/wire.hpp>
