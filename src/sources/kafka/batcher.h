#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "connector/intake.h"
#include "sources/kafka/row_buffer.h"

namespace skippr::kafka {

/// Hands the intake one partition's plain records and deadletters, and counts what is filtered.
class Batcher {
 public:
  Batcher(Intake& intake, Origin origin) : intake_(intake), origin_(std::move(origin)) {}

  void add_json(std::int64_t offset, std::string_view object) {
    if (!rows_.has_room_for(nullptr)) flush();
    rows_.add_json(offset, object);
  }

  void reject(std::int64_t offset, std::string_view record, Failure failure) {
    intake_.reject(origin_, offset, std::string(record), std::move(failure));
  }

  /// Counts a message that makes no record.
  void skip() { ++skipped_; }

  void flush() {
    if (skipped_ > 0) intake_.skip(std::exchange(skipped_, 0));
    if (!rows_.is_empty()) intake_.add(origin_, rows_.take());
  }

 private:
  Intake& intake_;
  Origin origin_;
  RowBuffer rows_;
  std::int64_t skipped_ = 0;
};

}  // namespace skippr::kafka
