// A program that uses this file gets an xerbla_, which records what it is told.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace bfblas::test {

// How reports_during writes one report.
std::string report(std::string_view name, int number);

// Every report made on this thread while `action` ran; empty if there was none.
std::string reports_during(const std::function<void()>& action);

}  // namespace bfblas::test
