/* A module that needs another library, as the real one needs cuBLAS. */
extern const char ferry_cuda_module[];
const void *const needed = ferry_cuda_module;
