#include "sources/stdin/stdin_source.h"

#include <vector>

#include <unistd.h>

#include "base/error.h"
#include "connector/source.h"
#include "sources/common/file_rules.h"
#include "sources/stdin/spool.h"

namespace skippr {
namespace {

class StdinSource final : public Source {
 public:
  StdinSource(const Options& options, const ConnectorContext& context)
      : rules_(FileRules::for_one_input(options, context.pipeline)),
        read_ahead_bytes_(context.read_ahead_bytes) {}

  const FileRules& rules() const override { return rules_; }

  bool is_read_once() const override { return true; }

  std::vector<SourceFile> list(const std::stop_token& stop,
                               const RecallPositions& /*recall*/) override {
    if (::isatty(STDIN_FILENO) != 0) {
      throw Error(ErrorKind::kSource, "the Stdin source has nothing piped into it",
                  "Run it as in `cat rides.json | skipprd sync --once`.");
    }
    spool_ = std::make_shared<Spool>(stop);
    const std::int64_t size = spool_->copy_until(read_ahead_bytes_ + 1);
    if (size == 0) return {};
    return {{.uri = "stdin", .stream = rules_.stream_of({}), .size = size}};
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const SourceFile& /*file*/) override {
    return spool_;
  }

 private:
  FileRules rules_;
  std::int64_t read_ahead_bytes_;
  std::shared_ptr<Spool> spool_;
};

std::unique_ptr<Source> make(const Options& options, const ConnectorContext& context) {
  return std::make_unique<StdinSource>(options, context);
}

}  // namespace

Connector stdin_source() {
  return {.spec = {.plugin = "Stdin",
                   .role = ConnectorRole::kDataSource,
                   .help = "One file on standard input, committed whole when it ends.",
                   .options = with_format_options({})},
          .make_source = make};
}

}  // namespace skippr
