// Linked into every program of a sanitizer's preset. Tests give their children a clean environment
// and often kill them, so a report must go to a file, where scripts/test finds it.
#define ROOTWARD_SANITIZER_OPTIONS \
  "log_path=\"" ROOTWARD_SANITIZER_REPORTS "/report\":log_exe_name=1"

extern "C" {
const char* __asan_default_options() {
  return ROOTWARD_SANITIZER_OPTIONS;
}
const char* __ubsan_default_options() {
  return ROOTWARD_SANITIZER_OPTIONS ":print_stacktrace=1";
}
const char* __tsan_default_options() {
  return ROOTWARD_SANITIZER_OPTIONS;
}
}
