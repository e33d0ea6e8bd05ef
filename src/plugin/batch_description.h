#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "connector/sink.h"
#include "plugin/skippr_plugin.h"

namespace skippr::plugin {

SkipprPolicy to_plugin(WritePolicy policy);
SkipprMarker to_plugin(const std::optional<Marker>& marker);
std::optional<Marker> from_plugin(const SkipprMarker& marker);

/// Owns all that a SkipprBatch points to, except its rows.
class BatchDescription {
 public:
  BatchDescription(const Delivery& delivery, const Batch& batch);
  BatchDescription(const BatchDescription&) = delete;
  BatchDescription& operator=(const BatchDescription&) = delete;

  SkipprBatch with(const std::optional<Marker>& previous, ArrowArrayStream& rows) const;

 private:
  const char* keep(std::string text);
  std::optional<SkipprValue> value_with_id(int id);

  const Delivery& delivery_;
  const Batch& batch_;
  std::vector<const Field*> fields_;
  std::deque<std::string> texts_;
  std::vector<SkipprColumn> columns_;
  std::vector<SkipprValue> key_;
  std::optional<SkipprValue> version_;
  std::vector<SkipprValue> partition_;
};

}  // namespace skippr::plugin
