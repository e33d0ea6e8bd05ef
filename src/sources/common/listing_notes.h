#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "sources/common/listing.h"

namespace skippr {

/// Tells the user what a listing has skipped, and how it fits `tables`. It repeats nothing that was
/// so in the listing before.
class ListingNotes {
 public:
  explicit ListingNotes(Logger log) : log_(std::move(log)) {}

  /// Also gives a fault to each file that an unused entry nearly matches.
  void review(Listing& listing, const FileRules& rules);

  bool has_skipped(const std::string& key) const { return skipped_.contains(key); }

 private:
  using Names = std::set<std::string>;

  void review_tables(std::vector<SourceFile>& files, const FileRules& rules);

  /// Replaces `noted`, and returns the names that it did not have.
  static std::vector<std::string> news(Names& noted, Names now);

  Logger log_;
  Names skipped_;
  Names unrouted_;
  Names unused_entries_;
};

}  // namespace skippr
