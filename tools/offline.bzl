"""Supplies the repositories that Bazel's own C++ rules load, which it would otherwise download."""

_FORWARDER = """def {rule}(**attributes):
    native.{rule}(**attributes)
"""

def _stub_impl(context):
    for path, text in context.attr.files.items():
        context.file(path, text)

_stub = repository_rule(_stub_impl, attrs = {"files": attr.string_dict()})

def _native_rules(name, package, rules):
    _stub(name = name, files = {
        package + "/BUILD.bazel": "",
        package + "/defs.bzl": "\n".join([_FORWARDER.format(rule = rule) for rule in rules]),
    })

def offline_repositories():
    """Defines those that the WORKSPACE has not, as stubs or from Debian's packages."""
    defined = native.existing_rules()
    if "rules_cc" not in defined:
        _native_rules("rules_cc", "cc", [
            "cc_binary",
            "cc_import",
            "cc_library",
            "cc_proto_library",
            "cc_test",
            "cc_toolchain",
            "cc_toolchain_suite",
        ])
    if "rules_python" not in defined:
        _native_rules("rules_python", "python", ["py_binary", "py_library", "py_test"])
    if "remote_coverage_tools" not in defined:
        # Every cc_test names these two targets, even when no coverage is collected.
        _stub(name = "remote_coverage_tools", files = {"BUILD.bazel": "\n".join([
            'filegroup(name = "%s", visibility = ["//visibility:public"])' % target
            for target in ["coverage_report_generator", "lcov_merger"]
        ])})
    for name, path in [("rules_java", "rules/java"), ("bazel_skylib", "tools/skylib")]:
        if name not in defined:
            native.local_repository(name = name, path = "/usr/share/bazel/" + path)
