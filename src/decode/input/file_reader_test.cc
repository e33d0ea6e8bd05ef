#include "decode/input/file_reader.h"

#include <array>
#include <random>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "decode/formats/json_parser.h"
#include "decode/values/render.h"

namespace skippr {
namespace {

struct Transcript final : RecordSink {
  void accept(const Node& record, std::string_view /*raw*/) override {
    lines.push_back(to_json(record));
  }
  void reject(Failure /*failure*/, std::string_view raw) override {
    lines.push_back("bad " + std::string(raw));
  }
  void declare(const Node& /*specimen*/) override {}

  std::vector<std::string> lines;
};

std::vector<std::string> records(const std::string& content, const std::string& format,
                                 std::size_t chunk_bytes) {
  const ReadOptions options{.format = format, .csv = {.delimiter = ',', .skip_rows = 0}};
  const auto file = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(content));
  const auto reader = open_file_reader({file, "file", options, {}});
  Transcript transcript;
  try {
    while (const auto chunk = reader->next(chunk_bytes)) parse_chunk(*chunk, {}, transcript);
  } catch (const Error& error) {
    transcript.lines.push_back(error.message());
  }
  return transcript.lines;
}

/// Random runs of `pieces` are mostly malformed, which is where two ways of cutting could differ.
void expect_cuts_not_to_matter(const std::string& format, const std::string& head,
                               std::span<const char* const> pieces) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (int round = 0; round < 3000; ++round) {
    std::string content = head;
    for (auto count = random() % 24; count > 0; --count)
      content += pieces[random() % pieces.size()];
    const auto whole = records(content, format, 1 << 20);
    ASSERT_EQ(records(content, format, 1 + random() % 12), whole) << content;
  }
}

constexpr std::array kJsonPieces = {R"({"a":1})", R"({"a":1})", "\n", "\n", "\r\n",   R"({"b":)",
                                    R"({"c":[)",  "{",          "}",  "[",  "]",      ",",
                                    "\"",         "\\",         "  ", "2",  R"("s")", ":"};

TEST(FileReader, JsonRecordsDoNotDependOnWhereTheFileIsCut) {
  expect_cuts_not_to_matter("json", "{}\n", kJsonPieces);
}

TEST(FileReader, NorDoTheElementsOfAnArray) {
  expect_cuts_not_to_matter("json", "[{},", kJsonPieces);
}

TEST(FileReader, NorDoCsvRows) {
  constexpr std::array kPieces = {"a",  ",",  ",",    "\n", "\n",   "\r\n",
                                  "\r", "\"", "\"\"", " ",  "\"x\""};
  expect_cuts_not_to_matter("csv", "p,q\n", kPieces);
}

TEST(JsonParser, AcceptsExactlyWhatSimdjsonsOwnParserDoes) {
  constexpr std::array kPieces = {"\"k\":", "\"k\":",  "\"k\"",   "{", "}",  "[",      "]",
                                  ",",      ",",       ":",       " ", "1",  "-0.5e1", "true",
                                  "null",   "\"\\n\"", "\"\\x\"", "x", "\"", "\f"};
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): repeatable
  int valid = 0;
  for (int round = 0; round < 200'000; ++round) {
    std::string text = "{\"k\":";
    for (auto count = random() % 8; count > 0; --count) text += kPieces[random() % kPieces.size()];
    Chunk chunk;
    chunk.set_text(text += '}');
    Transcript transcript;
    parse_chunk(chunk, {}, transcript);
    const bool accepted = transcript.lines.size() == 1 && !transcript.lines[0].starts_with("bad");
    ASSERT_EQ(accepted, is_json(text)) << text;
    valid += accepted ? 1 : 0;
  }
  EXPECT_GT(valid, 1000);
}

}  // namespace
}  // namespace skippr
