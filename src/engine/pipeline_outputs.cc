#include "engine/pipeline_outputs.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <span>
#include <utility>

#include <fnmatch.h>

#include "base/error.h"
#include "config/resolve.h"
#include "connector/options/s3_options.h"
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

/// Where a lake in S3 keeps its tables.
std::vector<std::string> s3_lake_folders(const ResolvedConnector& sink) {
  constexpr std::string_view kScheme = "s3://";
  const auto places = find_connector(sink.spec).exclusive_places;
  if (places == nullptr) return {};
  std::vector<std::string> folders;
  for (const std::string& place : places(sink.options)) {
    if (!place.starts_with(kScheme)) continue;
    aws::S3Endpoint endpoint;
    if (find_option(sink.spec.options, "object_store") != nullptr) {
      endpoint.url = sink.options.object("object_store").optional_text("endpoint").value_or("");
    }
    folders.push_back(s3_path(endpoint, place.substr(kScheme.size()), ""));
  }
  return folders;
}

class OutputFinder {
 public:
  OutputFinder(const Config& config, const ResolvedPipeline& reader, std::span<const fs::path> own)
      : config_(config),
        reader_(reader),
        own_(own),
        environment_(with_env_files(process_environment(), reader.folder)) {
    const ResolvedConnector& source = reader.data_source.value();
    const Option* path = find_option(source.spec.options, "path");
    if (path != nullptr && path->type == OptionType::kPath) {
      path_ = real_path(source.options.path("path"));
    } else if (find_option(source.spec.options, "s3_bucket") != nullptr) {
      s3_folder_ = s3_path(read_endpoint(source.options), read_bucket(source.options, "s3_bucket"),
                           read_prefix(source.options) + '/');
    }
  }

  Outputs find() && {
    if (!path_ && !s3_folder_) return {};
    for (const std::string& name : config_.pipeline_names()) {
      if (try_to_add(name, {kDataSink, kDeadletterSink})) continue;
      // A faulty sink is its own pipeline's to report, and must not hide the rest.
      try_to_add(name, {});
      try_to_add(name, {kDataSink});
      try_to_add(name, {kDeadletterSink});
    }
    return std::move(outputs_);
  }

 private:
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
    return resolve_pipeline(structure, {reader_.folder, lenient}, name, roles);
  }

  void add_state(const ResolvedPipeline& writer) {
    const fs::path data_dir = writer.options.path("data_dir");
    add_local({data_dir, (data_dir / identity_of(reader_)).parent_path()});
  }

  void add_sink(const ResolvedPipeline& writer, const std::optional<ResolvedConnector>& connector) {
    if (!connector || connector->spec.external) return;
    const auto sink = make_sink(connector, writer, {});
    add_local(sink->local_paths());
    add_s3(sink->remote_folders());
    add_s3(s3_lake_folders(*connector));
  }

  /// The paths belong together: to point at a warehouse is to mean its tables too.
  void add_local(const std::vector<fs::path>& paths) {
    if (!path_) return;
    const auto is_meant = [&](const fs::path& path) {
      // The project's folder holds inputs too, so pointing into it says nothing.
      const fs::path folder = real_path(path);
      return !std::ranges::contains(own_, path) && !points_into(reader_.folder, folder) &&
             points_into(*path_, folder);
    };
    if (std::ranges::none_of(paths, is_meant)) outputs_.local_paths.append_range(paths);
  }

  void add_s3(const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) {
      if (s3_folder_ && !s3_folder_->starts_with(folder)) outputs_.remote_folders.push_back(folder);
    }
  }

  const Config& config_;
  const ResolvedPipeline& reader_;
  std::span<const fs::path> own_;
  Environment environment_;
  std::vector<ConnectorSpec> specs_ = connector_specs();
  // What the reader's source points at.
  std::optional<fs::path> path_;
  std::optional<std::string> s3_folder_;
  Outputs outputs_;
};

}  // namespace

Outputs outputs_to_avoid(const Config& config, const ResolvedPipeline& reader,
                         std::span<const fs::path> own) {
  return OutputFinder(config, reader, own).find();
}

}  // namespace skippr
