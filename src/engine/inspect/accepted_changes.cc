#include "engine/inspect/accepted_changes.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "wal/journal_store.h"

namespace skippr {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kFile = "accepted.json";

}  // namespace

std::vector<Discrepancy> read_accepted(const WalFolder& folder) try {
  std::vector<Discrepancy> changes;
  for (const Json& item : Json::parse(folder.journal_store().read(kFile).value_or("[]"))) {
    const CommitRange commits{item.at("first_commit"), item.at("last_commit")};
    changes.push_back({.table = item.at("table"),
                       .commits = commits,
                       .rows = item.at("rows"),
                       .key = item.at("key")});
  }
  return changes;
} catch (const Json::exception&) {
  throw Error(ErrorKind::kCorruptState,
              fmt::format("{} is damaged, beside {}", kFile, folder.journal_store().location()),
              "Remove it, and accept the changes again.");
}

void write_accepted(const WalFolder& folder, std::span<const Discrepancy> changes) {
  Json list = Json::array();
  for (const Discrepancy& change : changes) {
    list.push_back({{"table", change.table},
                    {"first_commit", change.commits.first},
                    {"last_commit", change.commits.last},
                    {"rows", change.rows},
                    {"key", change.key}});
  }
  folder.journal_store().write(kFile, list.dump(1) + '\n');
}

}  // namespace skippr
