/* cgroup limits, read from a mock of /proc and /sys, and the UTF-8 decoder that escapes diagnostics. */
#include "check.h"

#include "base/memory.h"
#include "base/platform.h"
#include "base/string.h"

#include <stdio.h>
#include <sys/stat.h>

static char root[4096];
static char *created_paths[64];
static size_t created_count;

/* Writes a file below `root`, and creates its parent directories. */
static void write_mock_file(const char *name, const char *text)
{
    char path[2 * sizeof root];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0700) == 0)
            created_paths[created_count++] = view_copy(view_of(path));
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
    created_paths[created_count++] = view_copy(view_of(path));
}

static void remove_mock_files(void)
{
    while (created_count) {
        CHECK(remove(created_paths[--created_count]) == 0);
        free(created_paths[created_count]);
    }
}

static void test_cgroup_version_1(void)
{
    write_mock_file("proc/self/cgroup", "5:cpu,cpuacct:/pod/task\n4:memory:/pod/task\n0::/\n");
    write_mock_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    write_mock_file("sys/fs/cgroup/memory/memory.stat",
                    "cache 0\nhierarchical_memory_limit 50000000\nhierarchical_memsw_limit 7\n");
    CHECK(platform_get_memory_bytes(root) == 50000000);
    write_mock_file("sys/fs/cgroup/memory/pod/memory.limit_in_bytes", "40000000\n");
    CHECK(platform_get_memory_bytes(root) == 40000000);
    write_mock_file("sys/fs/cgroup/cpu/pod/task/cpu.cfs_quota_us", "50000\n");
    write_mock_file("sys/fs/cgroup/cpu/pod/task/cpu.cfs_period_us", "100000\n");
    CHECK(platform_count_cpus(root) == 1);
    remove_mock_files();
}

static void test_cgroup_version_2(void)
{
    const size_t unlimited_cpu_count = platform_count_cpus(root);
    write_mock_file("proc/self/cgroup", "0::/a/b\n");
    write_mock_file("sys/fs/cgroup/a/b/memory.max", "max\n");
    write_mock_file("sys/fs/cgroup/a/memory.high", "30000000\n");
    write_mock_file("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
    CHECK(platform_get_memory_bytes(root) == 30000000 && platform_count_cpus(root) == unlimited_cpu_count);
    write_mock_file("sys/fs/cgroup/cpu.max", "100000 100000\n");
    CHECK(platform_count_cpus(root) == 1);
    remove_mock_files();
}

static void test_utf8_decoder(void)
{
    static const char *const unprintable[] = {
        "\x1b", "\x7f", "\x9b", "\xc2\x9b", "\xe9t",
        /* NOLINTNEXTLINE(misc-misleading-bidirectional): the override is the test input. */
        "\xc0\xaf", "\xe2\x82", "\xe2\x80\xae", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
    uint32_t code_point;
    for (size_t i = 0; i < LENGTH(unprintable); i++)
        CHECK(utf8_decode_printable(view_of(unprintable[i]), &code_point) == 0);
    CHECK(utf8_decode_printable(view_of("\xc3\xa9t"), &code_point) == 2 && code_point == 0xe9);
    CHECK(utf8_decode_printable(view_of("\xf0\x9f\x8e\xb2"), &code_point) == 4 && code_point == 0x1f3b2);
}

int main(void)
{
    snprintf(root, sizeof root, "%s/hmm-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    CHECK(mkdtemp(root));
#ifdef __linux__
    RUN_TEST(test_cgroup_version_1());
    RUN_TEST(test_cgroup_version_2());
#endif
    RUN_TEST(test_utf8_decoder());
    CHECK(remove(root) == 0);
    return 0;
}
