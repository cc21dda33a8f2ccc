#pragma once
// The runtime, the topology and the collectives. Graphs are in <rondo/partition/graph/graph.hpp>.
#include <rondo/collectives/communicator.hpp>
#include <rondo/collectives/elastic.hpp>
#include <rondo/runtime/async_run.hpp>
#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/runtime.hpp>
#include <rondo/topology/topology.hpp>
