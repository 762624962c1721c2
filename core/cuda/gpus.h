/* NVIDIA cards, through the CUDA module. They are numbered as CUDA_VISIBLE_DEVICES leaves them. Every failure's
 * message ends with its cure. */
#pragma once

#include "core/cuda/module.h"

/* Whether ferry was built with CUDA. It loads nothing. */
bool cards_have_module(void);
/* The module that suits the driver and cuBLAS best, or NULL if there is none at all. The caller frees it. */
char *cards_module_path(void);

/* Fails when no card can be used, and still fills in what it knows. */
bool cards_survey(CudaSurvey *survey, Error *err);
bool card_describe(int card, CardInfo *info, Error *err);
/* See models/check/check.h before trusting it with hours of work. */
Device *device_open_card(int card, Error *err);

/* The cards that the machine offers this process, going by /dev. It costs microseconds, and loads nothing. */
int cards_present(void);
