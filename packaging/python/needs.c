/* A module without code, which needs libraries that ferry loads on demand. auditwheel copies only libraries that some
 * file needs, and renames them. ferry loads this module instead, and dlsym finds their functions through it. */
