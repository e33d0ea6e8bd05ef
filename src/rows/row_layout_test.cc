#include "rows/row_layout.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <gtest/gtest.h>

#include "io/arrow_status.h"

namespace skippr {
namespace {

TEST(TimeOrdinal, RoundsDownBeforeTheEpoch) {
  const auto times = check(
      arrow::MakeArrayFromScalar(arrow::TimestampScalar(-1, arrow::TimeUnit::MICRO), 1), "make");
  using enum TimeUnit;
  for (const auto& [unit, text] :
       {std::pair{kYear, "1969"}, std::pair{kMonth, "1969-12"}, std::pair{kDay, "1969-12-31"},
        std::pair{kHour, "1969-12-31-23"}}) {
    EXPECT_EQ(time_ordinal(*times, 0, unit), -1);
    EXPECT_EQ(format_ordinal(-1, unit), text);
  }
}

TEST(PartitionFolder, EscapesWhatCouldBeAPathOrANull) {
  EXPECT_EQ(partition_folder("größe", "../é %"), "größe=..%2F%C3%A9%20%25");
  EXPECT_EQ(partition_folder("a/b", "NULL"), "a%2Fb=%4EULL");
  EXPECT_EQ(partition_folder("a", std::nullopt), "a=__HIVE_DEFAULT_PARTITION__");
  EXPECT_NE(partition_folder("a", "__HIVE_DEFAULT_PARTITION__"),
            partition_folder("a", std::nullopt));
}

TEST(PartitionFolder, KeepsLongValuesShortAndDistinct) {
  std::string text = std::string(99, 'a');
  for (int count = 0; count < 100; ++count) text += "😀";
  EXPECT_LE(partition_folder(text, text).size(), 255);
  EXPECT_NE(partition_folder("a", text + "1"), partition_folder("a", text + "2"));
}

}  // namespace
}  // namespace skippr
