#pragma once

/* Makes a signal that stops the program remove unfinished files first, and a file size limit a write error. */
void signals_install(void);
