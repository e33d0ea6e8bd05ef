#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>

#include <arrow/record_batch.h>

#include "connector/sink.h"
#include "parquet/reader.h"

namespace skippr::plugin {

/// A batch's rows in the shape that SkipprBatch::rows promises. Both arguments must outlive it.
class BatchRows final : public arrow::RecordBatchReader {
 public:
  BatchRows(const Delivery& delivery, const Batch& batch, std::uint32_t text_types);

  std::shared_ptr<arrow::Schema> schema() const override { return shown_; }
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* rows) override;

  /// No exception can pass through the plugin, so what ReadNext() met is thrown here.
  void rethrow() const;

  bool is_exhausted() const { return !reader_ && unread_.empty(); }

 private:
  std::shared_ptr<arrow::RecordBatch> next();
  std::shared_ptr<arrow::RecordBatch> shape(const arrow::RecordBatch& rows) const;

  const Delivery& delivery_;
  const Batch& batch_;
  std::shared_ptr<arrow::Schema> stored_;
  std::shared_ptr<arrow::Schema> shown_;
  std::span<const Segment> unread_;
  std::optional<ParquetReader> reader_;
  std::exception_ptr failure_;
};

}  // namespace skippr::plugin
