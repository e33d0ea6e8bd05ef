#include "simulation/scenario.h"

#include <array>
#include <ranges>
#include <utility>

namespace skippr::simulation {

Scenario::Scenario(std::string scenario_name, Target scenario_target, Policy policy)
    : name(std::move(scenario_name)), target(scenario_target), policy_(policy) {
  constexpr std::array kNames = {"append", "merge_by_key", "replace_partition", "replace_table"};
  set("write_policy", kNames.at(std::to_underlying(policy)));
  if (policy == Policy::kMergeByKey) set("primary_key", "[id]");
  if (policy == Policy::kReplacePartition) set("transform", "{batch_partition_fields: [part]}");
}

Scenario& Scenario::set(const std::string& key, std::string value) {
  next_.settings[key] = std::move(value);
  return *this;
}

Scenario& Scenario::commit_each_record() { return set("chunk_bytes", "1"); }

Scenario& Scenario::days_later(int days) {
  next_.days_later = days;
  return *this;
}

Scenario& Scenario::start_faults() {
  next_.gets_faults = true;
  return *this;
}

Scenario& Scenario::sync(const SourceFiles& files) {
  for (const auto& [file, records] : files) next_.files[file] = records;
  const auto records_of = [](const SourceFiles& some) {
    return some | std::views::values | std::views::join | std::ranges::to<Records>();
  };
  if (policy_ == Policy::kReplaceTable) {
    commit(records_of(next_.files));
  } else if (policy_ == Policy::kReplacePartition) {
    commit(records_of(files));
  } else {
    for (const auto& [file, records] : files) {
      if (file.ends_with(".gz") || !next_.settings.contains("chunk_bytes")) {
        commit(records);
      } else {
        for (const Record& record : records) commit({record});
      }
    }
  }
  return finish_step(Step::Action::kSync);
}

Scenario& Scenario::follow_files() {
  next_.follows_files = true;
  return *this;
}

Scenario& Scenario::rewrite(const SourceFiles& files) {
  Contents contents = next_.states.back();
  for (const auto& [file, records] : files) {
    for (const Record& old : next_.files.at(file)) contents.rows.erase(old.row);
    apply_commit(contents, records, policy_);
    next_.files[file] = records;
    if (records.empty()) next_.files.erase(file);
  }
  next_.states.push_back(std::move(contents));
  return finish_step(Step::Action::kSync);
}

Scenario& Scenario::serve(const std::vector<Records>& messages) {
  next_.sent_before = next_.messages.size();
  next_.messages.append_range(messages);
  for (const Records& message : messages) commit(message);
  return finish_step(Step::Action::kServe);
}

Scenario& Scenario::rename_column(const std::string& from, const std::string& to) {
  return alter("RENAME COLUMN " + from + " TO " + to, [&](Row& row) {
    if (const auto value = row.extract(from)) row[to] = value.mapped();
  });
}

Scenario& Scenario::make_column_text(const std::string& column) {
  return alter("ALTER COLUMN " + column + " TYPE VARCHAR", [&](Row& row) {
    if (row.contains(column)) row[column] = '"' + row[column] + '"';
  });
}

Scenario& Scenario::replay() {
  for (const Records& records : std::exchange(to_replay_, {})) commit(records);
  return finish_step(Step::Action::kReplay);
}

void Scenario::commit(const Records& records) {
  apply_commit(next_.states.emplace_back(Contents(next_.states.back())), records, policy_);
  Records mendable;
  for (const Record& record : records) {
    if (record.is_bad && !record.is_broken) mendable.emplace_back(record).is_bad = false;
  }
  if (!mendable.empty()) to_replay_.push_back(std::move(mendable));
}

Scenario& Scenario::alter(const std::string& clause, const std::function<void(Row&)>& change) {
  next_.statement = "ALTER TABLE t " + clause;
  ++next_.alterations;
  Contents altered{.deadletters = next_.states.back().deadletters};
  for (Row row : next_.states.back().rows) {
    change(row);
    altered.rows.insert(std::move(row));
  }
  next_.states.push_back(std::move(altered));
  return finish_step(Step::Action::kAlter);
}

Scenario& Scenario::finish_step(Step::Action action) {
  next_.action = action;
  steps.push_back(next_);
  next_.states = {steps.back().states.back()};
  next_.days_later = 0;
  return *this;
}

}  // namespace skippr::simulation
