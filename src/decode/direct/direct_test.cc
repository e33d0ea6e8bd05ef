// Direct writers must give just what the tape gives.
#include <array>
#include <cmath>
#include <random>

#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "decode/columns/row_writer.h"
#include "decode/decoder.h"
#include "decode/direct/csv_writer.h"
#include "decode/direct/json_writer.h"
#include "decode/formats/json_framer.h"
#include "io/arrow_text.h"
#include "io/projection.h"
#include "schema/arrow_schema.h"

namespace skippr {
namespace {

using Texts = std::vector<std::string>;

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  const std::string& pick(const Texts& texts) { return texts[below(texts.size())]; }

  std::string whole() {
    return fmt::format("{}{}", one_in(4) ? "-" : "", random_() >> (11 + below(53)));
  }

  std::string fraction() {
    const double value =
        std::ldexp(static_cast<double>(random_() >> 11U), static_cast<int>(below(70)) - 100);
    return one_in(2) ? fmt::format("{:.{}f}", -value * 1000, 1 + below(4))
                     : fmt::format("{:#}", value);
  }

  std::string time(std::string_view zone) {
    return fmt::format("20{:02}-{:02}-{:02}T{:02}:30:15{}{}", below(99), 1 + below(12),
                       1 + below(28), below(24), pick({"", ".5", ".123456", ".123456789"}), zone);
  }

  /// Changes, adds or removes one character.
  void damage(std::string& text) {
    static const Texts kMarks = {
        "",  "\"", "\\", ",", ":", "{",  "}",  "[",    "]",    "0",
        ".", "e",  "-",  " ", "#", "\n", "\r", "\x01", "\xff", std::string(1, '\0')};
    text.replace(below(text.size()), below(2), pick(kMarks));
  }

 private:
  std::mt19937_64 random_;
};

const Texts kOddNumbers = {"0",
                           "-0",
                           "-0.0",
                           "0e0",
                           "007",
                           "1.",
                           ".5",
                           "-",
                           "1e",
                           "1e5",
                           "1E+400",
                           "1e-30",
                           "1e0005",
                           "4.0",
                           "9007199254740992",
                           "9007199254740993",
                           "-9223372036854775808",
                           "9223372036854775807",
                           "9223372036854775808",
                           "18446744073709551617",
                           "0.1000000000000000001",
                           "0.30000000000000004",
                           "0.10000000000000001",
                           "0.500000000000000000000000000000000",
                           "123456789012345678901234567890123456",
                           "NaN",
                           "-Infinity"};

struct Outcome {
  std::string text;
  Schema schema;
};

/// All that came of decoding `chunk` under `base`. A chunk that is larger than a record may be has
/// no direct records.
Outcome decode(const Chunk& chunk, const Schema& base, bool may_be_direct) try {
  DecodeRules rules;
  if (!may_be_direct) rules.limits.max_record_bytes = chunk.text.size() - 1;
  const DecodedChunk decoded =
      decode_chunk(chunk, "t", {{"t", std::make_shared<Schema>(base)}}, rules);
  const DecodedTable& table = decoded.tables.at("t");
  std::string text = fmt::format("{} read, {} filtered, {} cut, {} errors\n", decoded.routing.read,
                                 decoded.routing.filtered, table.cut_times, table.error_cells);
  for (const Rows& batch : table.batches) {
    EXPECT_TRUE(batch->ValidateFull().ok());
    append_json_lines(text, *project(*batch, arrow_schema(*table.schema), {FieldMatch::By::kName}));
  }
  for (const Deadletter& deadletter : decoded.routing.deadletters) {
    text +=
        fmt::format("{}: {}: {}\n", deadletter.line, deadletter.failure.reason, deadletter.record);
  }
  return {text, *table.schema};
} catch (const Error& error) {
  return {error.what(), base};
}

/// Returns the schema that it ended with.
Schema expect_same(const Chunk& chunk, const Schema& base) {
  const Outcome direct = decode(chunk, base, /*may_be_direct=*/true);
  const Outcome taped = decode(chunk, base, /*may_be_direct=*/false);
  EXPECT_EQ(direct.text, taped.text) << chunk.text;
  EXPECT_TRUE(direct.schema == taped.schema) << chunk.text;
  return taped.schema;
}

/// Once in `calm` times, something is unusual.
class JsonMaker {
 public:
  JsonMaker(Dice& dice, std::size_t calm) : dice_(dice), calm_(calm) {}

  std::string records() {
    space_ = dice_.pick({"", "", " ", "\n" + std::string(40, ' '), "\r\n\t"});
    std::string text;
    for (int count = 0; count < 60; ++count) {
      std::string record = object(0);
      if (is_odd() || is_odd() || is_odd()) dice_.damage(record);
      text += record + (is_odd() ? dice_.pick({"", ",", " x\n", "\r\n", ",\n\n"}) : "\n");
    }
    if (calm_ < kCalmest) text.resize(text.size() - dice_.below(30));
    return text;
  }

  static constexpr std::size_t kCalmest = 1'000'000'000;

 private:
  bool is_odd() { return dice_.one_in(calm_); }

  std::string object(int depth) {
    static const Texts kKeys = {
        "n", "x", "s", "b", "t", "a key that is too long to be foretold", "q\\\"", "l", "o", "os"};
    Texts members;
    for (std::size_t kind = 0; kind < kKeys.size() - (depth < 2 ? 0 : 2); ++kind) {
      if (dice_.one_in(6)) continue;
      const std::string key = is_odd() ? dice_.pick({"n", "N", "\\u006e", "new", ""}) : kKeys[kind];
      members.push_back(
          fmt::format("\"{}\"{}:{}{}", key, is_odd() ? " " : "", space_, value(kind, depth)));
    }
    return fmt::format("{{{}{}{}}}", space_, fmt::join(members, "," + space_), space_);
  }

  std::string list(std::size_t kind, int depth) {
    Texts elements(dice_.below(3));
    for (std::string& element : elements) element = value(kind, depth);
    return fmt::format("[{}{}]", space_, fmt::join(elements, space_ + "," + space_));
  }

  std::string string() {
    std::string text;
    for (std::size_t count = dice_.below(6); count > 0; --count) {
      text += dice_.pick({"w", "some thirty characters of text ", "é", "\\n", "\\\"", "\\\\", "\\/",
                          "\\u0000", "\\u20AC", "\\ud83d\\ude00"});
    }
    if (is_odd())
      text += dice_.pick(
          {"\\ud83d", "\\ude00", "\\ud83d\\u0041", "\\u12", "\\u-123", "\\x", "\t", "\xc3"});
    return '"' + text + '"';
  }

  std::string value(std::size_t kind, int depth) {
    if (dice_.one_in(10)) return "null";
    if (is_odd()) return dice_.pick(kOddNumbers);
    if (is_odd()) {
      return dice_.pick({"\"\"", "\"12\"", "{}", "[]", "[[1]]", "true", "nul", "falsey",
                         "\"2031-02-30\"", "\"2032-02-29\""});
    }
    switch (kind) {
      case 0: return dice_.whole();
      case 1: return dice_.fraction();
      case 3: return dice_.pick({"true", "false"});
      case 4: return '"' + dice_.time(dice_.pick({"Z", "+01:00"})) + '"';
      case 7: return list(1, depth);
      case 8: return object(depth + 1);
      case 9: return list(8, depth);
      default: return string();
    }
  }

  Dice& dice_;
  std::size_t calm_;
  std::string space_;
};

Chunk json_chunk(Dice& dice, std::size_t calm) {
  Chunk chunk;
  chunk.set_text(JsonMaker(dice, calm).records());
  return chunk;
}

TEST(DirectJson, GivesWhatTheTapeGives) {
  for (int seed = 0; seed < 120 && !HasFailure(); ++seed) {
    Dice dice(seed);
    Schema schema =
        seed % 4 == 0 ? Schema() : expect_same(json_chunk(dice, JsonMaker::kCalmest), {});
    for (const std::size_t calm : {200, 40}) schema = expect_same(json_chunk(dice, calm), schema);
  }
}

/// Rows of a whole number, a fraction, a text, a boolean, a date and a time.
Chunk csv_chunk(Dice& dice, std::size_t calm, char mark) {
  CsvShape shape{.dialect = {.delimiter = mark == ',' ? ';' : ','},
                 .detects_comments = true,
                 .starts_with_value = true,
                 .names_values = true};
  shape.head_rows = {{"n", "x", "s", "b", "d", "t"}};
  for (const std::string& name : shape.head_rows.front()) shape.columns.push_back({name});
  shape.notations.assign(6, {.delimiter = shape.dialect.delimiter, .decimal_mark = mark});
  if (dice.one_in(4)) shape.null_values = {"w", "0"};
  if (dice.one_in(4)) shape.dialect.comment = "//";
  const bool has_unnamed = dice.one_in(4);
  if (has_unnamed) {
    shape.columns.push_back({.key = "column 7", .named = false});
    shape.notations.push_back(shape.notations.back());
  }

  const std::string delimiter(1, shape.dialect.delimiter);
  const std::string line_end = dice.pick({"\n", "\r\n"});
  std::string text;
  for (int count = 0; count < 250; ++count) {
    std::string words;
    for (std::size_t left = dice.below(5); left > 0; --left) {
      words +=
          dice.pick({"w", "some thirty characters of text ", "é", "\"\"", "\n", "\r\n", delimiter});
    }
    Texts cells = {
        dice.whole(),
        dice.fraction(),
        dice.one_in(2) ? '"' + words + '"' : dice.pick({"w", " w ", std::string(40, 'w')}),
        dice.pick({"true", "FALSE", "True"}),
        dice.time("").substr(0, 10),
        dice.time("")};
    std::ranges::replace(cells[1], '.', mark == ',' ? ',' : '.');
    if (has_unnamed) cells.emplace_back();
    for (std::string& cell : cells) {
      if (dice.one_in(10)) cell = "";
      if (dice.one_in(10) && !cell.contains('"')) cell = '"' + cell + '"';
      if (dice.one_in(calm)) cell = dice.pick(kOddNumbers);
      if (dice.one_in(calm))
        cell = dice.pick(
            {"NA", "#N/A", " 5", "$5", "1.250", " \"q\"", "a\"b", "\"a\" ", "25/03/2031", "trues"});
    }
    std::string row = fmt::to_string(fmt::join(cells, delimiter));
    if (dice.one_in(calm)) dice.damage(row);
    if (dice.one_in(calm)) {
      row = dice.pick({"", "# a note", "//" + row, "\xef\xbb\xbf" + row, "1", row + delimiter + "7",
                       std::string(5, delimiter.front()),
                       fmt::to_string(fmt::join(shape.head_rows.front(), delimiter))});
    }
    if (dice.one_in(calm * 4) && row.starts_with('1')) shape.totals.push_back(std::ssize(text));
    text += row + (dice.one_in(calm * 4) ? "\r" : line_end);
  }
  Chunk chunk{.content = std::make_shared<const CsvShape>(shape)};
  chunk.set_text(text.substr(0, text.size() - dice.below(3)));
  return chunk;
}

TEST(DirectCsv, GivesWhatTheTapeGives) {
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
    Dice dice(seed);
    const char mark = ".,?"[seed % 3];
    Schema schema = seed % 4 == 0 ? Schema() : expect_same(csv_chunk(dice, 1'000'000, mark), {});
    for (const std::size_t calm : {300, 30})
      schema = expect_same(csv_chunk(dice, calm, mark), schema);
  }
}

Schema schema_of(const Chunk& chunk) { return decode(chunk, {}, /*may_be_direct=*/false).schema; }

/// The two tests above would also pass if no record were direct.
TEST(DirectWriters, TakeEveryOrdinaryRecord) {
  if (widest_vectors() < Vectors::kAvx2) GTEST_SKIP() << "this processor has no direct writers";
  Chunk json;
  json.set_text(R"({"a":1,"b":[0.30000000000000004,1e-7],"c":{"d":"x\u00e9\n"},"e":"2031-03-04"}
                   { "e": null, "a": -2, "b": [] })");
  Schema schema = schema_of(json);
  RowWriter writer;
  writer.follow(schema.root, /*reindex=*/false);
  JsonFramer framer(json.text, {}, Limits().max_nesting, /*complete=*/true);
  DirectJsonWriter json_writer(json.text, {});
  while (!json_writer.write(framer, writer).is_blocked) {
  }
  EXPECT_EQ(writer.rows(), 2);

  const CsvShape shape{.columns = {{"a"}, {"b"}, {"c"}}, .notations = {3, {.decimal_mark = '.'}}};
  Chunk csv{.content = std::make_shared<const CsvShape>(shape)};
  csv.set_text("1,2.5,\"x\"\"\ny\"\r\n\"2\",NA,\n");
  schema = schema_of(csv);
  writer = {};
  writer.follow(schema.root, /*reindex=*/false);
  const Asides asides(shape);
  EXPECT_EQ(DirectCsvWriter(shape, asides).write(csv.text, writer).records, 2);
}

}  // namespace
}  // namespace skippr
