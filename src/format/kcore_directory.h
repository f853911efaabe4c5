/* What `perf record --kcore` puts beside `data`: the running kernel's code and symbols. */
#pragma once

#define PM_KCORE_DIRECTORY "kcore_dir"

static const char *const pm_kcore_files[] = {"kcore", "kallsyms", "modules"};
