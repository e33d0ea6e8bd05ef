#include "cli/read_commands.h"

#include <csignal>
#include <cstdio>
#include <iostream>

#include <unistd.h>

#include "base/text.h"

namespace skippr::cli {
namespace {

void run_statement(Invocation& invocation, const Config& config, const std::string& sql,
                   ResultFormat format) {
  const std::stop_token stop = invocation.interrupts.arm();
  const auto result =
      invocation.pipeline
          ? Session(config, *invocation.pipeline, invocation.runtime()).query(sql, stop)
          : Session::query_across(config, sql, invocation.runtime(), stop);
  write_result(*result, format);
}

/// Lines up to one that ends in a semicolon outside quotes, or nothing at the end of the input.
std::optional<std::string> read_statement(bool prompts) {
  std::string sql;
  char quote = 0;
  for (std::string line;;) {
    if (prompts) std::fputs(sql.empty() ? "skippr> " : "   ...> ", stderr);
    if (!std::getline(std::cin, line)) return sql.empty() ? std::nullopt : std::optional(sql);
    if (sql.empty() && (trim(line).empty() || trim(line).starts_with("--"))) continue;
    if (sql.empty() && (trim(line) == "exit" || trim(line) == "quit")) return std::nullopt;
    sql += line + '\n';
    for (std::size_t at = 0; at < line.size(); ++at) {
      if (quote == 0 && line.compare(at, 2, "--") == 0)
        line.resize(at);
      else if (line[at] == quote)
        quote = 0;
      else if (quote == 0 && (line[at] == '\'' || line[at] == '"'))
        quote = line[at];
    }
    if (quote == 0 && trim(line).ends_with(';')) return sql;
  }
}

}  // namespace

void show_df(Invocation& invocation, const std::optional<std::string>& name, ResultFormat format) {
  write_result(*invocation.session().df(name, invocation.interrupts.arm()), format);
}

bool run_query(Invocation& invocation, const std::optional<std::string>& sql, ResultFormat format) {
  const Config config = invocation.load_config();
  if (sql) {
    run_statement(invocation, config, *sql, format);
    return true;
  }
  const bool interactive = ::isatty(STDIN_FILENO) != 0;
  if (interactive) invocation.console.print("End each statement with a semicolon. Ctrl-D leaves.");
  bool all_worked = true;
  while (const auto statement = read_statement(interactive)) {
    try {
      run_statement(invocation, config, *statement, format);
    } catch (const Error& error) {
      const bool cancelled_by_hand = interactive && invocation.interrupts.signal() == SIGINT;
      if (error.kind() == ErrorKind::kInterrupted && !cancelled_by_hand) throw;
      invocation.console.print(error);
      all_worked = interactive;
    }
    invocation.interrupts.disarm();
  }
  return all_worked;
}

void show_schema(Invocation& invocation) {
  const Session session = invocation.session();
  const auto schemas = session.schemas();
  if (schemas.empty()) {
    invocation.console.print(
        fmt::format("{} has no schema yet; `skipprd discover` infers one", session.pipeline()));
  }
  for (const auto& [name, schema] : schemas) {
    write_output(
        fmt::format("{}.{}\n{}", printable(session.pipeline()), name, render_tree(schema)));
  }
}

}  // namespace skippr::cli
