#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "config/environment.h"
#include "config/option.h"
#include "config/secret.h"
#include "config/value.h"

namespace skippr {

struct Setting;

/// A value of an OptionType::kScalarMap.
using ConfigScalar = std::variant<bool, std::int64_t, double, std::string>;

/// The members of a map, in the order of the file.
template <typename T>
using Named = std::vector<std::pair<std::string, T>>;

/// The validated values of one block, with references, the environment and defaults applied.
/// Immutable, cheap to copy and independent of the Config that made it.
///
/// A scalar getter throws a located "is required" Error if the option has no value; a list or map
/// without one is empty. An undeclared name or the wrong getter is a bug: std::logic_error.
class Options {
 public:
  explicit Options(std::shared_ptr<const Setting> block) : block_(std::move(block)) {}

  /// Resolves a block that stands in no config, such as a test's. Relative paths start at `folder`.
  static Options from(std::span<const Option> declared, const ConfigValue& fields,
                      const std::filesystem::path& folder, const Environment& environment = {});

  /// What the user has set, as it turned out, without secrets. From that, from_settled() makes the
  /// same options in another process, whatever its environment.
  ConfigValue settled() const;
  static Options from_settled(std::span<const Option> declared, const ConfigValue& settled);

  /// Whether there is a value, if only the default.
  bool has(std::string_view name) const;

  /// Whether the user gave the value: by a flag, the file or the option's environment variable.
  bool is_set(std::string_view name) const;

  const std::string& text(std::string_view name) const;
  std::optional<std::string> optional_text(std::string_view name) const;
  Secret secret(std::string_view name) const;
  std::int64_t integer(std::string_view name) const;
  bool boolean(std::string_view name) const;
  std::uint64_t bytes(std::string_view name) const;

  /// Always absolute.
  std::filesystem::path path(std::string_view name) const;

  std::vector<std::string> list(std::string_view name) const;
  Named<std::string> text_map(std::string_view name) const;
  Named<ConfigScalar> scalar_map(std::string_view name) const;

  /// An absent object still has its members' defaults.
  Options object(std::string_view name) const;
  Named<Options> object_map(std::string_view name) const;

  /// A scalar as the user wrote it, with `${NAME}` unexpanded: the form to use in messages.
  const std::string& as_written(std::string_view name) const;

  /// Throws a config Error as "skippr.yml:12: data_sinks.lake.SkipprLake.warehouse: <message>".
  /// `name` may go on into a map or object, as in "columns.fare". Whatever the environment put into
  /// that key is turned back into `${NAME}` in `message` and `hint`.
  [[noreturn]] void reject(std::string_view name, std::string_view message,
                           std::string_view hint = {}) const;

 private:
  std::shared_ptr<const Setting> block_;
};

}  // namespace skippr
