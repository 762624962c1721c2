/* The program's signal handlers. */
#pragma once

/* Turns SIGINT, SIGTERM, SIGHUP, SIGPIPE and SIGUSR1 into stop requests while work is polling for those. At other times
 * they remove unfinished files and end the program. Exceeding a file size limit becomes a write error. */
void signals_install(void);

/* Ends the program as the signal would have: a shell leaves its loop on Ctrl-C only if the program died of it. */
_Noreturn void signals_exit(int number);
