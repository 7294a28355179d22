workspace(name = "hcclsim")

load("//tools:offline.bzl", "offline_repositories")

offline_repositories()
