#include "config/options.h"

#include <stdexcept>

#include <fmt/format.h>

#include "config/sections.h"
#include "config/test_support.h"
#include "config/yaml/document.h"

namespace skippr::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using enum OptionType;

static_assert(!fmt::is_formattable<Secret>::value && !std::is_convertible_v<Secret, std::string>);

Options resolve(const std::string& text, std::map<std::string, std::string> variables = {}) {
  const std::vector<Option> declared = {
      {.name = "text", .env = "TEXT"},
      {.name = "port",
       .type = kInteger,
       .default_value = "5432",
       .env = "PORT",
       .min = 1,
       .max = 65535},
      {.name = "flag", .type = kBoolean},
      {.name = "size", .type = kByteSize},
      {.name = "path", .type = kPath},
      {.name = "mode", .choices = {"append", "GET"}},
      {.name = "token", .secret = true, .env = "TOKEN"},
      {.name = "list", .type = kList, .env = "LIST"},
      {.name = "exact", .type = kExactList},
      {.name = "headers", .type = kTextMap},
      {.name = "inject", .type = kScalarMap, .env = "INJECT"},
      {.name = "auth",
       .type = kObject,
       .members = {{.name = "user", .required = true},
                   {.name = "password", .secret = true},
                   {.name = "tries", .type = kInteger, .default_value = "3"}}}};
  return Options::from(declared, yaml::Document(text, {}).value(), "/no/where",
                       environment_of(std::move(variables)));
}

TEST(Options, FileBeatsEnvironmentBeatsDefault) {
  EXPECT_EQ(resolve("port: 1", {{"PORT", "2"}}).integer("port"), 1);
  EXPECT_EQ(resolve("port:", {{"PORT", "2"}}).integer("port"), 2);
  EXPECT_EQ(resolve("", {{"PORT", ""}}).integer("port"), 5432);
  EXPECT_TRUE(resolve("", {{"PORT", "2"}}).is_set("port"));
  EXPECT_FALSE(resolve("").is_set("port"));
  EXPECT_TRUE(resolve("").has("port"));
  EXPECT_EQ(resolve("").optional_text("text"), std::nullopt);
  EXPECT_THAT([] { resolve("").text("text"); }, refuses("text: is required"));
}

TEST(Options, TheDeclarationDecidesTheType) {
  EXPECT_EQ(resolve("port: '080'").integer("port"), 80);
  for (const std::string spelt : {"007", "1.10", "no", "true", "1e3", "2024-01-01"}) {
    EXPECT_EQ(resolve("text: " + spelt).text("text"), spelt);
  }
  EXPECT_EQ(resolve(R"(text: "\t")").text("text"), "\t");
  EXPECT_TRUE(resolve("flag: Yes").boolean("flag"));
  EXPECT_FALSE(resolve("flag: 'off'").boolean("flag"));
  EXPECT_EQ(resolve("mode: get").text("mode"), "GET");
}

TEST(Options, ByteSizes) {
  EXPECT_EQ(resolve("size: 512MB").bytes("size"), 512'000'000);
  EXPECT_EQ(resolve("size: 1.5 GiB").bytes("size"), 3U << 29);
  EXPECT_EQ(resolve("size: 64k").bytes("size"), 64'000);
  EXPECT_EQ(resolve("size: 1_000").bytes("size"), 1000);
  for (const std::string bad : {"-1", "-1MB", "MB", "1 parsec", "99999PB", "nan", "''"}) {
    EXPECT_THAT([&] { resolve("size: " + bad); }, refuses("size: must be a size")) << bad;
  }
}

TEST(Options, RefusesValuesOfTheWrongShape) {
  const Named<std::string> faults = {{"port: 0", "at least 1"},
                                     {"port: 65536", "at most 65535"},
                                     {"port: 1.5", "whole number"},
                                     {"port: 99999999999999999999", "whole number"},
                                     {"flag: maybe", "true or false"},
                                     {"mode: apend", "Did you mean 'append'?"},
                                     {"text: [a]", "single value"},
                                     {"list: {a: b}", "must be a list"},
                                     {"list: [[a]]", "single value"},
                                     {"headers: x", "must be a map"},
                                     {"headers: {a: }", "headers.a: needs a value"},
                                     {"path: ''", "must not be empty"},
                                     {"inject: {a: 99999999999999999999}", "64-bit"},
                                     {"auth: {tries: 1}", "auth.user: is required"},
                                     {"text: ${A:-b}", "malformed reference"},
                                     {"text: ${A", "malformed reference"}};
  for (const auto& [text, message] : faults) {
    EXPECT_THAT([&] { resolve(text); }, refuses(message)) << text;
  }
}

TEST(Options, Paths) {
  EXPECT_EQ(resolve("path: ./in/*.csv").path("path"), "/no/where/in/*.csv");
  EXPECT_EQ(resolve("path: ../in/").path("path"), "/no/in");
  EXPECT_EQ(resolve("path: link/../in").path("path"), "/no/where/link/../in");
  EXPECT_EQ(resolve("path: /in").path("path"), "/in");
  EXPECT_EQ(resolve("path: ~/in", {{"HOME", "/home/u"}}).path("path"), "/home/u/in");
}

TEST(Options, Lists) {
  EXPECT_THAT(resolve("list: a, b ,").list("list"), ElementsAre("a", "b"));
  EXPECT_THAT(resolve("list: ['a,b', 1]").list("list"), ElementsAre("a,b", "1"));
  EXPECT_THAT(resolve("", {{"LIST", "a,b"}}).list("list"), ElementsAre("a", "b"));
  EXPECT_THAT(resolve("exact: a,b").list("exact"), ElementsAre("a,b"));
  EXPECT_THAT(resolve("exact: ''").list("exact"), ElementsAre(""));
  EXPECT_THAT(resolve("exact: '[none]'").list("exact"), ElementsAre("[none]"));
  EXPECT_THAT(resolve("exact: [NULL, ~, '', ',']").list("exact"),
              ElementsAre("NULL", "~", "", ","));
  EXPECT_THAT(resolve("").list("list"), IsEmpty());
}

TEST(Options, MapsKeepTheirOrderAndScalarsTheirType) {
  EXPECT_THAT(resolve("headers: {z: 1, null: b}").text_map("headers"),
              ElementsAre(Pair("z", "1"), Pair("null", "b")));
  const Named<ConfigScalar> expected = {
      {"z", 1}, {"y", "1"}, {"x", 1.5}, {"w", true}, {"v", "007"}};
  const std::string map = "{z: 1, y: '1', x: 1.5, w: true, v: 007}";
  EXPECT_EQ(resolve("inject: " + map).scalar_map("inject"), expected);
  EXPECT_EQ(resolve("", {{"INJECT", map}}).scalar_map("inject"), expected);
}

TEST(Options, AnAbsentObjectHasItsDefaults) {
  const Options auth = resolve("").object("auth");
  EXPECT_EQ(auth.integer("tries"), 3);
  EXPECT_FALSE(auth.has("user"));
}

TEST(Options, AReferenceMayStandForAnyField) {
  const Options options = resolve(
      "text: ${A}-$${B}-${N}\nport: ${N}\nexact: ${L}\nheaders: {h: 'x ${A}'}\nauth: ${O}",
      {{"A", "${N}"}, {"N", "7"}, {"L", R"(["", "a"])"}, {"O", "{user: u, password: '${p'}"}});
  EXPECT_EQ(options.text("text"), "${N}-${B}-7");
  EXPECT_EQ(options.as_written("port"), "${N}");
  EXPECT_EQ(options.integer("port"), 7);
  EXPECT_THAT(options.list("exact"), ElementsAre("", "a"));
  EXPECT_THAT(options.text_map("headers"), ElementsAre(Pair("h", "x ${N}")));
  EXPECT_EQ(options.object("auth").secret("password").reveal(), "${p");
  EXPECT_THAT([] { resolve("headers: {h: '${A}'}"); },
              refuses("headers.h: the variable A is not set"));
}

TEST(Options, ASecretIsOnlyEverAReference) {
  EXPECT_EQ(resolve("token: ${T}", {{"T", " s "}}).secret("token").reveal(), " s ");
  EXPECT_EQ(resolve("", {{"TOKEN", "s"}}).secret("token").reveal(), "s");
  for (const std::string plain :
       {"hunter2", "hunter2${T}", "'${hunter2'", "[hunter2]", "{hunter2: 1}"}) {
    EXPECT_THAT([&] { resolve("token: " + plain); }, refuses_without("${TOKEN}", "hunter2"));
  }
  EXPECT_THAT([] { resolve("{token=hunter2}"); }, refuses_without("colon", "hunter2"));
  EXPECT_THROW(resolve("", {{"TOKEN", "s"}}).text("token"), std::logic_error);
}

TEST(Options, NoErrorShowsWhatAVariableHolds) {
  for (const std::string key : {"port", "flag", "size", "mode", "headers", "auth"}) {
    for (const std::string value : {"hunter2", "{hunter2: [1]}", "{hunter2: 1, hunter2: 2}"}) {
      EXPECT_THAT([&] { resolve(key + ": ${V}", {{"V", value}}); },
                  refuses_without(key + " (from V)", "hunter2"));
    }
  }
  const Options options =
      resolve("text: s3://${V}/x\nlist: ${L}\nauth: ${O}",
              {{"V", "hunter2"}, {"L", "a1,hunter2"}, {"O", "{user: hunter2}"}});
  for (const char* key : {"text", "list", "auth", "auth.user"}) {
    EXPECT_THAT([&] { options.reject(key, "bad hunter2", "not hunter2"); },
                refuses_without("bad ${", "hunter2"));
  }
}

TEST(Options, MisuseIsABug) {
  EXPECT_THROW(resolve("").has("undeclared"), std::logic_error);
  EXPECT_THROW(resolve("").text("port"), std::logic_error);
}

TEST(Sections, Defaults) {
  const Options pipeline = Options::from(pipeline_options(), {}, "/p");
  EXPECT_EQ(pipeline.path("data_dir"), "/p/.skippr");
  EXPECT_EQ(pipeline.bytes("buffer_threshold_bytes"), 1U << 30);
  EXPECT_EQ(pipeline.bytes("max_rewrite_bytes"), 10ULL << 30);
  EXPECT_EQ(pipeline.text("write_policy"), "append");
  EXPECT_FALSE(pipeline.object("transform").boolean("flatten_events"));
  const Options skippr = Options::from(skippr_options(), {}, "/p");
  EXPECT_EQ(skippr.object("store").text("type"), "sqlite");
  EXPECT_FALSE(skippr.has("threads"));
}

}  // namespace
}  // namespace skippr::testing
