#include "tokenizers/prompts.h"

#include "tokenizers/text.h"

static char *copy_of(Span text)
{
    return mem_format("%.*s", SPAN_ARGS(text));
}

void prompts_add(Prompts *prompts, Span source, Span target, Span text)
{
    RESERVE(prompts->items, prompts->capacity, (size_t)prompts->count + 1);
    prompts->items[prompts->count++] = (Prompt){{copy_of(source), copy_of(target)}, copy_of(text)};
}

void prompts_set_form(Prompts *prompts, Span form)
{
    free(prompts->form);
    prompts->form = form.size ? copy_of(form) : NULL;
}

int prompts_find(const Prompts *prompts, const char *text)
{
    int number = text ? prompts->count : 0;
    while (number && strcmp(prompts->items[number - 1].text, text) != 0)
        number--;
    return number;
}

const Prompt *prompts_tuned(const Prompts *prompts)
{
    return prompts->tuned ? &prompts->items[prompts->tuned - 1] : NULL;
}

Prompts prompts_copy(const Prompts *prompts)
{
    Prompts copy = {.tuned = prompts->tuned, .form = prompts->form ? mem_strdup(prompts->form) : NULL};
    for (int i = 0; i < prompts->count; i++) {
        const Prompt *prompt = &prompts->items[i];
        prompts_add(&copy, span_of(prompt->language[SOURCE]), span_of(prompt->language[TARGET]), span_of(prompt->text));
    }
    return copy;
}

void prompts_free(Prompts *prompts)
{
    for (int i = 0; i < prompts->count; i++) {
        free(prompts->items[i].language[SOURCE]);
        free(prompts->items[i].language[TARGET]);
        free(prompts->items[i].text);
    }
    free(prompts->items);
    free(prompts->form);
    *prompts = (Prompts){0};
}

void prompts_save(const Prompts *prompts, Buffer *bytes)
{
    if (!prompts->count && !prompts->form)
        return;
    buffer_append_sized(bytes, span_of(prompts->form ? prompts->form : ""));
    buffer_append_varint(bytes, prompts->tuned);
    for (int i = 0; i < prompts->count; i++) {
        buffer_append_sized(bytes, span_of(prompts->items[i].language[SOURCE]));
        buffer_append_sized(bytes, span_of(prompts->items[i].language[TARGET]));
        buffer_append_sized(bytes, span_of(prompts->items[i].text));
    }
}

static Span take_text(Cursor *cursor)
{
    const Span text = cursor_sized(cursor);
    cursor->failed |= text_valid_prefix(text) < text.size;
    return text;
}

bool prompts_load(Prompts *prompts, Span bytes)
{
    if (!bytes.size)
        return true;
    Cursor cursor = {bytes};
    prompts_set_form(prompts, take_text(&cursor));
    const uint64_t tuned = cursor_varint(&cursor);
    while (cursor.rest.size && !cursor.failed) {
        const Span source = take_text(&cursor), target = take_text(&cursor), text = take_text(&cursor);
        prompts_add(prompts, source, target, text);
    }
    if (cursor.failed || tuned > (uint64_t)prompts->count)
        return false;
    prompts->tuned = (int)tuned;
    return true;
}
