"""The C++ rules with this project's warnings."""

COPTS = [
    "-std=c++20",
    "-Wall",
    "-Wextra",
    "-Wconversion",
    "-Werror",
    # Designated initialisers leave fields at their defaults on purpose.
    "-Wno-missing-field-initializers",
    # GCC 12 reports overlaps inside std::string that cannot happen (GCC bug 105651).
    "-Wno-restrict",
]

# For the code that runs once for every task.
HOT_COPTS = [
    "-O3",
    "-fno-semantic-interposition",
    "-fomit-frame-pointer",
]

def hcclsim_library(name, copts = [], **attributes):
    native.cc_library(name = name, copts = COPTS + copts, **attributes)

def hcclsim_binary(name, copts = [], **attributes):
    native.cc_binary(name = name, copts = COPTS + copts, **attributes)

def hcclsim_test(name, deps = [], copts = [], **attributes):
    """A GoogleTest program. Its own code is not optimised, which halves the time to compile it."""
    native.cc_test(
        name = name,
        copts = COPTS + ["-O0", "-U_FORTIFY_SOURCE"] + copts,
        deps = deps + ["//tests/support", "//tools:gtest_main"],
        **attributes
    )
