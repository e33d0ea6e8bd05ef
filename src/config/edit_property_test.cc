#include <array>
#include <random>

#include <fmt/format.h>

#include "config/config.h"
#include "config/test_support.h"

namespace skippr::testing {
namespace {

using enum ConnectorRole;

// Each comment is `# c<digit>`.
constexpr std::array kStartingFiles = {
    "",
    "# c0",
    "--- # c0\n# c1\n",
    "{} # c0",
    R"(# c0
skippr:
    workspace: w   # c1

pipelines:
    a:  # c2
        primary_key:
        - x # c3
        # c4
        - y
        transform:
            inject_fields:
                k: 1 # c5
                l: 'it''s'
    b:
data_sources:
    a:
        S3:
            s3_bucket: >- # c6
                folded
                # text
            # c7
            s3_prefix: two
              lines
            headers: ~
data_sinks:
    a:
        Stdout: # c8
    b:
        Postgres:
            port:
                # c9
                "1"
            host: |
                last)",
    R"(data_sinks:
  a:
    Lake: &lake # c0
      warehouse: &name w
      object_store: &store
        type: s3 # c1
        endpoint: *name # c2
    schema_sink: a
  b:
    Lake:
      <<: *lake # c3
      table_namespace: n
  c: {Lake: {<<: [*lake, {table_namespace: m}], object_store: *store}}
schema_sinks:
  a:
    Lake: *lake # c4
pipelines:
  a: &pipeline
    primary_key: &key [*name, x] # c5
    transform: {drop_fields: *key}
  b: *pipeline # c6
  c:
    data_sink: b
    <<: *pipeline
)",
    R"({ # c0
  pipelines: {a: {primary_key: [x, # c1
    y], transform: }, b},
  data_sinks: {
    a: {Postgres: {port: 1, # c2
                   host: h}}, # c3
    b: {Stdout:}, # c4
  } # c5
})",
    "{\n\t\"pipelines\": {\"a\":{\"version_field\":\"\\ud83d\\ude00\",\"primary_key\":null}},\n"
    "\t\"data_sinks\": {\n\t\t\"a\": {\"Stdout\": {}}\n\t}\n}",
    "\xef\xbb\xbf  pipelines: # c0\r\n    a:\r\n      version_field: é # c1\r\n  skippr: null # "
    "c2\r\n...\r\n",
    "pipelines: # c0\r\n  a:\n    version_field: v\r\n    columns:\r\n      k: long # c1\r\n      "
    "l: long\n",
};

/// Edits with few names, so that they collide, and with text that YAML could misread.
class RandomEdits {
 public:
  explicit RandomEdits(unsigned seed) : random_(seed) {}

  void apply_one(Config& config) {
    const std::string name = pick({"a", "b", "c", "null", "x: y"});
    switch (random_() % 7) {
      case 0: config.set_skippr(some({{"workspace", pick({"w", "007"})}, {"threads", "2"}})); break;
      case 1:
        config.set_connector(
            kDataSource, name, "S3",
            some({{"s3_bucket", text()}, {"s3_prefix", text()}, {"headers", map()}}));
        break;
      case 2:
        config.set_connector(kDataSource, name, "File",
                             some({{"path", text()}, {"null_values", list()}}));
        break;
      case 3:
        config.set_connector(kDataSink, name, "Postgres",
                             some({{"host", text()}, {"port", "080"}, {"password", "${PW}"}}));
        break;
      case 4: {
        const ConfigValue store = some({{"type", pick({"file", "s3"})}, {"endpoint", text()}});
        config.set_connector(kDataSink, name, "Lake",
                             some({{"warehouse", text()}, {"object_store", store}}),
                             random_() % 2 == 0 ? std::optional(name) : std::nullopt);
        break;
      }
      default:
        config.set_pipeline(
            name, some({{"primary_key", list()},
                        {"version_field", text()},
                        {"columns", map()},
                        {"transform", some({{"inject_fields", map()}, {"drop_fields", list()}})}}));
    }
  }

 private:
  std::string pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  std::string text() {
    return pick({"plain",  "w",
                 "007",    "1.5",
                 "true",   "no",
                 "null",   "~",
                 "",       " padded ",
                 "a: b",   "a #b",
                 "- a",    "*a",
                 "&a",     "!a",
                 "[a",     "a]",
                 "{a}",    "a,b",
                 "a?",     "|",
                 "'",      "\"",
                 "\\",     "\t",
                 "a\nb\n", "a\r\n",
                 "a:",     "é😀",
                 "<<",     "---",
                 "${A}",   "s3://b/${A}/",
                 "$${a",   "\\ud83d\\ude00"});
  }

  ConfigValue list() {
    ConfigValue items = ConfigValue::list();
    for (auto left = random_() % 3; left > 0; --left) items.children.emplace_back(text());
    return items;
  }

  ConfigValue map() {
    return some({{"l", text()},
                 {"k", ConfigValue::integer(-1)},
                 {text(), ConfigValue::real(2)},
                 {"m", ConfigValue::boolean(true)}});
  }

  ConfigValue some(std::initializer_list<std::pair<std::string, ConfigValue>> members) {
    ConfigValue chosen = ConfigValue::map();
    for (const auto& [key, value] : members) {
      if (random_() % 3 != 0) chosen.set(key, value);
    }
    return chosen;
  }

  std::mt19937 random_;
};

class EditProperty : public ConfigFolder {
 protected:
  /// Returns how many edits were accepted.
  int check(const std::string& start, unsigned seed) const {
    Config config = load(start);
    RandomEdits edits(seed);
    int accepted = 0;
    for (unsigned left = 1 + (seed % 12); left > 0; --left) {
      const ConfigValue before = config.written();
      try {
        edits.apply_one(config);
        ++accepted;
      } catch (const Error&) {
        EXPECT_EQ(config.written(), before);
      }
    }
    const ConfigValue wanted = config.written();
    write("yaml.yml", config.to_yaml());
    config.save();
    EXPECT_EQ(open("yaml.yml").written(), wanted) << read("yaml.yml");
    EXPECT_EQ(open().written(), wanted) << read();
    for (int digit = 0; digit < 10; ++digit) {
      const std::string comment = fmt::format("# c{}", digit);
      EXPECT_EQ(read().contains(comment), start.contains(comment)) << comment << " in " << read();
    }
    return accepted;
  }
};

TEST_F(EditProperty, ToYamlAndSaveAgreeAndKeepEveryComment) {
  constexpr unsigned kSeeds = 36;
  unsigned seed = 0;
  for (const std::string start : kStartingFiles) {
    int accepted = 0;
    for (unsigned i = 0; i < kSeeds && !HasFailure(); ++i, ++seed) {
      SCOPED_TRACE(fmt::format("seed {} on {}", seed, start));
      EXPECT_NO_THROW(accepted += check(start, seed));
    }
    EXPECT_GT(accepted, 3 * kSeeds);
  }
}

}  // namespace
}  // namespace skippr::testing
