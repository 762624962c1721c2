/* `ferry train` as a SageMaker training container. The job becomes option files for the ordinary preprocess, train and
 * release, so it can do nothing that a command line could not. */
#pragma once

#include "core/base/error.h"

/* Leaves the released model, or the failure file. A job that is told to stop leaves its model too. */
bool sagemaker_train(Error *err);
