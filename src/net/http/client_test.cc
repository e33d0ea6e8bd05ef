#include "net/http/client.h"

#include <array>
#include <cstdlib>
#include <functional>
#include <thread>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "io/descriptor.h"
#include "testing/errors.h"

namespace skippr::http {
namespace {

using testing::fails_with;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

/// A loopback port, which refuses connections until serve() is called.
class Http : public ::testing::Test {
 protected:
  Http() {
    ::setenv("no_proxy", "127.0.0.1", 1);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
    host = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
    url = "http://" + host;
  }

  /// Reads one request, which ends in `ending`, and hands the connection to `answer`.
  void serve(std::function<void(int)> answer, std::string ending = "\r\n\r\n") {
    ::listen(listener.get(), 1);
    server = std::jthread([this, answer = std::move(answer), ending = std::move(ending)] {
      const Descriptor connection(::accept(listener.get(), nullptr, nullptr));
      for (char c = 0; !received.ends_with(ending) && ::recv(connection.get(), &c, 1, 0) == 1;) {
        received += c;
      }
      answer(connection.get());
    });
  }

  static std::function<void(int)> reply(std::string bytes) {
    return [bytes = std::move(bytes)](int connection) {
      ::send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    };
  }

  static void wait_for_hangup(int connection) {
    char c = 0;
    ::recv(connection, &c, 1, 0);
  }

  Descriptor listener{::socket(AF_INET, SOCK_STREAM, 0)};
  std::string host;
  std::string url;
  std::string received;
  std::jthread server;
};

TEST_F(Http, SendsARequestAndReturnsAnyStatus) {
  serve(reply("HTTP/1.1 409 Conflict\r\nETag: a\r\nContent-Length: 2\r\n\r\nno"), "payload");
  const Response response = send(
      {.method = "PUT", .url = url + "/a%2Fb?c=1", .headers = {{"X-A", "1"}}, .body = "payload"});
  server.join();
  EXPECT_THAT(received, StartsWith("PUT /a%2Fb?c=1 HTTP/1.1\r\n"));
  EXPECT_THAT(received, HasSubstr("\r\nX-A: 1\r\n"));
  EXPECT_EQ(response.status, 409);
  EXPECT_EQ(response.header("etag"), "a");
  EXPECT_EQ(response.header("link"), std::nullopt);
  EXPECT_EQ(response.body, "no");
}

TEST_F(Http, FollowsNoRedirect) {
  serve(reply("HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 0\r\n\r\n"));
  EXPECT_EQ(send({.url = url}).header("Location"), "/next");
}

TEST_F(Http, LimitsTheReply) {
  serve(reply("HTTP/1.1 200 OK\r\n\r\n12345"));
  EXPECT_THAT([&] { send({.url = url, .max_response_bytes = 4}); },
              fails_with(ErrorKind::kConfig, "larger than"));
}

TEST_F(Http, AReplyThatIsCutShortFails) {
  serve(reply("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n123"));
  EXPECT_THAT([&] { send({.url = url}); }, fails_with(ErrorKind::kRetryable, host));
}

TEST_F(Http, ACommitIsUnknownOnlyOnceItIsConnected) {
  const Request commit{.method = "POST", .url = url, .is_commit = true};
  EXPECT_THAT([&] { send(commit); }, fails_with(ErrorKind::kRetryable, host));
  serve(reply(""));
  EXPECT_THAT([&] { send(commit); }, fails_with(ErrorKind::kOutcomeUnknown, host));
}

TEST_F(Http, StopsWhileTheServerIsSilent) {
  std::stop_source stop;
  serve([&](int connection) {
    stop.request_stop();
    wait_for_hangup(connection);
  });
  EXPECT_THAT([&] { send({.url = url}, stop.get_token()); },
              fails_with(ErrorKind::kInterrupted, "interrupted"));
  server.join();
}

TEST_F(Http, GivesUpOnASilentServer) {
  serve(wait_for_hangup);
  EXPECT_THAT([&] { send({.url = url, .stall_timeout = std::chrono::seconds(1)}); },
              fails_with(ErrorKind::kRetryable, "too slow"));
}

TEST_F(Http, ErrorsShowNoSecret) {
  const std::array<Request, 6> requests = {{
      {.url = "http://me:hunter2@" + host + "/hunter2?key=hunter2"},
      {.url = url + "/hunter2 b"},
      {.url = "ftp://me:hunter2@" + host},
      {.url = url, .headers = {{"Authorization", "hunter2\r\nX-B: 1"}}},
      {.url = url, .headers = {{"Authorization: hunter2", ""}}},
      {.method = "GET /", .url = url + "/hunter2"},
  }};
  for (const Request& request : requests) {
    EXPECT_THAT([&] { send(request); }, ThrowsMessage<Error>(Not(HasSubstr("hunter2"))));
    if (&request == requests.data()) continue;
    EXPECT_THAT([&] { send(request); }, fails_with(ErrorKind::kConfig, ""));
  }
}

TEST(HttpUrl, OriginAndEscape) {
  EXPECT_EQ(origin("HTTPS://me:pw@example.test:8443/a?b#c"), "https://example.test:8443");
  EXPECT_EQ(origin("example.test/a"), std::nullopt);
  EXPECT_EQ(origin("file:///a"), std::nullopt);
  EXPECT_EQ(escape("a b/é\x1f-._~"), "a%20b%2F%C3%A9%1F-._~");
  EXPECT_EQ(escape(""), "");
}

}  // namespace
}  // namespace skippr::http
