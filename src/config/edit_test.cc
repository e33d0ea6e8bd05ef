#include <thread>

#include <fmt/format.h>

#include "config/config.h"
#include "config/test_support.h"
#include "config/yaml/document.h"

namespace skippr::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;
using enum ConnectorRole;

using Editing = ConfigFolder;
using Saving = ConfigFolder;

ConfigValue fields(const std::string& text) { return yaml::Document(text, {}).value(); }

TEST_F(Editing, BuildsAConfigFromNothing) {
  Config config(sample_connectors(), environment_of());
  config.set_connector(kDataSource, "sample", "S3",
                       fields("{s3_bucket: 0123, s3_prefix: , exclude: 'a, b'}"));
  config.set_connector(kDataSink, "db", "Postgres", fields("{port: '5433', password: '${PW}'}"));
  config.set_pipeline("p", fields("data_source: sample"));
  config.set_skippr(fields("workspace: w"));
  EXPECT_EQ(config.to_yaml(), R"(skippr:
  workspace: w

pipelines:
  p:
    data_source: data_sources.sample

data_sources:
  sample:
    S3:
      s3_bucket: "0123"
      exclude: [a, b]

data_sinks:
  db:
    Postgres:
      port: 5433
      password: ${PW}
)");
  EXPECT_EQ(config.resolve("p", {}).options.path("data_dir"), fs::current_path() / ".skippr");
  EXPECT_THAT([&] { config.save(); }, refuses("no file yet"));
}

TEST_F(Editing, ReplacesEachFieldThatIsSetAndKeepsTheRest) {
  Config config = load(
      "data_sinks: {d: {Lake: {warehouse: w, table_namespace: n, object_store: {type: s3, "
      "endpoint: e}}}}");
  config.set_connector(kDataSink, "d", "Lake",
                       fields("{table_namespace: , object_store: {type: file}}"));
  EXPECT_EQ(config.written()["data_sinks"]["d"],
            fields("Lake: {warehouse: w, table_namespace: n, object_store: {type: file}}"));
}

TEST_F(Editing, AnotherPluginReplacesTheEntry) {
  Config config = load("data_sinks: {d: {Postgres: {port: 1}, version: '1', schema_sink: g}}");
  config.set_connector(kDataSink, "d", "Stdout", {});
  EXPECT_EQ(config.written()["data_sinks"]["d"], fields("Stdout: {}"));
}

TEST_F(Editing, ARefusedEditChangesNothing) {
  const std::string text = "pipelines: {p: {}}\ndata_sinks: {d: {Postgres: {port: 1}}}\n";
  Config config = load(text);
  const auto sink = [&](const char* plugin, const ConfigValue& given) {
    return [&config, plugin, given] { config.set_connector(kDataSink, "d", plugin, given); };
  };
  EXPECT_THAT(sink("Postgres", fields("{port: 2, password: hunter2}")),
              refuses_without("is a secret", "hunter2"));
  EXPECT_THAT(sink("Postgres", fields("prot: 2")), refuses("Did you mean 'port'?"));
  EXPECT_THAT(sink("Postgres", ConfigValue::map({{"host", "\xff"}})), refuses("not valid UTF-8"));
  EXPECT_THAT(sink("Lakes", {}), refuses("Did you mean 'Lake'?"));
  EXPECT_THAT(sink("Lake", {}), refuses("data_sinks.d.Lake.warehouse: is required"));
  EXPECT_THAT(sink("Lake", fields("{warehouse: w, object_store: {}}")),
              refuses("type: is required"));
  EXPECT_THAT([&] { config.set_connector(kDataSink, "d", "Stdout", {}, "g"); },
              refuses("no entry 'g'"));
  EXPECT_THAT([&] { config.set_connector(kDataSink, "", "Stdout", {}); },
              refuses("must not be empty"));
  EXPECT_THAT([&] { config.set_pipeline("p", fields("data_sink: e")); }, refuses("no entry 'e'"));
  EXPECT_THAT([&] { config.set_pipeline("P", {}); }, refuses("only by case"));
  EXPECT_THAT([&] { config.set_skippr(fields("workspace: a/b")); }, refuses("name of a folder"));
  config.save();
  EXPECT_EQ(read(), text);
}

TEST_F(Editing, ARequiredFieldWithAVariableMayBeLeftOut) {
  Config config = load("");
  config.set_connector(kDeadletterSink, "d", "File", {});
  EXPECT_EQ(config.to_yaml(), "deadletter_sinks:\n  d:\n    File: {}\n");
}

TEST_F(Editing, APairedSchemaSinkFollowsItsDataSink) {
  Config config = load("");
  config.set_connector(kDataSink, "d", "Lake", fields("warehouse: w"), "copy");
  EXPECT_EQ(config.written()["data_sinks"]["d"]["schema_sink"].text, "schema_sinks.copy");
  EXPECT_EQ(config.written()["schema_sinks"]["copy"], fields("Lake: {warehouse: w}"));
  config.set_connector(kDataSink, "d", "Lake", fields("warehouse: x"));
  EXPECT_EQ(config.written()["schema_sinks"]["copy"], fields("Lake: {warehouse: x}"));

  config.set_connector(kSchemaSink, "second", "Lake", {});
  config.set_pipeline("p", fields("{data_sink: d, schema_sink: second}"));
  EXPECT_EQ(config.written()["schema_sinks"]["second"], fields("Lake: {warehouse: x}"));

  EXPECT_THAT([&] { config.set_connector(kSchemaSink, "copy", "Lake", fields("warehouse: y")); },
              refuses("is a copy of data_sinks.d"));
  EXPECT_THAT([&] { config.set_connector(kDataSink, "e", "Lake", fields("warehouse: y"), "copy"); },
              refuses("cannot be a copy of both"));
}

TEST_F(Saving, KeepsWhatSomeoneElseChangedMeanwhile) {
  Config config = load("data_sinks:\n  d:\n    Postgres:\n      host: a\n      port: 1\n");
  config.set_connector(kDataSink, "d", "Postgres", fields("port: 2"));
  write("skippr.yml",
        "pipelines:\n  theirs: {}  # new\ndata_sinks:\n  d:\n    Postgres:\n      host: b\n      "
        "port: 1\n");
  config.save();
  EXPECT_EQ(read(),
            "pipelines:\n  theirs: {}  # new\ndata_sinks:\n  d:\n    Postgres:\n      host: b\n    "
            "  port: 2\n");
  EXPECT_THAT(config.pipeline_names(), ElementsAre("theirs"));

  write("skippr.yml", "# emptied\n");
  config.save();
  EXPECT_EQ(read(), "# emptied\n") << "a saved edit is not applied again";
}

TEST_F(Saving, LeavesAFileThatHasBecomeInvalidAlone) {
  Config config = load("");
  config.set_pipeline("p", {});
  write("skippr.yml", "pipelines: [");
  EXPECT_THAT([&] { config.save(); }, refuses("invalid YAML"));
  EXPECT_EQ(read(), "pipelines: [");
  fs::remove(path("skippr.yml"));
  config.save();
  EXPECT_EQ(read(), "pipelines:\n  p: {}\n");
}

TEST_F(Saving, KeepsTheModeAndALinkAndLeavesNoLitter) {
  write("real/config.yml", "");
  const auto mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  fs::permissions(path("real/config.yml"), mode);
  fs::create_symlink("real/config.yml", path("skippr.yml"));
  Config config = open();
  config.set_pipeline("p", fields("data_dir: state"));
  config.save();
  EXPECT_TRUE(fs::is_symlink(path("skippr.yml")));
  EXPECT_THAT(read("real/config.yml"), HasSubstr("data_dir: state"));
  EXPECT_EQ(fs::status(path("real/config.yml")).permissions(), mode);
  EXPECT_EQ(std::distance(fs::directory_iterator(path("real")), {}), 1);
  EXPECT_EQ(config.resolve("p", {}).options.path("data_dir"), path("state"));
}

TEST_F(Saving, KeepsTheEncodingAndLineEnds) {
  const auto utf16 = [](std::string_view ascii, bool little_endian) {
    std::string bytes = little_endian ? "\xff\xfe" : "\xfe\xff";
    for (const char c : ascii) bytes += little_endian ? std::string{c, '\0'} : std::string{'\0', c};
    return bytes;
  };
  const std::string before = "pipelines: # c\r\n  a:\r\n";
  const std::string after = before + "  b: {}\r\n";
  const Named<std::string> files = {{before, after},
                                    {"\xef\xbb\xbf" + before, "\xef\xbb\xbf" + after},
                                    {utf16(before, true), utf16(after, true)},
                                    {utf16(before, false), utf16(after, false)},
                                    {"\n" + before, "\n" + before + "  b: {}\n"}};
  for (const auto& [original, expected] : files) {
    Config config = load(original);
    config.set_pipeline("b", {});
    config.save();
    EXPECT_EQ(read(), expected);
  }
}

TEST_F(Saving, ConcurrentSaversAllGetIn) {
  constexpr int kSavers = 8;
  write("skippr.yml", "");
  std::vector<std::jthread> savers;
  savers.reserve(kSavers);
  for (int i = 0; i < kSavers; ++i) {
    savers.emplace_back([i, config = open()] mutable {
      config.set_pipeline(fmt::format("p{}", i), {});
      config.save();
    });
  }
  savers.clear();
  EXPECT_THAT(open().pipeline_names(), SizeIs(kSavers));
}

TEST_F(Saving, MergesIntoAnotherFile) {
  Config config =
      load("pipelines: {p: {data_source: missing}}\ndata_sinks: {d: {Postgres: {port: 2}}}");
  write("other.yml", "# theirs\ndata_sinks:\n  d:\n    Postgres: {host: h, port: 1}\n");
  config.save(path("other.yml"));
  EXPECT_EQ(read("other.yml"),
            "# theirs\ndata_sinks:\n  d:\n    Postgres: {host: h, port: 2}\n\n"
            "pipelines:\n  p:\n    data_source: missing\n");
  EXPECT_EQ(config.file(), path("skippr.yml"));
}

TEST_F(Saving, InAnotherFolderRelativePathsLeadWhereTheyDid) {
  const std::string text = R"(pipelines: {p: {data_source: s, data_dir: ./state}}  # note
data_sources:
  s: {File: {path: 'in/*.csv'}}
  t: {File: {path: '${DIR}/in'}}
  u: {File: {path: /in}}
)";
  Config config = load(text);
  config.save(path("sub/skippr.yml"));
  const Config copy = open("sub/skippr.yml");
  EXPECT_EQ(copy.resolve("p").options.path("data_dir"), path("state"));
  EXPECT_EQ(options_of(copy.resolve("p").data_source).path("path"), path("in/*.csv"));
  EXPECT_THAT(read("sub/skippr.yml"), HasSubstr("data_dir: ../state}}  # note"));
  EXPECT_THAT(read("sub/skippr.yml"), HasSubstr(text.substr(text.find("  t:"))));
  EXPECT_EQ(config.to_yaml(), text);
}

TEST_F(Saving, ANewConfigRemembersWhereItWasSaved) {
  Config config(sample_connectors(), environment_of());
  config.set_connector(kDataSource, "s", "File", fields("path: in"));
  config.save(path("skippr.yml"));
  config.set_pipeline("p", fields("data_source: s"));
  config.save();
  EXPECT_EQ(options_of(open().resolve("p").data_source).path("path"), fs::current_path() / "in");
}

}  // namespace
}  // namespace skippr::testing
