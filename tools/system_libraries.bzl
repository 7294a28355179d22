"""The parts of Abseil that are linked."""

ABSL_LIBRARIES = [name for name in """
    statusor status strerror hash city low_level_hash raw_hash_set hashtablez_sampler cord
    cordz_info cord_internal cordz_functions exponential_biased cordz_handle synchronization
    graphcycles_internal stacktrace symbolize debugging_internal demangle_internal
    malloc_internal time civil_time time_zone bad_optional_access bad_variant_access
    str_format_internal strings strings_internal base spinlock_wait int128 throw_delegate
    raw_logging_internal log_severity
""".replace("\n", " ").split(" ") if name]

# Debian's static Abseil and SQLite cannot go into a shared object. A target's own options come
# before those of its dependencies, so with these the linker takes nothing from the archives.
SHARED_LINKOPTS = ["-labsl_" + name for name in ABSL_LIBRARIES] + ["-lsqlite3"]
