workspace(name = "hcclsim")

load("//tools:offline.bzl", "offline_repositories")

offline_repositories()

load("//tools:python.bzl", "python_repository")

python_repository(name = "system_python")
