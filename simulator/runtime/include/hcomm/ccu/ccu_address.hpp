// A register for a device address.
#pragma once

#include "ccu_variable.hpp"

namespace AscendC {
namespace ccu {

class Address final {
 public:
  Address() { detail::Require(CcuAddressAlloc(&handle)); }
  explicit Address(detail::Existing existing) : handle(existing.handle) {}
  Address(const Address&) = default;
  Address(Address&&) = default;

  void operator=(Address&& other) noexcept { handle = other.handle; }
  void operator=(const Address& other) const {
    detail::Require(CcuAddressAssignAddr(handle, other.handle));
  }
  void operator=(const Variable& value) const {
    detail::Require(CcuAddressAssignVar(handle, value.handle));
  }
  void operator=(uint64_t value) const { detail::Require(CcuAddressAssignImm(handle, value)); }
  template <typename Right>
  void operator=(detail::Expression<Address, Right> expression) const {
    expression.AssignTo(handle);
  }

  detail::Expression<Address> operator+(const Address& right) const {
    return {CcuAddressAddAddrToAddr, handle, right.handle};
  }
  detail::Expression<Address> operator+(const Variable& right) const {
    return {CcuAddressAddVarToAddr, handle, right.handle};
  }
  // Not on the 950.
  detail::Expression<Address, uint16_t> operator+(uint16_t right) const {
    return {CcuAddressAddImmToAddr, handle, right};
  }
  void operator+=(const Address& right) const { *this = *this + right; }
  void operator+=(const Variable& right) const { *this = *this + right; }

  CcuAddressHandle handle = 0;
};

inline detail::Expression<Address> operator+(const Variable& left, const Address& right) {
  return right + left;
}
inline detail::Expression<Address, uint16_t> operator+(uint16_t left, const Address& right) {
  return right + left;
}

namespace detail {

// An address with the token of its memory.
class Place {
 public:
  Place(const Place&) = default;
  Place(Place&&) = default;
  void operator=(const Place& other) const {
    addr = other.addr;
    token = other.token;
  }
  void operator=(Place&& other) noexcept {
    addr.handle = other.addr.handle;
    token.handle = other.token.handle;
    handle = other.handle;
  }

  Address addr{Existing{0}};
  Variable token{Existing{0}};
  uint64_t handle = 0;

 protected:
  explicit Place(CcuResult (*allocate)(uint64_t*, uint64_t*, uint64_t*)) {
    Require(allocate(&handle, &addr.handle, &token.handle));
  }
};

}  // namespace detail
}  // namespace ccu
}  // namespace AscendC
