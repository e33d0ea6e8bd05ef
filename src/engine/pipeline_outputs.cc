#include "engine/pipeline_outputs.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include <fnmatch.h>

#include "base/error.h"
#include "config/resolve.h"
#include "engine/pipeline.h"
#include "engine/registry.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;
using enum ConnectorRole;

fs::path real_path(const fs::path& path) {
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(path, unreadable);
  const fs::path normal = unreadable ? path.lexically_normal() : real;
  return normal.has_filename() ? normal : normal.parent_path();
}

/// Whether `pattern`, a path or a glob, names `folder` or something in it. A bare `*` names
/// nothing in particular.
bool points_into(const fs::path& pattern, const fs::path& folder) {
  const auto [rest, part] = std::ranges::mismatch(folder, pattern, [](auto& name, auto& glob) {
    return name == glob || ::fnmatch(glob.c_str(), name.c_str(), FNM_PERIOD) == 0;
  });
  return rest == folder.end() &&
         std::prev(part)->native().find_first_not_of('*') != std::string::npos;
}

}  // namespace

class PipelineOutputs::Places {
 public:
  /// Of `any` it takes only what all pipelines have in common.
  Places(const Config& config, const ResolvedPipeline& any)
      : config_(config),
        project_(any.folder),
        workspace_(fs::path(identity_of(any)).parent_path()),
        environment_(with_env_files(process_environment(), project_)) {
    for (const std::string& name : config_.pipeline_names()) {
      if (try_to_add(name, {kDataSink, kDeadletterSink})) continue;
      // A faulty sink is its own pipeline's to report, and must not hide the rest.
      try_to_add(name, {});
      try_to_add(name, {kDataSink});
      try_to_add(name, {kDeadletterSink});
    }
  }

  std::vector<fs::path> local_apart_from(const fs::path& source,
                                         std::span<const fs::path> own) const {
    const auto is_meant = [&](std::size_t index) {
      const auto& [path, real] = local_[index];
      // The project's folder holds inputs too, so pointing into it says nothing.
      return points_into(source, real) && !points_into(project_, real) &&
             !std::ranges::contains(own, path);
    };
    const std::vector<bool> meant(
        std::from_range, std::views::iota(0UZ, local_.size()) | std::views::transform(is_meant));
    std::vector<bool> taken(local_.size());
    std::vector<fs::path> paths;
    for (const std::vector<std::size_t>& group : groups_) {
      if (std::ranges::any_of(group, [&](std::size_t index) { return meant[index]; })) continue;
      for (const std::size_t index : group) {
        if (!taken[index]) paths.push_back(local_[index].path);
        taken[index] = true;
      }
    }
    return paths;
  }

  std::vector<std::string> remote_apart_from(const std::string& source) const {
    const auto is_apart = [&](const std::string& folder) { return !source.starts_with(folder); };
    return {std::from_range, remote_ | std::views::filter(is_apart)};
  }

 private:
  struct LocalPath {
    fs::path path;
    fs::path real;
  };

  bool try_to_add(const std::string& name, std::initializer_list<ConnectorRole> roles) try {
    const ResolvedPipeline writer = resolve(name, roles);
    add_state(writer);
    add_sink(writer, writer.data_sink);
    add_sink(writer, writer.deadletter_sink);
    return true;
  } catch (const Error&) {
    return false;
  }

  /// A variable that is not set gets a stand-in, as it is seldom part of a location.
  ResolvedPipeline resolve(const std::string& name, std::span<const ConnectorRole> roles) const {
    const ConfigStructure structure(config_.written(), specs_, {});
    const std::vector<UnsetReference> unset = find_unset_references(structure, environment_, name);
    const auto lenient = [&](const std::string& variable) {
      const bool is_unset = std::ranges::contains(unset, variable, &UnsetReference::variable);
      return is_unset ? variable : environment_(variable);
    };
    return resolve_pipeline(structure, {project_, lenient}, name, roles);
  }

  void add_state(const ResolvedPipeline& writer) {
    const fs::path data_dir = writer.options.path("data_dir");
    add_local({data_dir, data_dir / workspace_});
  }

  void add_sink(const ResolvedPipeline& writer, const std::optional<ResolvedConnector>& connector) {
    if (!connector || connector->spec.external) return;
    const auto sink = make_sink(connector, writer, {});
    add_local(sink->local_paths());
    remote_.insert_range(sink->remote_folders());
  }

  /// The paths belong together: to point at a warehouse is to mean its tables too.
  void add_local(const std::vector<fs::path>& paths) {
    std::vector<std::size_t>& group = groups_.emplace_back();
    for (const fs::path& path : paths) {
      const auto [known, is_new] = indexes_.try_emplace(path, local_.size());
      if (is_new) local_.push_back({path, real_path(path)});
      group.push_back(known->second);
    }
  }

  const Config& config_;
  fs::path project_;
  fs::path workspace_;
  Environment environment_;
  std::vector<ConnectorSpec> specs_ = connector_specs();
  std::vector<LocalPath> local_;
  // These hold indexes of `local_`.
  std::map<fs::path, std::size_t> indexes_;
  std::vector<std::vector<std::size_t>> groups_;
  std::set<std::string> remote_;
};

const PipelineOutputs::Places& PipelineOutputs::places(const ResolvedPipeline& reader) {
  const std::scoped_lock lock(mutex_);
  if (!places_) places_ = std::make_shared<const Places>(config_, reader);
  return *places_;
}

Outputs PipelineOutputs::to_avoid(const ResolvedPipeline& reader, std::span<const fs::path> own) {
  const ResolvedConnector& source = reader.data_source.value();
  const Option* path = find_option(source.spec.options, "path");
  if (path != nullptr && path->type == OptionType::kPath) {
    const fs::path pattern = real_path(source.options.path("path"));
    return {.local_paths = places(reader).local_apart_from(pattern, own)};
  }
  const auto folder_of = find_connector(source.spec).source_folder;
  if (folder_of == nullptr) return {};
  return {.remote_folders = places(reader).remote_apart_from(folder_of(source.options))};
}

}  // namespace skippr
