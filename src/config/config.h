#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/connector_spec.h"
#include "config/environment.h"
#include "config/resolved.h"
#include "config/value.h"

namespace skippr {

/// A skippr.yml, or a config that so far exists only in memory.
///
/// It is always well-formed: keys and plugins are known (but see config/external.h), and literal
/// values have their types. It may be incomplete, which only resolve() minds. Faults are thrown as
/// ErrorKind::kConfig, and a call that throws changes nothing. Const members may be called from
/// several threads at once.
class Config {
 public:
  /// An empty config, whose relative paths start at the present working directory.
  explicit Config(std::vector<ConnectorSpec> connectors,
                  Environment environment = process_environment());

  static Config load(const std::filesystem::path& file, std::vector<ConnectorSpec> connectors,
                     Environment environment = process_environment());

  /// Loads what find_file() finds; it is an error if there is nothing.
  static Config discover(const std::optional<std::filesystem::path>& flag,
                         std::vector<ConnectorSpec> connectors,
                         Environment environment = process_environment());

  /// The file named by `flag` (`--config`) or else by SKIPPR_CONFIG_FILE, whether or not it exists.
  /// Failing those, the nearest config file in `start` or a folder above it.
  static std::optional<std::filesystem::path> find_file(
      const std::optional<std::filesystem::path>& flag, const Environment& environment,
      const std::filesystem::path& start = ".");

  /// A copy is cheap, and never sees an edit of its original. An edit or a save ends the life of
  /// any reference that file() or written() gave.
  Config(const Config& other);
  Config(Config&&) noexcept;
  Config& operator=(Config&&) noexcept;
  ~Config();

  /// The absolute path that it was loaded from, or else first saved to.
  const std::optional<std::filesystem::path>& file() const;

  /// Everything as it is written, with the edits so far.
  const ConfigValue& written() const;

  /// In the order of the file.
  std::vector<std::string> pipeline_names() const;

  /// Throw, with the nearest name, unless the pipeline or entry exists.
  void require_pipeline(std::string_view name) const;
  ConnectorSpec require_connector(ConnectorRole role, std::string_view name) const;

  /// Puts fields of the `skippr` section, from global flags, above the file's. They are not saved,
  /// and overriding `store.type` keeps `store.name`.
  void override_skippr(const ConfigValue& fields);

  /// What it takes to run the pipeline; `data_source` is always there.
  ResolvedPipeline resolve(std::string_view pipeline) const;

  /// Resolves only the connectors in `roles`, so the others may be incomplete or have unset
  /// references. A query asks for `{ConnectorRole::kDataSink}`.
  ResolvedPipeline resolve(std::string_view pipeline,
                           std::initializer_list<ConnectorRole> roles) const;

  /// Every reference that resolve() would find unset.
  std::vector<UnsetReference> unset_references(std::string_view pipeline) const;

  // The merge rule: each member of `fields` that is not null replaces that field, a nested one as a
  // whole. All other fields stay.

  void set_skippr(const ConfigValue& fields);

  /// Connectors are named with or without their section, and must exist.
  void set_pipeline(std::string_view name, const ConfigValue& fields);

  /// Another `plugin` than the entry had replaces the entry. A data sink may name its
  /// `schema_sink`, which is created if the plugin has a paired one. A paired schema sink needs no
  /// fields: it is filled in when a data sink or a pipeline names it.
  void set_connector(ConnectorRole role, std::string_view name, std::string_view plugin,
                     const ConfigValue& fields,
                     const std::optional<std::string>& schema_sink = std::nullopt);

  /// The loaded text, comments included, with the edits so far.
  std::string to_yaml() const;

  /// Saves to file().
  void save();

  /// Atomically writes the config, taking turns with other savers. The file that was loaded gets
  /// the edits applied to what it holds now, and this Config takes on the result. Any other file
  /// gets the whole config merged into it, with relative paths rewritten to lead where they did.
  void save(const std::filesystem::path& target);

 private:
  struct State;

  /// Gives this Config a state of its own to change.
  State& detach();

  std::shared_ptr<const State> state_;
};

}  // namespace skippr
