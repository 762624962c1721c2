#include "cmd/distribution.h"

#include "cmd/options/words.h"
#include "core/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __aarch64__
#define NVIDIA_ARCH "sbsa"
#define RCLONE_ARCH "arm64"
#else
#define NVIDIA_ARCH "x86_64"
#define RCLONE_ARCH "amd64"
#endif
#define NVIDIA_REPOSITORY "https://developer.download.nvidia.com/compute/cuda/repos/%s/" NVIDIA_ARCH
#define NVIDIA_KEYRING "cuda-keyring_1.1-1_all.deb"

typedef enum Packager { PACKAGER_UNKNOWN, PACKAGER_APT, PACKAGER_DNF } Packager;

typedef struct Distribution {
    Packager packager;
    const char *nvidia_name; /* of NVIDIA's repository for it, or NULL */
    const char *sudo;
} Distribution;

/* Those whose repositories have both CUDA 12 and 13. A version also stands for its point releases. */
static const struct {
    const char *ids, *version, *name;
} nvidia_repositories[] = {
    {"ubuntu", "22.04", "ubuntu2204"}, {"ubuntu", "24.04", "ubuntu2404"},      {"debian", "12", "debian12"},
    {"amzn", "2023", "amzn2023"},      {"rhel rocky almalinux", "9", "rhel9"},
};

enum { VALUE_SIZE = 64 };

static void take_value(const char *line, const char *key, char value[VALUE_SIZE])
{
    if (strncmp(line, key, strlen(key)) != 0)
        return;
    line += strlen(key);
    line += strspn(line, "\"'");
    snprintf(value, VALUE_SIZE, "%.*s", (int)strcspn(line, "\"'\n"), line);
}

static Distribution identify(void)
{
    char id[VALUE_SIZE] = "", like[VALUE_SIZE] = "", version[VALUE_SIZE] = "", line[256];
    const char *path = getenv("FERRY_OS_RELEASE");
    FILE *file = fopen(path ? path : "/etc/os-release", "re");
    while (file && fgets(line, sizeof line, file)) {
        take_value(line, "ID=", id);
        take_value(line, "ID_LIKE=", like);
        take_value(line, "VERSION_ID=", version);
    }
    if (file)
        fclose(file);

    Distribution found = {.sudo = geteuid() == 0 ? "" : "sudo "};
    snprintf(line, sizeof line, "%s %s", id, like);
    if (words_find(line, span_of("debian")) >= 0 || words_find(line, span_of("ubuntu")) >= 0)
        found.packager = PACKAGER_APT;
    else if (words_find(line, span_of("fedora")) >= 0)
        found.packager = PACKAGER_DNF;
    for (size_t i = 0; i < COUNT_OF(nvidia_repositories); i++) {
        const size_t size = strlen(nvidia_repositories[i].version);
        if (words_find(nvidia_repositories[i].ids, span_of(id)) >= 0 &&
            strncmp(version, nvidia_repositories[i].version, size) == 0 && strchr(".", version[size]))
            found.nvidia_name = nvidia_repositories[i].name;
    }
    return found;
}

char *distribution_rclone_command(void)
{
    const Distribution here = identify();
    if (here.packager == PACKAGER_APT)
        return mem_format("%sapt-get update && %sapt-get install -y rclone", here.sudo, here.sudo);
    /* Amazon Linux and RHEL have no package of their own. */
    if (here.packager == PACKAGER_DNF)
        return mem_format("%sdnf install -y https://downloads.rclone.org/rclone-current-linux-" RCLONE_ARCH ".rpm",
                          here.sudo);
    return mem_format("curl -fsS https://rclone.org/install.sh | %sbash", here.sudo);
}

char *distribution_cublas_command(int major)
{
    const Distribution here = identify();
    /* NVIDIA's packages are named by the minor version too, and 12.9 is the last of its line. */
    const int minor = major == 12 ? 9 : 0;
    if (here.nvidia_name && here.packager == PACKAGER_APT)
        return mem_format("curl -fO " NVIDIA_REPOSITORY "/" NVIDIA_KEYRING " && %sdpkg -i " NVIDIA_KEYRING
                          " && %sapt-get update && %sapt-get install -y libcublas-%d-%d",
                          here.nvidia_name, here.sudo, here.sudo, here.sudo, major, minor);
    if (here.nvidia_name)
        return mem_format("%scurl -fO --output-dir /etc/yum.repos.d " NVIDIA_REPOSITORY
                          "/cuda-%s.repo && %sdnf install -y libcublas-%d-%d",
                          here.sudo, here.nvidia_name, here.nvidia_name, here.sudo, major, minor);
    if (major == 12)
        return mem_strdup("pip install --no-deps --target ~/cublas nvidia-cublas-cu12 && export LD_LIBRARY_PATH="
                          "~/cublas/nvidia/cublas/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}");
    return mem_format("pip install --no-deps --target ~/cublas 'nvidia-cublas==%d.*' && export LD_LIBRARY_PATH="
                      "~/cublas/nvidia/cu%d/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
                      major, major);
}
