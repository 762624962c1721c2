#include "core/io/mount.h"

#include "core/base/environment.h"
#include "core/base/memory.h"
#include "core/base/words.h"
#include "core/io/path.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#define COLAB_DRIVE "/content/drive"

typedef struct Mount {
    StorageKind kind;
    size_t length; /* of the mount point's path */
} Mount;

static StorageKind kind_of(const struct mntent *entry)
{
    static const char *const types[] = {
        [STORAGE_DISK] = "fuseblk fuse.fuse-overlayfs",
        [STORAGE_NETWORK] = "nfs nfs4 cifs smb3 lustre ceph gpfs beegfs "
                            "fuse.sshfs fuse.s3fs fuse.gcsfuse fuse.glusterfs mountpoint-s3",
        [STORAGE_DRIVE] = "fuse.drive fuse.google-drive-ocamlfuse",
    };
    /* Some FUSE programs give their name as the source, and leave the type plain. */
    const char *name = strcmp(entry->mnt_type, "fuse") == 0 ? entry->mnt_fsname : entry->mnt_type;
    for (StorageKind kind = 0; kind < COUNT_OF(types); kind++)
        if (words_find(types[kind], span_of(name)) >= 0)
            return kind;
    return strncmp(entry->mnt_type, "fuse", strlen("fuse")) == 0 ? STORAGE_CACHED : STORAGE_DISK;
}

static FILE *open_table(void)
{
    return setmntent(getenv_or("FERRY_MOUNT_TABLE", "/proc/self/mounts"), "re");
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
    return mount_of(resolved).kind;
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
    return getenv_or("TMPDIR", "/var/tmp");
}
