#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "simulation/model.h"

namespace skippr::simulation {

enum class Target : std::uint8_t { kNoSink, kSqliteLake, kFolderLake, kFileSink };

/// The files of the source's folder, by name. One that ends in ".gz" is compressed.
using SourceFiles = std::map<std::string, Records>;

/// One command of a user, who repeats it until it succeeds.
struct Step {
  enum class Action : std::uint8_t { kSync, kServe, kAlter, kReplay };

  Action action = Action::kSync;
  /// Config keys of the pipeline and of `skippr`, with their values in YAML.
  std::map<std::string, std::string> settings;
  bool follows_files = false;
  int days_later = 0;
  bool gets_faults = false;

  SourceFiles files;
  /// For kServe: all that a sender has had to send, of which earlier steps took `sent_before`.
  std::vector<Records> messages;
  std::size_t sent_before = 0;
  /// For kAlter: the statement, and how many there have been with it.
  std::string statement;
  int alterations = 0;

  /// What a reader may see: the contents before the step, and then after each of its commits.
  std::vector<Contents> states = {Contents()};
};

/// The life of one pipeline, as a list of steps. Each member adds one, or says how the next goes.
class Scenario {
 public:
  Scenario(std::string scenario_name, Target scenario_target, Policy policy = Policy::kAppend);

  /// The source replaces and removes the rows of its files.
  Scenario& follow_files();
  Scenario& set(const std::string& key, std::string value);
  /// Has plain files commit record by record, and not file by file.
  Scenario& commit_each_record();
  /// Enough of them make upkeep expire snapshots, and delete what an earlier round let go.
  Scenario& days_later(int days);
  /// Every later step is tried with faults, except the last, which shows what they left.
  Scenario& start_faults();

  /// Adds or replaces files, and syncs once.
  Scenario& sync(const SourceFiles& files);
  /// Rewrites files, or deletes those that have no records, and syncs once to swap their rows.
  Scenario& rewrite(const SourceFiles& files);
  /// Syncs continuously until a sender has had each of its messages acknowledged.
  Scenario& serve(const std::vector<Records>& messages);
  Scenario& rename_column(const std::string& from, const std::string& to);
  Scenario& make_column_text(const std::string& column);
  /// Loads the deadletters that are not broken.
  Scenario& replay();

  std::string name;
  Target target;
  std::vector<Step> steps;

 private:
  void commit(const Records& records);
  Scenario& alter(const std::string& clause, const std::function<void(Row&)>& change);
  Scenario& finish_step(Step::Action action);

  Policy policy_;
  Step next_;
  /// By commit.
  std::vector<Records> to_replay_;
};

std::vector<Scenario> all_scenarios();

}  // namespace skippr::simulation
