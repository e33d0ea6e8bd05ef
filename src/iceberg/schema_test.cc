#include "iceberg/schema.h"

#include <gtest/gtest.h>

#include "testing/errors.h"

namespace skippr::iceberg {
namespace {

using testing::fails_with;

TEST(Type, NamesRoundTrip) {
  for (const char* name :
       {"boolean", "int", "long", "float", "double", "decimal(38, 10)", "date", "time", "timestamp",
        "timestamptz", "string", "uuid", "fixed[16]", "binary", "struct", "list", "map"}) {
    EXPECT_EQ(to_string(parse_type(name)), name);
  }
  EXPECT_EQ(parse_type("decimal(9,2)"), (Type{TypeId::kDecimal, 9, 2}));
  EXPECT_EQ(parse_type("timestamptz").id, TypeId::kTimestampTz);
}

TEST(Type, RefusesWhatVersion2Lacks) {
  for (const char* name : {"", "timestamp_ns", "variant", "decimal", "decimal()", "decimal(9)",
                           "decimal(39, 0)", "decimal(9, -1)", "fixed", "fixed[0]", "fixed[1x]"}) {
    EXPECT_THAT([&] { parse_type(name); }, fails_with(ErrorKind::kConfig, "has no type")) << name;
  }
}

TEST(Type, PromotesOnlyAsTheSpecAllows) {
  const auto promotes = [](const char* from, const char* to) {
    return can_promote(parse_type(from), parse_type(to));
  };
  EXPECT_TRUE(promotes("int", "long"));
  EXPECT_TRUE(promotes("float", "double"));
  EXPECT_TRUE(promotes("decimal(9, 2)", "decimal(20, 2)"));
  EXPECT_FALSE(promotes("long", "int"));
  EXPECT_FALSE(promotes("long", "double"));
  EXPECT_FALSE(promotes("date", "timestamp"));
  EXPECT_FALSE(promotes("decimal(9, 2)", "decimal(20, 3)"));
  EXPECT_FALSE(promotes("decimal(9, 2)", "decimal(8, 2)"));
  EXPECT_FALSE(promotes("fixed[4]", "fixed[8]"));
}

}  // namespace
}  // namespace skippr::iceberg
