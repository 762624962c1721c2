#include "cmd/sagemaker/container.h"

#include "core/base/memory.h"
#include "core/io/file.h"

#include <stdlib.h>

#define ROOT_VARIABLE "FERRY_SAGEMAKER_ROOT"

enum { LARGEST_FILE = 1 << 22 };

const char *container_root(void)
{
    const char *root = getenv(ROOT_VARIABLE);
    return root && *root ? root : "/opt/ml";
}

bool container_is_present(void)
{
    return path_exists_with(container_root(), "/input/config");
}

/* A file that is not there is an empty object. */
static json_t *read_object(const char *name, Error *err)
{
    AUTO_FREE char *path = mem_format("%s/input/config/%s.json", container_root(), name);
    if (!path_exists(path))
        return json_object();
    AUTO(buffer_free) Buffer text = {0};
    if (!file_read_whole(path, LARGEST_FILE, &text, err))
        return NULL;
    json_error_t json_error;
    json_auto_t *object = json_loadb(text.data, text.size, 0, &json_error);
    if (!object)
        error_set(err, ERROR_FAILED, "%s:%d: %s", path, json_error.line, json_error.text);
    else if (!json_is_object(object))
        error_set(err, ERROR_FAILED, "%s: expected a JSON object", path);
    return json_is_object(object) ? json_incref(object) : NULL;
}

static bool check_one_host(Error *err)
{
    json_auto_t *resources = read_object("resourceconfig", err);
    if (!resources)
        return false;
    size_t hosts = json_array_size(json_object_get(resources, "hosts"));
    return hosts <= 1 ||
           fail_usage(err, "the job has %zu instances, but ferry trains on one; set instance_count=1", hosts);
}

static bool check_channels(json_t *channels, Error *err)
{
    const char *name;
    json_t *channel;
    json_object_foreach(channels, name, channel)
    {
        const char *mode = json_string_value(json_object_get(channel, "TrainingInputMode"));
        if (mode && strcmp(mode, "Pipe") == 0)
            return fail_usage(err, "the channel %s is in Pipe mode, but ferry needs files; use File or FastFile", name);
    }
    return true;
}

static char *find_checkpoint_folder(Error *err)
{
    json_auto_t *config = read_object("checkpointconfig", err);
    if (!config)
        return NULL;
    const char *path = json_string_value(json_object_get(config, "LocalPath"));
    char *folder = path && path[0] == '/' ? mem_strdup(path) : mem_format("%s/checkpoints", container_root());
    for (size_t end = strlen(folder); end > 1 && folder[end - 1] == '/'; end--)
        folder[end - 1] = '\0';
    return folder;
}

S3Sync container_s3_sync(const char *prefix)
{
    const bool is_configured = path_exists_with(container_root(), "/input/config/checkpointconfig.json");
    AUTO_FREE char *folder = is_configured ? find_checkpoint_folder(&(Error){0}) : NULL;
    if (!folder)
        return container_is_present() ? S3_SYNC_OFF : NOT_SAGEMAKER;
    AUTO_FREE char *synced = path_resolve(folder), *own = path_resolve(prefix);
    return path_is_within(own, synced) ? S3_SYNCED : S3_SYNC_ELSEWHERE;
}

bool container_open(Container *container, Error *err)
{
    *container = (Container){0};
    AUTO_FREE char *root = realpath(container_root(), NULL);
    /* The job changes directory, so from here on container_root() has to be absolute. */
    if (!root || setenv(ROOT_VARIABLE, root, true) != 0)
        return fail_errno(err, "%s", container_root());
    container->inputs = mem_format("%s/input/data", root);
    container->outputs = mem_format("%s/output/data", root);
    container->model_file = mem_format("%s/model/model.pt", root);
    container->failure_file = mem_format("%s/output/failure", root);
    container->hyperparameters = read_object("hyperparameters", err);
    container->channels = container->hyperparameters ? read_object("inputdataconfig", err) : NULL;
    container->checkpoints = container->channels ? find_checkpoint_folder(err) : NULL;
    return container->checkpoints && check_one_host(err) && check_channels(container->channels, err);
}

void container_close(Container *container)
{
    free(container->inputs);
    free(container->checkpoints);
    free(container->outputs);
    free(container->model_file);
    free(container->failure_file);
    json_decref(container->hyperparameters);
    json_decref(container->channels);
}
