#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connector/sink.h"
#include "sinks/sql/database.h"

namespace skippr {
class ParquetReader;
}

namespace skippr::warehouse {

/// Stands for a row's position in its load. No segment has such a column.
const Field& position_field();

/// `rows` as a page of `columns`, which are found by field id.
Page make_page(const arrow::RecordBatch& rows, std::span<const Column> columns,
               std::int64_t first_position);

/// Reads segments from first to last. The arguments must outlive it.
class PageReader {
 public:
  PageReader(const Delivery& delivery, std::span<const Segment> segments,
             std::span<const Column> columns);
  ~PageReader();

  std::optional<Page> next();

 private:
  const Delivery& delivery_;
  std::span<const Segment> unopened_;
  std::span<const Column> columns_;
  std::unique_ptr<ParquetReader> reader_;
  std::int64_t position_ = 0;
};

/// What is wrong with a value of text, JSON or bytes, or with such an element of a native list.
/// Empty if nothing is.
using Screen = std::function<std::string_view(Kind, std::string_view value)>;

/// The runs of rows in `page` that are not among `copy.rejections`, which first gains those that
/// fail `screen`.
std::vector<std::shared_ptr<arrow::RecordBatch>> screened(const Page& page, const Copy& copy,
                                                          const Screen& screen);

}  // namespace skippr::warehouse
