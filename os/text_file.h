// Reads the small text files under /proc and /sys. It uses the C library alone, so that a preload brings no C++ runtime
// into its host.
#pragma once

#include <pthread.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace bfblas {

// A file that is missing, or that there is no memory to read, has no lines.
class TextFile {
 public:
  // The path is given as to printf.
  [[gnu::format(printf, 2, 3)]] explicit TextFile(const char* format,
                                                  ...) {  // NOLINT(modernize-avoid-variadic-functions)
    char path[1024];
    std::va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    // A call must not end halfway because it had a file to read.
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
    file_ = std::fopen(path, "re");
  }
  ~TextFile() {
    std::free(line_);
    if (file_) std::fclose(file_);
    pthread_setcancelstate(cancel_state_, nullptr);
  }
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;

  // The next line without its newline, valid until the next call, or null at the end.
  char* next_line() {
    const auto length = file_ ? getline(&line_, &capacity_, file_) : -1;
    if (length <= 0) return nullptr;
    if (line_[length - 1] == '\n') line_[length - 1] = '\0';
    return line_;
  }

  // The number that the next line starts with, or 0.
  long long number() {
    const char* line = next_line();
    return line ? std::strtoll(line, nullptr, 10) : 0;
  }

  // Calls visit(number) for each member of a list such as "0-3,8".
  template <class Visit>
  void for_each_listed(Visit visit) {
    for (char* next = next_line(); next && *next >= '0' && *next <= '9'; next += *next == ',') {
      const long first = std::strtol(next, &next, 10);
      const long last = *next == '-' ? std::strtol(next + 1, &next, 10) : first;
      for (long member = first; member <= last; ++member) visit(static_cast<int>(member));
    }
  }

 private:
  std::FILE* file_;
  char* line_ = nullptr;
  std::size_t capacity_ = 0;
  int cancel_state_ = 0;
};

}  // namespace bfblas
