/* The shell commands that install what ferry can do without, on this machine's distribution. The caller frees them. */
#pragma once

char *distribution_rclone_command(void);
/* `major` is CUDA's. */
char *distribution_cublas_command(int major);
