#include "core/io/mount.h"

#include "core/base/memory.h"
#include "core/io/path.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#define COLAB_DRIVE "/content/drive"

typedef struct Mount {
    StorageKind kind;
    size_t length; /* of the mount point's path */
} Mount;

static StorageKind kind_of(const struct mntent *entry)
{
    static const struct {
        const char *name;
        StorageKind kind;
    } known[] = {
        {"fuse.drive", STORAGE_DRIVE},
        {"fuse.google-drive-ocamlfuse", STORAGE_DRIVE},
        {"nfs", STORAGE_NETWORK},
        {"nfs4", STORAGE_NETWORK},
        {"cifs", STORAGE_NETWORK},
        {"smb3", STORAGE_NETWORK},
        {"lustre", STORAGE_NETWORK},
        {"ceph", STORAGE_NETWORK},
        {"gpfs", STORAGE_NETWORK},
        {"beegfs", STORAGE_NETWORK},
        {"fuse.sshfs", STORAGE_NETWORK},
        {"fuse.s3fs", STORAGE_NETWORK},
        {"fuse.gcsfuse", STORAGE_NETWORK},
        {"fuse.glusterfs", STORAGE_NETWORK},
        {"mountpoint-s3", STORAGE_NETWORK},
        {"fuseblk", STORAGE_DISK},
        {"fuse.fuse-overlayfs", STORAGE_DISK},
    };
    /* Some FUSE programs give their name as the source, and leave the type plain. */
    bool plain = strcmp(entry->mnt_type, "fuse") == 0;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(known[i].name, plain ? entry->mnt_fsname : entry->mnt_type) == 0)
            return known[i].kind;
    return strncmp(entry->mnt_type, "fuse", strlen("fuse")) == 0 ? STORAGE_CACHED : STORAGE_DISK;
}

static FILE *open_table(void)
{
    const char *named = getenv("FERRY_MOUNT_TABLE");
    return setmntent(named && named[0] ? named : "/proc/self/mounts", "re");
}

void storage_each_remote_mount(void (*visit)(const char *path))
{
    FILE *table = open_table();
    if (!table)
        return;
    struct mntent entry;
    char line[3 * PATH_MAX];
    while (getmntent_r(table, &entry, line, sizeof line))
        if (kind_of(&entry) != STORAGE_DISK && !path_is_within(entry.mnt_dir, "/proc") &&
            !path_is_within(entry.mnt_dir, "/sys"))
            visit(entry.mnt_dir);
    endmntent(table);
}

/* The deepest mount above a resolved path. Of two on one point, the later hides the earlier. */
static Mount mount_of(const char *path)
{
    FILE *table = open_table();
    Mount found = {STORAGE_DISK, 0};
    if (!table)
        return found;
    struct mntent entry;
    char line[3 * PATH_MAX];
    while (getmntent_r(table, &entry, line, sizeof line))
        if (path_is_within(path, entry.mnt_dir) && strlen(entry.mnt_dir) >= found.length)
            found = (Mount){kind_of(&entry), strlen(entry.mnt_dir)};
    endmntent(table);
    return found;
}

StorageKind storage_kind(const char *path)
{
    AUTO_FREE char *resolved = path_resolve(path);
    StorageKind kind = mount_of(resolved).kind;
    return kind;
}

uint64_t storage_free_bytes(const char *path)
{
    AUTO_FREE char *resolved = path_resolve(path);
    struct statvfs info;
    int status;
    while ((status = statvfs(resolved[0] ? resolved : "/", &info)) != 0 && errno == ENOENT && resolved[0])
        *strrchr(resolved, '/') = '\0';
    return status == 0 && info.f_blocks ? (uint64_t)info.f_bavail * info.f_frsize : UNKNOWN_SPACE;
}

bool storage_check_mounted(const char *path, Error *err)
{
    AUTO_FREE char *resolved = path_resolve(path);
    bool missing = path_is_within(resolved, COLAB_DRIVE) && mount_of(resolved).length < strlen(COLAB_DRIVE);
    return !missing || fail(err,
                            "%s: nothing is mounted at " COLAB_DRIVE "; first run `from google.colab import drive; "
                            "drive.mount('" COLAB_DRIVE "')` in a cell",
                            path);
}

bool storage_was_full(const Error *err)
{
    static const char *const phrases[] = {"no space left on device", "disk quota exceeded",
                                          "storageQuotaExceeded",    "insufficient_space",
                                          "insufficient storage",    "too big for remaining disk space"};
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strcasestr(err->message, phrases[i]))
            return true;
    return false;
}

const char *storage_temporary_folder(void)
{
    const char *named = getenv("TMPDIR");
    return named && named[0] ? named : "/var/tmp";
}
