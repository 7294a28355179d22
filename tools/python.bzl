"""The headers of the Python that the module is built for: $HCCLSIM_PYTHON, or else Debian's."""

_BUILD = """cc_library(
    name = "headers",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

def _python_impl(context):
    python = context.os.environ.get("HCCLSIM_PYTHON", "/usr/bin/python3")
    found = context.execute([python, "-c", "import sysconfig; print(sysconfig.get_path('include'))"])
    if found.return_code != 0:
        fail("cannot run %s; run `tools/setup python`, or set HCCLSIM_PYTHON" % python)
    context.symlink(found.stdout.strip(), "include")
    context.file("BUILD.bazel", _BUILD)

python_repository = repository_rule(_python_impl, environ = ["HCCLSIM_PYTHON"], local = True)
