"""Lays out the headers and libraries for CANN programs in a folder shaped like CANN's own."""

load("//tools:version.bzl", "VERSION")

HEADERS = [
    "acl/acl.h",
    "acl/acl_base.h",
    "acl/acl_prof.h",
    "acl/acl_rt.h",
    "acl/error_codes/rt_error_codes.h",
    "base/dlog_pub.h",
    "base/err_mgr.h",
    "base/log_types.h",
    "hccl/hccl.h",
    "hccl/hccl_ccu_res.h",
    "hccl/hccl_comm.h",
    "hccl/hccl_diag.h",
    "hccl/hccl_inner.h",
    "hccl/hccl_launch.h",
    "hccl/hccl_rank_graph.h",
    "hccl/hccl_res.h",
    "hccl/hccl_res_expt.h",
    "hccl/hccl_sym_win.h",
    "hccl/hccl_types.h",
    "hccl/hcom.h",
    "hccl/hcomm_diag.h",
    "hccl/hcomm_primitives.h",
    "hccl/hcomm_res_defs.h",
    "hcclsim/call.h",
    "hcomm/ccu/ccu_address.hpp",
    "hcomm/ccu/ccu_array.hpp",
    "hcomm/ccu/ccu_buffer.hpp",
    "hcomm/ccu/ccu_control_flow_macro.h",
    "hcomm/ccu/ccu_event.hpp",
    "hcomm/ccu/ccu_func.hpp",
    "hcomm/ccu/ccu_launch.h",
    "hcomm/ccu/ccu_local_addr.hpp",
    "hcomm/ccu/ccu_loop.hpp",
    "hcomm/ccu/ccu_primitives.hpp",
    "hcomm/ccu/ccu_primitives_impl.h",
    "hcomm/ccu/ccu_remote_addr.hpp",
    "hcomm/ccu/ccu_res.h",
    "hcomm/ccu/ccu_res_defs.h",
    "hcomm/ccu/ccu_types.h",
    "hcomm/ccu/ccu_utils.hpp",
    "hcomm/ccu/ccu_variable.hpp",
    "hcomm/hcomm_primitives.h",
    "hcomm/hcomm_primitives_expt.h",
    "mmpa/mmpa_api.h",
    "rt_external.h",
    "securec.h",
    "version/cann_version.h",
]

# Each is another name for the one runtime library.
LIBRARY_NAMES = ["ascendcl", "acl_rt", "hcomm", "msprofiler", "ccl_kernel", "c_sec", "unified_dlog"]

PKG_CONFIG = """cat > $@ <<'END'
prefix=$${{pcfiledir}}/../..

Name: {name}
Description: CANN's {name} on the hcclsim simulator
Version: {version}
Cflags: -I$${{prefix}}/include -idirafter $${{prefix}}/include/hccl -idirafter $${{prefix}}/include/acl -idirafter $${{prefix}}/include/hcomm -idirafter $${{prefix}}/include/hcomm/ccu
Libs: -L$${{prefix}}/lib64 -Wl,-rpath,$${{prefix}}/lib64 {libraries} -pthread
END"""

def cann_toolkit(name):
    """Makes the folder `name` in this package's outputs, and a target for all that is in it."""
    sources = {"include/" + header: "include/" + header for header in HEADERS}
    sources.update({"lib64/lib%s.so" % library: "libhcclsim_filter.so" for library in LIBRARY_NAMES})
    sources.update({"lib64/" + own: own for own in ["libhccl.so", "libhcclsim_runtime.so", "libhcclsim_watch.so"]})
    sources["bin/driver"] = "driver"
    files = []
    for path, source in sources.items():
        files.append(name + "/" + path)
        native.genrule(
            name = "copy_" + files[-1],
            srcs = ["//simulator/runtime:" + source],
            outs = [files[-1]],
            cmd = "cp $< $@",
        )
    for library in ["hccl"] + LIBRARY_NAMES:
        files.append("%s/lib64/pkgconfig/%s.pc" % (name, library))
        native.genrule(
            name = "write_" + files[-1],
            outs = [files[-1]],
            cmd = PKG_CONFIG.format(name = library, version = VERSION, libraries = "-lhccl -lascendcl" if library == "hccl" else "-l" + library),
        )
    native.filegroup(name = name + "_files", srcs = files, visibility = ["//simulator/python:__pkg__"])
