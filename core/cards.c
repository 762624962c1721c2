#include "core/cards.h"

#include "core/kernels.h"
#include "core/memory.h"
#include "core/module.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const CudaModule *load(Error *err)
{
    const CudaModule *module = module_load("cuda", CUDA_MODULE_SYMBOL, "the CUDA toolkit with cuBLAS", err);
    if (module && module->table_size != sizeof(Kernels)) {
        error_set(err, ERROR_FAILED, "libferry_cuda.so is from another version of ferry; build or install both again");
        return NULL;
    }
    return module;
}

bool cards_survey(CudaSurvey *survey, Error *err)
{
    *survey = (CudaSurvey){0};
    const CudaModule *module = load(err);
    return module && module->survey(survey, err);
}

static const CudaModule *load_for(int card, Error *err)
{
    CudaSurvey survey;
    if (!cards_survey(&survey, err))
        return NULL;
    if (card >= 0 && card < survey.cards)
        return load(err);
    error_set(err, ERROR_FAILED, "there is no GPU %d, as %s %d, numbered from 0; `ferry doctor` lists what there is",
              card, getenv("CUDA_VISIBLE_DEVICES") ? "CUDA_VISIBLE_DEVICES leaves" : "this machine has", survey.cards);
    return NULL;
}

bool card_describe(int card, CardInfo *info, Error *err)
{
    const CudaModule *module = load_for(card, err);
    return module && module->describe(card, info, err);
}

Device *device_open_card(int card, Error *err)
{
    const CudaModule *module = load_for(card, err);
    Device *device = module ? module->open(card, err) : NULL;
    if (device)
        device->card = card;
    return device;
}

/* CUDA reads the list up to the first entry that names no card, such as -1. */
static int most_visible(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    if (!list)
        return INT_MAX;
    int count = 0;
    for (; isdigit((unsigned char)*list) || strncmp(list, "GPU-", 4) == 0 || strncmp(list, "MIG-", 4) == 0; count++) {
        list += strcspn(list, ",");
        list += *list == ',';
    }
    return count;
}

int cards_present(void)
{
    glob_t nodes = {0};
    int count = glob("/dev/nvidia[0-9]*", GLOB_NOSORT, NULL, &nodes) == 0 ? (int)nodes.gl_pathc : 0;
    globfree(&nodes);
    return MIN(count, most_visible());
}
