#pragma once
// Partitions a graph over the ranks of a job. These headers are the whole public surface; the
// folders beside them hold `detail`:
//
//   text/   rows and fields, dialects, and each rank's share of the files
//   names/  spooled edges, and the numbering of their nodes
//   route/  counting, chunks, and the owner actors
//   store/  files, .npy, the manifest, and publishing a folder
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/input.hpp>
#include <rondo/partition/graph/options.hpp>
#include <rondo/partition/graph/part.hpp>
#include <rondo/partition/graph/partition.hpp>
#include <rondo/partition/graph/rmat.hpp>
