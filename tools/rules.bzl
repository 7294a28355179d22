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

def _copts():
    # A project that takes this one in may have a compiler with other warnings.
    return [flag for flag in COPTS if flag != "-Werror" or native.repository_name() == "@"]

def hcclsim_library(name, srcs = [], hdrs = [], public_hdrs = [], copts = [], **attributes):
    """With `public_hdrs` the target is public, and offers only those of its headers.

    The headers of public targets are the public API, and tools/package installs them.
    """
    if public_hdrs:
        srcs = srcs + [header for header in hdrs if header not in public_hdrs]
        hdrs = public_hdrs
        attributes["visibility"] = ["//visibility:public"]
    native.cc_library(name = name, srcs = srcs, hdrs = hdrs, copts = _copts() + copts, **attributes)

def hcclsim_binary(name, copts = [], **attributes):
    native.cc_binary(name = name, copts = _copts() + copts, **attributes)

def hcclsim_test(name, deps = [], copts = [], **attributes):
    """A GoogleTest program. Its own code is not optimised, which halves the time to compile it."""
    native.cc_test(
        name = name,
        copts = _copts() + ["-O0", "-U_FORTIFY_SOURCE"] + copts,
        deps = deps + ["//tests/support", "//tools:gtest_main"],
        **attributes
    )
