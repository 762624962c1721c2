#include "tests/core/compute/rig.h"

#include "core/compute/gpu_module.h"
#include "core/cpu/cpu.h"
#include "core/cpu/openblas.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* Four of these make a NaN, and so do two in 16 bits: a guard that is read spoils the result. */
enum { GUARD_BYTE = 0xff, MAX_FAULTS = 8, GPU_ALIGNMENT = 256 };

static const size_t element_sizes[] = {
    [ELEMENT_F32] = 4, [ELEMENT_BF16] = 2, [ELEMENT_F16] = 2, [ELEMENT_INT32] = 4, [ELEMENT_F64] = 8};

int draw_below(Rig *rig, int bound)
{
    return (int)random_below(&rig->random, bound);
}

bool draw_flag(Rig *rig)
{
    return draw_below(rig, 2);
}

int draw_size(Rig *rig, int most)
{
    int size = 1 << draw_below(rig, (int)log2(most) + 1);
    size += draw_below(rig, 3) - 1;
    return draw_flag(rig) && size >= 1 && size <= most ? size : 1 + draw_below(rig, most);
}

int draw_width(Rig *rig, int most)
{
    int width = draw_size(rig, most);
    return rig->aligned && most >= 8 && draw_below(rig, 4) ? MAX(width / 8, 1) * 8 : width;
}

DataType draw_type(Rig *rig)
{
    return draw_flag(rig) ? rig->type : TYPE_F32;
}

/* To the nearest, and on a tie to the even one. */
static uint16_t to_bf16(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static uint16_t to_f16(float value)
{
    const uint16_t sign = signbit(value) ? 0x8000 : 0;
    const float size = fabsf(value);
    if (!(size < 65520))
        return sign | (isnan(value) ? 0x7e00 : 0x7c00);
    const int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
    return sign | (((exponent + 14) << 10) + (int)nearbyintf(ldexpf(size, 10 - exponent)));
}

static double from_f16(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                        : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                       : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

typedef union Cell {
    float f32;
    uint16_t bf16, f16;
    int32_t int32;
    uint32_t bits;
    double f64;
} Cell;

static Cell encode(double value, Element element)
{
    switch (element) {
    case ELEMENT_F32:
        return (Cell){.f32 = (float)value};
    case ELEMENT_BF16:
        return (Cell){.bf16 = to_bf16((float)value)};
    case ELEMENT_F16:
        return (Cell){.f16 = to_f16((float)value)};
    case ELEMENT_INT32:
        return (Cell){.int32 = (int32_t)value};
    default:
        return (Cell){.f64 = value};
    }
}

static double decode(Cell cell, Element element)
{
    switch (element) {
    case ELEMENT_F32:
        return cell.f32;
    case ELEMENT_BF16:
        return (Cell){.bits = (uint32_t)cell.bf16 << 16}.f32;
    case ELEMENT_F16:
        return from_f16(cell.f16);
    case ELEMENT_INT32:
        return cell.int32;
    default:
        return cell.f64;
    }
}

static Element element_of(DataType type)
{
    return type == TYPE_F32 ? ELEMENT_F32 : type == TYPE_BF16 ? ELEMENT_BF16 : ELEMENT_F16;
}

double rounded(double value, DataType type)
{
    return decode(encode(value, element_of(type)), element_of(type));
}

static size_t array_bytes(const Array *array)
{
    return array->count * element_sizes[array->element];
}

static size_t offset_of(const Array *array, int row, int column)
{
    return (array->margin + (size_t)row * array->matrix.stride + column) * element_sizes[array->element];
}

void *row_address(const Array *array, int row)
{
    return array->memory ? array->memory + offset_of(array, row, 0) : NULL;
}

Array *absent(Rig *rig)
{
    REQUIRE(rig->array_count < (int)COUNT_OF(rig->arrays));
    return &rig->arrays[rig->array_count++];
}

/* Half of the arrays end where their memory does, so that AddressSanitizer or a guard page sees a read beyond them. */
static Array *new_array(Rig *rig, Matrix shape, Element element)
{
    Array *array = absent(rig);
    *array =
        (Array){shape, .element = element, .margin = draw_flag(rig) ? 0 : 64 + (rig->aligned ? 0 : draw_below(rig, 4))};
    array->count = 2 * array->margin + (size_t)(shape.rows - 1) * shape.stride + shape.columns;
    array->values = mem_alloc((size_t)shape.rows * shape.columns, sizeof *array->values);
    array->image = mem_alloc(array_bytes(array), 1);
    array->lead = rig->device->is_gpu ? -array_bytes(array) % GPU_ALIGNMENT & (rig->aligned ? ~15 : ~0) : 0;
    array->memory = RUN(rig, allocate, array->lead + array_bytes(array));
    expect(array->memory, "out of device memory");
    array->memory += array->lead;
    array->matrix.data = row_address(array, 0);
    FOR_EACH (array, r, c)
        AT(array, r, c) = 2 * random_unit(&rig->random) - 1;
    return array;
}

Array *new_matrix(Rig *rig, int rows, int columns, DataType type)
{
    int gap = draw_flag(rig) ? 0 : 1 + draw_below(rig, 20);
    if (rig->aligned)
        gap = ROUND_UP(columns, 8) - columns + gap / 8 * 8;
    return new_array(rig, (Matrix){NULL, rows, columns, columns + gap, type}, element_of(type));
}

Array *new_floats(Rig *rig, int rows, int columns)
{
    return new_array(rig, matrix_dense(NULL, rows, columns, TYPE_F32), ELEMENT_F32);
}

Array *new_totals(Rig *rig)
{
    return new_array(rig, matrix_dense(NULL, 1, sizeof(Totals) / sizeof(double), TYPE_F32), ELEMENT_F64);
}

Array *new_ints(Rig *rig, int rows, int columns, int bound)
{
    Array *array = new_array(rig, matrix_dense(NULL, rows, columns, TYPE_F32), ELEMENT_INT32);
    FOR_EACH (array, r, c)
        AT(array, r, c) = draw_below(rig, bound);
    return array;
}

Array *new_indices(Rig *rig, int count, int bound)
{
    Array *array = new_ints(rig, count, 1, 1);
    for (int index = 0, chosen = 0; chosen < count; index++)
        if (draw_below(rig, bound - index) < count - chosen)
            array->values[chosen++] = index;
    random_shuffle(&rig->random, array->values, count, sizeof *array->values);
    return array;
}

void scale_values(Array *array, double factor)
{
    FOR_EACH (array, r, c)
        AT(array, r, c) *= factor;
}

void rig_upload(Rig *rig)
{
    for (Array *array = rig->arrays; array < rig->arrays + rig->array_count; array++) {
        if (!array->memory)
            continue;
        memset(array->image, GUARD_BYTE, array_bytes(array));
        FOR_EACH (array, r, c) {
            Cell cell = encode(AT(array, r, c), array->element);
            AT(array, r, c) = decode(cell, array->element);
            memcpy(array->image + offset_of(array, r, c), &cell, element_sizes[array->element]);
        }
        RUN(rig, upload, array->memory, array->image, array_bytes(array));
    }
}

Weights rig_weights(Rig *rig, const Array *values, bool trainable)
{
    Weights weights = {NULL, values->matrix.rows, values->matrix.columns, rig->type, trainable};
    size_t bytes = rig->device->kernels->weights_size(&weights);
    weights.data = rig->weights = RUN(rig, allocate, bytes);
    expect(weights.data, "out of device memory");
    char *guards = memset(mem_alloc(bytes, 1), GUARD_BYTE, bytes);
    RUN(rig, upload, weights.data, guards, bytes);
    free(guards);
    RUN(rig, prepare_weights, &weights, values->matrix.data);
    return weights;
}

bool rig_download(Rig *rig)
{
    Error err;
    for (Array *array = rig->arrays; array < rig->arrays + rig->array_count; array++)
        if (array->memory)
            RUN(rig, download, array->image, array->memory, array_bytes(array));
    expect_ok(RUN(rig, wait, &err), &err);
    for (Array *array = rig->arrays; array < rig->arrays + rig->array_count; array++)
        rig->digest = span_hash((Span){array->image, array_bytes(array)}, rig->digest);
    return rig->checking;
}

double result_at(const Array *array, int row, int column)
{
    Cell cell = {.f64 = 0};
    memcpy(&cell, array->image + offset_of(array, row, column), element_sizes[array->element]);
    return decode(cell, array->element);
}

bool next_range(Rig *rig, int rows, RowRange *range)
{
    range->first += range->count;
    range->count = rows - range->first;
    if (rig->in_ranges && range->count > 1)
        range->count = range->first ? 1 + (int)random_below(&rig->cuts, range->count) : 1;
    return range->count > 0;
}

Matrix rows_in(const Array *array, RowRange range)
{
    return array->memory ? matrix_rows(array->matrix, range.first, range.count) : (Matrix){0};
}

TestDropout draw_dropout(Rig *rig, int rows)
{
    if (draw_flag(rig))
        return (TestDropout){{0}, absent(rig)};
    Array *keys = new_ints(rig, rows, 1, INT32_MAX);
    return (TestDropout){{(uint32_t)(0.3 * 0x1p32), 1 / 0.7F, (uint32_t)random_next(&rig->random), keys->matrix.data},
                         keys};
}

Dropout dropout_from(TestDropout drops, int first_row)
{
    drops.dropout.row_keys = row_address(drops.row_keys, first_row);
    return drops.dropout;
}

double drop_factor(TestDropout drops, int row, int feature)
{
    if (!drops.dropout.threshold)
        return 1;
    uint32_t bits = dropout_hash(dropout_hash(drops.dropout.key ^ (uint32_t)drops.row_keys->values[row]) + feature);
    return bits >= drops.dropout.threshold ? drops.dropout.scale : 0;
}

void log_softmax(double *values, int count)
{
    double highest = -INFINITY, sum = 0;
    for (int i = 0; i < count; i++)
        highest = fmax(highest, values[i]);
    for (int i = 0; i < count; i++)
        sum += exp(values[i] - highest);
    for (int i = 0; i < count; i++)
        values[i] -= highest + log(sum);
}

/* Faults do not end a test at once, so that one run on a borrowed GPU tells as much as it can. */
static int faults;

static PRINTF_LIKE(2) void report(const Rig *rig, const char *format, ...)
{
    static const char *const type_names[] = {[TYPE_F32] = "float32", [TYPE_BF16] = "bf16", [TYPE_F16] = "fp16"};
    if (faults++ >= MAX_FAULTS)
        return;
    fprintf(stderr, "%s, %s, trial %d%s%s: ", rig->device->name, type_names[rig->type], rig->number,
            rig->aligned ? ", aligned" : "", rig->in_ranges ? ", rows split" : "");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

/* As a multiple of what is allowed. */
static double error_at(const Array *array, int row, int column)
{
    const double actual = result_at(array, row, column), expected = AT(array, row, column);
    const double tolerance = array->tolerance;
    if (isinf(tolerance) || actual == expected || (isnan(actual) && isnan(expected)))
        return 0;
    if (!tolerance || !isfinite(actual) || !isfinite(expected))
        return INFINITY;
    const double rounding = array->element == ELEMENT_BF16 ? 0x1p-8 : array->element == ELEMENT_F16 ? 0x1p-11 : 0;
    return fabs(actual - expected) / (tolerance + (tolerance + rounding) * fabs(expected));
}

static void check_array(const Rig *rig, Array *array)
{
    const int index = (int)(array - rig->arrays);
    int wrong = 0, row = 0, column = 0;
    double worst = 0;
    FOR_EACH (array, r, c) {
        const double error = error_at(array, r, c);
        wrong += error > 1;
        if (error > worst) {
            worst = error;
            row = r;
            column = c;
        }
    }
    if (wrong)
        report(rig, "array %d of [%d, %d] has %d wrong values; at worst, [%d, %d] is %.9g, not %.9g", index,
               array->matrix.rows, array->matrix.columns, wrong, row, column, result_at(array, row, column),
               AT(array, row, column));

    FOR_EACH (array, r, c)
        memset(array->image + offset_of(array, r, c), GUARD_BYTE, element_sizes[array->element]);
    size_t intact = 0;
    while (intact < array_bytes(array) && (unsigned char)array->image[intact] == GUARD_BYTE)
        intact++;
    if (intact < array_bytes(array))
        report(rig, "a guard of array %d is overwritten", index);
}

static uint64_t run_once(Trial *trial, Rig rig)
{
    rig.random.key = rig.cuts.key = random_mix(rig.number);
    trial(&rig);
    if (!rig.digest)
        report(&rig, "the trial downloaded nothing");
    for (int i = 0; i < rig.array_count; i++) {
        Array *array = &rig.arrays[i];
        if (rig.checking)
            check_array(&rig, array);
        if (array->memory)
            RUN(&rig, release, array->memory - array->lead);
        free(array->values);
        free(array->image);
    }
    if (rig.weights)
        RUN(&rig, release, rig.weights);
    return rig.digest;
}

/* The last is for the ways of sharing out work that only a large machine takes. Here it is slow, so it gets few trials.
 */
static const int thread_counts[] = {1, 2, 3, 13};
enum { DEVICE_COUNT = COUNT_OF(thread_counts), TRIALS_PER_LARGE = 8 };

static void run_on_cpu(Device *const *devices, DataType type, const Trials *trials)
{
    for (int number = 0; number < trials->count; number++) {
        const Rig rig = {devices[0], type, number, .checking = true};
        const uint64_t digest = run_once(trials->trial, rig);
        for (int i = 1; i < DEVICE_COUNT - (number % TRIALS_PER_LARGE != 0); i++)
            if (run_once(trials->trial, (Rig){devices[i], type, number}) != digest)
                report(&rig, "%d threads give other bits", thread_counts[i]);
        if (!trials->through_openblas &&
            run_once(trials->trial, (Rig){devices[0], type, number, .in_ranges = true}) != digest)
            report(&rig, "a row's result depends on the other rows");
    }
}

static int number_in(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    return text && *text ? (int)strtol(text, NULL, 10) : otherwise;
}

/* Under QEMU, each processor takes only the sets that an older one lacks, by FERRY_TEST_FIRST_ISA. */
static void run_on_every_isa(const Trials *trials)
{
    const Isa first = number_in("FERRY_TEST_FIRST_ISA", ISA_GENERIC);
    expect(first < ISA_COUNT && isa_runs_here(first), "this processor lacks the set of FERRY_TEST_FIRST_ISA");
    for (Isa isa = first; isa < ISA_COUNT; isa++) {
        if (!isa_runs_here(isa))
            continue;
        Error err;
        Device *devices[DEVICE_COUNT];
        for (int i = 0; i < DEVICE_COUNT; i++) {
            devices[i] = device_open_isa(isa, thread_counts[i], &err);
            expect_ok(devices[i], &err);
        }
        run_on_cpu(devices, TYPE_F32, trials);
        if (devices[0]->training_type != TYPE_F32 && !trials->float32_only)
            run_on_cpu(devices, devices[0]->training_type, trials);
        for (int i = 0; i < DEVICE_COUNT; i++)
            device_close(devices[i]);
    }
}

static void run_through_openblas(const Trials *trials)
{
    Error err;
    if (!openblas_load(&err))
        skip();
    setenv("FERRY_OPENBLAS", "1", 1);
    Device *devices[DEVICE_COUNT];
    for (int i = 0; i < DEVICE_COUNT; i++) {
        devices[i] = device_open_cpu(thread_counts[i], &err);
        expect_ok(devices[i] && cpu_uses_openblas(devices[i], TYPE_F32), &err);
    }
    run_on_cpu(devices, TYPE_F32, trials);
    for (int i = 0; i < DEVICE_COUNT; i++)
        device_close(devices[i]);
}

/* Straight from the module: ferry's own check of a GPU would stop at a fault that these tests are to explain. */
static Device *open_gpu(int gpu)
{
    const char *folder = getenv("FERRY_MODULES");
    expect(folder, "FERRY_TEST_GPU needs FERRY_MODULES, the folder that holds libferry_cuda.so");
    char *path = mem_format("%s/libferry_cuda.so", folder);
    void *library = dlopen(path, RTLD_NOW);
    free(path);
    expect(library, "%s", dlerror());
    const CudaModule *module = dlsym(library, CUDA_MODULE_SYMBOL);
    expect(module && module->table_size == sizeof(Kernels), "the module in %s is from another build", folder);
    Error err;
    Device *device = module->open(gpu, &err);
    expect_ok(device, &err);
    return device;
}

/* With a stride, each type starts at another trial. */
static void run_on_gpu(int gpu, const Trials *trials)
{
    Device *device = open_gpu(gpu);
    const int stride = MAX(number_in("FERRY_TEST_STRIDE", 1), 1);
    for (DataType type = TYPE_F32; type <= (trials->float32_only ? TYPE_F32 : TYPE_F16); type++) {
        if (!device_has_type(device, type))
            continue;
        for (int number = (int)type % stride; number < trials->count; number += stride) {
            Rig rig = {device, type, number, .aligned = random_mix(number + (type << 16)) >> 20 & 1};
            const uint64_t digest = run_once(trials->trial, rig);
            rig.checking = true;
            if (run_once(trials->trial, rig) != digest)
                report(&rig, "the same calls give other bits");
            rig.in_ranges = true;
            if (number / stride % 4 == 1)
                run_once(trials->trial, rig);
        }
    }
    device_close(device);
}

void run_trials_test(void **state)
{
    const int gpu = number_in("FERRY_TEST_GPU", -1);
    faults = 0;
    const Trials *trials = *state;
    if (trials->through_openblas)
        run_through_openblas(trials);
    else if (gpu < 0)
        run_on_every_isa(trials);
    else
        run_on_gpu(gpu, trials);
    expect(!faults, "%d faults", faults);
}
