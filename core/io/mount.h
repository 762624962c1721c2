/* What kind of storage a path is on, according to the mount table and never to a folder's name. FERRY_MOUNT_TABLE names
 * a file to read in place of /proc/self/mounts. No path here need exist yet. */
#pragma once

#include "core/base/error.h"

#include <stdint.h>

/* From the most reliable to the least. */
typedef enum StorageKind {
    STORAGE_DISK,
    STORAGE_NETWORK, /* a file that has been synced and closed is on the server: NFS, SMB, mountpoint-s3 */
    STORAGE_CACHED,  /* it may be uploaded much later: rclone mount, and any unknown FUSE */
    STORAGE_DRIVE,   /* the same, and what is deleted fills the trash: Google Drive */
} StorageKind;

#define UNKNOWN_SPACE UINT64_MAX

StorageKind storage_kind(const char *path);
uint64_t storage_free_bytes(const char *path);
/* Calls `visit` with each mount point that is not a local disk, apart from the system's own. */
void storage_each_remote_mount(void (*visit)(const char *path));
/* Fails for a path under /content/drive while nothing is mounted there. Call it before creating any folder: one made
 * there would vanish with the machine, and keep Drive from being mounted. */
bool storage_check_mounted(const char *path, Error *err);
/* Whether an error, the system's or rclone's, reports a full disk or an exceeded quota. */
bool storage_was_full(const Error *err);

/* $TMPDIR, or else /var/tmp: /tmp is often memory. */
const char *storage_temporary_folder(void);
