#include <rondo/collectives/group/checked_call.hpp>
#include <rondo/collectives/kernels/definition.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <limits>

namespace rondo::detail {
namespace {

template <class... Args>
[[noreturn, gnu::noinline, gnu::cold]] void refuse(fmt::format_string<Args...> why, Args... args) {
  throw Error(Code::invalid_argument, fmt::format(why, std::move(args)...));
}

/// `allowed` is where the output may start although the two overlap.
void check_pair(const Buffer& input, const Buffer& output, const std::byte* allowed) {
  if (input.count == 0 || output.count == 0) return;
  if (input.type != output.type || input.element_bytes != output.element_bytes) {
    refuse("the input has {}-byte elements ({}), but the output has {}-byte elements ({})",
           input.element_bytes, to_string(input.type), output.element_bytes,
           to_string(output.type));
  }
  if (input.definition != output.definition) {
    const auto name = [](const Buffer& buffer) {
      return buffer.definition != 0 ? describe_definition(buffer.definition) : "bytes";
    };
    refuse("the input is of {}, but the output is of {}", name(input), name(output));
  }
  if (output.data != allowed && std::less()(input.data, output.data + output.size()) &&
      std::less()(output.data, input.data + input.size())) {
    refuse("the input and the output overlap");
  }
}

void check_same_shape(const Buffer& input, const Buffer& output) {
  if (input.count != output.count) {
    refuse("the input has {} elements, but the output has room for {}", input.count, output.count);
  }
  check_pair(input, output, input.data);
}

Parts listed_parts(const std::vector<std::size_t>& bounds, const Buffer& all, int size) {
  if (std::ssize(bounds) != size + 1) {
    refuse("there are {} counts for {} ranks", bounds.size() - 1, size);
  }
  if (bounds.back() != all.count) {
    refuse("the counts add up to {}, but their buffer has {} elements", bounds.back(), all.count);
  }
  return Parts::listed(bounds);
}

/// For a call between a buffer with everyone's parts and one with this rank's.
Parts check_parts(const Request& request, const Buffer& all, const Buffer& own, int rank,
                  int size) {
  Parts parts = Parts::equal(own.count);
  if (request.lists) {
    parts = listed_parts(request.lists->bounds, all, size);
    if (const std::size_t due = parts.of(all, rank).count; due != own.count) {
      refuse("this rank's count is {}, but its own buffer has {} elements", due, own.count);
    }
  } else if (all.count != own.count * size) {
    refuse("{} ranks have {} elements each, but the buffer for all has {}", size, own.count,
           all.count);
  }
  check_pair(all, own, parts.of(all, rank).data);
  return parts;
}

void check_alltoall(const Request& request, CheckedCall& work, int size) {
  if (request.lists) {
    work.parts = listed_parts(request.lists->bounds, work.input, size);
    work.output_parts = listed_parts(request.lists->output_bounds, work.output, size);
    return check_pair(work.input, work.output, nullptr);
  }
  work.parts = work.output_parts = Parts::equal(work.input.count / size);
  if (work.parts.longest() * size != work.input.count) {
    refuse("{} elements cannot be dealt evenly to {} ranks", work.input.count, size);
  }
  check_same_shape(work.input, work.output);
}

void check_several(const std::vector<Buffer>& buffers) {
  if (buffers.empty()) refuse("allreduce_buffers needs a buffer");
  for (const Buffer& other : std::span(buffers).subspan(1)) {
    if (other.count != buffers[0].count) {
      refuse("one buffer has {} elements, and another {}", buffers[0].count, other.count);
    }
    check_pair(buffers[0], other, nullptr);
  }
}

}  // namespace

std::vector<std::size_t> bounds_of(std::span<const std::size_t> counts) {
  constexpr std::size_t kMost = std::numeric_limits<std::size_t>::max();
  std::vector<std::size_t> bounds{0};
  bounds.reserve(counts.size() + 1);
  for (const std::size_t count : counts) {
    bounds.push_back(bounds.back() + std::min(count, kMost - bounds.back()));
  }
  return bounds;
}

void CheckedCall::check(const Request& request, int rank, int size, CheckedCall& work) {
  work.parts = {};
  work.output_parts = {};
  work.divisor = 1;
  work.operation = request.operation;
  work.root = request.root;
  work.input = request.input;
  work.output = request.output;
  work.reducer.kernel = request.reducer.kernel;
  work.reducer.user = request.reducer.user;
  work.reducer.built_in = request.reducer.built_in;
  work.uneven = request.lists != nullptr;
  const auto is_root = [&] {
    if (work.root < 0 || work.root >= size) {
      refuse("the root is {}, but the group has {} ranks", work.root, size);
    }
    return work.root == rank;
  };
  switch (request.operation) {
    case Operation::duplicate:
    case Operation::subgroup:
    case Operation::barrier: work.operation = Operation::barrier; break;
    case Operation::allreduce:
      if (request.lists) check_several(request.lists->buffers);
      [[fallthrough]];
    case Operation::scan:
    case Operation::exclusive_scan: check_same_shape(work.input, work.output); break;
    case Operation::reduce:
      if (is_root()) check_same_shape(work.input, work.output);
      if (!is_root()) work.output = work.input.slice(0, 0);
      work.parts = Parts::only(work.root, work.input.count);
      break;
    case Operation::reduce_scatter:
      work.parts = check_parts(request, work.input, work.output, rank, size);
      break;
    case Operation::broadcast:
      if (!is_root()) work.input.count = 0;
      work.parts = Parts::only(work.root, work.output.count);
      break;
    case Operation::split:
    case Operation::allgather:
      work.operation = Operation::allgather;
      work.parts = check_parts(request, work.output, work.input, rank, size);
      break;
    case Operation::gather:
      if (is_root()) work.parts = check_parts(request, work.output, work.input, rank, size);
      break;
    case Operation::scatter:
      if (is_root()) work.parts = check_parts(request, work.input, work.output, rank, size);
      break;
    case Operation::alltoall: check_alltoall(request, work, size); break;
  }
  if (const std::optional<Reduction> how = request.reducer.built_in) {
    work.reducer.kernel = kernel_for(work.input.type, *how);
    if (work.reducer.kernel == nullptr) {
      refuse("there is no {} of {}", to_string(*how), to_string(work.input.type));
    }
    if (*how == Reduction::average) work.divisor = size;
  }
}

}  // namespace rondo::detail
