#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "decode/formats/chunk.h"

namespace skippr {

/// A distinct key for each name in JsonShape::header.
std::vector<std::string> json_row_keys(std::span<const std::string> header);

/// Turns the records that are arrays into objects, and passes all on to another sink.
class JsonRowKeyer final : public RecordSink {
 public:
  /// `header` is as in JsonShape. The arguments must outlive the keyer.
  JsonRowKeyer(std::span<const std::string> header, RecordSink& sink)
      : header_(header), keys_(json_row_keys(header)), sink_(sink) {}

  void accept(const Node& record, std::string_view raw) override;
  void reject(Failure failure, std::string_view raw) override;
  void declare(const Node& specimen) override { sink_.declare(specimen); }

 private:
  bool repeats_header(const Node& row) const;

  std::span<const std::string> header_;
  std::vector<std::string> keys_;
  RecordSink& sink_;
  Tape tape_;
};

}  // namespace skippr
