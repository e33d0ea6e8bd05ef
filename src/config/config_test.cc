#include "config/config.h"

#include "base/version.h"
#include "config/test_support.h"

namespace skippr::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::FieldsAre;
using ::testing::IsEmpty;
using enum ConnectorRole;

using Loading = ConfigFolder;
using Resolving = ConfigFolder;

/// Lines 1 to 4; a test may go on with more keys of `p`.
std::string pipeline(const std::string& more = "") {
  return "data_sources: {s: {File: {path: in}}}\npipelines:\n  p:\n    data_source: "
         "data_sources.s\n" +
         more;
}

TEST_F(Loading, FindsTheFlagThenTheVariableThenTheNearestFile) {
  write("skippr.yml", "");
  write("a/skipprd.yaml", "");
  write("a/skippr.yaml", "");
  write("a/b/other.yml", "");
  const Environment named = environment_of({{"SKIPPR_CONFIG_FILE", "named.yml"}});
  EXPECT_EQ(Config::find_file("flag.yml", named, path("a/b")), "flag.yml");
  EXPECT_EQ(Config::find_file({}, named, path("a/b")), "named.yml");
  EXPECT_EQ(Config::find_file({}, environment_of(), path("a/b")), path("a/skippr.yaml"));
  EXPECT_EQ(Config::discover(path("a/b/other.yml"), {}, named).file(), path("a/b/other.yml"));
  EXPECT_THAT([&] { Config::discover(path("gone.yml"), {}, named); },
              refuses("gone.yml: no such config file"));
  EXPECT_THAT([&] { open("a"); }, refuses("is not a config file"));
}

TEST_F(Loading, NamesTheLineAndTheNearestName) {
  const Named<std::string> faults = {
      {"\npipeline: {}", "skippr.yml:2: unknown key 'pipeline'\nhint: Did you mean 'pipelines'?"},
      {pipeline("    transform:\n      flaten_events: true"),
       ":6: pipelines.p.transform: unknown key 'flaten_events'\nhint: Did you mean "
       "'flatten_events'?"},
      {"data_sinks:\n  d:\n    postgres: {}",
       ":3: data_sinks.d: unknown plugin 'postgres'\nhint: Did you mean 'Postgres'?"},
      {"deadletter_sinks: {d: {Postgres: {}}}", "Choose from: File."},
      {"data_sinks:\n  d:\n    Postgres:\n    port: 1",
       ":4: data_sinks.d.port: stands beside Postgres"},
      {"data_sinks: {d: {Stdout: , Postgres: }}", "second plugin"},
      {"data_sinks: {d: }", "names no plugin"},
      {"data_sinks: {d: {Postgres: {port: x}}}", ":1: data_sinks.d.Postgres.port: must be a whole"},
      {"data_sinks: {d: {Postgres: {password: x}}}", "is a secret"},
      {"pipelines: [p]", "pipelines: must be a map"},
      {"just words", "must be a map"},
      {"pipelines:\n  rides:\n  Rides:",
       ":3: pipelines.Rides: differs from the pipeline 'rides' only by case"}};
  for (const auto& [text, message] : faults) {
    EXPECT_THAT([&] { load(text); }, refuses(message)) << text;
  }
}

TEST_F(Loading, RefusesNamesThatCannotBeFolders) {
  for (const std::string name :
       {"''", "..", ".git", "a/b", "'a\\b'", "'a '", "a*", R"("a\0b")", R"("\e[2J")"}) {
    EXPECT_THAT([&] { load("pipelines: {" + name + ": }"); },
                refuses_without("name of a folder", "\x1b"))
        << name;
    EXPECT_THAT([&] { load("skippr: {workspace: " + name + "}"); }, refuses("name of a folder"))
        << name;
  }
  EXPECT_THAT([&] { load(pipeline(), {{"WORKSPACE_NAME", "../up"}}).resolve("p"); },
              refuses_without("${WORKSPACE_NAME} cannot be the name of a folder", "../up"));
  EXPECT_THAT(load("pipelines: {bike-hire: , 'vélo 2': }").pipeline_names(),
              ElementsAre("bike-hire", "vélo 2"));
}

TEST_F(Loading, RefusesOtherToolsSections) {
  EXPECT_THAT([&] { load("dbt: {target: dev}"); }, refuses("unknown key 'dbt'"));
}

TEST_F(Resolving, GivesASnapshotThatOutlivesItsConfig) {
  const ResolvedPipeline resolved =
      load(pipeline("    data_sink: out\n    deadletter_sink: deadletter_sinks.dead\n"
                    "data_sinks:\n  out:\n    Stdout:\n    schema_sink: glue\n"
                    "schema_sinks: {glue: {Glue: {glue_database_name: 0123}}}\n"
                    "deadletter_sinks: {dead: {File: {output_dir: dead}}}"))
          .resolve("p");
  EXPECT_EQ(resolved.name, "p");
  EXPECT_EQ(resolved.options.path("data_dir"), path(".skippr"));
  EXPECT_EQ(options_of(resolved.data_source).path("path"), path("in"));
  EXPECT_EQ(
      resolved.data_sink.transform([](const auto& sink) { return sink.name + sink.spec.plugin; }),
      "outStdout");
  EXPECT_EQ(options_of(resolved.schema_sink).text("glue_database_name"), "0123");
  EXPECT_EQ(options_of(resolved.deadletter_sink).path("output_dir"), path("dead"));
}

TEST_F(Resolving, AnIncompletePipelineFailsOnlyWhenItRuns) {
  const Config config = load(
      "pipelines:\n  bare:\n  dangling: {data_source: data_sources.sampel}\n  partial: "
      "{data_source: sample}\n"
      "data_sources:\n  sample:\n    S3: {}");
  EXPECT_THAT([&] { config.resolve("bare"); },
              refuses(":2: pipelines.bare.data_source: is required"));
  EXPECT_THAT([&] { config.resolve("dangling"); },
              refuses(":3: pipelines.dangling.data_source: data_sources has no entry "
                      "'sampel'\nhint: Did you mean 'sample'?"));
  EXPECT_THAT([&] { config.resolve("partial"); },
              refuses(":7: data_sources.sample.S3.s3_bucket: is required"));
  EXPECT_THAT([&] { config.resolve("bear"); }, refuses("Did you mean 'bare'?"));
  EXPECT_THAT([&] { config.require_connector(kDataSource, "simple"); },
              refuses("Did you mean 'sample'?"));
  EXPECT_FALSE(config.resolve("dangling", {kDataSink}).data_source);
}

TEST_F(Resolving, ReadsOnlyTheReferencesInUse) {
  const Config config = load(R"(data_sources:
  s: {File: {path: in}}
  t: {S3: {s3_bucket: '${A}', s3_prefix: '${B}/${C}'}}
pipelines: {p: {data_source: s}, q: {data_source: t, data_sink: '${SINK}'}}
data_sinks: {db: {Postgres: {password: '${PW}'}}})",
                             {{"SINK", "db"}, {"B", ""}});
  EXPECT_THAT(config.unset_references("p"), IsEmpty());
  EXPECT_TRUE(config.resolve("p").data_source);
  EXPECT_THAT(config.unset_references("q"),
              ElementsAre(FieldsAre("A", EndsWith("skippr.yml:3: data_sources.t.S3.s3_bucket")),
                          FieldsAre("C", EndsWith("s3_prefix")),
                          FieldsAre("PW", EndsWith(":5: data_sinks.db.Postgres.password"))));
  write(".env", "PW=secret");
  EXPECT_EQ(options_of(config.resolve("q", {kDataSink}).data_sink).secret("password").reveal(),
            "secret");
  EXPECT_THAT([&] { config.resolve("q"); }, refuses("s3_bucket: the variable A is not set"));
}

TEST_F(Resolving, FlagsBeatTheFileAndAreNotSaved) {
  const std::string text =
      pipeline("skippr: {workspace: '${UNSET}', store: {type: sqlite, name: t}}");
  Config config = load(text);
  config.override_skippr(ConfigValue::map(
      {{"workspace", "flag"}, {"store", ConfigValue::map({{"type", "dynamodb"}})}}));
  const Options skippr = config.resolve("p").skippr;
  EXPECT_EQ(skippr.text("workspace"), "flag");
  EXPECT_EQ(skippr.object("store").text("type"), "dynamodb");
  EXPECT_EQ(skippr.object("store").text("name"), "t");
  EXPECT_THAT(config.unset_references("p"), IsEmpty());
  EXPECT_EQ(config.to_yaml(), text);
  EXPECT_THAT([&] { config.override_skippr(ConfigValue::map({{"tenant", ".."}})); },
              refuses("name of a folder"));
}

TEST_F(Resolving, ANamespaceOverridesOnlyWhatItSets) {
  const ResolvedPipeline resolved =
      load(pipeline("    write_policy: merge_by_key\n    primary_key: id\n    namespaces:\n"
                    "      a.b:\n        primary_key: [x]\n        columns:\n          fare: "
                    "money\n      c:\n"))
          .resolve("p");
  EXPECT_EQ(resolved.options_for("a.b", "write_policy").text("write_policy"), "merge_by_key");
  EXPECT_THAT(resolved.options_for("a.b", "primary_key").list("primary_key"), ElementsAre("x"));
  EXPECT_THAT(resolved.options_for("c", "primary_key").list("primary_key"), ElementsAre("id"));
  EXPECT_THAT(
      [&] { resolved.options_for("a.b", "columns").reject("columns.fare", "no such type"); },
      refuses("skippr.yml:11: pipelines.p.namespaces.a.b.columns.fare: no such type"));
}

TEST_F(Resolving, AVersionPinMustBeThisRelease) {
  for (const char* entry : {"{Stdout: {version: '${V}'}}", "{Stdout: , version: '${V}'}"}) {
    const std::string text = pipeline("    data_sink: d\ndata_sinks: {d: ") + entry + "}";
    EXPECT_TRUE(load(text, {{"V", std::string(version())}}).resolve("p").data_sink);
    EXPECT_THAT([&] { load(text, {{"V", "99.1"}}).resolve("p"); },
                refuses_without("version: pins ${V}", "99.1"));
  }
}

TEST_F(Resolving, APairedSchemaSinkHasItsDataSinksOptions) {
  const auto with_copy = [&](const std::string& block,
                             const std::string& sink = "Lake: {warehouse: w}") {
    return load(pipeline("    data_sink: d\n    schema_sink: c\ndata_sinks: {d: {") + sink +
                "}}\nschema_sinks: {c: {Lake: " + block + "}}")
        .resolve("p");
  };
  EXPECT_EQ(options_of(with_copy("{}").schema_sink).text("warehouse"), "w");
  EXPECT_EQ(options_of(with_copy("{warehouse: w}").schema_sink).text("warehouse"), "w");
  EXPECT_THAT([&] { with_copy("{warehouse: x}"); },
              refuses(":8: schema_sinks.c.Lake.warehouse: differs from"));
  EXPECT_THAT([&] { with_copy("{}", "Stdout: {}"); }, refuses("whose data sink is Lake"));
}

TEST_F(Resolving, TheEnvironmentMayNameASinkForAPipelineWithoutOne) {
  const Config config =
      load(pipeline(), {{"DATA_OUTPUT_PLUGIN_NAME", "File"}, {"DATA_OUTPUT_PATH", "out"}});
  EXPECT_EQ(options_of(config.resolve("p").data_sink).path("output_dir"), path("out"));
  EXPECT_THAT([&] { load(pipeline(), {{"DATA_OUTPUT_PLUGIN_NAME", "Stdot"}}).resolve("p"); },
              refuses("Did you mean 'Stdout'?"));
}

}  // namespace
}  // namespace skippr::testing
