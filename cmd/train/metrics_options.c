/* The options of `train` that say where its metrics are written. */
#include "cmd/train/settings.h"

#include "cmd/options/arguments.h"
#include "core/io/path.h"

const Option train_metrics_options[] = {
    {"metrics_format", FIELD(TrainSettings, metrics.format), "none",
     "also write each report and validation as a line for SageMaker, for CloudWatch, or of plain JSON",
     .choices = "none sagemaker emf jsonl"},
    {"metrics_file", FIELD(TrainSettings, metrics.path), "-", "append those lines to this file; alone, it means jsonl",
     .path = APPENDS_LOG},
    {"metrics_run", FIELD(TrainSettings, metrics.run_name), NULL,
     "the run's name in CloudWatch and TensorBoard; by default the last part of -save_model"},
    {"metrics_namespace", FIELD(TrainSettings, metrics.emf_namespace), "ferry", "emf: the CloudWatch namespace"},
    {"metrics_log_group", FIELD(TrainSettings, metrics.emf_log_group), NULL,
     "emf: the log group, which the CloudWatch agent needs"},
    {"tensorboard", FIELD(TrainSettings, metrics.tensorboard), NULL, "write event files for TensorBoard"},
    {"tensorboard_log_dir", FIELD(TrainSettings, metrics.tensorboard_folder), "runs/onmt",
     "with -tensorboard: each run gets a folder in this one", .path = WRITES_FILES},
    {0},
};

static bool check_emf_names(const MetricsConfig *config, Error *err)
{
    return (emf_check_namespace(config->emf_namespace ? config->emf_namespace : "", err) ||
            fail_within(err, "-metrics_namespace")) &&
           (!config->emf_log_group || emf_check_name(config->emf_log_group, err) ||
            fail_within(err, "-metrics_log_group")) &&
           (emf_check_name(config->run_name, err) ||
            fail_within(err, "give a -metrics_run other than '%s'", config->run_name));
}

static bool check(const MetricsConfig *config, const Arguments *arguments, Error *err)
{
    if (!config->path)
        return fail_usage(err, "-metrics_file is empty; give a file, or - for standard output");
    if (config->format == METRICS_NONE && strcmp(config->path, "-") != 0)
        return fail_usage(err, "-metrics_file needs a -metrics_format other than none");
    if (config->tensorboard && !config->tensorboard_folder)
        return fail_usage(err, "-tensorboard_log_dir is empty; give a folder");
    if (config->format == METRICS_EMF)
        return check_emf_names(config, err);
    return (!option_given(arguments, "metrics_namespace") && !config->emf_log_group) ||
           fail_usage(err, "-metrics_namespace and -metrics_log_group need -metrics_format emf");
}

bool train_settings_resolve_metrics(TrainSettings *settings, const Arguments *arguments, Error *err)
{
    MetricsConfig *config = &settings->metrics;
    if (option_given(arguments, "metrics_file") && !option_given(arguments, "metrics_format"))
        config->format = METRICS_JSONL;
    if (!config->run_name) {
        const char *stem = path_name(settings->store.prefix);
        config->run_name = *stem ? stem : "model";
    }
    return check(config, arguments, err);
}
