#include "sources/stdin/stdin_source.h"

#include <cerrno>
#include <cstdlib>
#include <vector>

#include <arrow/io/file.h>
#include <fcntl.h>
#include <poll.h>

#include "base/stop.h"
#include "connector/source.h"
#include "io/arrow_status.h"
#include "io/descriptor.h"

namespace skippr {
namespace {

/// A file with no name, which goes when its last descriptor does.
Descriptor make_spool() {
  std::string name = std::filesystem::temp_directory_path() / "skippr-stdin-XXXXXX";
  Descriptor spool(::mkostemp(name.data(), O_CLOEXEC));
  if (!spool) throw_system_error("create", name);
  ::unlink(name.c_str());
  return spool;
}

int duplicate(const Descriptor& fd) { return ::fcntl(fd.get(), F_DUPFD_CLOEXEC, 0); }

/// The input is first copied to a temporary file, because the sample reads its start twice and
/// Parquet is read from the end.
class StdinSource final : public Source {
 public:
  StdinSource(const Options& options, const ConnectorContext& context)
      : rules_(options, context.pipeline) {}

  const FileRules& rules() const override { return rules_; }

  bool is_read_once() const override { return true; }

  std::vector<SourceFile> list(const std::stop_token& stop) override {
    if (::isatty(STDIN_FILENO) != 0) {
      throw Error(ErrorKind::kSource, "the Stdin source has nothing piped into it",
                  "Run it as in `cat rides.json | skipprd sync --once`.");
    }
    spool_ = make_spool();
    const std::int64_t size = copy_input(stop);
    if (size == 0) return {};
    return {{.uri = "stdin", .stream = rules_.stream_of(""), .size = size}};
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const SourceFile& /*file*/) override {
    return check(arrow::io::ReadableFile::Open(duplicate(spool_)), "read standard input");
  }

 private:
  std::int64_t copy_input(const std::stop_token& stop) const {
    constexpr std::string_view kAction = "copy standard input to the temporary folder";
    constexpr int kPollMillis = 100;
    const auto output = check(arrow::io::FileOutputStream::Open(duplicate(spool_)), kAction);
    std::vector<char> block(1 << 20);
    for (std::int64_t size = 0;;) {
      throw_if_stopped(stop);
      pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
      if (::poll(&input, 1, kPollMillis) <= 0) continue;
      const ssize_t count = ::read(STDIN_FILENO, block.data(), block.size());
      if (count == 0) return size;
      if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
      if (count < 0) throw_system_error("read", "standard input");
      check(output->Write(block.data(), count), kAction);
      size += count;
    }
  }

  FileRules rules_;
  Descriptor spool_;
};

std::unique_ptr<Source> make(const Options& options, const ConnectorContext& context) {
  return std::make_unique<StdinSource>(options, context);
}

}  // namespace

Connector stdin_source() {
  return {.spec = {.plugin = "Stdin",
                   .role = ConnectorRole::kDataSource,
                   .help = "JSON, CSV or Parquet on standard input, committed whole when it ends.",
                   .options = with_file_options({})},
          .make_source = make};
}

}  // namespace skippr
