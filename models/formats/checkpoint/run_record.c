#include "models/formats/checkpoint/run_record.h"

#include "core/base/memory.h"
#include "models/formats/augment_fields.h"
#include "models/formats/torch/pickle_writer.h"

#include <stdio.h>

static const char *const save_reasons[] = {
    [SAVED_BY_STEP] = "step", [SAVED_BY_CLOCK] = "clock", [SAVED_BY_SIGNAL] = "signal", [SAVED_BY_SCORE] = "score"};

static const char *const recipes[] = {[RECIPE_PLAIN] = "plain", [RECIPE_FINE_TUNING] = "fine-tuning"};

const char *save_reason_name(SaveReason reason)
{
    return save_reasons[reason];
}

static bool read_unsigned(const Value *dict, const char *key, uint64_t *number)
{
    const Value *value = dict_get(dict, key);
    if (!value_is(value, VALUE_INT))
        return false;
    *number = value->integer;
    return true;
}

static bool read_step(const Value *dict, const char *key, int64_t *step)
{
    return read_unsigned(dict, key, (uint64_t *)step) && *step >= 0;
}

static bool read_validations(const Value *list, RunRecord *run)
{
    enum { MAX_KEYS = 64 }; /* keeps the work linear, since all items could be one huge dict */
    Validation *validations = mem_alloc(list_size(list), sizeof *validations);
    run->validations = validations;
    run->validation_count = (int)list_size(list);
    for (int i = 0; i < run->validation_count; i++) {
        const Value *item = list_item(list, i);
        if (dict_size(item) > MAX_KEYS || !read_step(item, "step", &validations[i].step) ||
            !value_number(dict_get(item, "perplexity"), &validations[i].perplexity) ||
            !value_number(dict_get(item, "accuracy"), &validations[i].accuracy))
            return false;
        validations[i].has_bleu = value_number(dict_get(item, "bleu"), &validations[i].bleu);
    }
    return true;
}

static bool read_segments(const Value *list, RunRecord *run)
{
    run->segment_count = (int)MIN(list_size(list), MAX_RUN_SEGMENTS);
    for (int i = 0; i < run->segment_count; i++) {
        const Value *item = list_item(list, list_size(list) - run->segment_count + i);
        if (!read_step(item, "after_step", &run->segments[i].after_step) ||
            !read_unsigned(item, "line", &run->segments[i].branch))
            return false;
    }
    return true;
}

static void write_segments(Buffer *out, const RunRecord *run)
{
    put_string(out, "stretches");
    begin_list(out);
    for (int i = 0; i < run->segment_count; i++) {
        begin_dict(out);
        put_int_entry(out, "after_step", run->segments[i].after_step);
        put_unsigned_entry(out, "line", run->segments[i].branch);
        end_dict(out);
    }
    end_list(out);
}

static bool read_augmentation(const Value *dict, AugmentConfig *config)
{
    for (const Field *field = augment_fields; field->name; field++) {
        const Value *value = dict_get(dict, field->name);
        double number = 0;
        if (value && !(value_number(value, &number) && number >= field->min && number <= field->max))
            return false;
        member_set(field->member, config, number);
    }
    return true;
}

static void write_augmentation(Buffer *out, const AugmentConfig *config)
{
    put_string(out, "augmentation");
    begin_dict(out);
    for (const Field *field = augment_fields; field->name; field++)
        if (member_get(field->member, config) != 0)
            put_float_entry(out, field->name, (double)member_get(field->member, config));
    end_dict(out);
}

static bool read_plan(const Value *section, RunPlan *plan)
{
    plan->out_of_time = value_is_true(dict_get(section, "out_of_time"));
    /* These are zero if absent. */
    value_number(dict_get(section, "decay_fraction"), &plan->decay_fraction);
    value_number(dict_get(section, "validation_seconds"), &plan->validation_seconds);
    read_step(section, "patience", &plan->patience);
    read_step(section, "patience_from", &plan->patience_from);
    read_step(section, "warmup_cut", &plan->warmup_cut);
    return value_number(dict_get(section, "budget"), &plan->budget) &&
           value_number(dict_get(section, "seconds_used"), &plan->seconds_used) && plan->seconds_used >= 0 &&
           read_step(section, "step_limit", &plan->step_limit) &&
           read_step(section, "decay_after", &plan->decay.after_step) &&
           read_step(section, "last_step", &plan->decay.last_step) && plan->decay.after_step <= plan->decay.last_step;
}

static void write_plan(Buffer *out, const RunPlan *plan)
{
    put_string(out, "plan");
    begin_dict(out);
    put_float_entry(out, "budget", plan->budget);
    put_float_entry(out, "seconds_used", plan->seconds_used);
    put_int_entry(out, "step_limit", plan->step_limit);
    put_float_entry(out, "decay_fraction", plan->decay_fraction);
    put_float_entry(out, "validation_seconds", plan->validation_seconds);
    put_int_entry(out, "patience", plan->patience);
    put_int_entry(out, "patience_from", plan->patience_from);
    put_int_entry(out, "warmup_cut", plan->warmup_cut);
    put_int_entry(out, "decay_after", plan->decay.after_step);
    put_int_entry(out, "last_step", plan->decay.last_step);
    put_bool_entry(out, "out_of_time", plan->out_of_time);
    end_dict(out);
}

static bool read_text(const Value *value, char *text, size_t capacity)
{
    return value_is(value, VALUE_STRING) &&
           snprintf(text, capacity, "%.*s", SPAN_ARGS(value_text(value))) < (int)capacity;
}

static bool read_recipe(const Value *section, RunRecipe *recipe)
{
    const bool fine_tuning = value_spells(dict_get(section, "recipe"), recipes[RECIPE_FINE_TUNING]);
    const Value *defaults = dict_get(section, "defaults");
    if (dict_size(defaults) > MAX_RECIPE_OPTIONS)
        return false;
    *recipe = (RunRecipe){fine_tuning ? RECIPE_FINE_TUNING : RECIPE_PLAIN, (int)dict_size(defaults)};
    for (int i = 0; i < recipe->count; i++) {
        RecipeOption *option = &recipe->options[i];
        if (!read_text(dict_key(defaults, i), option->name, sizeof option->name) ||
            !read_text(dict_value(defaults, i), option->value, sizeof option->value))
            return false;
    }
    return true;
}

static void write_recipe(Buffer *out, const RunRecipe *recipe)
{
    put_string_entry(out, "recipe", recipes[recipe->kind]);
    if (!recipe->count)
        return;
    put_string(out, "defaults");
    begin_dict(out);
    for (int i = 0; i < recipe->count; i++)
        put_string_entry(out, recipe->options[i].name, recipe->options[i].value);
    end_dict(out);
}

bool run_record_read(const Value *section, RunRecord *run)
{
    run->validation_pending = value_is_true(dict_get(section, "validation_owed"));
    /* A reason from a later release counts as a step: those are the checkpoints that are kept. */
    for (int reason = 0; reason < (int)COUNT_OF(save_reasons); reason++)
        if (value_spells(dict_get(section, "saved_by"), save_reasons[reason]))
            run->reason = reason;
    if (dict_get(section, "recipe") && !read_recipe(section, &run->recipe))
        return false;
    if (dict_get(section, "generation") &&
        !(read_step(section, "generation", &run->generation) && run->generation < INT64_MAX))
        return false;
    if (dict_get(section, "plan") && !read_plan(dict_get(section, "plan"), &run->plan))
        return false;
    return read_unsigned(section, "id", &run->id) && read_unsigned(section, "parent_id", &run->parent_id) &&
           read_step(section, "parent_step", &run->parent_step) && read_unsigned(section, "seed", &run->seed) &&
           read_unsigned(section, "data_hash", &run->data_hash) &&
           value_number(dict_get(section, "loss_scale"), &run->loss_scale) &&
           read_augmentation(dict_get(section, "augmentation"), &run->augment) &&
           read_segments(dict_get(section, "stretches"), run) &&
           read_validations(dict_get(section, "validations"), run);
}

void run_record_write(Buffer *out, const RunRecord *run)
{
    begin_dict(out);
    put_unsigned_entry(out, "id", run->id);
    put_unsigned_entry(out, "parent_id", run->parent_id);
    put_int_entry(out, "parent_step", run->parent_step);
    put_unsigned_entry(out, "seed", run->seed);
    put_unsigned_entry(out, "data_hash", run->data_hash);
    put_float_entry(out, "loss_scale", run->loss_scale);
    put_bool_entry(out, "validation_owed", run->validation_pending);
    put_string_entry(out, "saved_by", save_reasons[run->reason]);
    if (run->recipe.kind != RECIPE_UNRECORDED)
        write_recipe(out, &run->recipe);
    if (augment_config_is_set(&run->augment))
        write_augmentation(out, &run->augment);
    if (run->generation)
        put_int_entry(out, "generation", run->generation);
    if (run->plan.budget > 0 || run->plan.step_limit || run->plan.warmup_cut)
        write_plan(out, &run->plan);
    if (run->segment_count)
        write_segments(out, run);
    put_string(out, "validations");
    begin_list(out);
    for (int i = 0; i < run->validation_count; i++) {
        continue_list(out, i);
        begin_dict(out);
        put_int_entry(out, "step", run->validations[i].step);
        put_float_entry(out, "perplexity", run->validations[i].perplexity);
        put_float_entry(out, "accuracy", run->validations[i].accuracy);
        if (run->validations[i].has_bleu)
            put_float_entry(out, "bleu", run->validations[i].bleu);
        end_dict(out);
    }
    end_list(out);
    end_dict(out);
}
