#include "communicator.hpp"

#include <fmt/core.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "errors.hpp"

namespace rondo::python {
namespace {

using namespace nb::literals;
using Use = Buffer::Use;
using Sizes = std::optional<std::vector<std::size_t>>;
using Self = const Collectives&;

struct Spans {
  AnySpan input;
  AnySpan output;
};

/// The arguments of one call, on their way to becoming it.
class Draft {
 public:
  explicit Draft(Self self) : self_(self) {}

  AnySpan reads(nb::handle array, const char* argument) {
    call_->input = Buffer(array, Use::read, argument);
    return call_->input.span();
  }
  AnySpan writes(nb::handle array, const char* argument) {
    call_->output = Buffer(array, Use::write, argument);
    return call_->output.span();
  }
  /// The result goes to `out`, or if that is None over `values`.
  Spans updates(nb::handle values, nb::handle out) {
    if (!out.is_none()) return {reads(values, "values"), writes(out, "out")};
    const AnySpan both = writes(values, "values");
    return {both, both};
  }
  Call& call() const { return *call_; }
  const Communicator& ranks() const { return self_.ranks(); }

  Reduction reduction(std::string_view name) const {
    for (const Reduction how : {sum, product, min, max, average, bit_and, bit_or, bit_xor}) {
      if (name != to_string(how)) continue;
      const bool complex = call_->input.is_complex() || call_->output.is_complex();
      if (!complex || how == sum || how == average) return how;
      throw nb::value_error(fmt::format("there is no {} of complex numbers", name).c_str());
    }
    throw nb::value_error(
        fmt::format("there is no reduction '{}'; there is sum, product, min, max, "
                    "average, bit_and, bit_or and bit_xor",
                    name)
            .c_str());
  }

  nb::object perform(Task<> task) const {
    if (self_.waits) return self_.job->run(call_, std::move(task));
    self_.job->start(call_, std::move(task));
    return nb::cast(call_);
  }

 private:
  Self self_;
  std::shared_ptr<Call> call_ = std::make_shared<Call>();
};

nb::object allreduce(Self self, nb::handle values, std::string_view op, nb::handle out) {
  Draft draft(self);
  const auto [input, output] = draft.updates(values, out);
  return draft.perform(draft.ranks().allreduce(input, output, draft.reduction(op)));
}

nb::object reduce(Self self, nb::handle values, int root, std::string_view op, nb::handle out) {
  Draft draft(self);
  const auto [input, output] = draft.ranks().rank() == root
                                   ? draft.updates(values, out)
                                   : Spans{draft.reads(values, "values"), {}};
  return draft.perform(draft.ranks().reduce(input, output, root, draft.reduction(op)));
}

nb::object reduce_scatter(Self self, nb::handle all, nb::handle own, std::string_view op,
                          const Sizes& counts) {
  Draft draft(self);
  const ConstAnySpan input = draft.reads(all, "all");
  const AnySpan output = draft.writes(own, "own");
  const Reduction how = draft.reduction(op);
  if (!counts) return draft.perform(draft.ranks().reduce_scatter(input, output, how));
  const auto parts = draft.call().input.to_span(*counts);
  return draft.perform(draft.ranks().reduce_scatter(input, output, Counts(parts), how));
}

template <bool kExclusive>
nb::object scan(Self self, nb::handle values, std::string_view op, nb::handle out) {
  Draft draft(self);
  const auto [input, output] = draft.updates(values, out);
  const Reduction how = draft.reduction(op);
  if (kExclusive) return draft.perform(draft.ranks().exclusive_scan(input, output, how));
  return draft.perform(draft.ranks().scan(input, output, how));
}

nb::object broadcast(Self self, nb::handle values, int root) {
  Draft draft(self);
  const bool is_root = draft.ranks().rank() == root;
  const AnySpan span = is_root ? draft.reads(values, "values") : draft.writes(values, "values");
  return draft.perform(draft.ranks().broadcast(span, root));
}

nb::object allgather(Self self, nb::handle own, nb::handle all, const Sizes& counts) {
  Draft draft(self);
  const ConstAnySpan input = draft.reads(own, "own");
  const AnySpan output = draft.writes(all, "all");
  if (!counts) return draft.perform(draft.ranks().allgather(input, output));
  return draft.perform(draft.ranks().allgather(input, output, draft.call().input.to_span(*counts)));
}

nb::object gather(Self self, nb::handle own, nb::handle all, int root, const Sizes& counts) {
  Draft draft(self);
  const ConstAnySpan input = draft.reads(own, "own");
  const AnySpan output = draft.ranks().rank() == root ? draft.writes(all, "all") : AnySpan();
  if (!counts) return draft.perform(draft.ranks().gather(input, output, root));
  const auto parts = draft.call().input.to_span(*counts);
  return draft.perform(draft.ranks().gather(input, output, parts, root));
}

nb::object scatter(Self self, nb::handle all, nb::handle own, int root, const Sizes& counts) {
  Draft draft(self);
  const AnySpan output = draft.writes(own, "own");
  const ConstAnySpan input = draft.ranks().rank() == root ? draft.reads(all, "all") : AnySpan();
  if (!counts) return draft.perform(draft.ranks().scatter(input, output, root));
  const auto parts = draft.call().output.to_span(*counts);
  return draft.perform(draft.ranks().scatter(input, output, parts, root));
}

nb::object alltoall(Self self, nb::handle values, nb::handle out, const Sizes& counts,
                    const Sizes& out_counts) {
  if (counts.has_value() != out_counts.has_value()) {
    throw nb::value_error("alltoall needs both `counts` and `out_counts`, or neither");
  }
  Draft draft(self);
  const ConstAnySpan input = draft.reads(values, "values");
  const AnySpan output = draft.writes(out, "out");
  if (!counts) return draft.perform(draft.ranks().alltoall(input, output));
  const Buffer& unit = draft.call().input;
  return draft.perform(
      draft.ranks().alltoall(input, output, unit.to_span(*counts), unit.to_span(*out_counts)));
}

nb::object barrier(Self self) { return Draft(self).perform(self.ranks().barrier()); }

nb::object send(Self self, nb::handle values, int to, int tag) {
  Draft draft(self);
  const ConstAnySpan input = draft.reads(values, "values");
  return draft.perform(draft.ranks().send(input, to, tag));
}

Task<> note_arrival(Task<Received> receiving, Call& call) {
  const Received arrival = co_await receiving;
  *call.received = {arrival.source, call.output.from_span(arrival.count)};
}

nb::object receive(Self self, nb::handle out, std::optional<int> source, int tag) {
  Draft draft(self);
  const AnySpan output = draft.writes(out, "out");
  draft.call().received.emplace();
  draft.call().may_stay = true;
  return draft.perform(
      note_arrival(draft.ranks().receive(output, source.value_or(any_rank), tag), draft.call()));
}

nb::object wait_for_work(Call& call, std::optional<double> timeout) {
  if (!call.has_ended()) call.check_may_block();
  if (call.wait_for(timeout ? to_duration(*timeout) : forever)) return call.result();
  throw Error(Code::timeout, fmt::format("the call has not ended after {} s", timeout.value_or(0)));
}

Group derived(const Group& parent, Task<Communicator> making) {
  const Communicator made = parent.job->run(std::move(making));
  parent.job->check_usable();
  return {parent.job, made};
}

Task<> set_eviction(Communicator group, Duration limit) { co_return group.evict_after(limit); }

/// A rank that is closed on the way out of an exception, as in `finally`, has failed.
void close(const Group& group, nb::handle failure) {
  const nb::object handled = nb::steal(PyErr_GetHandledException());
  const bool is_error =
      handled.is_valid() && !PyErr_GivenExceptionMatches(handled.ptr(), PyExc_SystemExit);
  group.job->close(from_python(failure.is_none() && is_error ? nb::handle(handled) : failure));
}

void bind_collectives(nb::module_& module) {
  const auto op = "op"_a = "sum";
  const auto out = "out"_a = nb::none();
  const auto counts = "counts"_a = nb::none();
  nb::class_<Collectives>(module, "Collectives", nb::is_generic())
      .def("allreduce", allreduce, "values"_a, op, nb::kw_only(), out)
      .def("reduce", reduce, "values"_a, "root"_a, op, nb::kw_only(), out)
      .def("reduce_scatter", reduce_scatter, "all"_a, "own"_a, op, nb::kw_only(), counts)
      .def("scan", scan<false>, "values"_a, op, nb::kw_only(), out)
      .def("exclusive_scan", scan<true>, "values"_a, op, nb::kw_only(), out)
      .def("broadcast", broadcast, "values"_a, "root"_a)
      .def("allgather", allgather, "own"_a, "all"_a, nb::kw_only(), counts)
      .def("gather", gather, "own"_a, "all"_a.none(), "root"_a, nb::kw_only(), counts)
      .def("scatter", scatter, "all"_a.none(), "own"_a, "root"_a, nb::kw_only(), counts)
      .def("alltoall", alltoall, "values"_a, "out"_a, nb::kw_only(), counts,
           "out_counts"_a = nb::none())
      .def("barrier", barrier)
      .def("send", send, "values"_a, "to"_a, "tag"_a = 0)
      .def("receive", receive, "out"_a, "source"_a = nb::none(), "tag"_a = 0);
}

void bind_group(nb::module_& module) {
  using Of = const Group&;
  const auto majority = "needs_majority"_a = true;
  nb::class_<Group, Collectives>(module, "Communicator")
      .def_ro("rank", &Group::rank)
      .def_ro("members", &Group::members)
      .def_prop_ro("size", [](Of self) { return self.members.size(); })
      .def_prop_ro("nodes", [](Of self) { return self.ranks().topology().nodes; })
      .def_prop_ro("epoch", [](Of self) { return self.ranks().epoch(); })
      .def_prop_ro("start", [](Of self) { return Collectives{self.job, self.handle, false}; })
      .def(
          "with_timeout",
          [](Of self, double seconds) {
            return Group(self.job, self.ranks().with_timeout(to_limit(seconds)));
          },
          "seconds"_a)
      .def(
          "split",
          [](Of self, int colour, int key) {
            return derived(self, self.ranks().split(colour, key));
          },
          "colour"_a, "key"_a = 0)
      .def("duplicate", [](Of self) { return derived(self, self.ranks().duplicate()); })
      .def(
          "subgroup",
          [](Of self, std::vector<int> ranks) {
            return derived(self, self.ranks().subgroup(std::move(ranks)));
          },
          "ranks"_a)
      .def(
          "agree",
          [](Of self, std::int64_t value, bool needs_majority) {
            return self.job->run(self.ranks().agree(value, {needs_majority}));
          },
          "value"_a, nb::kw_only(), majority)
      .def(
          "shrink",
          [](Of self, bool needs_majority) {
            return derived(self, self.ranks().shrink({needs_majority}));
          },
          nb::kw_only(), majority)
      .def_prop_ro("is_newcomer", [](Of self) { return self.job->is_newcomer(); })
      .def("admit", [](Of self) { return derived(self, self.ranks().admit()); })
      .def("leave", [](Of self) { self.job->run(self.ranks().leave()); })
      .def(
          "evict_after",
          [](Of self, double seconds) {
            self.job->run(set_eviction(self.ranks(), to_limit(seconds)));
          },
          "seconds"_a)
      .def("close", close, nb::kw_only(), "failure"_a = nb::none())
      .def("__repr__", [](Of self) {
        return fmt::format("<rondo.Communicator: rank {} of {}>", self.rank, self.members.size());
      });
}

}  // namespace

Duration to_duration(double seconds) {
  if (!(seconds >= 0)) throw nb::value_error("a timeout must be a number of seconds from 0 up");
  const std::chrono::duration<double> length(seconds);
  return length < forever / 2 ? std::chrono::ceil<Duration>(length) : forever;
}

Duration to_limit(double seconds) { return seconds == 0 ? forever : to_duration(seconds); }

void bind_communicator(nb::module_& module) {
  nb::class_<Call>(module, "Work", nb::is_generic())
      .def("done", &Call::has_ended)
      .def("wait", wait_for_work, "timeout"_a = nb::none())
      .def("cancel", &Call::cancel)
      .def("__await__", [](nb::handle self) {
        return nb::module_::import_("rondo._awaiting").attr("result_of")(self).attr("__await__")();
      });
  bind_collectives(module);
  bind_group(module);
}

}  // namespace rondo::python
