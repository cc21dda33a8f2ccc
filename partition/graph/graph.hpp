#pragma once
// Partitions a graph over the ranks of a job, and samples it. These headers are the whole public
// surface; the folders beside them hold `detail`:
//
//   columns/  rows of bytes, wherever they lie: in memory, in a spool or in a .npy file
//   shuffle/  counting, chunks, and the owner actors
//   ids/      the numbering of nodes
//   formats/  batches and files into columns
//   cut/      which part gets each node
//   sample/   serving parts, and sampling neighbourhoods
//   store/    the manifest, and publishing a folder
#include <rondo/partition/graph/array.hpp>
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/edge_type.hpp>
#include <rondo/partition/graph/fetch.hpp>
#include <rondo/partition/graph/generators.hpp>
#include <rondo/partition/graph/input.hpp>
#include <rondo/partition/graph/options.hpp>
#include <rondo/partition/graph/part.hpp>
#include <rondo/partition/graph/partition.hpp>
#include <rondo/partition/graph/sampler.hpp>
#include <rondo/partition/graph/store.hpp>
#include <rondo/partition/graph/subgraph.hpp>
