/* Programs may use either string ABI of libstdc++, so only the C API leaves the libraries. */
{
  global: acl*; rt*; Hccl*; Hcom*; Ccu*; _Ccu*; DlogRecord; dlog_getlevel;
  local: *;
};
