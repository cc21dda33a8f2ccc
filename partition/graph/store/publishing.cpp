#include <rondo/partition/graph/store/publishing.hpp>
#include <rondo/partition/io/staged_folder.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {
namespace {

using io::StagedFolder;

/// Runs a step of the staging, whose failures become rondo's.
void stage(const std::function<void()>& step) try {
  step();
} catch (const std::invalid_argument& taken) {
  throw Error(Code::invalid_argument, taken.what());
} catch (const std::system_error& failure) {
  throw Error(Code::system, failure.what());
}

std::string objection_to_replacing(const std::filesystem::path& target, bool force,
                                   const std::vector<std::string>& inputs) {
  if (!is_store(target)) {
    return fmt::format("it already exists{}; remove it or choose another name",
                       force ? ", and --force replaces only a store" : "");
  }
  return io::objection_to_replacing(target, force, {inputs.begin(), inputs.end()});
}

/// Only rank 0 has `staged`.
Task<> fill_and_publish(Context& context, const std::string& folder,
                        std::optional<StagedFolder>& staged, Manifest& manifest,
                        const std::function<Task<>(Outputs&)>& fill) {
  const std::string staged_here = staged ? staged->path().string() : "";
  const std::vector<std::string> staged_paths = co_await context.gather(staged_here);
  const std::filesystem::path root = staged_paths.front();
  co_await context.worker.run([&] {
    if (std::error_code unseen; is_directory(root, unseen)) return;
    throw Error(Code::system, fmt::format("rank {} does not see the {} that rank 0 is writing; all "
                                          "ranks must share that folder",
                                          context.rank(), folder));
  });
  co_await context.agree();

  Outputs outputs(root);
  co_await fill(outputs);

  context.progress.begin("syncing");
  const Duration began = this_rank().now();
  const std::vector<std::string> files = outputs.files();
  StoredFiles mine;
  for (const std::string& file : files) {
    context.progress.show(std::ssize(mine), std::ssize(files));
    co_await context.worker.run([&] { stage([&] { mine[file] = outputs.sync(file); }); });
  }
  const std::vector<StoredFiles> all = co_await context.gather(mine);
  if (staged) {
    co_await context.worker.run([&] {
      for (const StoredFiles& theirs : all) manifest.files.insert(theirs.begin(), theirs.end());
      write_manifest(root, manifest);
      stage([&] { staged->publish(); });
    });
  }
  co_await context.agree();
  manifest.summary.timings.placing += this_rank().now() - began;
}

}  // namespace

Task<> write_store(Context& context, const std::string& folder,
                   const std::vector<std::string>& inputs, Manifest& manifest,
                   std::function<Task<>(Outputs&)> fill) {
  std::optional<StagedFolder> staged;
  if (context.rank() == 0) {
    const auto objection = [&](const std::filesystem::path& target) {
      return objection_to_replacing(target, context.options().force, inputs);
    };
    co_await context.worker.run([&] { stage([&] { staged.emplace(folder, objection); }); });
  }
  Result<> result = co_await attempt(fill_and_publish(context, folder, staged, manifest, fill));

  // No rank returns before the clearing up is over, as its exit may end the whole job.
  const auto clear_up = [&] { staged.reset(); };
  co_await offload(clear_up);
  if (result || context.failed_together()) co_await context.world().barrier();
  result.value();
}

}  // namespace rondo::graph::detail
