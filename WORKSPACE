workspace(name = "hcclsim")

# The build downloads nothing. Bazel's own rules load the repositories below, so each is supplied
# from this checkout or from a Debian package.

local_repository(
    name = "rules_cc",
    path = "tools/bazel/rules_cc",
)

local_repository(
    name = "rules_python",
    path = "tools/bazel/rules_python",
)

local_repository(
    name = "remote_coverage_tools",
    path = "tools/bazel/coverage",
)

local_repository(
    name = "rules_java",
    path = "/usr/share/bazel/rules/java",
)

local_repository(
    name = "bazel_skylib",
    path = "/usr/share/bazel/tools/skylib",
)
