#include "decode/vectors/search.h"

#include <algorithm>
#include <random>
#include <string>

#include <gtest/gtest.h>

#include "base/text.h"
#include "decode/formats/csv/cell_index.h"
#include "decode/formats/csv/scanner.h"

namespace skippr {
namespace {

/// Calls `check` with texts of these pieces, for each width that the processor has.
void for_random_texts(const std::vector<std::string>& pieces, auto check) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (int round = 0; round < 4000 && !testing::Test::HasFailure(); ++round) {
    std::string text;
    for (auto count = random() % 120; count > 0; --count) text += pieces[random() % pieces.size()];
    if (round % 2 == 0 && !text.empty()) text.erase(random() % text.size(), 1);
    for (const Vectors vectors : {Vectors::kSse2, Vectors::kAvx2, Vectors::kAvx512}) {
      if (vectors <= widest_vectors()) check(text, vectors);
    }
  }
}

TEST(Search, AgreesWithPlainLoops) {
  const auto check = [](std::string_view text, Vectors vectors) {
    EXPECT_EQ(count_character(text, '.', vectors), std::ranges::count(text, '.'));
    const std::size_t from = text.size() / 3;
    EXPECT_EQ(find_letters(text, "tota", from, vectors), ascii_lower(text).find("tota", from))
        << text;
    std::string shapes(text);
    std::ranges::replace(shapes, '9', '0');
    const std::size_t before = shapes.find("0.0", std::max(from, 1UZ) - 1);
    EXPECT_EQ(find_between_digits(text, '.', from, vectors),
              before == text.npos ? before : before + 1)
        << text;
  };
  for_random_texts({"0", "9", ".", "/", ":", "\xb0", "tO", "Ta", "t"}, check);
}

TEST(CellIndex, FindsTheCellsThatTheScannerFinds) {
  const CsvDialect dialect;
  std::size_t rows = 0;
  const auto check = [&](std::string_view text, Vectors vectors) {
    CellIndex index(dialect, 2, vectors);
    index.scan(text);
    rows += index.rows();
    CsvScanner scanner(text, dialect, /*complete=*/true);
    for (std::size_t at = 0; at < index.rows(); ++at) {
      const CsvRow& row = *scanner.next();
      ASSERT_TRUE(!row.malformed && row.cells.size() == 2) << text;
      for (const std::size_t column : {0, 1}) {
        const std::string quote = row.cells[column].quoted ? "\"" : "";
        ASSERT_EQ(index.column(column)[at], quote + std::string(row.cells[column].text) + quote);
      }
      ASSERT_EQ(index.start_of(at + 1), scanner.position());
    }
    const std::size_t regular = measure_regular_rows(text, dialect, vectors);
    while (scanner.position() < regular) ASSERT_FALSE(scanner.next()->malformed) << text;
    ASSERT_EQ(scanner.position(), regular) << text;
  };
  for_random_texts(
      {",\n", "a,b\r\n", "\"\",\"a\"\"\"\n", "\"a,\r\n\",\"\"\"\"\r\n", "abc,\"\r\"\n"}, check);
  EXPECT_GT(rows, 10'000);
}

}  // namespace
}  // namespace skippr
