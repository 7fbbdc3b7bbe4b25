// What the environment tells the stand-in: its cards, and which calls fail.
#include "driver.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace stand_in {
namespace {

[[noreturn]] void refuse(const char *name) {
  fprintf(stderr, "stand-in driver: cannot use %s=%s\n", name, getenv(name));
  abort();
}

struct Failure {
  char call[64] = "";
  int code = SUCCESS;
  long use = 1;
  bool lasts = true;
};

// CALL:CODE, CALL:CODE:N or CALL:CODE:N+
Failure read_failure() {
  Failure failure;
  const char *text = getenv("STAND_IN_FAIL");
  if (text == nullptr)
    return failure;
  int fields = sscanf(text, "%63[^:]:%d:%ld", failure.call, &failure.code, &failure.use);
  if (fields < 2)
    refuse("STAND_IN_FAIL");
  failure.lasts = fields == 2 || text[strlen(text) - 1] == '+';
  return failure;
}

FILE *open_log() {
  const char *path = getenv("STAND_IN_LOG");
  FILE *log = path == nullptr ? nullptr : fopen(path, "w");
  if (path != nullptr && log == nullptr)
    refuse("STAND_IN_LOG");
  return log;
}

} // namespace

long setting(const char *name, long otherwise, int card) {
  const char *text = getenv(name);
  if (text == nullptr)
    return otherwise;
  for (; card > 0 && strchr(text, ',') != nullptr; card--)
    text = strchr(text, ',') + 1;
  char *end;
  long number = strtol(text, &end, 10);
  if (end == text || (*end != '\0' && *end != ','))
    refuse(name);
  return number;
}

int planned_status(const char *call) {
  static const Failure failure = read_failure();
  static FILE *const log = open_log();
  static long uses;
  int status = SUCCESS;
  if (strcmp(failure.call, call) == 0 || strcmp(failure.call, "any") == 0) {
    uses++;
    if (uses == failure.use || (uses > failure.use && failure.lasts))
      status = failure.code;
  }
  if (log != nullptr) {
    fprintf(log, "%s %d\n", call, status);
    fflush(log);
  }
  return status;
}

} // namespace stand_in
