// What the CCU's classes share.
#pragma once

#include <cstdint>
#include <exception>
#include <string>

#include "ccu_primitives_impl.h"

namespace AscendC {
namespace ccu {
namespace detail {

// Constructors and operators throw it, as they cannot return a result.
class CcuException : public std::exception {
 public:
  CcuException(CcuResult result, const char* text)
      : result_(result),
        text_(std::string(text != nullptr ? text : "a CCU call") + " gives " +
              std::to_string(result)) {}

  const char* what() const noexcept override { return text_.c_str(); }
  CcuResult code() const noexcept { return result_; }

 private:
  CcuResult result_;
  std::string text_;
};

inline void Require(CcuResult result, const char* text = nullptr) {
  if (result != CCU_SUCCESS) throw CcuException(result, text);
}

// Makes an object for a resource that exists already.
struct Existing {
  uint64_t handle;
};

// An operation on registers, which is traced when it is assigned to a `Target`.
template <typename Target, typename Right = uint64_t>
struct Expression {
  CcuResult (*trace)(uint64_t result, uint64_t left, Right right);
  uint64_t left;
  Right right;

  void AssignTo(uint64_t result) const { Require(trace(result, left, right)); }
};

}  // namespace detail
}  // namespace ccu
}  // namespace AscendC

#define CCU_THROW_IF_FAILED(result, text) ::AscendC::ccu::detail::Require((result), (text))
