#include "engine/inspect/compare/digest_set.h"

#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

namespace skippr {
namespace {

std::vector<KeyMismatch> mismatches_between(const DigestSet& source, const DigestSet& mirror) {
  std::vector<KeyMismatch> found;
  source.compare(mirror, [&](const KeyMismatch& each) { found.push_back(each); });
  return found;
}

TEST(DigestSet, CountsTheCopiesOfARowWithoutListingThem) {
  DigestSet source(0);
  DigestSet mirror(0);
  source.add(std::vector(100'000, RowDigest{7, 7, /*origin=*/1}));
  source.add(std::vector(50'000, RowDigest{7, 7, /*origin=*/2}));
  mirror.add(std::vector(70'000, RowDigest{7, 7}));

  const auto found = mismatches_between(source, mirror);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].matched.size(), 2);
  EXPECT_EQ(count_rows(found[0].matched), 70'000);
  ASSERT_EQ(found[0].only_source.size(), 1);
  EXPECT_EQ(found[0].only_source[0].last.origin, 1);
  EXPECT_EQ(found[0].only_source[0].count, 80'000);
  EXPECT_TRUE(found[0].only_mirror.empty());
}

TEST(DigestSet, MatchesTheLastOfEqualRows) {
  DigestSet source(0);
  DigestSet mirror(0);
  source.add(std::vector<RowDigest>{{1, 5}, {1, 5}, {1, 4}, {1, 5}});
  mirror.add(std::vector<RowDigest>{{1, 5}, {1, 6}});

  const auto found = mismatches_between(source, mirror);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].matched.at(0).last.place, 3);
  EXPECT_EQ(found[0].only_source.at(0).last.place, 1);
  EXPECT_EQ(found[0].only_source.at(1).last.place, 2);
  EXPECT_EQ(count_rows(found[0].only_source), 3);
  EXPECT_EQ(found[0].only_mirror.at(0).last.values, 6);
}

}  // namespace
}  // namespace skippr
