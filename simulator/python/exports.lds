{
  global: PyInit__native;
  local: *;
};
