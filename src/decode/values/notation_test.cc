#include "decode/values/notation.h"

#include <gtest/gtest.h>

namespace skippr {
namespace {

using Row = std::vector<std::string_view>;

NotationSurvey survey_of(char delimiter, const std::vector<Row>& rows) {
  NotationSurvey survey(rows.front().size(), delimiter, {});
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      survey.observe(column, row[column], /*quoted=*/row[column].contains(delimiter));
    }
  }
  return survey;
}

TEST(NotationSurvey, DoubtsLastUntilACellSettlesThem) {
  EXPECT_FALSE(survey_of(';', {{"7", "2031-03-04", "ash"}}).has_doubts());
  EXPECT_TRUE(survey_of(';', {{"1.250", "7"}}).has_doubts());
  EXPECT_FALSE(survey_of(';', {{"1.250", "7,5"}}).has_doubts());
  EXPECT_TRUE(survey_of(',', {{"03/04/2031"}}).has_doubts());
  EXPECT_FALSE(survey_of(',', {{"03/04/2031"}, {"03/14/2031"}}).has_doubts());
}

TEST(NotationSurvey, OnlyTextWithTwoReadingsCouldMatter) {
  const NotationSurvey whole_numbers = survey_of(',', {{"1", "2"}});
  EXPECT_FALSE(whole_numbers.could_matter("12,345\n6,7.5\n"));
  EXPECT_FALSE(whole_numbers.could_matter("12:00:00.123,10.200.3.4\n"));
  EXPECT_TRUE(whole_numbers.could_matter("1,2.345\n"));
  EXPECT_TRUE(whole_numbers.could_matter("1,\"2,345\"\n"));
  EXPECT_FALSE(survey_of(',', {{"1", "2.5"}}).could_matter("1,2.345\n"));
  EXPECT_TRUE(survey_of(',', {{"", "2.5"}}).could_matter("03/04/2031,1\n"));
}

TEST(Notation, ReadsBackFromItsText) {
  const auto notations = survey_of(';', {{"1.250", "7,5", "8,5", "25/03/2031"}}).conclude();
  EXPECT_EQ(notations_from_text(notations_to_text(notations)), notations);
  for (const char* damaged : {"59/2,d", "59/99999999999,d0000", "59/1,d0000x"}) {
    EXPECT_TRUE(notations_from_text(damaged).empty()) << damaged;
  }
}

TEST(Notation, GrowthContradictsOnlyWhatWasAssumed) {
  const auto grown = survey_of('|', {{"1.250"}, {"2,5"}}).conclude();
  EXPECT_TRUE(contradicts(survey_of('|', {{"1.250"}}).conclude(), grown));
  EXPECT_FALSE(contradicts(survey_of('|', {{"1250"}}).conclude(), grown));
}

}  // namespace
}  // namespace skippr
