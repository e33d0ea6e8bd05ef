#include "engine/service.h"

#include <chrono>

#include <gtest/gtest.h>

namespace skippr {
namespace {

TEST(ListingPause, FollowsTheCostOfAListingUpToTheQuietTimeOrAMinute) {
  using std::chrono::milliseconds, std::chrono::seconds, std::chrono::hours;
  EXPECT_EQ(listing_pause(milliseconds(200), hours(1)), seconds(10));
  EXPECT_EQ(listing_pause(milliseconds(200), seconds(7)), seconds(7));
  EXPECT_EQ(listing_pause(seconds(30), hours(1)), seconds(60));
}

}  // namespace
}  // namespace skippr
