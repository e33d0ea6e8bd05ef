#include "io/arrow_status.h"

#include <fmt/format.h>

namespace skippr {
namespace {

class ErrorDetail final : public arrow::StatusDetail {
 public:
  explicit ErrorDetail(Error error) : error_(std::move(error)) {}

  const char* type_id() const override { return "skippr::Error"; }
  std::string ToString() const override { return error_.hint(); }
  const Error& error() const { return error_; }

 private:
  Error error_;
};

}  // namespace

arrow::Status to_status(const Error& error) {
  return {arrow::StatusCode::IOError, error.message(), std::make_shared<ErrorDetail>(error)};
}

void check(const arrow::Status& status, std::string_view action, ErrorKind otherwise) {
  if (status.ok()) return;
  if (const auto* detail = dynamic_cast<const ErrorDetail*>(status.detail().get())) {
    throw Error(detail->error());
  }
  const bool transient = status.IsIOError() || status.IsOutOfMemory();
  throw Error(transient ? ErrorKind::kRetryable : otherwise,
              fmt::format("cannot {}: {}", action, status.message()));
}

}  // namespace skippr
