/* Programs may use either string ABI of libstdc++, so only the C API leaves the libraries. */
{
  global: acl*; Hccl*; Hcomm*;
  local: *;
};
