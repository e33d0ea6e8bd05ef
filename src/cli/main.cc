// The command line's grammar. What each command does is in the *_commands files, and
// what `--help` says about it is in help.h.

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <utility>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>
#include <unistd.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/connect_command.h"
#include "cli/dbt_command.h"
#include "cli/doctor_command.h"
#include "cli/help.h"
#include "cli/help_formatter.h"
#include "cli/init_command.h"
#include "cli/metadata_command.h"
#include "cli/plugin_commands.h"
#include "cli/read_commands.h"
#include "cli/run_commands.h"
#include "cli/status_command.h"
#include "cli/verify_command.h"

namespace skippr::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadCommandLine = 2;

/// Adds a flag that takes one of the names in `choices`, and stores the value of that name.
template <typename Value, typename Target>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Target& target,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  const auto store = [&target, choices](const std::string& name) { target = choices.at(name); };
  return app.add_option_function<std::string>(flag, store, help)
      ->type_name(fmt::to_string(fmt::join(std::views::keys(choices), "|")))
      ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""));
}

CLI::App& add_subcommand(CLI::App& parent, const help::Command& text) {
  return *parent.add_subcommand(std::string(text.name), std::string(text.summary))
              ->footer(std::string(text.details));
}

const help::Command& connect_help(ConnectorRole role) {
  switch (role) {
    case ConnectorRole::kDataSource: return help::kDataSource;
    case ConnectorRole::kDataSink: return help::kDataSink;
    case ConnectorRole::kSchemaSink: return help::kSchemaSink;
    case ConnectorRole::kDeadletterSink: return help::kDeadletterSink;
  }
  std::unreachable();
}

/// What most likely was meant by a value with no flag before it.
std::string_view advice_on_stray_value(const CLI::App& command) {
  const std::string& name = command.get_name();
  if (name == "query") return R"(Give the SQL as in --sql "SELECT 1".)";
  if (name == "df") return "Name a table with --namespace, and a pipeline with --pipeline.";
  const bool edits_config = name == "init" || command.get_parent()->get_name() == "connect";
  if (!edits_config && command.get_option_no_throw("--pipeline") != nullptr) {
    return "Name a pipeline with --pipeline.";
  }
  return "Quote globs and values with spaces, and repeat a flag for a list.";
}

class CommandLine {
 public:
  explicit CommandLine(Invocation& invocation) : invocation_(invocation) {
    app_.require_subcommand(1)->fallthrough();
    app_.formatter(std::make_shared<HelpFormatter>(app_));
    app_.footer(std::string(help::kSkipprd.details));
    app_.set_version_flag("--version", fmt::format("skipprd {}", version()),
                          "Print the version and exit");
    add_global_flags();
    add_config_commands();
    add_run_commands();
    add_read_commands();
    add_plugin_commands();
    add_dbt_command();
  }

  int run(int argc, char** argv) {
    arguments_.assign(argv, argv + argc);
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      invocation_.console.print(explain(error));
      return kBadCommandLine;
    } catch (const Error& error) {
      invocation_.console.print(error);
      return kBadCommandLine;
    }
    return action_() ? 0 : kFailure;
  }

 private:
  void add_global_flags() {
    app_.add_option("--config", invocation_.config_file,
                    "The config file to use. Defaults to the nearest skippr.yml")
        ->type_name("FILE");
    add_choice<LogLevel>(app_, "--log", invocation_.log_level,
                         {{"debug", LogLevel::kDebug},
                          {"info", LogLevel::kInfo},
                          {"warn", LogLevel::kWarning},
                          {"error", LogLevel::kError}},
                         "How much to log to standard error. --log alone means info")
        ->expected(0, 1)
        ->default_str("info");
    add_override(app_, "--workspace", "NAME", "workspace",
                 "The name that this project's state is kept under");
    add_override(app_, "--tenant", "NAME", "tenant", "The owner of the workspace");
    add_override(app_, "--storage-mode", "local|s3", "skipprd_el_storage_mode",
                 "Where to keep state");
    add_override(app_, "--skippr-s3-bucket", "BUCKET", "skippr_s3_bucket",
                 "The bucket for state in S3");
    add_override(app_, "--store-type", "sqlite|dynamodb", "store.type",
                 "Where to keep the journal");
    add_override(app_, "--store-name", "TABLE", "store.name", "The DynamoDB table for the journal");
    add_override(app_, "--plugin-registry", "URL", "plugin_registry",
                 "Where to download plugins from");
  }

  /// Adds a flag that overrides `key` in the config's `skippr` section.
  CLI::Option* add_override(CLI::App& command, const std::string& flag,
                            const std::string& value_name, const std::string& key,
                            std::string_view help) {
    const auto store = [this, key](const std::string& text) {
      ConfigValue* value = &invocation_.overrides;
      for (const std::string& step : split(key, '.')) value = &value->member(step);
      value->kind = ConfigValue::Kind::kText;
      value->text = text;
    };
    return command
        .add_option_function<std::string>(
            flag, store, fmt::format("{}. Overrides skippr.{} in the config", help, key))
        ->type_name(value_name);
  }

  CLI::App& add_command(const help::Command& text, std::function<bool()> action,
                        CLI::App* parent = nullptr) {
    CLI::App& command = add_subcommand(parent != nullptr ? *parent : app_, text);
    command.require_subcommand(0, 0);
    command.add_option("-p,--pipeline", invocation_.pipeline, "The name of the pipeline")
        ->type_name("NAME");
    command.callback([this, chosen = std::move(action)] { action_ = chosen; });
    return command;
  }

  void add_config_commands() {
    add_command(help::kInit,
                [this] {
                  run_init(invocation_, data_path_);
                  return true;
                })
        .add_option("PATH", data_path_, "The data to load: a file, a folder, or a glob in quotes")
        ->required();
    CLI::App* connect = &add_subcommand(app_, help::kConnect);
    connect->require_subcommand(1)->preparse_callback([this, connect](std::size_t /*arguments*/) {
      for (const ConnectorRole role : kConnectorRoles) add_connect_command(*connect, role);
    });
  }

  void add_connect_command(CLI::App& connect, ConnectorRole role) {
    const auto run = [this] {
      run_connect(invocation_, connect_);
      return true;
    };
    CLI::App& command = add_command(connect_help(role), run, &connect);
    command.footer(fmt::format("{}\n\n{}", describe_kinds(role), command.get_footer()));
    command
        .add_option("--name", connect_.name,
                    "The connector's name in the config. Defaults to the one that the pipeline "
                    "already uses, or else to the pipeline's name")
        ->type_name("NAME");
    if (role == ConnectorRole::kDataSink || role == ConnectorRole::kDeadletterSink) {
      command
          .add_option("--schema-sink", connect_.schema_sink,
                      "The name of the schema sink to use with this sink")
          ->type_name("NAME");
    }
    const auto choose = [this, role, &command](const std::string& kind) {
      if (app_.remaining_size(/*recurse=*/true) > 0) {  // Then `kind` may be a flag's value.
        throw Error(ErrorKind::kConfig, "a flag before KIND is not known there",
                    "Put the connector's own flags after KIND.");
      }
      connect_.role = role;
      const auto external = find_external_kind(role, kind, arguments_, [&](const auto& flag) {
        return command.get_option_no_throw(flag) || app_.get_option_no_throw(flag);
      });
      connect_.spec = external ? *external : find_kind(role, kind);
      command.description(connect_.spec.help);
      command.footer("Examples:\n  " + connect_example(role, connect_.spec));
      for (const FieldFlag& flag : field_flags(connect_.spec)) add_field_flag(command, flag);
    };
    // The connector's flags must exist before the arguments after KIND are parsed.
    command.add_option_function<std::string>("KIND", choose, "The kind of connector")
        ->trigger_on_parse()
        ->required();
  }

  void add_field_flag(CLI::App& command, const FieldFlag& flag) {
    const auto take = [this, flag, &command](const std::string& text) {
      // A flag with no value, as in `--s3-prefix=$UNSET`, would swallow the one after it.
      if (text.starts_with("--") &&
          command.get_option_no_throw(text.substr(0, text.find('='))) != nullptr) {
        throw Error(ErrorKind::kConfig, flag.name + " needs a value",
                    fmt::format("For empty text, write {} ''.", flag.name));
      }
      connect_.take(flag, text);
    };
    CLI::Option* option = command.add_option_function<std::string>(flag.name, take, flag.help);
    option->trigger_on_parse()->type_name(flag.value_name)->group("SETTINGS");
    if (flag.type == OptionType::kBoolean) option->expected(0, 1)->default_str("true");
  }

  CLI::App& add_run_command(const help::Command& text, std::function<bool()> action) {
    CLI::App& command = add_command(text, std::move(action));
    add_choice<OutputMode>(command, "--output", output_,
                           {{"progress", OutputMode::kProgress},
                            {"text", OutputMode::kText},
                            {"json", OutputMode::kJson}},
                           "How to report progress: with a progress bar if this is a terminal (the "
                           "default), as lines of text, or as JSON on standard output");
    return command;
  }

  void add_run_commands() {
    add_run_command(help::kDoctor, [this] { return run_doctor(invocation_, output_); });
    add_run_command(help::kDiscover, [this] { return run_discover(invocation_, output_); });
    CLI::App& sync = add_run_command(
        help::kSync, [this] { return run_sync(invocation_, output_, once_, refresh_); });
    sync.add_flag("--once", once_, "Load what the source has now, then exit");
    sync.add_flag(
        "--full-refresh", refresh_.is_full,
        "Read the whole source again, infer the schema again, replace the tables, then exit");
    sync.add_option("--namespace", refresh_.tables,
                    "Refresh only this table. Repeat the flag to give several")
        ->type_name("NAME")
        ->allow_extra_args(false)
        ->needs("--full-refresh");
    sync.add_flag("--force", refresh_.force,
                  "Refresh even if that loses rows which the source no longer has")
        ->needs("--full-refresh");
    add_override(sync, "--metrics-address", "IP:PORT", "metrics_address",
                 "Serve /metrics and /health at this address")
        ->excludes("--once")
        ->excludes("--full-refresh");
    add_run_command(help::kReplay, [this] { return run_replay(invocation_, output_); });
  }

  void add_format_flags(CLI::App& command) {
    CLI::Option* format = add_choice<ResultFormat>(command, "--format", format_,
                                                   {{"table", ResultFormat::kTable},
                                                    {"jsonl", ResultFormat::kJsonLines},
                                                    {"csv", ResultFormat::kCsv},
                                                    {"parquet", ResultFormat::kParquet},
                                                    {"arrow", ResultFormat::kArrow}},
                                                   "The format to print the rows in");
    command
        .add_flag_callback(
            "--plain", [this] { format_ = ResultFormat::kPlain; },
            "Print one JSON object, with the column names in `header` and the values, as strings, "
            "in `rows`")
        ->excludes(format);
  }

  CLI::App& add_report_command(const help::Command& text, std::function<bool()> action) {
    CLI::App& command = add_command(text, std::move(action));
    add_choice<OutputMode>(command, "--output", output_,
                           {{"text", OutputMode::kText}, {"json", OutputMode::kJson}},
                           "Print text (the default), or one JSON object");
    return command;
  }

  void add_verify_command() {
    CLI::App& verify = add_report_command(help::kVerify, [this] {
      return run_verify(invocation_, output_ == OutputMode::kJson, verify_);
    });
    verify.add_flag("--accept", verify_.accept, "Accept changes made outside Skippr");
    verify
        .add_flag("--source", verify_.source,
                  "Also compare the values with the source, and name the keys or files that differ")
        ->excludes("--accept");
    verify.add_flag("--repair", verify_.repair, "Reload what differs from the source")
        ->needs("--source");
  }

  void add_read_commands() {
    CLI::App& df = add_command(help::kDf, [this] {
      const bool on_terminal = ::isatty(STDOUT_FILENO) != 0;
      show_df(invocation_, namespace_,
              format_.value_or(on_terminal ? ResultFormat::kTable : ResultFormat::kPlain));
      return true;
    });
    df.add_option("--namespace", namespace_, "Show only this table")->type_name("NAME");
    add_format_flags(df);

    CLI::App& query = add_command(help::kQuery, [this] {
      return run_query(invocation_, sql_, format_.value_or(ResultFormat::kTable));
    });
    query
        .add_option("-s,--sql", sql_,
                    "The SQL to run. Without this flag, statements that end in ; are read from "
                    "standard input")
        ->type_name("SQL");
    add_format_flags(query);

    add_report_command(help::kStatus,
                       [this] { return show_status(invocation_, output_ == OutputMode::kJson); });
    add_verify_command();

    add_command(help::kSchema, [this] {
      show_schema(invocation_);
      return true;
    });
    const auto show = [this] {
      show_metadata(invocation_);
      return true;
    };
    add_command(help::kMetadataShow, show,
                add_subcommand(app_, help::kMetadata).require_subcommand(1));
  }

  void add_dbt_command() {
    CLI::App& dbt = add_command(help::kDbt, [this] {
      show_dbt(invocation_, dbt_files_);
      return true;
    });
    add_choice<DbtFiles>(dbt, "FILE", dbt_files_,
                         {{"sources", DbtFiles::kSources}, {"profiles", DbtFiles::kProfiles}},
                         "Which file to print: `sources` or `profiles`. Defaults to both");
  }

  void add_plugin_commands() {
    CLI::App& plugin = *add_subcommand(app_, help::kPlugin).require_subcommand(1);
    CLI::App& publish = add_subcommand(plugin, help::kPluginPublish);
    publish.add_option("LIBRARY", library_, "The plugin's shared library")->required();
    publish.add_option("FOLDER", registry_, "The registry's folder")->required();
    publish.require_subcommand(0, 0)->callback([this] {
      action_ = [this] {
        run_publish(invocation_, library_, registry_);
        return true;
      };
    });
  }

  /// Of the arguments that were not understood, only a name is shown: a value may be a secret.
  Error explain(const CLI::ParseError& error) const {
    const CLI::App* command = &app_;
    std::string words = "skipprd";
    std::vector<std::string> flags;
    for (;; words += " " + command->get_name()) {
      for (const CLI::Option* option : command->get_options()) {
        for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
      }
      if (command->get_subcommands().empty()) break;
      command = command->get_subcommands().front();
    }
    const std::string see_help = fmt::format("See `{} --help`.", words);
    const auto unknown = app_.remaining(/*recurse=*/true);
    if (unknown.empty()) return {ErrorKind::kConfig, error.what(), see_help};

    const std::string name = unknown.front().substr(0, unknown.front().find('='));
    if (name.starts_with("--") && !std::ranges::contains(flags, name)) {
      return {ErrorKind::kConfig, fmt::format("`{}` has no flag {}", words, name),
              nearest(name, flags) ? suggest(name, flags) : see_help};
    }
    std::vector<std::string> names;
    for (const CLI::App* each : command->get_subcommands({})) names.push_back(each->get_name());
    if (names.empty()) {
      return {ErrorKind::kConfig, fmt::format("`{}` got an argument that it does not take", words),
              fmt::format("{} {}", advice_on_stray_value(*command), see_help)};
    }
    return {ErrorKind::kConfig, fmt::format("there is no command '{}'", name),
            suggest(name, names)};
  }

  Invocation& invocation_;
  CLI::App app_{std::string(help::kSkipprd.summary), std::string(help::kSkipprd.name)};
  std::function<bool()> action_;
  OutputMode output_ = OutputMode::kProgress;
  bool once_ = false;
  VerifyFlags verify_;
  Refresh refresh_;
  std::optional<std::string> namespace_;
  std::optional<std::string> sql_;
  std::optional<ResultFormat> format_;
  std::string data_path_;
  ConnectRequest connect_;
  std::vector<std::string> arguments_;
  DbtFiles dbt_files_ = DbtFiles::kBoth;
  std::string library_;
  std::string registry_;
};

}  // namespace
}  // namespace skippr::cli

int main(int argc, char** argv) {
  skippr::cli::Invocation invocation;
  try {
    return skippr::cli::CommandLine(invocation).run(argc, argv);
  } catch (const skippr::Error& error) {
    invocation.console.print(error);
    if (error.kind() == skippr::ErrorKind::kInterrupted)
      return 128 + invocation.interrupts.signal();
  } catch (const std::exception& error) {
    invocation.console.print(fmt::format("error: a bug in Skippr: {}", error.what()));
  }
  return skippr::cli::kFailure;
}
