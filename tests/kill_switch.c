// Preloaded into skipprd, this sends it the signal KILL_SWITCH_SIGNAL at a chosen point of its
// work, however slowly the machine runs it.
//
// It counts the calls that change a file or send to a server, and notes each in KILL_SWITCH_TRACE
// as "<microseconds> <call> <path>". Just before call number KILL_SWITCH_CALL it sets a timer of
// KILL_SWITCH_DELAY microseconds, or sends it at once if that is 0.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int trace;
static long fatal_call;
static long delay_us;
static int signal_number;
static atomic_long calls;

__attribute__((constructor)) static void read_settings(void) {
  trace = open(getenv("KILL_SWITCH_TRACE"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
  fatal_call = atol(getenv("KILL_SWITCH_CALL"));
  delay_us = atol(getenv("KILL_SWITCH_DELAY"));
  signal_number = atoi(getenv("KILL_SWITCH_SIGNAL"));
}

static void pull(void) {
  if (delay_us == 0) {
    (void)raise(signal_number);
    return;
  }
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal_number};
  const struct itimerspec delay = {.it_value = {delay_us / 1000000, delay_us % 1000000 * 1000}};
  timer_t timer;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &delay, NULL)) {
    abort();
  }
}

static void count(const char* call, const char* path) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  char line[PATH_MAX + 64];
  const int length = snprintf(line, sizeof line, "%ld %s %.*s\n",
                              now.tv_sec * 1000000 + now.tv_nsec / 1000, call, PATH_MAX, path);
  syscall(SYS_write, trace, line, length);
  if (++calls == fatal_call) pull();
}

// Pipes and the like only wake threads or carry messages.
static void count_if_file(const char* call, int descriptor) {
  const int saved = errno;
  char name[32];
  char path[PATH_MAX] = "";
  snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
  if (readlink(name, path, sizeof path - 1) > 0 && path[0] == '/') count(call, path);
  errno = saved;
}

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

ssize_t write(int file, const void* bytes, size_t size) {
  count_if_file("write", file);
  return REAL(write)(file, bytes, size);
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  count_if_file("write", file);
  return REAL(pwrite64)(file, bytes, size, offset);
}

int fsync(int file) {
  count_if_file("sync", file);
  return REAL(fsync)(file);
}

int fdatasync(int file) {
  count_if_file("sync", file);
  return REAL(fdatasync)(file);
}

int rename(const char* from, const char* to) {
  count("rename", to);
  return REAL(rename)(from, to);
}

int link(const char* from, const char* to) {
  count("link", to);
  return REAL(link)(from, to);
}

int unlink(const char* path) {
  count("remove", path);
  return REAL(unlink)(path);
}

// What follows an HTTP request's first line is noted under that line too.
ssize_t send(int socket, const void* bytes, size_t size, int flags) {
  static __thread int request_socket = -1;
  static __thread char request[256];
  const char* end = memmem(bytes, size, " HTTP/1.1\r\n", 11);
  if (end) {
    request_socket = socket;
    snprintf(request, sizeof request, "%.*s", (int)(end - (const char*)bytes), (const char*)bytes);
  }
  count("send", socket == request_socket ? request : "server");
  return REAL(send)(socket, bytes, size, flags);
}
