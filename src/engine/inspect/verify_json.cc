#include <nlohmann/json.hpp>

#include "engine/inspect/verify.h"

namespace skippr {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(std::optional<std::int64_t> number) { return number ? Json(*number) : Json(); }
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describe(const RunReceipt& run) {
  const Receipt& receipt = run.receipt;
  return {{"first_commit", receipt.first_commit},
          {"last_commit", receipt.last_commit},
          {"began_at_ms", receipt.began_at_ms},
          {"ended_at_ms", receipt.ended_at_ms},
          {"summary", receipt.is_summary},
          {"read", receipt.counts.read},
          {"committed", receipt.counts.committed},
          {"deadlettered", receipt.counts.deadlettered},
          {"filtered", receipt.counts.filtered},
          {"delivered", run.delivered},
          {"pending", run.pending},
          {"discarded", run.discarded}};
}

Json describe(const VerifiedTable& table) {
  return {{"name", table.name},          {"where", or_null(table.where)},
          {"rows", or_null(table.rows)}, {"expected", or_null(table.expected)},
          {"rejected", table.rejected},  {"pending", table.pending}};
}

Json describe(const Discrepancy& discrepancy) {
  const auto& [first, last] = discrepancy.commits;
  return {{"table", or_null(discrepancy.table)},
          {"first_commit", last > 0 ? Json(first) : Json()},
          {"last_commit", last > 0 ? Json(last) : Json()},
          {"rows", discrepancy.rows},
          {"message", discrepancy.message},
          {"hint", discrepancy.hint}};
}

Json describe(const NamedRow& row) {
  Json key = Json::object();
  for (const auto& [column, value] : row.key) key[column] = value ? Json(*value) : Json();
  return {{"finding", name_of(row.finding)}, {"key", key}, {"columns", row.columns}};
}

Json describe(const NamedFile& file) {
  return {{"finding", name_of(file.finding)}, {"path", file.path}};
}

Json describe(const ComparedTable& table);

template <typename Item>
Json describe_all(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(describe(item));
  return list;
}

Json describe(const ComparedTable& table) {
  const ComparedRows& counts = table.counts;
  return {{"name", table.name},
          {"verdict", name_of(table.verdict)},
          {"equal", counts.equal},
          {"behind", counts.behind},
          {"deadlettered", counts.deadlettered},
          {"unchecked", counts.unchecked},
          {"changed", counts.changed},
          {"missing", counts.missing},
          {"extra", counts.extra},
          {"rows", describe_all(table.rows)},
          {"files", describe_all(table.files)},
          {"missing_columns", table.missing_columns},
          {"extra_columns", table.extra_columns},
          {"retyped_columns", table.retyped_columns},
          {"notes", table.notes}};
}

}  // namespace

std::string to_json(const Verification& verification) {
  Json json = {{"pipeline", verification.pipeline},
               {"ok", verification.ok()},
               {"runs", describe_all(verification.runs)},
               {"tables", describe_all(verification.tables)},
               {"discrepancies", describe_all(verification.discrepancies)},
               {"accepted", describe_all(verification.accepted)}};
  if (verification.compared) {
    json["compared"] = describe_all(*verification.compared);
    json["repaired"] = describe_all(verification.repaired);
  }
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace skippr
